"""What the `report` command does, from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, option, require_choice, require_count
from langgraph_jury.files.reading import FilePath
from langgraph_jury.labels.draws import read_draws
from langgraph_jury.labels.votes import Labels, checked_by_people
from langgraph_jury.records import Row
from langgraph_jury.records.cases import coverage_of
from langgraph_jury.records.kinds import GRADES, KINDS, PAIRS, Kind
from langgraph_jury.records.summary import Summary
from langgraph_jury.report import tables
from langgraph_jury.report.against import changes_since
from langgraph_jury.report.markdown import write_markdown
from langgraph_jury.report.themes import themes_in
from langgraph_jury.report.wording import side_names, worst_pairs
from langgraph_jury.runs.options import REPORT, Options
from langgraph_jury.runs.store.header import (
    REPORT_FILE,
    SYSTEMS_FILE,
    StoredRun,
    checked_row,
    read_run,
)
from langgraph_jury.stats.gate import Gate, GradeGate
from langgraph_jury.stats.grades import grade_summary
from langgraph_jury.stats.labels import Checked
from langgraph_jury.stats.reliability import pass_k_in_pairs
from langgraph_jury.stats.summary import RunFacts, full_summary
from langgraph_jury.stats.systems import Systems

Source = FilePath | Iterable[Mapping[str, Any]]


def summarize(
    source: Source,
    *,
    labels: Labels | None = None,
    drop_labels: Sequence[str] = (),
    baseline: str | None = None,
    gate: str | None = None,
    min_score: float | None = None,
    min_pass_rate: float | None = None,
    against: FilePath | None = None,
    tolerance: float = 0.05,
    max_failed: float = 0.02,
    max_missed: float = 0.0,
    page: FilePath | None = None,
    markdown: FilePath | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
) -> Summary:
    """Say whether B is better and how sure that is, as `report --json` does.

    Of graded responses it gives `mean_score`, `interval` and `pass_rate`.

    Args:
        source: A run folder, or rows that each hold a pair's fields and its verdict's.
        labels: People's labels. A file, or several, is stored in the run for all later reports.
            A dict from id to label serves this call alone.
        drop_labels: The people whose labels are to be taken out of the run.
        baseline: The name of the system that counts as A, where the rows do not settle it.
        gate: "better", "not-worse" or "no-regression". The answer is under `["gate"]["passed"]`.
        min_score: The gate for graded responses: the mean score must be shown to lie above it.
        min_pass_rate: The same for the share that passes. It takes the place of `max_missed`.
        against: An earlier run's folder, to list the questions whose outcome has changed.
        tolerance: How far below one half "not-worse" lets B's win rate lie.
        max_failed: The share of the run that may be unanswered, failed or judged only in part.
        max_missed: The share of questions on which a required criterion may be missed. Of pairs,
            only those count where the baseline meets it.
        page: Where to write the HTML page: a file, or a folder for `report.html`.
        markdown: Where to write a short summary for a pull request.
        encoding: The encoding of the label files.
        seed: Seeds the resampling.
    """
    require_count("seed", seed, least=0)
    rule = None if gate is None else Gate(gate, tolerance, max_failed, max_missed)
    has_floor = (min_score, min_pass_rate) != (None, None)
    floors = GradeGate(min_score, min_pass_rate, max_failed, max_missed) if has_floor else None
    kind, run, rows = _opened(source)
    settings = run.header.settings if run else {}
    facts = RunFacts(
        finished=run is None or run.finished,
        last_command_finished=run is None or run.last_command_finished,
        coverage=run.header.coverage if run else coverage_of(source),
        baseline=run.header.baseline if run else None,
        judge_model=str(settings.get("model") or ""),
        usage=run.header.usage if run else None,
        controls=run.controls if run else None,
        was_asked=bool(run and (run.folder / SYSTEMS_FILE).exists()),
    )
    if kind is GRADES:
        _refuse_for_grades(gate=gate, baseline=baseline, against=against)
    elif floors:
        raise InputError(
            f"{option('min_score')} and {option('min_pass_rate')} are for a run of `grade`. "
            f"For pairs, use {option('gate')}."
        )
    elif baseline is not None:
        _require_system(baseline, rows, facts)
        facts = replace(facts, baseline=baseline)
    checked = checked_by_people(run.folder if run else None, rows, labels, encoding, drop_labels)
    if kind is GRADES:
        summary = grade_summary(rows, checked, facts, seed)
        rates = {each["name"]: each["pass_k"] for each in summary["by_model"]}
        summary |= _systems(summary, run, rates)
        summary["gate"] = floors.check(summary) if floors else None
    else:
        summary = full_summary(rows, checked, facts, seed)
        summary |= _details(summary, run, rows, checked, against)
        rates = {} if summary["ranking"] else pass_k_in_pairs(rows, facts.was_asked)
        summary |= _systems(summary, run, rates)
        summary["pass_k"] = rates.get(side_names(summary)[1], [])
        summary["gate"] = rule.check(summary) if rule else None
    summary |= themes_in(run, checked, facts.baseline)
    summary["run"] = _about(run)
    summary["page"] = path = _page_path(page, run)
    if page is not None and path:
        from langgraph_jury.report.page import write_page

        draws = read_draws(run.folder) if run else []
        write_page(Path(path), summary, rows, checked=checked, draws=draws, seed=seed)
    if markdown is not None:
        write_markdown(Path(markdown).expanduser(), summary)
    return summary


def report_on(folder: Path, options: Options, **more: Any) -> Summary:
    """Summarize a run as the options say, and write its page. `more` goes to `summarize`."""
    return summarize(folder, page=folder, **options.given(Options.names(REPORT)), **more)


def _details(
    summary: Summary,
    run: StoredRun | None,
    rows: Sequence[Row],
    checked: Checked,
    against: FilePath | None,
) -> Summary:
    """What explains the decision: the worst pairs, and what has changed."""
    changes = None
    if against is not None:
        earlier = read_run(Path(against).expanduser())
        settings = run.header.settings if run else {}
        folder = run.folder if run else None
        changes = changes_since(earlier, rows, summary["baseline"], settings, folder)
    return {
        "worst_pairs": worst_pairs(rows, checked.labels, summary["baseline"]),
        "against": changes,
    }


def _systems(summary: Summary, run: StoredRun | None, pass_k: Mapping[str, list[float]]) -> Summary:
    systems = tables.by_system(run.folder, summary) if run else []
    for each in systems:
        each["pass_k"] = pass_k.get(each["name"], [])
    return {"by_system": systems, "warnings": summary["warnings"] + tables.system_errors(systems)}


def _about(run: StoredRun | None) -> dict[str, Any] | None:
    if run is None:
        return None
    settings = run.header.settings
    return {
        "name": run.folder.resolve().name,
        "created": run.header.created,
        "judge": settings.get("model"),
        "method": settings.get("method"),
        "mode": settings.get("mode"),
        "calibrated": bool(settings.get("calibration")),
    } | run.header.model_dump(include={"ignored"})


def _page_path(page: FilePath | None, run: StoredRun | None) -> str | None:
    """Where the page is to be written, or else where the run has one."""
    if page is not None:
        path = Path(page).expanduser()
        return str(path / REPORT_FILE if path.is_dir() else path)
    return str(run.folder / REPORT_FILE) if run and (run.folder / REPORT_FILE).exists() else None


def _refuse_for_grades(**options: object) -> None:
    if given := [option(name) for name, value in options.items() if value is not None]:
        raise InputError(
            f"{given[0]} is for judged pairs, and these are graded responses. Leave it out. "
            f"Their gates are {option('min_score')} and {option('min_pass_rate')}."
        )


def _require_system(name: str, rows: Sequence[Row], facts: RunFacts) -> None:
    if not rows:
        return  # There are no names to check against, and no gate can pass.
    if not (names := Systems.of(rows, facts.baseline).names):
        raise InputError(
            f"The baseline is given as {name!r}, but no pair names two systems. Without it, "
            "response_a is the baseline. To name the systems, add the columns model_a and model_b."
        )
    require_choice("baseline", name, sorted(names))


def _opened(source: Source) -> tuple[Kind, StoredRun | None, Sequence[Row]]:
    if isinstance(source, str | os.PathLike):
        run = read_run(Path(source).expanduser(), kind=None)
        return KINDS[run.header.kind], run, run.rows
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError("Give a run folder, or a list of rows such as [{**pair, **verdict}].")
    rows = list(source)
    first = rows[0] if rows and isinstance(rows[0], Mapping) else {}
    kind = GRADES if "passed" in first and "winner" not in first else PAIRS
    return kind, None, [checked_row(row, f"Row {n}", kind) for n, row in enumerate(rows, 1)]
