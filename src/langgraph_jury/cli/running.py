"""Runs the pipeline for a command, and prints its estimate or its outcome."""

import asyncio
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from langgraph_jury.cli.console import Exit, err, note, out, print_json
from langgraph_jury.cli.methods import JudgeFlags
from langgraph_jury.cli.models import SystemFlags
from langgraph_jury.cli.progress import ShownProgress
from langgraph_jury.cli.reporting import show_summary
from langgraph_jury.cli.stopping import leave, stoppable
from langgraph_jury.records import Row
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.kinds import GRADES, Kind
from langgraph_jury.runs.inputs import prepare, read_cases, read_items
from langgraph_jury.runs.options import Options

if TYPE_CHECKING:
    from langgraph_jury.runs.pipeline import Job
    from langgraph_jury.runs.store.folder import Run


def run_job(
    kind: Kind,
    files: list[str],
    options: Options,
    judging: JudgeFlags,
    as_json: bool,
    asking: SystemFlags | None = None,
) -> NoReturn:
    """With `asking`, the one file holds the questions for its systems."""
    specs = asking.specs("system" if kind is GRADES else None) if asking else None
    prepare(kind, options, specs)
    progress = ShownProgress(None if specs else "json" if as_json else "text")
    # Reading first lowers the peak: the judge's libraries reuse the memory that reading frees.
    items = (
        read_cases(files[0], options, progress)
        if specs
        else read_items(kind, files, options, progress)
    )

    from langgraph_jury.judges.method import unattended
    from langgraph_jury.report.summarize import report_on
    from langgraph_jury.runs.pipeline import open_job
    from langgraph_jury.runs.store.folder import mark_unfinished
    from langgraph_jury.systems.loading import load_systems

    command, systems = kind.command_for(systems=bool(specs)), []
    # What the systems print stays out of the results.
    with redirect_stdout(sys.stderr) if specs else nullcontext():
        if (folder := options.out) is None:
            others = [options.columns or {}, options.encoding, judging.model.server]
            if judging.panel or kind is not GRADES:
                others.append(judging.panel and str(Path(judging.panel).resolve()))
            others += [asking.lasting(specs)] if asking and specs else []
            folder = judging.default_folder(files, items, others)
            mark_unfinished(None if options.dry_run else folder, command)
        judge = unattended(judging.judge_for(folder, command), command, or_grader=kind is GRADES)
        if asking and specs:
            systems = load_systems(asking.with_models(specs, judging.model), options.setup)
            options = replace(options, user=asking.user_model(options.user, judging.model))
        with open_job(folder, judge, items, options, progress, systems) as job:
            if options.dry_run:
                figures = job.estimate()
            else:
                models = (each.model for each in systems if each.model)
                with stoppable(
                    job.source, *models, folder=folder, needs_resume=lambda: job.has_begun_asking
                ):
                    run = asyncio.run(job.complete())
                has_report = specs or options.given(["min_score", "min_pass_rate", "markdown"])
                summary = report_on(folder, options) if has_report else None
    if options.dry_run:
        _print_estimate(job, figures, as_json)
        leave(Exit.DONE)
    if specs and summary:
        show_summary(summary, as_json)
        status = (
            Exit.INCOMPLETE
            if summary["unanswered"] or summary["void"] or summary["failed"]
            else Exit.DONE
        )
    else:
        status = _print_outcome(run, as_json)
    if summary and (gate := summary["gate"]):
        from langgraph_jury.report.wording import gate_line

        if not specs:
            note(gate_line(gate))
        status = Exit.DONE if gate["passed"] else Exit.GATE_NOT_PASSED
    leave(status)


def _print_estimate(job: "Job", figures: Data, as_json: bool) -> None:
    from langgraph_jury.report.wording import dollars
    from langgraph_jury.runs.estimate import ASSUMED_TOKENS, CHARACTERS_PER_TOKEN

    kind, lines, assumed = job.kind, [], ["the most criteria or reviewers allowed", "no retries"]
    if job.source.later:
        assumed.append("that every pair is escalated")
    if job.attempts:
        assumed.append(f"answers of {ASSUMED_TOKENS} tokens")
        costs = (f"{name} {dollars(cost)}" for name, cost in figures["systems_cost"].items())
        lines.append(f"Answers to collect: {figures['to_ask']:,} of {figures['answers']:,}")
        lines.append(f"Their cost: {', '.join(costs) or 'none'}")
    left, cost = figures[f"to_{kind.command}"], figures["cost"]
    lines += [
        f"{kind.items.capitalize()} to {kind.command}: {left:,} of {figures[kind.items]:,}",
        *([f"Control pairs to judge: {figures['controls']}"] if "controls" in figures else []),
        f"Model calls: about {figures['calls']:,}",
        f"Input tokens: about {figures['input_tokens']:,}",
        f"Output tokens: up to {figures['output_tokens']:,}, and any that the model spends "
        "thinking",
        "Cost of those tokens: "
        + ("unknown; give --price IN,OUT" if cost is None else f"about ${cost:,.4g}"),
    ]
    if as_json:
        print_json(figures)
    else:
        out.print("\n".join(lines))
    note(
        f"No model was called. This assumes {', '.join(assumed)}, and {CHARACTERS_PER_TOKEN} "
        "characters a token."
    )
    if None in figures.get("systems_cost", {}).values():
        note("An agent's cost is known once it has answered a few questions, as with --limit 5.")


def _print_outcome(run: "Run", as_json: bool) -> Exit:
    """Print the summary and any warnings, and return the exit status."""
    from langgraph_jury.report.terminal import closing_summary, short_summary
    from langgraph_jury.runs.store.header import LABELS_FILE
    from langgraph_jury.stats.breakdown import stage_summary
    from langgraph_jury.stats.controls import control_results
    from langgraph_jury.stats.grades import grade_summary
    from langgraph_jury.stats.labels import Checked
    from langgraph_jury.stats.summary import RunFacts

    counts: Counter[str] = Counter()
    first_error: dict[str, str] = {}

    def counted() -> Iterator[Row]:
        for row in run.rows():
            counts[row["status"]] += 1
            first_error.setdefault(row["status"], f"The first is {row['id']}: {row['error']}")
            yield row

    coverage = run.header.coverage
    if run.kind is GRADES:
        summary = closing_summary(grade_summary(counted(), Checked(), RunFacts(coverage=coverage)))
    else:
        controls = control_results(list(run.controls.rows())) if run.controls else None
        stages = stage_summary(run.rows()) if "escalate" in run.header.settings else []
        extra: dict[str, object] = {"controls": controls, "stages": stages}
        extra["usage"] = run.spent().model_dump()
        summary = short_summary(counted(), coverage=coverage, extra=extra)
    (err if as_json else out).print(summary)
    results = run.kind.results
    for status in ("partial", "failed"):
        if counts[status]:
            note(
                f"Warning: {status} {results}: {counts[status]:,}. The same command tries them "
                f"again. {first_error[status]}"
            )
    if aside := len(run.ledger.set_aside):
        note(f"Earlier {results} outside this selection are set aside: {aside:,}.")
    if (run.folder / LABELS_FILE).exists():
        note("These figures leave out the labels that the run holds. The report uses them.")
    command = shlex.join(["langgraph-jury", "report", str(run.folder)])
    note(f"The {results} are in the run folder. For the report: {command}")
    return Exit.INCOMPLETE if counts["failed"] else Exit.DONE
