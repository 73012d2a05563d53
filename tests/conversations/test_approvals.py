"""Decisions on a graph's interrupts, here and on the real `langgraph dev`."""

from contextlib import suppress
from uuid import uuid4

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from langgraph_jury import InputError, checks
from tests.cases.whole_runs import Acts, agent, calling, compared, seen
from tests.composition import test_studio
from tests.conversations.common import SCRIPT, graded, noted, own, said
from tests.conversations.test_scripts import Replaced
from tests.experiments.helpers import graph_of, quokka_judge, quokka_model

ASK = ["Refund me."]
MODES = pytest.mark.parametrize("mode", ["batched", "per_call"])


class RefundsTwo(Acts):
    def _generate(self, messages, *_, **__):
        calls = [{"name": "refund", "args": {"order": n}, "id": uuid4().hex} for n in (1, 2)]
        reply = (
            AIMessage("Done.") if messages[-1].type == "tool" else AIMessage("", tool_calls=calls)
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def guarded(mode, refunded, model=None):
    def refund(order: int) -> str:
        """Refund an order."""
        refunded.append(order)
        return "Refunded."

    approval = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    return agent(model or RefundsTwo(act=noted), [refund], middleware=[approval])


def asking(value):
    return lambda state: {"messages": [("assistant", f"{value} {interrupt(value)!r}")]}


@MODES
@pytest.mark.parametrize(
    ("decide", "word"),
    [
        ("approve", "approve"),
        ("reject", "reject"),
        (lambda value, row: True, "approve"),
        (lambda value, row: False, "reject"),
        (lambda value, row: "approve", "approve"),
        (lambda value, row: "reject", "reject"),
    ],
)
def test_the_middleware_gets_the_decision_for_every_call(mode, decide, word):
    [row] = seen(guarded(mode, refunded := []), ASK, on_interrupt=decide)
    assert sorted(refunded) == ([1, 2] if word == "approve" else [])
    assert [call["error"] is None for call in row["tool_calls"]] == [word == "approve"] * 2
    decisions = " ".join(said(row, "system"))
    assert (decisions.count("refund("), decisions.count(word)) == (2, 2)
    assert row["response"] == "Done."


@MODES
def test_a_function_may_edit_a_call_in_the_middlewares_own_form(mode):
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": 9}}}
    answer = {"decisions": [edit]} if mode == "batched" else edit
    system = guarded(mode, refunded := [], calling("refund", order=1))
    [row] = seen(system, ASK, on_interrupt=lambda value, row: answer)
    assert (refunded, [call["args"] for call in row["tool_calls"]]) == ([9], [{"order": 9}])


@MODES
def test_each_turn_of_a_conversation_has_its_own_decision_before_the_result(mode):
    system = guarded(mode, refunded := [], calling("refund", order=1))
    [row] = seen(system, [SCRIPT], on_interrupt="approve")
    roles = ["user", "assistant", "system", "tool", "assistant"]
    assert ([m["role"] for m in row["messages"]], refunded) == (roles * 3, [1] * 3)


@MODES
def test_a_rejected_call_is_left_out_of_the_check(mode):
    rows = [{"question": "Refund me.", "expected_tools": []}]
    summary = graded(guarded(mode, []), rows, [checks.tool_calls()], on_interrupt="reject")
    assert summary["pass_rate"] == 1


@pytest.mark.parametrize(
    ("decide", "returned"),
    [
        ("approve", "True"),
        ("reject", "False"),
        (lambda value, row: "approve", "'approve'"),
        (lambda value, row: {value: row["pin"]}, "{'May I?': 7}"),
    ],
)
def test_a_plain_interrupt_returns_the_decision(decide, returned):
    [row] = seen(graph_of(asking("May I?")), [{"question": "Go.", "pin": 7}], on_interrupt=decide)
    assert row["response"] == f"May I? {returned}"


def test_parallel_interrupts_each_get_their_own_answer_from_an_async_function():
    async def decide(value, row):
        return value.upper()

    builder = StateGraph(MessagesState)
    for name in "ab":
        builder.add_node(name, asking(name)).add_edge(START, name)
    [row] = seen(builder.compile(), ASK, on_interrupt=decide)
    assert (said(row, "assistant"), len(said(row, "system"))) == (["a 'A'", "b 'B'"], 2)


def test_rows_with_one_question_and_different_decisions_are_each_attempted():
    rows = [{"id": n, "question": "Go.", "pin": n} for n in (5, 7)]
    found = seen(graph_of(asking("Pin?")), rows, on_interrupt=lambda value, row: row["pin"])
    assert [row["response"] for row in found] == ["Pin? 5", "Pin? 7"]


def test_a_tool_that_pauses_is_recorded_as_one_call():
    def refund(order: int) -> str:
        """Refund an order."""
        return f"{interrupt('Sure?')} {interrupt('Really?')}"

    [row] = seen(agent(calling("refund", order=1), [refund]), ASK, on_interrupt="approve")
    call = {"name": "refund", "args": {"order": 1}, "result": "True True", "error": None}
    assert row["tool_calls"] == [call]


def test_a_decision_is_never_told_to_the_system():
    def node(state):
        interrupt("May I?")
        return {"messages": [("assistant", " ".join(m.type for m in state["messages"]))]}

    [row] = seen(graph_of(node, state=Replaced), [SCRIPT], on_interrupt="approve")
    assert said(row, "assistant")[-1] == "human ai human ai human"


@pytest.mark.parametrize("questions", [ASK, [SCRIPT]], ids=["one turn", "three"])
@pytest.mark.parametrize("system", [guarded("batched", []), graph_of(asking("May I?"))])
def test_the_judge_reads_each_decision(system, questions):
    model = quokka_model()
    compared(noted, system, questions, quokka_judge(model), on_interrupt="reject")
    assert model.prompts and all("paused for a decision" in each for each in model.prompts)


def endless(state):
    while True:
        interrupt("Again?")


@pytest.mark.parametrize(
    ("node", "decide", "error"),
    [
        (asking("May I?"), None, "interrupted to wait for a person. on_interrupt answers"),
        (asking("May I?"), lambda value, row: None, "returned None"),
        (asking("May I?"), lambda value, row: 1 / 0, "ZeroDivisionError"),
        (endless, "approve", "paused 100 times in one turn"),
    ],
)
def test_a_pause_that_is_not_settled_leaves_the_attempt_unanswered(node, decide, error):
    summary = graded(graph_of(node), ASK, on_interrupt=decide)
    assert summary["unanswered"] == 1
    assert error in own(summary)["first_error"].replace("`", "")


def test_a_run_is_not_continued_with_answers_that_had_another_decision():
    system = graph_of(asking("May I?"))
    approved = {"Approved": lambda row: "True" in row["response"]}
    assert graded(system, ASK, approved, on_interrupt="approve")["pass_rate"] == 1
    with suppress(InputError):
        assert graded(system, ASK, approved, on_interrupt="reject", resume=True)["pass_rate"] == 0


def test_an_unknown_decision_is_refused():
    with pytest.raises(InputError, match=r"approve.*reject"):
        graded(noted, ASK, on_interrupt="yes")


SERVED = """
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.types import interrupt

USAGE = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}

class Model(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        text = messages[-1].text
        calls = [{"name": text, "args": {}, "id": uuid4().hex}] * (text in ("refund", "ask"))
        said = "" if calls else f"{len(messages)}: {text}"
        reply = AIMessage(said, tool_calls=calls, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])

def refund() -> str:
    "Refund the order."
    return "Refunded."

def ask() -> str:
    "Ask a person."
    return str(interrupt("May I?"))

approval = HumanInTheLoopMiddleware({"refund": True})
graph = create_agent(Model(), [refund, ask], middleware=[approval])
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(test_studio, "ADDED", SERVED)
        for client in test_studio.studio.__wrapped__(tmp_path_factory):
            yield f"{str(client.http.client.base_url).rstrip('/')}#added"


def test_a_served_graph_keeps_its_thread_for_two_turns(served):
    [row] = seen(served, [{"turns": ["One.", "Two."]}])
    assert said(row) == ["One.", "1: One.", "Two.", "3: Two."]


@pytest.mark.parametrize(
    ("tool", "decide", "result"),
    [("refund", "approve", "Refunded."), ("refund", "reject", None), ("ask", "reject", "False")],
)
def test_a_served_graph_gets_its_decision(served, tool, decide, result):
    [row] = seen(served, [tool], on_interrupt=decide)
    [call], [_] = row["tool_calls"], said(row, "system")
    assert (call["name"], None if call["error"] else call["result"]) == (tool, result)


def test_a_served_graphs_calls_count_once_over_pauses_and_turns(served):
    used = own(graded(served, [{"turns": ["refund", "ask"]}], on_interrupt="approve"))
    assert (used["first_error"], used["tool_calls"], used["input_tokens"]) == (None, 2, 400)


def test_a_served_graph_that_pauses_is_unanswered_without_the_option(served):
    assert "interrupted" in own(graded(served, ["refund"]))["first_error"]
