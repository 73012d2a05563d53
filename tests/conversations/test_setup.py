"""A fresh environment around each attempt."""

import json
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from typing_extensions import TypedDict

from langgraph_jury import InputError
from tests.cases.common import write_check, write_lines
from tests.cases.whole_runs import FEW, compared, outcome, seen
from tests.conversations.common import GOAL, SCRIPT, graded, noted, own, said, turn, user


@dataclass
class Till:
    log: list
    currency: str = "EUR"


def till_graph():
    def node(state, runtime):
        runtime.context.log.append(runtime.context.currency)
        return {"messages": [("assistant", type(runtime.context).__name__)]}

    builder = StateGraph(MessagesState, context_schema=Till).add_node(node)
    return builder.add_edge(START, "node").compile()


def logging_to(log):
    def setup(row):
        log.append("up")
        yield {}
        log.append("down")

    return setup


def test_a_dict_fills_the_context_and_one_environment_lasts_for_all_turns():
    def setup(row):
        yield {"log": (log := [])}
        return {"log": log, "shop": row["shop"], "turns": row["turns"]}

    rows = seen(till_graph(), [SCRIPT | {"shop": "Perth"}], setup=setup, repeats=2)
    expected = {"log": ["EUR"] * 3, "shop": "Perth"} | SCRIPT
    assert [row["environment"] for row in rows] == [expected] * 2


def test_any_other_object_is_the_context_as_it_is():
    class Own(Till):
        pass

    def setup(row):
        yield (till := Own([], "AUD"))
        return till.log

    [row] = seen(till_graph(), FEW[:1], setup=setup)
    assert (row["response"], row["environment"]) == ("Own", ["AUD"])


def test_a_function_gets_the_context_and_the_judge_reads_the_environment():
    def setup(row):
        yield (pen := {})
        return pen

    def keeper(animal):
        return lambda question, runtime: runtime.context.update(animal=animal) or "Done."

    assert outcome(compared(keeper("wombat"), keeper("quokka"), setup=setup)) == (0, 0, 2)


def test_rows_with_one_question_and_different_environments_are_each_attempted():
    def setup(row):
        yield {"balance": row["balance"]}

    rows = [{"id": n, "question": "My balance?", "balance": n} for n in (5, 7)]
    found = seen(lambda question, runtime: str(runtime.context["balance"]), rows, setup=setup)
    assert [row["response"] for row in found] == ["5", "7"]


def test_a_setup_that_yields_nothing_has_attempts_run_one_at_a_time():
    log = []

    def setup(row):
        log.append("up")
        yield
        log.append("down")

    def slow(question):
        time.sleep(0.02)
        log.append("asked")
        return "Noted."

    compared(slow, slow, setup=setup, repeats=3)
    assert log == ["up", "asked", "down"] * 12


def test_attempts_with_contexts_of_their_own_run_together():
    both = threading.Barrier(2, timeout=60)
    assert len(seen(lambda question: str(both.wait()), FEW, setup=logging_to([]))) == 2


def test_the_clean_up_runs_after_an_error():
    summary = graded(lambda question: 1 / 0, FEW[:1], setup=logging_to(log := []))
    assert log == ["up", "down"] and "ZeroDivisionError" in own(summary)["first_error"]


def test_the_clean_up_runs_after_a_timeout():
    over, log = threading.Event(), []
    summary = graded(lambda question: over.wait(60), FEW[:1], setup=logging_to(log), timeout=1)
    over.set()
    assert (log, own(summary)["first_error"]) == (["up", "down"], "It timed out after 1 seconds.")


def test_the_second_try_of_a_void_conversation_has_a_fresh_environment():
    summary = graded(noted, [GOAL], setup=logging_to(log := []), user=user(turn("Bye.", "done")))
    assert (summary["void"], log) == (1, ["up", "down"] * 2)


HANGS = """
import time
from pathlib import Path

def setup(row):
    yield {}
    time.sleep(0.1)
    Path(f"down-{row['id']}").touch()

def bot(question):
    Path(f"asked-{question}").touch()
    time.sleep(600)
"""


def test_the_clean_up_of_every_attempt_runs_after_ctrl_c():
    Path("bot.py").write_text(HANGS)
    rows = write_lines("rows.jsonl", [{"id": name, "question": name} for name in "ab"])
    flags = ["grade", rows, "--system", "bot.py:bot", "--setup", "bot.py:setup", "--out", "run"]
    flags += write_check("def check(row):\n    return True\n")
    command = [sys.executable, "-m", "langgraph_jury", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 120
            while len([*Path().glob("asked-*")]) < 2:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            _, printed = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in printed) == (130, False)
    assert sorted(path.name for path in Path().glob("down-*")) == ["down-a", "down-b"]


def fails_first(row):
    raise OSError("No database")
    yield


def fails_last(row):
    yield
    raise OSError("No database")


def never_yields(row):
    yield from ()


def yields_twice(row):
    yield
    yield


@pytest.mark.parametrize(
    ("setup", "start", "end"),
    [
        (fails_first, "The setup failed", "No database"),
        (fails_last, "The setup's clean-up failed", "No database"),
        (never_yields, "The setup ended", "without a `yield`"),
        (yields_twice, "The setup has", "more than one `yield`"),
    ],
)
def test_a_broken_setup_leaves_the_attempt_unanswered_with_the_cause(setup, start, end):
    summary = graded(noted, FEW, setup=setup)
    error = own(summary)["first_error"]
    assert (summary["unanswered"], error.startswith(start), end in error) == (2, True, True)


async def asynchronous(row):
    yield


@pytest.mark.parametrize(
    ("setup", "refusal"),
    [
        (noted, "one `yield`"),
        (asynchronous, "cannot be async"),
        ("fresh", "FILE.py:NAME"),
        ("env.py", "FILE.py:NAME"),
        ("env.py:absent", "has no 'absent'"),
        ("env.py:TEXT", "one `yield`"),
        ("absent.py:setup", "absent.py"),
    ],
)
def test_what_is_no_setup_is_refused_before_any_attempt(setup, refusal):
    Path("env.py").write_text("TEXT = 'fresh'\n")
    with pytest.raises(InputError, match=refusal):
        graded(noted, FEW, setup=setup)
    assert not Path("run").exists()


SETUP = "\ndef setup(row):\n    LOG.clear()\n    yield\n    return list(LOG)\n"
BOT = "\ndef bot(question):\n    LOG.append('asked')\n    return 'Noted.'\n"
IMPORTS, DEFINES = "from till_log import LOG\n", "LOG = []\n"
LAYOUTS = {
    "bot.py": {"bot.py": DEFINES + BOT + SETUP},
    "till_log.py": {"bot.py": IMPORTS + BOT, "till_log.py": DEFINES + SETUP},
    "env.py": {"bot.py": IMPORTS + BOT, "till_log.py": DEFINES, "env.py": IMPORTS + SETUP},
    "reset.py": {"bot.py": DEFINES + BOT, "reset.py": "from bot import LOG\n" + SETUP},
}


def write_files(files):
    for name, text in files.items():
        Path(name).write_text(text)


@pytest.mark.parametrize("home", LAYOUTS)
def test_a_named_setup_shares_the_systems_modules(home):
    write_files(LAYOUTS[home])
    rows = seen("bot.py:bot", FEW, setup=f"{home}:setup")
    assert [(said(row), row["environment"]) for row in rows] == [(["Noted."], ["asked"])] * 2


@pytest.mark.parametrize("home", ["env.py", "till_log.py"])
def test_the_command_resets_each_systems_own_copy_of_a_module(command, home):
    write_files(LAYOUTS[home] | {"other.py": IMPORTS + BOT, "rows.txt": "\n".join(FEW)})
    flags = ["--system", "old=bot.py:bot", "--system", "new=other.py:bot", "--json"]
    flags += write_check("def check(row):\n    return row['environment'] == ['asked']\n")
    done = command("compare", "rows.txt", *flags, "--setup", f"{home}:setup", model=())
    assert done.status == 0, done.err
    assert [each["pass_k"] for each in json.loads(done.out)["by_system"]] == [[1], [1]]


def test_a_setup_object_that_cannot_reach_the_systems_modules_is_refused(monkeypatch):
    write_files(LAYOUTS["env.py"])
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        setup = __import__("env").setup
        with pytest.raises(InputError, match=r"a copy of till_log\.py of its own"):
            graded("bot.py:bot", FEW, setup=setup)
    finally:
        for name in ("env", "till_log"):
            sys.modules.pop(name, None)


def test_a_dict_that_setup_yields_again_carries_no_column_to_the_next_row():
    class Account(TypedDict):
        customer: str
        shop: str

    def node(state, runtime):
        runtime.context["served"] = True
        return {"messages": [("assistant", "{customer} at {shop}".format(**runtime.context))]}

    def setup(row):
        yield shared

    shared = {"shop": "Perth"}
    builder = StateGraph(MessagesState, context_schema=Account).add_node(node)
    rows = [{"id": name, "question": "Who am I?", "customer": name} for name in "ab"]
    found = seen(builder.add_edge(START, "node").compile(), rows, setup=setup)
    assert [row["response"] for row in found] == ["a at Perth", "b at Perth"]
    assert shared == {"shop": "Perth", "served": True}
