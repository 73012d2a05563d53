"""The pipeline's jobs, from Python. Their `options` are the fields of `Options`.

With `dry_run=True`, a job calls nothing, and returns a dict with its estimate in place of a result.
"""

import asyncio
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, cast

from langgraph_jury.errors import InputError, option
from langgraph_jury.files.reading import FilePath
from langgraph_jury.judges.method import Judge, is_grader, require_source, source_of, unattended
from langgraph_jury.models.cache import FileCache
from langgraph_jury.records import Pair, Row
from langgraph_jury.records.cases import CoveredList
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.kinds import GRADES, PAIRS, Kind
from langgraph_jury.records.summary import Summary
from langgraph_jury.report.summarize import report_on
from langgraph_jury.runs.bench import bench_lines, folder_of, labelled_pairs, timed
from langgraph_jury.runs.inputs import (
    distinct,
    listed_items,
    paths_in,
    prepare,
    read_cases,
    read_items,
)
from langgraph_jury.runs.options import REPORT, Options
from langgraph_jury.runs.pipeline import open_job
from langgraph_jury.runs.pool import for_each, kind_of, open_pool
from langgraph_jury.runs.progress import Progress
from langgraph_jury.runs.store.selection import Items, Selection
from langgraph_jury.systems.background import wait_for
from langgraph_jury.systems.loading import System, load_systems

Questions = FilePath | Iterable[Any]
GivenPairs = FilePath | Iterable[FilePath | Pair | Mapping[str, Any]]
OnRow = Callable[[Row], object]

_Prepared = tuple[Judge, Items, Options, list[System]]


def compare(
    systems: Mapping[str, Any], questions: Questions, *, judge: Judge, **options: Any
) -> Summary:
    """Ask each system each question, judge the answers, and return what `summarize` does.

    Args:
        systems: By name, the baseline first. Each is a graph or another Runnable, a function of
            the question, a model or its spec, "FILE.py:NAME", "http://HOST#GRAPH", or the path of
            recorded answers.
        questions: A file, or a list of texts, conversations or rows.
        judge: A judge from any of the factories.
        options: See `Options`. Without `out`, the run folder is a new temporary one.
    """
    return wait_for(_ask(_prepared(PAIRS, systems, questions, judge, options), own_loop=True))


async def acompare(
    systems: Mapping[str, Any], questions: Questions, *, judge: Judge, **options: Any
) -> Summary:
    """The async form of `compare`. Async systems run on the caller's event loop."""
    prepared = await asyncio.to_thread(_prepared, PAIRS, systems, questions, judge, options)
    return await _ask(prepared, own_loop=False)


def grade(system: Any, questions: Questions, *, grader: Judge, **options: Any) -> Summary:
    """Ask a system each question, grade its answers, and return what `summarize` does.

    Args:
        system: Anything that `compare` takes as one, or a dict of several by name.
        questions: A file, or a list of texts, conversations or rows.
        grader: What `create_grader` returns.
        options: See `Options`. The gates are `min_score` and `min_pass_rate`.
    """
    return wait_for(_ask(_prepared(GRADES, system, questions, grader, options), own_loop=True))


async def agrade(system: Any, questions: Questions, *, grader: Judge, **options: Any) -> Summary:
    """The async form of `grade`. An async system runs on the caller's event loop."""
    prepared = await asyncio.to_thread(_prepared, GRADES, system, questions, grader, options)
    return await _ask(prepared, own_loop=False)


def _prepared(kind: Kind, systems: Any, questions: Any, judge: Judge, given: Data) -> _Prepared:
    if not isinstance(systems, Mapping):
        systems = {"system": systems} if kind is GRADES else {}
    prepare(kind, options := Options.of(given), systems)
    if kind is GRADES and not is_grader(judge):
        raise InputError("This is not a grader. Give one such as create_grader(model).")
    name = "grade" if kind is GRADES else "compare"
    require_source(judge := unattended(judge, name, or_grader=kind is GRADES), name)
    return (
        judge,
        read_cases(questions, options, Progress()),
        options,
        load_systems(systems, options.setup),
    )


async def _ask(prepared: _Prepared, *, own_loop: bool) -> Summary:
    judge, cases, options, systems = prepared
    with open_job(_folder(options), judge, cases, options, Progress(), systems) as job:
        if options.dry_run:
            return cast(Summary, job.estimate())
        await job.complete(own_loop=own_loop)
        return await asyncio.to_thread(report_on, job.folder, options)


def _folder(options: Options) -> Path:
    return options.out or Path(tempfile.mkdtemp(prefix="langgraph-jury-"))


def judge_pairs(
    judge: Judge, pairs: GivenPairs, *, on_row: OnRow | None = None, **options: Any
) -> list[Row]:
    """Judge many pairs. Returns each one's fields beside its verdict's, in the order given.

    A fault of one pair is a failed verdict; one of set-up raises. It also works in a notebook.

    Args:
        judge: A judge from any of the factories. A grader takes rows with one `response` each.
        pairs: `Pair`s, dicts with their fields, or files. All are checked before the first call.
        on_row: Called with each row that is newly judged, as it is finished.
        options: See `Options`. With `out`, nothing is lost to a stop, and the same call resumes.
    """
    return wait_for(ajudge_pairs(judge, pairs, on_row=on_row, **options))


async def ajudge_pairs(
    judge: Judge, pairs: GivenPairs, *, on_row: OnRow | None = None, **options: Any
) -> list[Row]:
    """The async form of `judge_pairs`."""
    judge, chosen = unattended(judge, "judge_pairs", or_grader=True), Options.of(options)
    chosen.refuse(Options.names(REPORT), "is for the report. Give it to `summarize`.")
    chosen.refuse(["concurrency"], "is for systems. Give `load_model` a `max_concurrency`.")
    prepare(kind := kind_of(judge), chosen)
    source = source_of(judge)
    has_functions = bool(source and any(map(callable, source.models())))
    paths = paths_in(pairs)
    given = None if paths else listed_items(kind, pairs, chosen)
    items = (
        read_items(kind, paths, chosen, Progress())
        if given is None
        else distinct(given, has_functions=has_functions)
    )
    if chosen.out or chosen.dry_run:
        with open_job(_folder(chosen), judge, items, chosen, Progress()) as job:
            if chosen.dry_run:
                return cast(list[Row], job.estimate())
            run = await job.complete(on_row)
            rows = CoveredList(run.rows(), run.header.coverage)
    else:
        rows = await _judged_in_memory(judge, items, chosen, on_row)
    if given is None:
        return rows
    results = {row["id"]: kind.result(**row).model_dump() for row in rows}
    return CoveredList(
        (g.model_dump() | results[g.id] for g in given if g.id in results), rows.coverage
    )


async def _judged_in_memory(
    judge: Judge, items: Items, options: Options, on_row: OnRow | None
) -> CoveredList[Row]:
    """With no folder, the judge may be any Runnable from a pair to a verdict."""
    kept_there = ("max_cost", "max_pairs", "stop_early", "controls", "reuse")
    options.refuse(kept_there, f"needs a run folder. Give {option('out')}.")
    if source := source_of(judge):
        source.check(items)
    selection = Selection(options.limit, options.sample, options.seed or 0)
    rows: dict[int, Row] = {index: {} for index in selection.indices(items)}

    with closing(FileCache()) as cache:
        async with open_pool(judge, cache, options.scheduler) as pool:

            async def judge_one(index: int) -> None:
                rows[index] = await pool.row_for(items[index])
                if on_row:
                    on_row(rows[index])

            await for_each(list(rows), judge_one, pool.width)
    return CoveredList(rows.values(), selection.coverage(items))


def bench(
    judges: Mapping[str, Judge],
    files: FilePath | list[FilePath],
    *,
    part: str | None = None,
    seed: int = 0,
    **options: Any,
) -> list[Data]:
    """Measure judges against people's labels, and return the lines that `bench --json` prints.

    Args:
        judges: By name. The others are compared with the first.
        files: Pairs with labels.
        part: "tuning" or "test", to use only that half of the questions.
        seed: Seeds the halves, the sample and the intervals.
        options: `out`, `columns`, `encoding`, and `limit`, which takes a random sample.
    """
    chosen = Options.of(options)
    chosen.refuse(options.keys() - {"out", "limit", "columns", "encoding"}, "is not for `bench`.")
    chosen.check()
    pairs = labelled_pairs(paths_in(files), chosen, part, seed, Progress())
    out, runs = _folder(chosen), {}
    for name, judge in {name: unattended(each, "bench") for name, each in judges.items()}.items():
        with open_job(folder_of(name, out), judge, pairs, chosen, Progress()) as job:
            runs[name] = wait_for(timed(job))
    return bench_lines(runs, seed)
