import asyncio
import gc
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from langgraph_jury import (
    InputError,
    Reviewer,
    SetupError,
    ajudge_pairs,
    create_bsm_judge,
    create_cascade,
    create_widedeep_judge,
    judge_pairs,
)
from langgraph_jury.judges.prompts import REVIEW
from langgraph_jury.runs.store.folder import StoppedError
from langgraph_jury.testing import FakeJudgeModel
from tests.calibration.pairs import SURE, UNSURE, calibration_in, judge_on, script
from tests.loopback import Loopback
from tests.runs.conftest import CALLS_A_PAIR, Gate, some_pairs, stored, without_usage

distributed = pytest.importorskip("distributed")

NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=NO_DASHBOARD,
    ) as running:
        yield running


@pytest.fixture
def address(cluster):
    return cluster.scheduler_address


def test_concurrency_is_the_limit_for_the_whole_cluster(command, server, file, folder, address):
    server.delay = 0.02
    ran = command(file, "--out", folder, "--scheduler", address, "--concurrency", 3, "--json")
    assert ran.status == 0, ran.err
    assert 2 <= server.peak <= 3
    assert ran.rows == command(file, "--json").rows


def collections_while_stacks_are_read():
    """Each sleeping thread's frame is a new object, and here every new object may collect."""
    leave, inside = threading.Event(), []

    def note(phase, _):
        inside.append(is_reading and threading.current_thread() is reader)

    is_reading, reader, thresholds = False, threading.current_thread(), gc.get_threshold()
    for _ in range(200):
        threading.Thread(target=leave.wait).start()
    gc.callbacks.append(note)
    gc.set_threshold(10)
    try:
        is_reading = True
        sys._current_frames()
        is_reading = False
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(note)
        leave.set()
    return sum(inside) // 2


def test_workers_collect_no_garbage_while_the_profiler_reads_stacks(server, cluster, address):
    judge_pairs(create_bsm_judge(server.model()), some_pairs(4), scheduler=address)
    with distributed.Client(address, set_as_default=False) as client:
        counts = client.run(collections_while_stacks_are_read)
        # Unguarded there are about 20. One may come just before the reading, and one just after.
        assert max(counts.values()) <= 2
        assert all(client.run(gc.isenabled).values())


def test_a_calibrated_cascade_gives_the_same_verdicts_on_workers(server, tmp_path, address):
    server.script = script
    stages = [judge_on(server, calibration=calibration_in(tmp_path)), judge_on(server, "strong")]
    cascade = create_cascade(stages, min_confidence=0.85)
    rows = judge_pairs(cascade, [SURE, UNSURE], scheduler=address)
    assert [row["decided_by"] for row in rows] == ["vllm:cheap", "vllm:strong"]
    assert rows == judge_pairs(cascade, [SURE, UNSURE])


def test_calls_made_here_and_on_workers_serve_each_other(server, folder, address):
    judge, pairs = create_bsm_judge(server.model()), some_pairs(4)
    judge_pairs(judge, pairs[:2], out=folder)
    judge_pairs(judge, pairs[2:], out=folder, scheduler=address)
    judge_pairs(judge, pairs[:2], out=folder, scheduler=address)
    rows = judge_pairs(judge, pairs, out=folder)
    assert [row["status"] for row in rows] == ["ok"] * 4
    assert server.count == 4 * CALLS_A_PAIR
    assert not any(b"sk-test" in path.read_bytes() for path in folder.iterdir())


def test_workers_rebuild_a_panel_with_its_own_models_and_prompts(server, address):
    with Loopback() as second:
        seats = [Reviewer("Own", "facts", model=second.model("vllm"), weight=2), Reviewer("B", "c")]
        usual = REVIEW
        prompts = {"review": f"Be strict. {usual}"}
        judge = create_widedeep_judge(server.model(), reviewers=seats, layers=1, prompts=prompts)
        rows = judge_pairs(judge, some_pairs(2), scheduler=address)
        assert (server.count, second.count) == (4, 4)
        assert all(call.prompt.startswith("Be strict.") for call in second.calls)
        assert rows == judge_pairs(judge, some_pairs(2))


def test_a_fault_of_set_up_on_a_worker_is_raised_here(server, address):
    server.stop()
    with pytest.raises(SetupError, match="Cannot reach the server"):
        judge_pairs(create_bsm_judge(server.model()), some_pairs(2), scheduler=address)


def test_a_killed_worker_changes_no_verdict(server, folder, cluster, address):
    judge, pairs = create_bsm_judge(server.model(max_concurrency=4)), some_pairs(10)
    expected = judge_pairs(judge, pairs)
    server.script = gate = Gate(20)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(judge_pairs, judge, pairs, out=folder, scheduler=address)
        assert gate.reached.wait(60)
        for _ in range(200):  # A worker may be between two pairs.
            workers = list(cluster.scheduler.workers.values())
            if len(busy := {worker.address for worker in workers if worker.processing}) == 2:
                break
            time.sleep(0.05)
        victim = next(n for n in cluster.workers.values() if n.worker_address in busy)
        os.kill(victim.pid, signal.SIGKILL)
        gate.opened.set()
        running.result(60)
    assert len(busy) == 2
    assert without_usage(stored(folder)) == without_usage(expected)


def test_a_lost_scheduler_stops_the_run(server, folder):
    server.script = gate = Gate(2)
    judge = create_bsm_judge(server.model())

    async def lose_it():
        async with (
            distributed.Scheduler(host="127.0.0.1", port=0, **NO_DASHBOARD) as own,
            distributed.Worker(own.address, host="127.0.0.1", nthreads=1, **NO_DASHBOARD),
        ):
            run = ajudge_pairs(judge, some_pairs(4), out=folder, scheduler=own.address)
            running = asyncio.create_task(run)
            assert await asyncio.to_thread(gate.reached.wait, 60)
            await own.close()
            gate.opened.set()
            await running

    with pytest.raises(StoppedError, match="Check that its scheduler and workers are running"):
        asyncio.run(lose_it())


def test_a_model_object_is_refused_with_the_remedy(address):
    with pytest.raises(InputError, match="name each model by a spec"):
        judge_pairs(create_bsm_judge(FakeJudgeModel()), some_pairs(1), scheduler=address)


def test_an_absent_scheduler_is_a_fault_of_set_up(command, file, monkeypatch):
    monkeypatch.setattr("langgraph_jury.runs.cluster.SECONDS_TO_CONNECT", 0.2)
    with Loopback() as closed:
        pass
    ran = command(file, "--scheduler", f"tcp://127.0.0.1:{closed.server_port}")
    assert ran.status == 2
    assert "Cannot reach a Dask scheduler" in ran.err
    assert "address is empty" in command(file, "--scheduler", "").err
