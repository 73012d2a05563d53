"""What the `judge` command does, from Python."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractAsyncContextManager, suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from langgraph_jury.errors import InputError
from langgraph_jury.files.tables import FilePath
from langgraph_jury.judges.checks import Judge, unattended
from langgraph_jury.judges.recipes import signature_of
from langgraph_jury.models.cache import FileCache
from langgraph_jury.records import Pair, Row, Verdict, validated
from langgraph_jury.runs.pool import Pool, local_pool
from langgraph_jury.store.folder import Run, open_run

T = TypeVar("T")

GivenPairs = Iterable[Pair | Mapping[str, Any]]


def judge_pairs(
    judge: Judge,
    pairs: GivenPairs,
    *,
    out: FilePath | None = None,
    scheduler: str | None = None,
    on_row: Callable[[Row], object] | None = None,
) -> list[Row]:
    """Judge many pairs. Returns each one's fields beside its verdict's, in the order given.

    A fault of one pair is a failed verdict; one of set-up raises. It also works in a notebook.

    Args:
        judge: A judge from any of the factories.
        pairs: `Pair`s, or dicts with their fields. All are checked before the first call.
        out: A run folder. With one, nothing is lost to a stop, and the same call resumes.
        scheduler: The address of a Dask scheduler, whose workers then make the calls.
        on_row: Called with each row that is newly judged, as it is finished.
    """
    return _wait_for(ajudge_pairs(judge, pairs, out=out, scheduler=scheduler, on_row=on_row))


async def ajudge_pairs(
    judge: Judge,
    pairs: GivenPairs,
    *,
    out: FilePath | None = None,
    scheduler: str | None = None,
    on_row: Callable[[Row], object] | None = None,
) -> list[Row]:
    """The async form of `judge_pairs`."""
    judge = unattended(judge, "judge_pairs")
    given = _checked(pairs)
    distinct = _distinct(given)
    rows: dict[str, Row] = {}

    def done(index: int, row: Row) -> None:
        rows[row["id"]] = row
        if on_row:
            on_row(row)

    if out is None:
        async with _pool(judge, FileCache(), scheduler) as pool:
            await pool.drain(enumerate(distinct), done)
    else:
        with open_run(Path(out).expanduser(), signature_of(judge), distinct) as run:
            await complete(run, judge, done, scheduler)
            rows = {row["id"]: row for row in run.rows()}
    return [pair.model_dump() | Verdict(**rows[pair.id]).model_dump() for pair in given]


async def complete(
    run: Run, judge: Judge, done: Callable[[int, Row], None], scheduler: str | None = None
) -> None:
    """Judge what an open run still lacks. `done` hears of each row once it is on disk."""

    def record(index: int, row: Row) -> None:
        run.record(index, row)
        done(index, row)

    if run.pending:
        async with _pool(judge, run.cache, scheduler) as pool:
            await pool.drain(((index, run.pairs[index]) for index in run.pending), record)
    run.finish()


def _pool(
    judge: Judge, cache: FileCache, scheduler: str | None
) -> AbstractAsyncContextManager[Pool]:
    if scheduler is None:
        return local_pool(judge, cache)
    from langgraph_jury.runs.cluster import cluster_pool

    return cluster_pool(judge, cache, scheduler)


def _checked(pairs: GivenPairs) -> list[Pair]:
    if isinstance(pairs, str | os.PathLike | Mapping | Pair) or not isinstance(pairs, Iterable):
        raise InputError(
            "pairs must be a list of Pairs or dicts. For a file, use read_pairs(path)."
        )
    return [validated(Pair, pair, f"Pair {number}") for number, pair in enumerate(pairs, 1)]


def _distinct(pairs: list[Pair]) -> list[Pair]:
    """A pair that is given twice is judged once."""
    first: dict[str, Pair] = {}
    for number, pair in enumerate(pairs, 1):
        known = first.setdefault(pair.id, pair)
        if known is not pair and known.texts() != pair.texts():
            raise InputError(
                f"Pair {number} has the id {pair.id!r} of an earlier pair with other texts. "
                "Give each pair its own id, or none."
            )
    return list(first.values())


def _wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run on a loop in another thread, since this one's may be running, as in a notebook."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(work, context=copy_context())

    def drive() -> T:
        with runner:
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1, "jury-run") as thread:
        outcome = thread.submit(drive)
        try:
            # In short waits, because on Windows a long one does not hear Ctrl-C.
            while not wait([outcome], timeout=0.5).done:
                pass
        except BaseException:
            with suppress(RuntimeError):  # The loop has just closed.
                loop.call_soon_threadsafe(task.cancel)
            raise
    return outcome.result()
