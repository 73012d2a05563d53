"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from langgraph_jury.cli.console import Exit, note, out, print_json


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder that `judge` wrote.")],
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="People's labels, such as a `review` sheet. Repeatable."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The system that counts as A, the baseline."),
    ] = None,
    gate: Annotated[
        str | None,
        typer.Option(
            metavar="RULE",
            help="For CI: exit with 1 unless B passes. better and not-worse need B shown to be so; "
            "no-regression fails when B is shown to be worse.",
        ),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option(metavar="SHARE", help="How far below 0.5 B's win rate may be, for not-worse."),
    ] = 0.05,
    max_failed: Annotated[
        float,
        typer.Option(
            metavar="SHARE",
            help="No gate passes if more is unanswered, failed or judged only in part.",
        ),
    ] = 0.02,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The encoding of the label files.")
    ] = "utf-8",
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the intervals' resampling.")] = 0,
    as_json: Annotated[
        bool, typer.Option("--json", metavar="", help="Print one line of JSON.")
    ] = False,
) -> None:
    """Say whether B is better and how sure that is, and write report.html."""
    from langgraph_jury.report.summarize import summarize
    from langgraph_jury.report.terminal import long_summary
    from langgraph_jury.store.header import REPORT_FILE

    page = run / REPORT_FILE
    summary = summarize(
        run,
        labels=labels or None,
        baseline=baseline,
        gate=gate,
        tolerance=tolerance,
        max_failed=max_failed,
        page=page,
        encoding=encoding,
        seed=seed,
    )
    if as_json:
        print_json(summary)
    else:
        out.print(long_summary(summary))
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")
    note(f"Wrote {page}")
    if summary["gate"] and not summary["gate"]["passed"]:
        raise typer.Exit(Exit.GATE_NOT_PASSED)
