"""`langgraph-jury judge`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option
from typer import Exit as Quit

from langgraph_jury.cli import methods, options
from langgraph_jury.cli.console import Exit, err, note, out, print_json
from langgraph_jury.cli.stopping import stoppable
from langgraph_jury.errors import InputError

if TYPE_CHECKING:
    from langgraph_jury.graph.builder import Graph
    from langgraph_jury.models.loading import LoadedModel
    from langgraph_jury.records import Pair

_ONE, _FILES = "One pair", "Files"

Files = Annotated[
    list[str] | None,
    Argument(metavar="FILE", help="Pairs, or two or more answer files. - is standard input."),
]
Question = Annotated[
    str | None,
    Option("-q", "--question", metavar="TEXT", help="One question.", rich_help_panel=_ONE),
]
ResponseA = Annotated[
    str | None,
    Option("-a", "--response-a", metavar="TEXT", help="Its baseline.", rich_help_panel=_ONE),
]
ResponseB = Annotated[
    str | None,
    Option("-b", "--response-b", metavar="TEXT", help="Its candidate.", rich_help_panel=_ONE),
]
Reference = Annotated[
    str | None,
    Option("--reference", metavar="TEXT", help="Its correct answer.", rich_help_panel=_ONE),
]
RunFolder = Annotated[
    Path | None,
    Option(
        "--out",
        metavar="RUN",
        help="The run folder. Default: one for this command, in ~/.local/state/langgraph-jury.",
        rich_help_panel=_FILES,
    ),
]
Limit = Annotated[
    int | None,
    Option("--limit", metavar="N", min=1, help="Take the first N pairs.", rich_help_panel=_FILES),
]
ColumnMap = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="The column that holds a field; FIELD= leaves the field out. Repeatable.",
        rich_help_panel=_FILES,
    ),
]
DryRun = Annotated[
    bool,
    Option(
        "--dry-run", metavar="", help="Estimate calls and tokens, and stop.", rich_help_panel=_FILES
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Spread the pairs over this Dask cluster.",
        rich_help_panel=_FILES,
    ),
]


def judge(
    files: Files = None,
    question: Question = None,
    response_a: ResponseA = None,
    response_b: ResponseB = None,
    reference: Reference = None,
    method: methods.Method = None,
    mode: methods.ModeName = None,
    criteria: methods.Criteria = None,
    panel: methods.PanelFile = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    folder: RunFolder = None,
    limit: Limit = None,
    column_map: ColumnMap = None,
    encoding: options.Encoding = "utf-8",
    dry_run: DryRun = False,
    scheduler: Scheduler = None,
    spec: options.ModelSpec = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    model_options: options.ModelOptions = None,
    seed: options.Seed = None,
) -> None:
    """Say which of two responses is better: for each pair in files, or for one.

    A run that was stopped is resumed by the same command.
    """

    def build() -> tuple["LoadedModel", "Graph"]:
        model = options.model_from(spec, base_url, concurrency, model_options, seed)
        keywords = options.keywords("--set", settings)
        return model, methods.judge_from(model, method, mode, criteria, panel, keywords)

    if not files:
        pair = _one_pair(question, response_a, response_b, reference)
        if folder or limit or column_map or dry_run or scheduler:
            raise InputError(
                "--out, --limit, --map, --dry-run and --scheduler are for files. "
                "Leave them out, or put the pair in a file."
            )
        raise Quit(_judge_one(pair, *build(), as_json))
    if any(text is not None for text in (question, response_a, response_b, reference)):
        raise InputError("Give files, or one pair with -q, -a and -b, but not both.")

    from langgraph_jury.cli import judge_files

    columns = options.assignments("--map", column_map)
    # Read first: the judge's libraries then load into the memory that the reader has freed.
    with closing(judge_files.read_input(files, columns, encoding)) as pairs:
        model, graph = build()
        server = base_url or options.keywords("--model-option", model_options).get("base_url")
        flags = [columns, encoding, server, panel and str(panel.resolve())]
        folder = (folder or judge_files.default_folder(graph, files, pairs, flags)).expanduser()
        if dry_run:
            judge_files.print_estimate(folder, graph, pairs, limit=limit, as_json=as_json)
            return
        with stoppable(model, folder):
            status = judge_files.judge_into(
                folder, graph, pairs, limit=limit, scheduler=scheduler, as_json=as_json
            )
    raise Quit(status)


def _one_pair(question: str | None, a: str | None, b: str | None, reference: str | None) -> "Pair":
    from langgraph_jury.records import Pair, validated

    if question is None or a is None or b is None:
        raise InputError("Give a file of pairs, or all three of -q, -a and -b.")
    return validated(
        Pair, {"question": question, "response_a": a, "response_b": b, "reference": reference}
    )


def _judge_one(pair: "Pair", model: "LoadedModel", graph: "Graph", as_json: bool) -> Exit:
    import asyncio

    from langgraph_jury.report.verdict import show_verdict

    with stoppable(model), err.status("Judging"):
        row = pair.model_dump() | asyncio.run(graph.ainvoke(pair.texts()))
    if as_json:
        print_json(row)
    else:
        out.print(show_verdict(row))
    if row["status"] == "partial":
        note(f"Warning: the verdict is partial. {row['error']}")
    return Exit.INCOMPLETE if row["status"] == "failed" else Exit.DONE
