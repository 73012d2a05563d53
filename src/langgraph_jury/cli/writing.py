"""The commands that write: `solve` for any task, and `write` for stories with given concepts."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option
from typer import Exit as Quit

from langgraph_jury.cli.console import Exit, err, note, out, print_json
from langgraph_jury.cli.flags import AsJson, Encoding, assignments, keywords, with_flags
from langgraph_jury.cli.models import ModelFlags, graph_from
from langgraph_jury.cli.stopping import stoppable
from langgraph_jury.errors import InputError
from langgraph_jury.text import printable

if TYPE_CHECKING:
    from langgraph_jury.graph.builder import Graph, State

Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any keyword of the factory in Python. Repeatable."),
]


@with_flags("spec", but=["seed", "price"])
def solve(
    task: Annotated[str, Argument(metavar="TASK", help="What to do. - reads standard input.")],
    flags: ModelFlags,
    settings: Settings = None,
    as_json: AsJson = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Split a task into parts, solve them in parallel and merge them."""
    from langgraph_jury import create_bsm
    from langgraph_jury.cli.live import run_live
    from langgraph_jury.files.reading import open_text
    from langgraph_jury.report.results import show_tree

    if task == "-":
        with open_text(task, encoding) as text:
            task = text.read().lstrip("\ufeff").strip()
    model = flags.noted()
    graph = graph_from(create_bsm, model, keywords(assignments("--set", settings or [])))
    with stoppable(model):
        result = run_live("Solving", graph, {"task": task})
    if as_json:
        print_json({"task": task} | result)
    else:
        out.print(show_tree(result["tree"]), "")
        out.print(printable(result["answer"] or ""), soft_wrap=True)
    if result["error"]:
        note(f"{'Error' if result['status'] == 'failed' else 'Warning'}: {result['error']}")
    if result["status"] == "failed":
        raise Quit(Exit.INCOMPLETE)


@with_flags("spec", but=["price"])
def write(
    flags: ModelFlags,
    file: Annotated[
        str | None,
        Argument(metavar="FILE", help="A column 'concepts', or a .txt file with a list a line."),
    ] = None,
    concepts: Annotated[
        str | None, Option("--concepts", metavar="A,B,C", help="One list of words or phrases.")
    ] = None,
    instruction: Annotated[
        str | None, Option("--instruction", metavar="TEXT", help="A tone, a setting, a reader.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            "--method",
            metavar="NAME",
            help="verified, bsm, direct, plan-and-solve, self-consistency. Default: verified.",
        ),
    ] = None,
    limit: Annotated[
        int | None, Option("--limit", metavar="N", min=1, help="Take the first N lists.")
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Write a story that uses every concept, for one list or a file of them."""
    import asyncio

    from langgraph_jury import create_writer
    from langgraph_jury.files.concepts import read_concepts, read_one_list

    if (file is None) == (concepts is None):
        raise InputError("Give either --concepts a,b,c or a file of concept lists.")
    rows = read_concepts(file, encoding)[:limit] if file else [read_one_list(concepts or "")]
    rows = [row | {"instruction": row["instruction"] or instruction} for row in rows]
    model = flags.noted()
    given = keywords(assignments("--set", settings or [])) | ({"method": method} if method else {})
    writer = graph_from(create_writer, model, given)
    totals: Counter[str] = Counter()

    def show(row: "State") -> None:
        totals.update(
            {key: len(row[key]) for key in ("concepts", "lost_in_solve", "lost_in_merge")}
        )
        totals.update(complete=row["text"] is not None and not row["missing"])
        if as_json:
            print_json(row)
        else:
            _print_story(row, with_concepts=file is not None)
        if row["error"]:
            note(f"Warning: {row['error']}")

    with stoppable(model):
        asyncio.run(_write_in_order(writer, rows, model.client.scheduler.limit, show))
    if file:
        lost = totals["lost_in_solve"] + totals["lost_in_merge"]
        (err if as_json else out).print(
            f"All present in {totals['complete']} of {len(rows)} texts "
            f"({totals['complete'] / len(rows):.0%}). Missing concepts: {lost} of "
            f"{totals['concepts']} ({lost / totals['concepts']:.1%}); "
            f"{totals['lost_in_solve']} from solve, {totals['lost_in_merge']} from merge.",
            soft_wrap=True,
        )
    if totals["complete"] < len(rows):
        raise Quit(Exit.INCOMPLETE)


async def _write_in_order(
    writer: "Graph", rows: list["State"], at_once: int, show: Callable[["State"], None]
) -> None:
    from rich.console import Group

    from langgraph_jury.cli.live import LiveTree, showing
    from langgraph_jury.runs.pool import for_each
    from langgraph_jury.writing.coverage import losses

    written: dict[int, State] = {}
    shown, in_progress = 0, Group()

    async def one(place: int) -> None:
        nonlocal shown
        row, live = rows[place], LiveTree(f"Writing {place + 1} of {len(rows)}")
        in_progress.renderables.append(live.tree)
        result = await live.follow(writer, row)
        in_progress.renderables.remove(live.tree)
        written[place] = {**row, **result, **losses(row["concepts"], result["tree"])}
        with aside():
            while shown in written:
                show(written.pop(shown))
                shown += 1

    with showing(in_progress) as aside:
        await for_each(range(len(rows)), one, at_once)


def _print_story(row: "State", *, with_concepts: bool) -> None:
    out.print(printable(row["text"] or "(No text.)"), soft_wrap=True)
    if with_concepts:
        for heading, style in {"present": "green", "missing": "red"}.items():
            listed = printable(", ".join(row[heading])) or "none"
            style = style if row[heading] else "dim"
            out.print(f"{heading.capitalize()}: {listed}", style=style, soft_wrap=True)
        out.print()
