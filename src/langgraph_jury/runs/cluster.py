"""The pool on a Dask cluster. The run folder stays with the client; workers need not see it.

A task is one pair that makes one call at a time, so the number of tasks in flight is the limit on
calls for the whole run, however many workers come and go.
"""

import asyncio
import json
import tempfile
import threading
import uuid
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, SetupError, missing_extra
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.judges.checks import Judge
from langgraph_jury.judges.recipes import Signature, known_recipe, remake, signature_of, wording_of
from langgraph_jury.judges.reviewing.verdicts import failed_verdict
from langgraph_jury.models.cache import FileCache
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.faults import describe
from langgraph_jury.models.loading import LoadedModel, reloader_of
from langgraph_jury.runs.pool import Pool, local_pool
from langgraph_jury.store.folder import StoppedError

try:
    import distributed
except ImportError:
    raise missing_extra("Running on a cluster (--scheduler)", "dask") from None

SECONDS_TO_CONNECT = 10
SECONDS_FOR_A_WORKER = 60

Loader = Callable[[], LoadedModel]


@dataclass(frozen=True)
class _Plan:
    """All that a worker needs, as data that pickles."""

    signature: Signature
    prompts: dict[str, str]
    model: Loader
    seats: dict[str, Loader]
    replies: bytes
    topic: str


class _Station:
    """A run's part of one worker: its models, a copy of the cache, and judges not now in use."""

    def __init__(self, plan: _Plan) -> None:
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
        return _Station, (self._plan,)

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
        models = {load: self._narrow(load) for load in {plan.model, *plan.seats.values()}}
        seats = {name: models[load] for name, load in plan.seats.items()}
        judge = remake(plan.signature.settings, plan.prompts, models[plan.model], seats)
        if signature_of(judge) != plan.signature:
            raise SetupError("A worker made another judge. Install the same langgraph-jury on all.")
        return judge

    def _narrow(self, load: Loader) -> LoadedModel:
        """A client for one call at a time, on the client and connection that this worker shares."""
        shared = self._clients[load] = self._clients.get(load) or load().client
        client = ModelClient(shared.backend, 1)
        client.connection = shared.connection
        return LoadedModel(client=client)


def _verdict_at(station: _Station, texts: str) -> State:
    return station.verdict_on(json.loads(texts))


def _loader(seat: Any) -> Loader:
    if not isinstance(seat, ModelClient) or (loader := reloader_of(seat)) is None:
        raise InputError(
            "Model objects and agents cannot be sent to a cluster's workers. "
            "Name each model by a spec, as in load_model('vllm:NAME', base_url=...)."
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
    recipe, client = known_recipe(judge, "A cluster")
    plan = _Plan(
        signature_of(judge),
        wording_of(recipe),
        _loader(client),
        {name: _loader(seat) for name, seat in recipe.seats.items()},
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
        """Dask takes a waiting task for no load, and would give one worker them all."""
        if next(turns) % client.scheduler.limit == 0 or not workers:
            await dask.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            workers[:] = await dask.nthreads() or workers
        return min(workers, key=load.__getitem__)

    async def verdict_on(texts: State) -> State:
        try:
            worker = await least_busy()
            where = {"workers": [worker], "allow_other_workers": True}
            task = dask.submit(_verdict_at, station, json.dumps(texts), pure=False, **where)
            load[worker] += 1
            try:
                verdict: State = await task
            finally:
                load[worker] -= 1
        except distributed.KilledWorker:
            return failed_verdict("Every worker that took this pair died.")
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
        station = dask.submit(_Station, plan, pure=False)
        yield Pool(verdict_on, client.scheduler.limit)
