import asyncio
import json
from itertools import permutations

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_jury import (
    InputError,
    apick_best,
    as_evaluator,
    as_tool,
    create_bsm,
    create_bsm_judge,
    create_widedeep_judge,
    pick_best,
)
from tests.composition.cases import PAIR, THREAD, parent_of, sync_and_async
from tests.loopback import Say
from tests.trajectories import trajectory


@pytest.mark.parametrize("n, best", [(1, 0), (2, 0), (2, 1), (5, 0), (5, 2), (5, 4), (8, 5)])
def test_the_best_of_n_takes_n_minus_one_verdicts(n, best, judge):
    responses = ["the longest" if index == best else f"no. {index}" for index in range(n)]
    picked = pick_best(judge, "Q?", responses)
    assert (picked["index"], picked["response"], picked["status"]) == (best, "the longest", "ok")
    assert len(picked["verdicts"]) == n - 1
    assert asyncio.run(apick_best(judge, "Q?", responses)) == picked


def test_a_tie_goes_to_the_earlier_response_and_a_repeat_plays_once(judge):
    picked = pick_best(judge, "Q?", ["one", "one", "two", "one"])
    assert picked["index"] == 0
    assert [(v["index_a"], v["index_b"], v["winner"]) for v in picked["verdicts"]] == [
        (0, 2, "tie")
    ]


@pytest.mark.parametrize("responses", list(permutations(["unreadable", "fair", "better"])))
def test_a_response_that_cannot_be_judged_never_wins(responses, judge):
    picked = pick_best(judge, "Q?", responses)
    assert (picked["response"], picked["status"]) == ("better", "partial")
    assert "failed" in picked["error"]


def test_when_all_verdicts_fail_nothing_is_picked_and_the_tries_are_bounded(judge):
    picked = pick_best(judge, "unreadable", list("abcdef"))
    assert (picked["index"], picked["response"], picked["status"]) == (None, None, "failed")
    assert 3 <= len(picked["verdicts"]) <= 6


def test_all_rounds_share_one_call_for_criteria_and_the_reference(model):
    pick_best(create_bsm_judge(model), "Q?", ["a", "bb", "ccc", "dddd"], reference="The key.")
    reviews = [prompt for prompt in model.prompts if "The key." in prompt]
    assert (len(reviews), len(model.prompts)) == (12, 13)


def test_picking_ignores_a_judges_checkpointer_and_output_key(model):
    judge = create_widedeep_judge(model, checkpointer=InMemorySaver(), output_key="result")
    responses = ["a", "dddd", "bb", "ccc"]
    parent = parent_of(
        InMemorySaver(), pick=lambda _: {"result": pick_best(judge, "Q?", responses)}
    )
    assert pick_best(judge, "Q?", responses)["index"] == 1
    assert parent.invoke(PAIR, THREAD)["result"]["index"] == 1


@pytest.mark.parametrize(
    "responses, remedy",
    [([], "one or more"), ("text", "list"), (["a", "b", None], r"responses\[2\]")],
)
def test_wrong_responses_are_named_before_any_call(responses, remedy, judge, model):
    with pytest.raises(InputError, match=remedy):
        pick_best(judge, "Q?", responses)
    assert model.prompts == []


@pytest.mark.parametrize("use", [as_tool, as_evaluator, lambda j: pick_best(j, "Q?", ["a", "b"])])
def test_what_is_not_a_judge_is_refused_at_once(use, model):
    for wrong in (model, "ollama:NAME", create_bsm_judge, create_bsm(model)):
        with pytest.raises(InputError, match="not a judge"):
            use(wrong)


@pytest.mark.parametrize("use", [as_evaluator, lambda j: pick_best(j, "Q?", ["a", "b"])])
def test_a_human_chair_is_refused_where_nothing_can_pause(use, model):
    with pytest.raises(InputError, match="cannot pause"):
        use(create_widedeep_judge(model, chair="human"))


def agent_with(judge, server):
    """A real agent, whose model calls the tool and then repeats what it said."""

    def script(call):
        if call.body["messages"][-1]["role"] == "tool":
            return call.prompt
        name = call.body["tools"][0]["function"]["name"]
        function = {"name": name, "arguments": json.dumps(PAIR)}
        return Say(None, tool_calls=[{"id": "1", "type": "function", "function": function}])

    server.script = script
    return create_agent(server.model(), [as_tool(judge)], checkpointer=InMemorySaver())


@sync_and_async
def test_an_agent_reads_a_short_verdict_and_the_artifact_has_it_whole(call, server, model):
    agent = agent_with(create_bsm_judge(model, output_key="result"), server)
    *_, from_tool, last = call(agent, {"messages": [("user", "Which?")]}, THREAD)["messages"]
    read = json.loads(last.text)
    assert read["winner"] == "b" and "reviews" not in read
    assert from_tool.artifact == create_bsm_judge(model).invoke(PAIR)


def test_a_human_chair_in_a_tool_pauses_the_agent(server, model):
    agent = agent_with(create_widedeep_judge(model, chair="human"), server)
    assert agent.invoke({"messages": [("user", "Which?")]}, THREAD)["__interrupt__"]
    last = agent.invoke(Command(resume="tie"), THREAD)["messages"][-1]
    assert json.loads(last.text)["winner"] == "tie"


def test_agents_are_picked_by_their_steps_and_other_call_ids_are_a_repeat(judge, model):
    responses = [trajectory("f", "x"), trajectory("f", "y"), trajectory("longer", "z")]
    picked = pick_best(judge, "Q?", responses, context="A policy.")
    assert (picked["index"], len(picked["verdicts"])) == (2, 1)
    assert all("A policy." in prompt for prompt in model.prompts)


def test_the_tool_takes_a_context(judge, model):
    as_tool(judge).invoke(PAIR | {"context": ["A passage."]})
    assert ["A passage." in prompt for prompt in model.prompts] == [True, True]
