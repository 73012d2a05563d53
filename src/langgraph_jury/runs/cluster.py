"""The pool on a Dask cluster. The run folder stays on this machine; workers need not see it.

A task is one pair that makes one call at a time, so the number of tasks in flight is the limit on
calls for the whole run, however many workers come and go.
"""

import asyncio
import gc
import json
import sys
import tempfile
import threading
import uuid
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, SetupError, missing_extra
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.judges.method import Judge, JudgeSource, require_source
from langgraph_jury.judges.spec import SPEC_VERSION
from langgraph_jury.models.cache import FileCache
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.faults import describe
from langgraph_jury.models.loading import LoadedModel
from langgraph_jury.runs.pool import Pool, kind_of, local_pool
from langgraph_jury.runs.store.folder import StoppedError

try:
    import distributed
except ImportError:
    raise missing_extra("Running on a cluster", "dask") from None

SECONDS_TO_CONNECT = 10
SECONDS_FOR_A_WORKER = 60

Loader = Callable[[], LoadedModel]


@dataclass(frozen=True)
class _Plan:
    """All that a worker needs, as data that pickles."""

    version: str
    judge: JudgeSource
    """With a `Loader` in place of each model."""
    replies: bytes
    topic: str


def _keep_the_profiler_from_deadlocking() -> None:
    """Python 3.11 can deadlock if it collects garbage while Dask samples the threads' stacks."""
    read_stacks, lock = sys._current_frames, threading.Lock()

    def without_collecting() -> Any:
        with lock:
            was_enabled = gc.isenabled()
            gc.disable()
            try:
                return read_stacks()
            finally:
                if was_enabled:
                    gc.enable()

    if sys.version_info < (3, 12) and read_stacks.__module__ == "sys":
        sys._current_frames = without_collecting


class _WorkerState:
    """What a worker keeps for a run: its models, a copy of the cache, and idle judges."""

    def __init__(self, plan: _Plan) -> None:
        _keep_the_profiler_from_deadlocking()
        self._plan = plan
        self._clients: dict[Loader, ModelClient] = {}
        self._idle: list[Graph] = []
        self._lock = threading.Lock()
        self._scratch = tempfile.TemporaryDirectory(prefix="langgraph-jury-")
        path = Path(self._scratch.name) / "cache"
        path.write_bytes(zlib.decompress(plan.replies))
        self.get = (cache := FileCache(path)).get
        self._keep = cache.put

    def __reduce__(self) -> tuple[Any, ...]:
        return _WorkerState, (self._plan,)

    def put(self, key: str, value: Any) -> None:
        self._keep(key, value)
        self._worker.log_event(self._plan.topic, json.dumps([key, value]))

    def verdict_on(self, texts: State) -> State:
        self._worker = distributed.get_worker()
        distributed.secede()  # It only waits, so it need not hold one of the worker's threads.
        with self._lock:
            judge = self._idle.pop() if self._idle else self._new_judge()

        async def judging() -> State:
            async with local_pool(judge, self) as pool:
                return await pool.verdict_on(texts)

        verdict = asyncio.run(judging())
        self._idle.append(judge)
        return verdict

    def _new_judge(self) -> Graph:
        plan = self._plan
        if plan.version != _version():
            raise SetupError(f"Install langgraph-jury {plan.version} on all of the workers.")
        clients = {load: self._serial(load) for load in set(plan.judge.models())}
        return plan.judge.with_models(clients.__getitem__).build()

    def _serial(self, load: Loader) -> ModelClient:
        """A client for one call at a time, on the connection that the worker's tasks share."""
        shared = self._clients[load] = self._clients.get(load) or load().client
        client = ModelClient(shared.backend, 1)
        client.connection = shared.connection
        return client


def _version() -> str:
    return f"{version('langgraph-jury')} (spec {SPEC_VERSION})"


def _verdict_at(state: _WorkerState, texts: str) -> State:
    return state.verdict_on(json.loads(texts))


def _loader(model: Any) -> Loader:
    if not isinstance(model, ModelClient) or (loader := model.backend.reload) is None:
        raise InputError(
            "Model objects, agents and functions cannot be sent to a cluster's workers. Run them "
            "without one, or name each model by a spec: load_model('vllm:NAME', base_url=...)."
        )
    return loader


async def _connect(address: str) -> Any:
    if not isinstance(address, str) or not address.strip():
        raise InputError("The scheduler's address is empty. Give one such as tcp://HOST:8786.")
    try:
        return await distributed.Client(
            address, asynchronous=True, timeout=SECONDS_TO_CONNECT, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Cannot reach a Dask scheduler at {address} ({describe(error)}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error


@asynccontextmanager
async def cluster_pool(judge: Judge, cache: FileCache, address: str) -> AsyncIterator[Pool]:
    """A pool whose pairs are judged by the workers of a Dask scheduler."""
    source = require_source(judge, "A cluster")
    limit = min(stage.client.scheduler.limit for stage in (source, *source.later))
    plan = _Plan(
        _version(),
        source.with_models(_loader),
        zlib.compress(cache.snapshot(), 1),
        f"langgraph-jury-{uuid.uuid4().hex}",
    )
    faults: list[SetupError] = []
    workers: list[str] = []
    load: Counter[str] = Counter()
    turns = count()

    def keep(event: tuple[float, str]) -> None:
        try:
            cache.put(*json.loads(event[1]))
        except SetupError as fault:
            faults.append(fault)

    async def least_busy() -> str:
        """Dask sees no load in a task that only waits, and would send all to one worker."""
        if next(turns) % limit == 0 or not workers:
            await dask.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            workers[:] = await dask.nthreads() or workers
        return min(workers, key=load.__getitem__)

    async def verdict_on(texts: State) -> State:
        try:
            worker = await least_busy()
            where = {"workers": [worker], "allow_other_workers": True}
            task = dask.submit(_verdict_at, state, json.dumps(texts), pure=False, **where)
            load[worker] += 1
            try:
                verdict: State = await task
            finally:
                load[worker] -= 1
        except distributed.KilledWorker:
            return kind_of(judge).failed("Every worker that took this pair died.")
        except (SetupError, InputError):
            raise
        except (Exception, asyncio.CancelledError) as error:
            if (this := asyncio.current_task()) and this.cancelling():
                raise
            raise StoppedError(
                f"The cluster at {address} cannot go on ({describe(error)}). Check that its "
                "scheduler and workers are running, with langgraph-jury installed."
            ) from error
        if faults:
            raise faults[0]
        return verdict

    async with await _connect(address) as dask:
        dask.subscribe_topic(plan.topic, keep)
        state = dask.submit(_WorkerState, plan, pure=False)
        yield Pool(verdict_on, limit)
