import asyncio
from typing import TypedDict

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.graph import START, StateGraph

from langgraph_jury import create_bsm_judge
from tests.composition.cases import PAIR, Parent, every_graph, parent_of, sync_and_async


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.calls, self.parents, self.ended = {}, {}, []

    def on_chain_start(self, serialized, inputs, *, run_id, parent_run_id, **_):
        self.parents[run_id] = parent_run_id

    def on_chat_model_start(self, serialized, messages, *, run_id, parent_run_id, **about):
        self.parents[run_id], self.calls[run_id] = parent_run_id, about

    def on_llm_end(self, response, *, run_id, **_):
        self.ended.append(run_id)

    def root_of(self, run_id):
        return self.root_of(self.parents[run_id]) if self.parents[run_id] else run_id


@every_graph
@sync_and_async
def test_each_model_call_reaches_the_parents_callbacks_once_with_its_tags(case, call, model):
    listener = Listener()
    config = {"callbacks": [listener], "tags": ["nightly"], "metadata": {"user": "Ada"}}
    output = call(parent_of(jury=case.create(model, output_key="result")), case.first, config)

    assert len(listener.ended) == len(listener.calls) == output["result"]["usage"]["calls"]
    assert len({listener.root_of(run_id) for run_id in listener.parents}) == 1
    for about in listener.calls.values():
        assert about["tags"].count("nightly") == 1
        assert about["metadata"]["user"] == "Ada"


@every_graph
def test_the_parents_stream_has_each_reply_and_each_inner_step(case, model):
    graph = case.create(model, output_key="result")
    modes = ["messages", "updates"]
    parts = list(parent_of(jury=graph).stream(case.first, stream_mode=modes, subgraphs=True))

    replies = [part for _, mode, part in parts if mode == "messages"]
    steps = {name for inside, mode, part in parts if inside and mode == "updates" for name in part}
    assert len(replies) == len(model.prompts) > 0
    assert {about["langgraph_node"] for _, about in replies} <= steps
    assert parts[-1][2]["jury"]["result"]["status"] == "ok"


@every_graph
def test_the_parents_events_have_each_model_call(case, model):
    async def events():
        parent = parent_of(jury=case.create(model, output_key="result"))
        return [event async for event in parent.astream_events(case.first, version="v2")]

    first, *rest = asyncio.run(events())
    ends = [event for event in rest if event["event"] == "on_chat_model_end"]
    assert len(ends) == len(model.prompts) > 0
    assert {event["parent_ids"][0] for event in ends} == {first["run_id"]}


@every_graph
def test_under_astream_events_a_node_still_writes_only_its_result(case, model):
    own = dict.fromkeys(["job", "panel", "made", "pair", "parts"], "the parent's")
    builder = StateGraph(TypedDict("Busy", Parent.__annotations__ | dict.fromkeys(own, str)))
    builder.add_node("jury", case.create(model, output_key="result"))
    builder.add_edge(START, "jury")

    async def output():
        events = builder.compile().astream_events(case.first | own, version="v2")
        return [event async for event in events][-1]["data"]["output"]

    result = case.create(model).invoke(case.first)
    assert asyncio.run(output()) == case.first | own | {"result": result}


def test_streaming_a_parent_loses_no_token_counts(server):
    parent = parent_of(jury=create_bsm_judge(server.model(), output_key="result"))
    *_, last = parent.stream(PAIR, stream_mode=["messages", "values"], subgraphs=True)
    assert last[2]["result"]["usage"]["input_tokens"] == 100 * server.count > 0


def test_the_nostream_tag_keeps_replies_out_of_the_parents_chat(model):
    quiet = create_bsm_judge(model, output_key="result").with_config(tags=["nostream"])
    assert list(parent_of(jury=quiet).stream(PAIR, stream_mode="messages", subgraphs=True)) == []
    assert model.prompts
