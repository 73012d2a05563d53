"""The limit, the order of calls and the cache."""

import asyncio
import itertools
import threading

import pytest
from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langchain_openai import ChatOpenAI

from langgraph_jury import create_bsm_judge, load_model
from langgraph_jury.models.scheduler import Scheduler
from tests.pairs import PAIR, scores


def test_one_limit_holds_over_graphs_batches_and_direct_calls(server):
    server.delay = 0.02
    model = server.model(max_concurrency=3)
    pairs = [PAIR | {"question": f"Question {n}"} for n in range(3)]

    async def everything():
        judges = [create_bsm_judge(model), create_bsm_judge(model, max_depth=2)]
        await asyncio.gather(model.abatch(["Hi"] * 5), *(judge.abatch(pairs) for judge in judges))

    asyncio.run(everything())
    assert server.peak == 3


def test_solvers_of_a_sync_run_are_all_in_flight_at_once(server):
    everyone = threading.Barrier(12, timeout=20)
    server.script = lambda call: (everyone.wait() and None) or None
    assert create_bsm_judge(server.model(), criteria=list("abcdef")).invoke(PAIR)["status"] == "ok"


def test_calls_with_one_prefix_are_sent_together():
    scheduler, gate, sent = Scheduler(1), threading.Event(), []
    scheduler.submit(gate.wait)
    calls = [scheduler.submit(lambda p=p: sent.append(p), p) for p in "xyzxyzxyz"]
    gate.set()
    for call in calls:
        call.result()
    assert "".join(sent) == "xxxyyyzzz"


def test_siblings_wait_for_their_leader_while_other_work_goes_ahead():
    scheduler, gate, siblings = Scheduler(4), threading.Event(), threading.Barrier(3, timeout=20)
    scheduler.submit(gate.wait, "x", lead=True)
    waiting = [scheduler.submit(siblings.wait, "x", lead=True) for _ in range(3)]
    scheduler.submit(lambda: None, "y", lead=True).result()
    assert not any(call.running() for call in waiting)
    gate.set()
    assert sorted(call.result() for call in waiting) == [0, 1, 2]


def test_pairs_in_flight_on_one_question_share_the_branch_call(server):
    server.script = lambda call: (call.is_branch and threading.Event().wait(1)) or None
    pairs = [PAIR | {"response_a": text} for text in "xyz"]
    verdicts = asyncio.run(create_bsm_judge(server.model()).abatch(pairs))
    assert sum(call.is_branch for call in server.calls) == 1
    assert sum(verdict["usage"]["calls"] for verdict in verdicts) == server.count == 19


def test_later_pairs_on_a_question_get_its_criteria_but_never_its_failure(server):
    judge = create_bsm_judge(server.model())
    server.script = lambda call: "No."
    assert judge.invoke(PAIR)["status"] == "failed"
    server.script = lambda call: None
    calls = [judge.invoke(PAIR | {"response_a": text})["usage"]["calls"] for text in "xyx"]
    assert calls == [7, 6, 7]


def test_the_cache_tells_apart_samples_and_settings(server, tmp_path):
    counter = itertools.count()
    server.script = lambda call: scores(1, 2, f"Reply {next(counter)}")

    def judged(**options):
        model = server.model(cache=tmp_path / "calls", **options)
        return create_bsm_judge(model, criteria=["Accuracy"], samples=2).invoke(PAIR)

    first, again = judged(), judged(timeout=9)
    assert len({review["reason"] for review in first["reviews"]}) == server.count == 4
    assert again["reviews"] == first["reviews"] and again["usage"]["calls"] == 0
    assert judged(top_p=0.5)["usage"]["calls"] == 4


def test_the_cache_keeps_no_failure(server, tmp_path):
    judge = create_bsm_judge(server.model(cache=tmp_path / "calls"), criteria=["Accuracy"])
    server.script = lambda call: "Hmm."
    assert judge.invoke(PAIR)["status"] == "failed"
    server.script = lambda call: None
    assert judge.invoke(PAIR)["status"] == "ok"


def test_usage_adds_up_the_servers_counts(server):
    usage = create_bsm_judge(server.model()).invoke(PAIR)["usage"]
    counts = {"calls": 7, "input_tokens": 700, "cached_tokens": 280, "output_tokens": 70}
    assert usage == counts | {"cost": None, "by_model": {"openai:test": counts | {"cost": None}}}


@pytest.mark.parametrize("kind", [FakeListChatModel, FakeListLLM])
def test_any_langchain_model_can_judge_in_plain_text(kind):
    model = kind(responses=["Both are fine.\nScore A: 4\nScore B: 4"])
    verdict = create_bsm_judge(model, criteria=["Accuracy"]).invoke(PAIR)
    assert (verdict["winner"], verdict["reviews"][0]["reason"]) == ("tie", "Both are fine.")


def test_a_users_own_client_keeps_its_key_out_of_its_identity(server):
    own = ChatOpenAI(model="test", base_url=server.url, api_key="sk-private", top_p=0.5)
    assert create_bsm_judge(own, mode="fast").invoke(PAIR)["winner"] == "b"
    identity = load_model(own).client.backend.identity
    assert identity["top_p"] == 0.5 and "sk-private" not in str(identity)
