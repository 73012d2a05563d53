import json
import operator
import threading
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.runtime import Runtime
from pydantic import BaseModel

from langgraph_jury import SetupError, create_bsm_judge, load_model
from langgraph_jury.testing import FakeJudgeModel
from tests.composition.cases import (
    CASES,
    PAIR,
    THREAD,
    Parent,
    every_graph,
    parent_of,
    sync_and_async,
)


@dataclass
class Context:
    user: str
    model: str = "not a model spec"


class LoggingParent(Parent):
    log: Annotated[list[str], operator.add]


class PydanticParent(BaseModel):
    question: str = ""
    response: str = ""
    response_a: str = ""
    response_b: str = ""
    reference: str | None = None
    task: str = ""
    concepts: list[str] = []
    instruction: str | None = None
    status: str = ""
    result: dict | None = None
    log: Annotated[list[str], operator.add] = []


@every_graph
@sync_and_async
@pytest.mark.parametrize("state", [LoggingParent, PydanticParent])
def test_a_node_gives_its_usual_result_and_leaves_the_parents_state_alone(case, call, state, model):
    def greet(state, runtime: Runtime[Context]):
        return {"log": [runtime.context.user], "status": "the parent's"}

    builder = StateGraph(state, context_schema=Context)
    builder.add_sequence(
        [("before", greet), ("jury", case.create(model, output_key="result")), ("after", greet)]
    )
    builder.add_edge(START, "before")
    parent = builder.compile(checkpointer=InMemorySaver())

    output = call(parent, case.first, THREAD, context=Context("Ada"))

    alone = case.create(model).invoke(case.first)
    assert alone["status"] == "ok"
    assert output["result"] == alone == json.loads(json.dumps(alone))
    assert (output["log"], output["status"]) == (["Ada", "Ada"], "the parent's")
    assert {key: output[key] for key in case.first} == case.first


def test_without_output_key_a_node_writes_the_fields_that_its_parent_has(model):
    output = parent_of(jury=create_bsm_judge(model)).invoke(PAIR)
    assert output == PAIR | {"status": "ok"}


def test_a_chat_parents_messages_can_be_the_question(model):
    class Chat(Parent):
        messages: Annotated[list, add_messages]

    builder = StateGraph(Chat)
    judge = create_bsm_judge(model, output_key="result")
    builder.add_sequence([("ask", lambda state: {"question": state["messages"]}), ("jury", judge)])
    builder.add_edge(START, "ask")
    output = builder.compile().invoke(PAIR | {"messages": [("user", "Why is snow white?")]})
    assert output["result"]["winner"] == "b"
    assert len(output["messages"]) == 1
    assert all("Why is snow white?" in prompt for prompt in model.prompts)


def alone(case, given):
    """The result and the prompts of a run that has no history."""
    model = FakeJudgeModel(criteria=["Accuracy", "Clarity"])
    return case.create(model).invoke(given), sorted(model.prompts)


@every_graph
@sync_and_async
def test_nothing_is_left_over_for_the_next_run_on_a_thread(case, call, model):
    graph = case.create(model, checkpointer=InMemorySaver())
    call(graph, case.first, THREAD)
    model.prompts.clear()
    assert (call(graph, case.second, THREAD), sorted(model.prompts)) == alone(case, case.second)


@every_graph
@pytest.mark.parametrize("own", [None, True], ids=["fresh", "checkpointer=True"])
def test_nothing_is_left_over_for_the_next_run_on_a_parents_thread(case, own, model):
    node = case.create(model, output_key="result", checkpointer=own)
    parent = parent_of(InMemorySaver(), jury=node)
    parent.invoke(case.first, THREAD)
    model.prompts.clear()
    # The parent's own keys persist, as any LangGraph state does.
    output = parent.invoke(dict.fromkeys(case.first) | case.second, THREAD)
    assert (output["result"], sorted(model.prompts)) == alone(case, case.second)


@every_graph
@pytest.mark.parametrize("good_calls", [0, 1])
def test_nothing_is_left_over_from_a_run_that_raised(case, good_calls, model):
    allowed = [threading.Semaphore(good_calls)]

    def flaky(messages):
        if allowed and not allowed[0].acquire(blocking=False):
            raise SetupError("The server is down.")
        return model.invoke(messages)

    loaded = load_model(RunnableLambda(flaky), max_concurrency=1)
    graph = case.create(loaded, checkpointer=InMemorySaver())
    with pytest.raises(SetupError):
        graph.invoke(case.first, THREAD)
    allowed.clear()
    model.prompts.clear()
    result, (expected, prompts) = graph.invoke(case.second, THREAD), alone(case, case.second)
    for each in (result, expected):  # The two models differ in name.
        each["usage"].pop("by_model", None)
        each.pop("decided_by", None)
    assert (result, sorted(model.prompts)) == (expected, prompts)


@every_graph
def test_a_required_input_is_not_taken_from_the_run_before(case, model):
    graph = case.create(model, checkpointer=InMemorySaver())
    graph.invoke(case.first, THREAD)
    (required, _), *others = case.second.items()
    with pytest.raises(ValueError, match=required):
        graph.invoke(dict(others), THREAD)


@every_graph
@sync_and_async
def test_two_run_in_parallel_branches_under_their_own_keys(case, call, model):
    terse = FakeJudgeModel(quality=lambda text: -len(text), criteria=["Brevity"])
    parent = parent_of(
        InMemorySaver(),
        left=case.create(model, output_key="result"),
        right=case.create(terse, output_key="other"),
    )
    output = call(parent, case.first, THREAD)
    assert output["result"] == case.create(model).invoke(case.first)
    assert output["other"] == case.create(terse).invoke(case.first)


@sync_and_async
def test_one_limit_holds_across_all_nesting(call, server):
    limit = 3
    full = threading.Event()

    def wait_until_full(_):
        if server.in_flight >= limit:
            full.set()
        full.wait(10)

    server.script, server.delay = wait_until_full, 0.01
    model = server.model(max_concurrency=limit)
    given = {key: value for case in CASES.values() for key, value in case.first.items()}
    results = []
    nodes = {
        name: parent_of(jury=case.create(model, output_key="result")) | results.append
        for name, case in CASES.items()
    }
    call(parent_of(**nodes), given)
    assert [each["result"]["status"] for each in results] == ["ok"] * len(CASES)
    assert server.peak == limit


def test_loading_a_loaded_model_keeps_its_limit(model):
    loaded = load_model(model, max_concurrency=2)
    assert load_model(loaded) is loaded
