import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from langgraph_jury import InputError, Reviewer, SetupError, create_widedeep_judge, roles
from tests.composition import resume
from tests.composition.cases import OTHER_PAIR, PAIR, THREAD, parent_of, sync_and_async


def chaired(model, key="result", **options):
    return create_widedeep_judge(model, chair="human", output_key=key, **options)


@sync_and_async
def test_a_human_chair_pauses_the_parent_and_resuming_calls_no_model(call, model):
    parent = parent_of(InMemorySaver(), jury=chaired(model))
    [pause] = call(parent, PAIR, THREAD)["__interrupt__"]
    calls = len(model.prompts)
    assert pause.value["pair"]["question"] == PAIR["question"]
    assert {review["choice"] for review in pause.value["reviews"]} == {"b"}

    [again] = call(parent, Command(resume="the first"), THREAD)["__interrupt__"]
    assert "not a label" in again.value["error"]

    verdict = call(parent, Command(resume="a"), THREAD)["result"]
    assert (verdict["winner"], verdict["reviews"]) == ("a", pause.value["reviews"])
    assert verdict["usage"]["calls"] == len(model.prompts) == calls


def test_two_human_chairs_in_parallel_each_get_their_own_label(model):
    parent = parent_of(
        InMemorySaver(), left=chaired(model, layers=1), right=chaired(model, "other", layers=2)
    )
    pauses = parent.invoke(PAIR, THREAD)["__interrupt__"]
    left, right = sorted(pauses, key=lambda pause: len(pause.value["reviews"]))
    output = parent.invoke(Command(resume={left.id: "a", right.id: "tie"}), THREAD)
    assert (output["result"]["winner"], output["other"]["winner"]) == ("a", "tie")


def test_a_new_pair_replaces_one_that_was_left_paused(model):
    judge = chaired(model, checkpointer=InMemorySaver())
    judge.invoke(PAIR | {"reference": "It melts."}, THREAD)
    [pause] = judge.invoke(OTHER_PAIR, THREAD)["__interrupt__"]
    assert pause.value["pair"] == OTHER_PAIR | {"reference": None}
    assert {review["choice"] for review in pause.value["reviews"]} == {"a"}


def test_a_human_chair_with_no_checkpointer_says_so_before_any_call(model):
    with pytest.raises(SetupError, match="needs a checkpointer"):
        parent_of(jury=chaired(model)).invoke(PAIR, THREAD)
    with pytest.raises(InputError, match="needs a checkpointer"):
        chaired(model, checkpointer=False)
    assert model.prompts == []


def test_a_human_chair_is_resumed_by_a_new_process(tmp_path, model):
    path = str(tmp_path / "threads.sqlite")
    pauses = [resume.run(path, *each, model, PAIR)["__interrupt__"][0] for each in resume.THREADS]

    finished = subprocess.run(
        [sys.executable, "-m", resume.__name__, path],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"LANGGRAPH_STRICT_MSGPACK": "true"},
        capture_output=True,
        text=True,
    )

    assert (finished.returncode, finished.stderr) == (0, "")
    resumed = json.loads(finished.stdout)
    assert resumed["prompts"] == []
    for verdict, pause in zip(resumed["verdicts"], pauses, strict=True):
        assert (verdict["winner"], verdict["reviews"]) == ("a", pause.value["reviews"])


def agent_of(answer, checkpointer=None):
    builder = StateGraph(MessagesState)
    builder.add_node("answer", lambda state: {"messages": [answer(state["messages"])]})
    builder.add_edge(START, "answer")
    return builder.compile(checkpointer=checkpointer)


@sync_and_async
@pytest.mark.parametrize("own", [None, True, InMemorySaver()], ids=["none", "True", "saver"])
def test_an_agent_reviewer_under_a_parents_checkpointer_starts_each_review_afresh(call, own, model):
    lengths = []

    def answer(messages):
        lengths.append(len(messages))
        return model.invoke(messages)

    reviewers = [Reviewer("Agent", "the facts", agent=agent_of(answer, own)), roles.CORRECTNESS]
    judge = create_widedeep_judge(model, reviewers=reviewers, output_key="result")
    parent = parent_of(InMemorySaver(), jury=judge)
    verdicts = [call(parent, pair, THREAD)["result"] for pair in (PAIR, OTHER_PAIR)]

    assert [(each["status"], each["margin"]) for each in verdicts] == [("ok", -1), ("ok", 1)]
    assert lengths == [1] * 8


def test_an_agent_reviewer_with_a_checkpointer_of_its_own_needs_no_thread(model):
    reviewer = Reviewer("Agent", "the facts", agent=agent_of(model.invoke, InMemorySaver()))
    assert create_widedeep_judge(model, reviewers=[reviewer]).invoke(PAIR)["status"] == "ok"


@sync_and_async
def test_an_agent_reviewer_can_pause_the_parent_in_every_layer(call, model):
    def answer(messages):
        interrupt("May I look this up?")
        return model.invoke(messages)

    reviewer = Reviewer("Agent", "the facts", agent=agent_of(answer))
    judge = create_widedeep_judge(model, reviewers=[reviewer], output_key="result")
    parent = parent_of(InMemorySaver(), jury=judge)
    output = call(parent, PAIR, THREAD)
    for _layer in range(2):
        assert len(output["__interrupt__"]) == 2
        output = call(
            parent, Command(resume={p.id: "yes" for p in output["__interrupt__"]}), THREAD
        )
    assert (output["result"]["status"], len(output["result"]["reviews"])) == ("ok", 4)
    assert len(model.prompts) == 4
