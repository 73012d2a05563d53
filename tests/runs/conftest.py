import json
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest

from langgraph_jury.cli.app import main

CALLS_A_PAIR = 7
"""With the stand-in's three criteria: a branch call, and three reviews in each order."""


def some_pairs(count):
    return [
        {
            "id": f"p{n}",
            "question": f"Question {n}?",
            "response_a": f"Old answer {n}." + " More." * (n % 2),
            "response_b": f"New answer {n}, too.",
        }
        for n in range(count)
    ]


def write_pairs(path, pairs):
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    return path


def stored(folder):
    return [json.loads(line) for line in (folder / "verdicts.jsonl").read_text().splitlines()]


def header(folder):
    return json.loads((folder / "run.json").read_text())


def without_usage(rows):
    return [{name: value for name, value in row.items() if name != "usage"} for row in rows]


class Gate:
    """A script that answers so many calls, and holds the rest until it is opened."""

    def __init__(self, answered):
        self._left = threading.Semaphore(answered)
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, call):
        if not self._left.acquire(blocking=False):
            self.reached.set()
            self.opened.wait(60)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "langgraph-jury"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def file(tmp_path):
    return write_pairs(tmp_path / "pairs.jsonl", some_pairs(4))


def _arguments(server, given):
    return ["judge", "--model", "vllm:test", "--base-url", server.url, *map(str, given)]


@pytest.fixture
def command(server, capsys, monkeypatch):
    """Runs `judge` in this process."""

    def run(*given):
        monkeypatch.setattr(sys, "argv", ["langgraph-jury", *_arguments(server, given)])
        with pytest.raises(SystemExit) as end:
            main()
        return Outcome(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def start(server):
    """Starts `judge` in a process of its own."""
    started = []

    def run(*given, **options):
        line = [sys.executable, "-m", "langgraph_jury", *_arguments(server, given)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(line, text=True, **pipes | options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
