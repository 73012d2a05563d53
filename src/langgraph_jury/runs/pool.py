"""A bounded pool: enough pairs in flight to keep the model busy, and no more."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from langchain_core.runnables import RunnableConfig, ensure_config

from langgraph_jury.errors import CostLimitError, SetupError
from langgraph_jury.graph.builder import State, builder_of, result_of
from langgraph_jury.judges.method import Judge, source_of
from langgraph_jury.models.cache import Cache, FileCache, caching_in
from langgraph_jury.models.faults import describe
from langgraph_jury.records import Pair, Row, validated
from langgraph_jury.records.kinds import KINDS, PAIRS, Kind
from langgraph_jury.runs.watch import RunWatch

T = TypeVar("T")

_WIDTH_FOR_OTHER_GRAPHS = 8


@dataclass(frozen=True)
class Pool:
    """Something that turns a pair's texts into a verdict, `width` pairs at a time."""

    verdict_on: Callable[[State], Awaitable[State]]
    width: int

    async def row_for(self, pair: Pair) -> Row:
        return pair.model_dump() | await self.verdict_on(pair.texts())


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]], width: int) -> None:
    """Work on `width` items at a time. The first exception cancels the rest, and is raised."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    workers = [asyncio.create_task(worker()) for _ in range(width)]
    try:
        await asyncio.gather(*workers)
    except CostLimitError:
        await asyncio.wait(workers)  # The calls in flight are paid for, so their results are kept.
        raise
    finally:
        for each in workers:
            each.cancel()
        await asyncio.gather(*workers, return_exceptions=True)


def open_pool(
    judge: Judge, cache: FileCache, scheduler: str | None
) -> AbstractAsyncContextManager[Pool]:
    if scheduler is None:
        return local_pool(judge, cache)
    from langgraph_jury.runs.cluster import cluster_pool

    return cluster_pool(judge, cache, scheduler)


@asynccontextmanager
async def local_pool(judge: Judge, cache: Cache) -> AsyncIterator[Pool]:
    """A pool in this process."""
    source = source_of(judge)
    clients = [stage.client for stage in (source, *source.later)] if source else []
    # A pair may have only one call left, and a few pairs are between calls.
    widths = [math.ceil(client.scheduler.limit * 1.25) for client in clients]
    width = max(widths, default=_WIDTH_FOR_OTHER_GRAPHS)
    watch, config = RunWatch(source.client if source else None), ensure_config()

    async def verdict_on(texts: State) -> State:
        with caching_in(cache), watch.watching():
            return await _verdict(judge, texts, config)

    yield Pool(verdict_on, width)


def kind_of(judge: Judge) -> Kind:
    builder = builder_of(judge)
    return next((k for k in KINDS.values() if builder and k.result is builder.result), PAIRS)


async def _verdict(judge: Judge, texts: State, config: RunnableConfig) -> State:
    kind = kind_of(judge)
    try:
        output = await judge.ainvoke(texts, config)
        return validated(kind.result, result_of(judge, output), "The judge's output").model_dump()
    except SetupError:
        raise
    except Exception as error:
        return kind.failed(f"The judge raised {describe(error)}")
