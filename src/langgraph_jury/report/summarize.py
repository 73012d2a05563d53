"""What the `report` command does, from Python."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, require_choice, require_count
from langgraph_jury.files.tables import FilePath
from langgraph_jury.labelling.draws import read_draws
from langgraph_jury.labelling.returned_labels import Labels, checked_by_people
from langgraph_jury.records import Row
from langgraph_jury.records.coverage import coverage_of
from langgraph_jury.stats.gate import Gate
from langgraph_jury.stats.labels import Checked
from langgraph_jury.stats.summary import RunFacts, Summary, full_summary
from langgraph_jury.stats.systems import Systems
from langgraph_jury.store.atomic import replace_file
from langgraph_jury.store.header import REPORT_FILE, StoredRun, checked_row, read_run

Source = FilePath | Iterable[Mapping[str, Any]]


def summarize(
    source: Source,
    *,
    labels: Labels | None = None,
    baseline: str | None = None,
    gate: str | None = None,
    tolerance: float = 0.05,
    max_failed: float = 0.02,
    page: FilePath | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
) -> Summary:
    """Say whether B is better and how sure that is, as `report --json` does.

    Args:
        source: A run folder, or rows that each hold a pair's fields and its verdict's.
        labels: People's labels: a file, several files, or a dict from id to label.
        baseline: The name of the system that counts as A, where the rows do not settle it.
        gate: "better", "not-worse" or "no-regression". The answer is under `["gate"]["passed"]`.
        tolerance: How far below one half "not-worse" lets B's win rate lie.
        max_failed: The share of the run that may be unanswered, failed or judged only in part.
        page: Where to write the HTML page: a file, or a folder for `report.html`.
        encoding: The encoding of the label files.
        seed: Seeds the resampling.
    """
    require_count("seed", seed, least=0)
    rule = None if gate is None else Gate(gate, tolerance, max_failed)
    run, rows = _read(source)
    settings = run.header.settings if run else {}
    checked = Checked()
    if labels is not None:
        checked = checked_by_people(rows, labels, read_draws(run.folder) if run else [], encoding)

    facts = RunFacts(
        finished=run is None or run.finished,
        coverage=run.header.coverage if run else coverage_of(source),
        baseline=run.header.baseline if run else None,
        judge_model=str(settings.get("model") or ""),
        usage=run.header.usage if run else None,
    )
    if baseline is not None:
        _require_system(baseline, rows, facts)
        facts = replace(facts, baseline=baseline)
    summary = full_summary(rows, checked, facts, seed)
    summary["gate"] = rule.check(summary) if rule else None
    if page is not None:
        from langgraph_jury.report.page import render_page

        path = Path(page).expanduser()
        html = render_page(summary, rows, checked.labels, settings)
        replace_file(path / REPORT_FILE if path.is_dir() else path, html.encode())
    return summary


def _require_system(name: str, rows: list[Row], facts: RunFacts) -> None:
    if not rows:
        return  # There are no names to check against, and no gate can pass.
    if not (names := Systems.of(rows, facts.baseline).names):
        raise InputError(
            f"The baseline is given as {name!r}, but no pair names two systems. Without it, "
            "response_a is the baseline. To name the systems, add the columns model_a and model_b."
        )
    require_choice("baseline", name, sorted(names))


def _read(source: Source) -> tuple[StoredRun | None, list[Row]]:
    if isinstance(source, str | os.PathLike):
        run = read_run(Path(source).expanduser())
        return run, run.rows
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError("Give a run folder, or a list of rows such as [{**pair, **verdict}].")
    return None, [checked_row(row, f"Row {number}") for number, row in enumerate(source, 1)]
