import asyncio
import operator
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from pydantic import BaseModel

from langgraph_jury import InputError, create_bsm
from langgraph_jury.testing import FakeJudgeModel
from tests.bsm.test_general import halve, join, shout
from tests.composition.cases import THREAD, ainvoke, invoke

PICTURE = HumanMessage([{"type": "image", "base64": "AAAA", "mime_type": "image/png"}])


class Appending(TypedDict):
    messages: Annotated[list, operator.add]


class WithTask(BaseModel):
    messages: Annotated[list, add_messages] = []
    task: str = ""
    result: dict | None = None


def chat_with(node, state=MessagesState):
    builder = StateGraph(state).add_node("bsm", node).add_edge(START, "bsm")
    return builder.compile(checkpointer=InMemorySaver())


def say(text):
    return {"messages": [HumanMessage(text)]}


def shouting(**options):
    return create_bsm(None, **{"branch": halve, "solve": shout, "merge": join} | options)


def through_events(graph, given, config):
    async def last():
        return [event async for event in graph.astream_events(given, config, version="v2")][-1]

    return asyncio.run(last())["data"]["output"]


@pytest.mark.parametrize("call", [invoke, ainvoke, through_events])
@pytest.mark.parametrize("state", [MessagesState, Appending, WithTask])
@pytest.mark.parametrize("own", [None, True], ids=["fresh", "checkpointer=True"])
def test_each_turn_of_a_chat_gains_one_answer(call, state, own):
    chat = chat_with(shouting(max_depth=2, checkpointer=own), state)
    call(chat, say("abcd"), THREAD)
    messages = call(chat, say("efgh"), THREAD)["messages"]
    assert [message.text for message in messages] == ["abcd", "ABCD", "efgh", "EFGH"]
    assert [message.type for message in messages] == ["human", "ai"] * 2


def test_every_step_of_a_later_turn_sees_the_conversation():
    model = FakeJudgeModel()
    chat = chat_with(create_bsm(model))
    first = chat.invoke(say("Plan a trip to Oslo"), THREAD)["messages"][-1]
    assert first.usage_metadata["input_tokens"] == sum(len(p.split()) for p in model.prompts)
    model.prompts.clear()
    chat.invoke(say("Make it cheaper"), THREAD)
    assert len(model.prompts) == 4
    for prompt in model.prompts:
        assert "to Oslo" in prompt and first.text in prompt and "Make it cheaper" in prompt


def test_one_message_gives_the_result_of_the_same_task():
    graph = create_bsm(FakeJudgeModel())
    result = graph.invoke(say("Plan a trip"))
    [reply] = result.pop("messages")
    assert result == graph.invoke({"task": "Plan a trip"}) and reply.text == result["answer"]


def test_with_a_task_the_parents_messages_are_left_alone():
    chat = chat_with(shouting(output_key="result"), WithTask)
    output = chat.invoke({"task": "ab", "messages": [PICTURE]}, THREAD)
    assert (output["result"]["answer"], len(output["messages"])) == ("AB", 1)


def test_with_an_output_key_the_reply_is_beside_the_result():
    output = chat_with(shouting(output_key="result"), WithTask).invoke(say("ab"), THREAD)
    assert output["messages"][-1].text == output["result"]["answer"] == "AB"
    assert "messages" not in output["result"]


@pytest.mark.parametrize(("fails", "status"), [("b", "partial"), ("ab", "failed")])
def test_a_chat_is_told_what_failed(fails, status):
    graph = shouting(solve=lambda part, task: 1 / 0 if part in fails else part)
    reply = chat_with(graph).invoke(say("ab"), THREAD)["messages"][-1]
    assert "ZeroDivisionError" in reply.text and reply.response_metadata["status"] == status


@pytest.mark.parametrize("subgraphs", [False, True])
def test_with_the_nostream_tag_a_chat_streams_only_the_answer(subgraphs):
    chat = chat_with(create_bsm(FakeJudgeModel()).with_config(tags=["nostream"]))
    parts = chat.stream(say("Plan"), THREAD, stream_mode="messages", subgraphs=subgraphs)
    streamed = [(part[1] if subgraphs else part)[0].text for part in parts]
    assert streamed == [chat.get_state(THREAD).values["messages"][-1].text]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "give `task` or `messages`"),
        ([("system", "Be brief.")], "nothing to answer"),
        ([("user", "Hi"), ("ai", "Hello"), ("user", " ")], "nothing to answer"),
        ([PICTURE], "image"),
    ],
)
def test_a_conversation_that_cannot_be_answered_is_refused(messages, cause):
    with pytest.raises(InputError, match=cause):
        shouting().invoke({"messages": messages})
