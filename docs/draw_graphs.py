"""Redraws the graphs in both READMEs. From the project's root: python -m docs.draw_graphs"""

import asyncio
import json
import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "graphs" / "README.md"
HEADING = """# The graphs in [Studio](../docs/studio.md)

Drawn by `python -m docs.draw_graphs`. A box is a subgraph; a dotted arrow is chosen at run time.
"""
README = PAGE.parents[1] / "README.md"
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
    names = json.loads((PAGE.parents[1] / "langgraph.json").read_text())["graphs"]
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
    text = README.read_text(encoding="utf-8")
    return re.sub("(?s)<!-- drawn -->.*<!-- end of drawn -->", drawn, text)


if __name__ == "__main__":
    README.write_text(readme(), encoding="utf-8")
    PAGE.write_text(drawings(), encoding="utf-8")
