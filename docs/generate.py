"""Writes the docs that come from the code. From the project's root: python -m docs.generate"""

import asyncio
import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from typer.main import get_command

from langgraph_jury.cli.app import app
from langgraph_jury.cli.console import Exit

ROOT = Path(__file__).parents[1]
HEADING = """# The graphs in [Studio](../docs/studio.md)

Drawn by `python -m docs.generate`. A box is a subgraph; a dotted arrow is chosen at run time.
"""
PAPERS = """<!-- drawn -->
**Branch-Solve-Merge** splits a task into criteria or parts, solves them at once, and merges them. A
part can go one level deeper. [This is its graph](src/langgraph_jury/bsm/graph.py):

```mermaid
{}
```

**WideDeep** recruits reviewers with roles, who review blind, discuss in layers and report to a
chair. [This is its graph](src/langgraph_jury/judges/widedeep.py):

```mermaid
{}
```
<!-- end of drawn -->"""
COMMANDS = """# Commands

This page is made from the code by `python -m docs.generate`. `langgraph-jury COMMAND --help` prints
the same options."""
STATUSES = {
    Exit.DONE: "The command finished, and any gate passed.",
    Exit.GATE_NOT_PASSED: "The gate did not pass.",
    Exit.WRONG_USE: "An option, a file or the model's set-up is wrong. The error says what to do.",
    Exit.INCOMPLETE: "The command finished, but some results failed or are missing.",
    Exit.STOPPED: "A fault or a limit cut the run short. It can be resumed.",
    Exit.OUR_FAULT: "A fault in langgraph-jury. Please report it.",
    Exit.INTERRUPTED: "You pressed Ctrl-C. The run can be resumed.",
}


def mermaid(name: str) -> str:
    """A served graph's x-ray drawing. LangChain's own fixes the colours and escapes the names."""
    graph = asyncio.run(import_module(f"graphs.{name}").graph({}))
    drawing = graph.get_graph(xray=True)
    ids = {node: re.sub(r"\W", "_", node) for node in drawing.nodes}
    boxes: dict[tuple[str, ...], list[str]] = {}
    for node in drawing.nodes:
        *inside, label = node.split(":")
        shape = f'(["{label.strip("_")}"])' if label.startswith("__") else f'["{label}"]'
        if inside or label.startswith("__"):  # The arrows are enough to declare the others.
            boxes.setdefault(tuple(inside), []).append(ids[node] + shape)

    def declared(box: tuple[str, ...]) -> list[str]:
        lines = list(boxes.get(box, []))
        for inner in sorted(each for each in boxes if each and each[:-1] == box):
            lines += [f"subgraph {inner[-1]}", *(f"  {line}" for line in declared(inner)), "end"]
        return lines

    arrows = sorted(
        f"{ids[edge.source]} {'-.->' if edge.conditional else '-->'} {ids[edge.target]}"
        for edge in drawing.edges
    )
    return "\n  ".join(["flowchart LR", *declared(()), *arrows])


def drawings() -> str:
    names = json.loads((ROOT / "langgraph.json").read_text())["graphs"]
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(mermaid(name), []).append(name)
    sections = [
        f"\n## {', '.join(group)}\n\n```mermaid\n{drawing}\n```\n"
        for drawing, group in alike.items()
    ]
    return HEADING + "".join(sections)


def readme() -> str:
    drawn = PAPERS.format(mermaid("solve"), mermaid("panel"))
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.sub("(?s)<!-- drawn -->.*<!-- end of drawn -->", drawn, text)


def table(*rows: tuple[str, ...]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    cells.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def with_flags_as_code(text: str) -> str:
    return re.sub(r"(?<![\w`])--[a-z-]*[a-z]", r"`\g<0>`", text)


def described(parameter: Any) -> tuple[str, str]:
    """An argument or an option as it is typed, and its help."""
    flags = ", ".join(each for each in parameter.opts + parameter.secondary_opts if each[0] == "-")
    has_default = parameter.show_default and parameter.default is not None
    default = f" Default: {parameter.default}." if has_default and parameter.metavar else ""
    typed = f"{flags} {parameter.metavar or ''}".strip()
    return f"`{typed}`", with_flags_as_code(parameter.help) + default


def commands() -> str:
    """A command's main options stand under it. The others are listed once, by group."""
    parts: list[str] = [COMMANDS]
    takers: dict[tuple[str, str], list[str]] = {}
    groups: dict[str, dict[tuple[str, str], None]] = {}
    for name, command in vars(get_command(app))["commands"].items():
        for each in command.params:
            takers.setdefault(described(each), []).append(name)
            groups.setdefault(each.rich_help_panel, {})[described(each)] = None
        own = [described(each) for each in command.params if not each.rich_help_panel]
        own.sort(key=lambda row: row[0].startswith("`-"))
        parts += [f"## {name}", with_flags_as_code(command.help), table(("Give", "Meaning"), *own)]
        if titles := dict.fromkeys(filter(None, (each.rich_help_panel for each in command.params))):
            links = (f"[{each}](#{each.lower().replace(' ', '-')}-options)" for each in titles)
            parts.append(f"It has more options under {', '.join(links)}.")
    for title in filter(None, groups):
        rows = ((*option, ", ".join(takers[option])) for option in groups[title])
        parts += [f"## {title}: options", table(("Give", "Meaning", "Commands"), *rows)]
    statuses = ((str(each.value), STATUSES[each]) for each in Exit)
    return "\n\n".join([*parts, "## Exit statuses", table(("Status", "Meaning"), *statuses)]) + "\n"


GENERATED = {"README.md": readme, "graphs/README.md": drawings, "docs/commands.md": commands}

if __name__ == "__main__":
    for path, text_of in GENERATED.items():
        (ROOT / path).write_text(text_of(), encoding="utf-8")
