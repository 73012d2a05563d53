"""Our own overhead, against a stand-in server in another process."""

import asyncio
import json
import multiprocessing
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.scale import judge_command
from benchmarks.speed.common import CRITERIA, timed, timed_run, total
from langgraph_jury import create_bsm_judge, load_model
from tests.loopback import Loopback

CONCURRENCY = 64
COMMAND = Path(sys.executable).with_name("langgraph-jury")


def _serve(pipe, delay, reply):
    arrivals = []

    def script(call):
        arrivals.append(call.at)
        return '{"reasoning": "Fine.", "score": true}' if "Is this right" in call.prompt else reply

    with Loopback(script, delay=delay, record=False) as server:
        pipe.send(server.url)
        while pipe.recv():
            pipe.send((server.count, max(arrivals) + delay - min(arrivals), server.peak))


@contextmanager
def stand_in(delay, reply=None):
    """Yields the address, and a function for the calls, their seconds and the most at once."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(theirs, delay, reply), daemon=True)
    process.start()
    yield ours.recv(), lambda: ours.send(True) or ours.recv()
    process.terminate()


def made_up_pairs(count):
    return [
        {"question": f"Question {n}?", "response_a": "Short. " * 60, "response_b": "Longer. " * 60}
        for n in range(count)
    ]


def run_with_folder(url, count):
    model = load_model("vllm:stand-in", base_url=url, max_concurrency=CONCURRENCY)
    with TemporaryDirectory() as folder:
        judge = create_bsm_judge(model, criteria=CRITERIA)
        return total(timed_run(judge, made_up_pairs(count), out=Path(folder) / "run")[1], "calls")


def rate(concurrency=CONCURRENCY, *flags):
    with stand_in(0.5) as (url, served), TemporaryDirectory() as folder:
        file, out = Path(folder) / "pairs.json", Path(folder) / "run"
        file.write_text(json.dumps(made_up_pairs(concurrency * 500 // CONCURRENCY)))
        command = judge_command(file, out, url, f"--concurrency={concurrency}", *flags)
        command += [f"--criteria={criterion}" for criterion in CRITERIA]
        before = psutil.cpu_times()
        seconds, _ = timed(subprocess.run, command, check=True, capture_output=True)
        idle = (psutil.cpu_times().idle - before.idle) / seconds / psutil.cpu_count()
        calls, busy, peak = served()
    ideal = calls * 0.5 / concurrency
    yield f"{calls} calls, {peak} at once at most; the processors were {1 - idle:.0%} busy"
    yield f"from the first call to the last reply {busy:.1f} s: {ideal / busy:.1%} of ideal"
    yield f"the whole command {seconds:.1f} s: {ideal / seconds:.1%} of ideal"


def rate_at_256():
    from distributed import LocalCluster

    yield from (f"one process: {line}" for line in rate(256))
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
        scheduler = f"--scheduler={cluster.scheduler_address}"
        yield from (f"two workers: {line}" for line in rate(256, scheduler))


def cpu_a_call():
    from langchain_openai import ChatOpenAI
    from openevals.llm import create_async_llm_as_judge

    prompt, loop = "".join(made_up_pairs(1)[0].values()), asyncio.new_event_loop()

    def in_turn(call, count):
        for _ in range(count):
            loop.run_until_complete(call())
        return count

    with stand_in(0) as (url, _):
        chat = ChatOpenAI(model="stand-in", base_url=url, api_key="none")
        peer = create_async_llm_as_judge(prompt="Is this right? {outputs}", judge=chat)
        contenders = {
            "ChatOpenAI.ainvoke": lambda count: in_turn(lambda: chat.ainvoke(prompt), count),
            "langgraph-jury": lambda count: run_with_folder(url, count // 10),
            "openevals": lambda count: in_turn(lambda: peer(outputs=prompt), count),
        }
        costs = {name: [] for name in contenders}
        for count in (20, *[1000] * 5):
            for name, contender in contenders.items():
                start = time.process_time()
                calls = contender(count)
                costs[name].append((time.process_time() - start) / calls)
        loop.run_until_complete(chat.root_async_client.close())
    loop.close()
    bare = median(costs["ChatOpenAI.ainvoke"][1:])
    for name, (_warm_up, *rounds) in costs.items():
        yield f"{name}: {median(rounds) * 1000:.2f} ms, {median(rounds) / bare:.2f} times"


def help_time():
    ours = [COMMAND, "--help"]
    theirs = [sys.executable, "-c", "import langgraph.graph"]
    rounds = [
        [timed(subprocess.run, each, check=True, capture_output=True)[0] for each in (ours, theirs)]
        for _ in range(9)
    ]
    helping, importing = map(median, zip(*rounds, strict=True))
    yield f"--help {helping:.2f} s, the import {importing:.2f} s: {helping / importing:.2f} times"
