"""The commands that read a run folder: `report`, `explain`, `review`, `calibrate` and `export`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option
from typer import Exit as Quit

from langgraph_jury.cli import console
from langgraph_jury.cli.console import Exit, note, print_json
from langgraph_jury.cli.flags import AsJson, Encoding, with_flags
from langgraph_jury.cli.models import ModelFlags
from langgraph_jury.cli.stopping import stoppable
from langgraph_jury.runs.options import RUN, SYSTEMS, Options

if TYPE_CHECKING:
    from langgraph_jury.records.summary import Summary

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
Labels = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]FILE", help="People's labels, which the run then keeps. Repeatable."),
]


@with_flags("gate", "min_pass_rate", "markdown", but=Options.names(RUN, SYSTEMS))
def report(
    run: RunFolder,
    options: Options,
    labels: Labels = None,
    drop_labels: Annotated[
        list[str] | None, Option(metavar="NAME", help="Take this person's labels out of the run.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="The system that counts as A, the baseline.")
    ] = None,
    encoding: Encoding = "utf-8",
    seed: Annotated[int, Option(metavar="N", help="Seeds the intervals' resampling.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Say whether B is better and how sure that is, and write report.html."""
    from langgraph_jury.report.summarize import report_on

    options.check()
    more = {"labels": labels or None, "baseline": baseline, "encoding": encoding, "seed": seed}
    more["drop_labels"] = drop_labels or []
    show_summary(summary := report_on(run.expanduser(), options, **more), as_json)
    if (gate := summary["gate"]) and not gate["passed"]:
        raise Quit(Exit.GATE_NOT_PASSED)


@with_flags("spec")
def explain(
    run: RunFolder,
    flags: ModelFlags,
    system: Annotated[
        str | None, Option(metavar="NAME", help="Whose losses. Default: the candidate's.")
    ] = None,
    max_calls: Annotated[int, Option(metavar="N", help="The most calls to the model.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Find the themes in a run's losses, and keep them for its reports."""
    from langgraph_jury.report.explain import explain
    from langgraph_jury.report.wording import usage
    from langgraph_jury.runs.store.header import read_header

    read_header(run.expanduser())
    model = flags.noted()
    with stoppable(model), console.err.status("Reading the losses"):
        summary = explain(run, model, system=system, max_calls=max_calls)
    show_summary(summary, as_json)
    note(f"Finding the themes used {usage(summary['explain_usage'])}.")


def show_summary(summary: "Summary", as_json: bool) -> None:
    from langgraph_jury.report.terminal import long_summary

    if as_json:
        print_json(summary)
    else:
        console.out.print(long_summary(summary))
    for warning in summary["warnings"]:
        note(f"Warning: {warning}")
    note(f"Wrote {summary['page']}")


def review(
    run: RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The sheet to write: .csv or .xlsx.")],
    top: Annotated[int | None, Option(metavar="N", help="Take the N least certain rows.")] = None,
    random: Annotated[
        int | None, Option(metavar="N", help="Draw N rows at random, from all rows.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the random draw.")] = 0,
) -> None:
    """Write a sheet of rows for a person to label, without the verdicts.

    With neither --top nor --random, it takes the 25 least certain rows and 50 at random.
    """
    from langgraph_jury.labels.draws import write_review_sheet

    size = write_review_sheet(run, out, top=top, random=random, seed=seed)
    both = size.doubtful + size.random - size.rows
    command = shlex.join(["langgraph-jury", "report", str(run), "--labels", str(out)])
    note(
        f"Wrote {out}. Rows: {size.rows:,} ({size.doubtful:,} least certain, {size.random:,} at "
        f"random{f', {both:,} of them both' if both else ''}).\n"
        f"Write {size.choices} under 'label' and your name under 'who', then run: {command}"
    )


def calibrate(
    run: RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The calibration to write, as JSON.")],
    labels: Labels = None,
    agreement: Annotated[
        float, Option(metavar="SHARE", help="What the suggested --min-confidence must hold.")
    ] = 0.85,
    encoding: Encoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Fit a run's judge, or its grader's threshold, to people's labels. No model is called."""
    from langgraph_jury.labels import calibrate as calibrating
    from langgraph_jury.labels.calibrate import figures_in_words
    from langgraph_jury.text import printable

    figures = calibrating.calibrate(
        run, labels or None, out=out, agreement=agreement, encoding=encoding
    )
    if as_json:
        print_json(figures)
    else:
        console.out.print(printable(figures_in_words(figures)))
    for warning in figures["warnings"]:
        note(f"Warning: {warning}")
    flags = shlex.join(["--calibration", str(out), "--reuse", str(run)])
    note(f"Wrote {out}. To use it, repeat the run's command with another --out, and add: {flags}")


def export(
    run: RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: .jsonl.")],
    labels: Labels = None,
    min_margin: Annotated[
        float, Option(metavar="M", help="Leave out verdicts with a smaller margin, from 0 to 1.")
    ] = 0.0,
    encoding: Encoding = "utf-8",
) -> None:
    """Write preference data to train on: prompt, chosen and rejected."""
    from langgraph_jury.report.export import export

    result = export(run, out, labels=labels, min_margin=min_margin, encoding=encoding)
    note(f"Wrote {out}. Pairs: {result.written:,}, of which people decided {result.by_people:,}.")
    if result.left_out:
        counts = (f"{count:,} {reason}" for reason, count in sorted(result.left_out.items()))
        note(f"Left out: {', '.join(counts)}.")
    for warning in result.warnings:
        note(f"Warning: {warning}")
