"""A bounded pool: enough pairs in flight to keep the model busy, and no more."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import merge_configs

from langgraph_jury.errors import SetupError
from langgraph_jury.graph.builder import Recipe, State, result_of
from langgraph_jury.judges.checks import Judge
from langgraph_jury.judges.recipes import recipe_of
from langgraph_jury.judges.reviewing.verdicts import failed_verdict
from langgraph_jury.models.cache import Cache, caching_in
from langgraph_jury.models.faults import describe
from langgraph_jury.records import Pair, Row, Verdict, validated
from langgraph_jury.runs.watch import ServerWatch

_WIDTH_FOR_OTHER_GRAPHS = 8


@dataclass(frozen=True)
class Pool:
    """Something that turns a pair's texts into a verdict, `width` pairs at a time."""

    verdict_on: Callable[[State], Awaitable[State]]
    width: int

    async def drain(
        self, pairs: Iterable[tuple[int, Pair]], done: Callable[[int, Row], None]
    ) -> None:
        """Judge numbered pairs. The first exception cancels those in flight, and is raised."""
        waiting = iter(pairs)

        async def work() -> None:
            for index, pair in waiting:
                done(index, pair.model_dump() | await self.verdict_on(pair.texts()))

        workers = [asyncio.create_task(work()) for _ in range(self.width)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)


@asynccontextmanager
async def local_pool(judge: Judge, cache: Cache) -> AsyncIterator[Pool]:
    """A pool in this process."""
    recipe = recipe_of(judge)
    client = recipe.client if recipe else None
    watch = ServerWatch(client) if client and not client.backend.embedded else None
    config = merge_configs(ensure_config(), {"callbacks": [watch]} if watch else None)

    async def verdict_on(texts: State) -> State:
        with caching_in(cache):
            judging = asyncio.create_task(_verdict(judge, texts, config))
        try:
            await asyncio.wait([judging, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            judging.cancel()
            await asyncio.gather(judging, return_exceptions=True)
        if watch and watch.gone.done():
            raise watch.gone.result()
        return judging.result()

    gone: asyncio.Future[Any] = asyncio.wrap_future(watch.gone) if watch else asyncio.Future()
    try:
        yield Pool(verdict_on, pairs_at_once(recipe))
    finally:
        gone.cancel()


def pairs_at_once(recipe: Recipe | None) -> int:
    """How many pairs keep the model busy."""
    if recipe is None or recipe.client is None:
        return _WIDTH_FOR_OTHER_GRAPHS
    # Each pair may be down to one call, and a few are between calls.
    return math.ceil(recipe.client.scheduler.limit * 1.25)


async def _verdict(judge: Judge, texts: State, config: RunnableConfig) -> State:
    try:
        output = await judge.ainvoke(texts, config)
        return validated(Verdict, result_of(judge, output), "The judge's output").model_dump()
    except SetupError:
        raise
    except Exception as error:
        return failed_verdict(f"The judge raised {describe(error)}")
