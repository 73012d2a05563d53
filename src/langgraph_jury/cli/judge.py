"""`langgraph-jury judge`."""

import asyncio
from typing import Annotated

from typer import Exit as Quit
from typer import Option

from langgraph_jury.cli import methods, options
from langgraph_jury.cli.console import Exit, err, note, out, print_json
from langgraph_jury.errors import InputError


def judge(
    question: Annotated[str | None, Option("-q", "--question", help="One question.")] = None,
    response_a: Annotated[str | None, Option("-a", "--response-a", help="Its baseline.")] = None,
    response_b: Annotated[str | None, Option("-b", "--response-b", help="Its candidate.")] = None,
    reference: Annotated[str | None, Option("--reference", help="Its correct answer.")] = None,
    method: methods.Method = None,
    mode: methods.ModeName = None,
    criteria: methods.Criteria = None,
    panel: methods.PanelFile = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    spec: options.ModelSpec = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    model_options: options.ModelOptions = None,
    seed: options.Seed = None,
) -> None:
    """Say which of two responses is better."""
    from langgraph_jury.records import Pair
    from langgraph_jury.report.verdict import show_verdict

    if question is None or response_a is None or response_b is None:
        raise InputError("Give all three of -q, -a and -b.")
    pair = Pair(
        question=question, response_a=response_a, response_b=response_b, reference=reference
    )
    model = options.model_from(spec, base_url, concurrency, model_options, seed)
    keywords = options.keywords("--set", settings)
    graph = methods.judge_from(model, method, mode, criteria, panel, keywords)
    with err.status("Judging"):
        row = pair.model_dump() | asyncio.run(graph.ainvoke(pair.texts()))
    if as_json:
        print_json(row)
    else:
        out.print(show_verdict(row))
    if row["status"] == "partial":
        note(f"Warning: the verdict is partial. {row['error']}")
    if row["status"] == "failed":
        raise Quit(Exit.INCOMPLETE)
