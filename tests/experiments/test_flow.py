"""Answers flow to the judge as they come, and systems on separate servers work at once."""

import json
import threading

import pytest

from langgraph_jury import SetupError, compare, load_model, summarize
from langgraph_jury.errors import CostLimitError
from langgraph_jury.runs.options import Options
from langgraph_jury.runs.turns import Turns
from langgraph_jury.systems.loading import System, load_systems
from tests.experiments.helpers import QUESTIONS, quokka, quokka_judge, wombat
from tests.loopback import Fail, Loopback

MANY = [f"Name animal {number}." for number in range(80)]


def test_each_server_is_busy_before_the_others_have_finished(tmp_path):
    seen = {name: threading.Event() for name in ("old", "new", "judge")}
    waits = []

    def script(name, awaited):
        def reply(call):
            seen[name].set()
            if name != "judge" and servers[name].count > 40:
                waits.append(all(seen[each].wait(20) for each in awaited))
            return None if name == "judge" else f"{call.prompt} {name}"

        return reply

    with (
        Loopback(script("old", ["new", "judge"]), delay=0.005) as old,
        Loopback(script("new", ["old", "judge"]), delay=0.005) as new,
        Loopback(script("judge", [])) as judging,
    ):
        servers = {"old": old, "new": new}
        systems = {"old": old.model("vllm", max_concurrency=2), "new": new.model("vllm")}
        judge = quokka_judge(judging.model("vllm", max_concurrency=3))
        summary = compare(systems, MANY, judge=judge, out=tmp_path, controls=False)
    assert waits and all(waits) and summary["pairs"] == 80
    assert (old.peak <= 2, new.peak <= 8, judging.peak <= 3) == (True, True, True)
    assert judging.count == summary["usage"]["calls"] == 160


def test_one_cost_limit_holds_for_systems_and_judge_together(tmp_path):
    price = {"price": (100, 0), "max_concurrency": 1}  # A cent a call.
    with Loopback(lambda call: f"Yes: {call.prompt}") as new, Loopback() as judging:
        systems = {"old": wombat, "new": new.model("vllm", **price)}
        options = {"judge": quokka_judge(judging.model("vllm", **price)), "out": tmp_path}
        with pytest.raises(CostLimitError, match="The systems and the judge have cost"):
            compare(systems, MANY, max_cost=0.5, **options)
        assert 50 <= new.count + judging.count <= 52 and judging.count
        stopped = summarize(tmp_path)
        assert not stopped["finished"] and not stopped["unanswered"]
        summary = compare(systems, MANY, resume=True, controls=False, **options)
    assert (summary["pairs"], new.count, judging.count) == (80, 80, 160)
    assert summary["usage"]["cost"] == pytest.approx(1.6)


def test_what_the_judge_spent_before_a_kill_counts_against_the_limit(tmp_path):
    price = {"price": (100, 0), "max_concurrency": 1}
    with Loopback(lambda call: f"Yes: {call.prompt}") as new, Loopback() as judging:
        systems = {"old": wombat, "new": new.model("vllm", **price)}
        options = {"judge": quokka_judge(judging.model("vllm", **price)), "out": tmp_path}
        with pytest.raises(CostLimitError):
            compare(systems, MANY, max_cost=0.6, **options)
        header = json.loads((tmp_path / "run.json").read_bytes())
        (tmp_path / "run.json").write_text(json.dumps(header | {"usage": None}))
        with pytest.raises(CostLimitError):
            compare(systems, MANY, max_cost=0.8, resume=True, **options)
    assert new.count + judging.count <= 86  # The pairs in flight are in no row.


def test_a_judge_with_a_wrong_key_stops_the_asking(tmp_path):
    with Loopback(delay=0.05) as new, Loopback(lambda call: Fail(401)) as judging:
        systems = {"old": wombat, "new": new.model("vllm", max_concurrency=1)}
        with pytest.raises(SetupError):
            compare(systems, MANY, judge=quokka_judge(judging.model("vllm")), out=tmp_path)
    assert new.count < 80


def test_a_pair_that_failed_as_the_answers_came_is_not_tried_twice(tmp_path):
    def calls(name, **options):
        with Loopback(lambda call: "No verdict.") as judging:
            judge, systems = quokka_judge(judging.model("vllm")), {"a": wombat, "b": quokka}
            compare(systems, QUESTIONS, judge=judge, out=tmp_path / name, controls=False, **options)
        return judging.count

    assert calls("flowing") == calls("in turn", concurrency=1)


def at(port, prefix="vllm"):
    return load_model(f"{prefix}:model", base_url=f"http://127.0.0.1:{port}")


@pytest.mark.parametrize(
    ("systems", "judge", "options", "lanes", "is_apart"),
    [
        ([at(1), at(2)], at(3), {}, 2, True),
        ([at(1), at(1)], at(3), {}, 1, True),
        ([at(1), at(2)], at(2), {}, 2, False),
        ([at(1, "ollama"), at(2, "ollama")], at(3, "ollama"), {}, 2, True),
        ([wombat, quokka], at(3), {}, 1, True),
        ([wombat, quokka], at(3, "ollama"), {}, 1, False),
        ([wombat, at(1, "ollama")], at(3), {}, 1, True),
        ([wombat, quokka], len, {}, 1, False),
        (["http://one#a", "http://two#a"], at(3), {}, 2, True),
        (["http://one#a", "http://one#b"], len, {}, 1, False),
        ([at(1), at(2)], at(3), {"setup": print}, 1, True),
        ([at(1), at(2)], at(3), {"concurrency": 1}, 1, False),
    ],
)
def test_who_works_at_the_same_time(systems, judge, options, lanes, is_apart):
    def system(given):  # Loading a served graph would call its server.
        is_served = isinstance(given, str)
        return System("a", given, None, given) if is_served else load_systems({"a": given})[0]

    loaded = list(map(system, systems))
    turns = Turns(loaded, [getattr(judge, "client", judge)], None, Options(**options))
    assert (len(turns.lanes), turns.judge_is_apart) == (lanes, is_apart)
