"""The `export` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from langgraph_jury.cli.console import note
from langgraph_jury.cli.options import Encoding


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder of judged pairs.")],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: .jsonl.")],
    labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="People's labels, which overrule the judge. Repeatable."),
    ] = None,
    min_margin: Annotated[
        float, Option(metavar="M", help="Leave out verdicts with a smaller margin, from 0 to 1.")
    ] = 0.0,
    encoding: Encoding = "utf-8",
) -> None:
    """Write preference data to train on: prompt, chosen and rejected."""
    from langgraph_jury.report.export import export

    result = export(
        run.expanduser(), out.expanduser(), labels=labels, min_margin=min_margin, encoding=encoding
    )
    note(f"Wrote {out}. Pairs: {result.written:,}, of which people decided {result.by_people:,}.")
    if result.left_out:
        counts = (f"{count:,} {reason}" for reason, count in sorted(result.left_out.items()))
        note(f"Left out: {', '.join(counts)}.")
    for warning in result.warnings:
        note(f"Warning: {warning}")
