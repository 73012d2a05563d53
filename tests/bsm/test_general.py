import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.runnables import RunnableLambda

from langgraph_jury import InputError, create_bsm
from langgraph_jury.testing import FakeJudgeModel


def halve(task):
    return [task[: len(task) // 2], task[len(task) // 2 :]] if len(task) > 1 else []


def shout(part, task):
    return part.upper()


def join(task, answers):
    return "".join(answers)


def nodes(tree, depth=0):
    return [
        (depth, tree),
        *(each for child in tree["children"] for each in nodes(child, depth + 1)),
    ]


def test_with_only_a_model_it_splits_solves_and_merges():
    model = FakeJudgeModel()
    result = create_bsm(model).invoke({"task": "Plan a {trip}"})
    parts = result["tree"]["children"]
    assert [part["task"] for part in parts] == [
        f"{n} half of: Plan a {{trip}}" for n in ("First", "Second")
    ]
    assert all(part["answer"] in model.prompts[-1] for part in parts)
    assert (result["status"], result["usage"]["calls"]) == ("ok", 4)
    assert set(result) == {"answer", "tree", "status", "error", "usage"}


def asynchronous(step):
    async def awaited(*arguments):
        return step(*arguments)

    return awaited


def runnables(wrap):
    steps = (halve, lambda given: shout(**given), lambda given: join(**given))
    return [RunnableLambda(wrap(step)) for step in steps]


@pytest.mark.parametrize(
    "steps",
    [
        (halve, shout, join),
        [asynchronous(step) for step in (halve, shout, join)],
        runnables(lambda step: step),
        runnables(asynchronous),
    ],
)
def test_own_steps_of_every_kind_run_sync_and_async_on_uneven_branches(steps):
    graph = create_bsm(
        None, **dict(zip(("branch", "solve", "merge"), steps, strict=True)), max_depth=4
    )
    result = graph.invoke({"task": "abcde"})
    assert result == asyncio.run(graph.ainvoke({"task": "abcde"}))
    assert result["answer"] == "ABCDE"
    assert sorted(depth for depth, node in nodes(result["tree"]) if not node["children"]) == [
        2,
        2,
        2,
        3,
        3,
    ]


def test_no_parts_solves_the_task_whole_without_a_merge():
    result = create_bsm(None, branch=halve, solve=shout, merge=lambda *_: 1 / 0).invoke(
        {"task": "a"}
    )
    assert (result["answer"], result["status"], result["tree"]["children"]) == ("A", "ok", [])


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: None])
def test_a_failed_part_shows_in_the_tree_and_in_the_status(fault):
    def solve(part, task):
        return fault() if part == "c" else part

    result = create_bsm(None, branch=halve, solve=solve, merge=join, max_depth=2).invoke(
        {"task": "abcd"}
    )
    statuses = {node["task"]: node["status"] for _, node in nodes(result["tree"])}
    assert (statuses["c"], statuses["cd"], statuses["ab"]) == ("failed", "partial", "ok")
    assert (result["answer"], result["status"]) == ("abd", "partial") and "'c'" in result["error"]


def test_a_failed_merge_keeps_the_answers_in_the_tree():
    result = create_bsm(None, branch=halve, solve=shout, merge=lambda *_: 1 / 0).invoke(
        {"task": "ab"}
    )
    assert (result["status"], result["answer"]) == ("failed", None)
    assert [part["answer"] for part in result["tree"]["children"]] == ["A", "B"]


def test_own_parts_beyond_the_width_are_reported():
    result = create_bsm(None, branch=list, solve=shout, merge=join, max_branches=2).invoke(
        {"task": "abc"}
    )
    assert (result["answer"], result["status"]) == ("AB", "partial") and "'c'" in result["error"]


class Greedy(FakeJudgeModel):
    """Always wants nine parts, and when `careless` needs a second try for everything."""

    careless: bool = False

    def _reply(self, prompt):
        if self.careless and "Your last reply" not in prompt:
            return ""
        return (
            json.dumps({"parts": [f"p{n}" for n in range(9)]}) if '"parts"' in prompt else "Done."
        )


@given(st.integers(1, 3), st.integers(2, 4), st.integers(1, 40), st.booleans())
def test_depth_width_and_calls_are_bounded_whatever_the_model_says(depth, width, calls, careless):
    model = Greedy(careless=careless)
    graph = create_bsm(model, max_depth=depth, max_branches=width, max_calls=calls)
    result = graph.batch([{"task": "Everything"}])[0]
    assert len(model.prompts) == result["usage"]["calls"] <= calls
    assert all(at <= depth and len(node["children"]) <= width for at, node in nodes(result["tree"]))
    assert careless or result["status"] == "ok"


def test_a_models_parts_beyond_the_width_are_folded_into_the_last():
    tree = create_bsm(Greedy(), max_branches=3).invoke({"task": "Everything"})["tree"]
    assert " ".join(part["task"] for part in tree["children"]).split() == [
        f"p{n}" for n in range(9)
    ]


def test_each_depth_is_a_subgraph_that_is_drawn():
    drawn = create_bsm(FakeJudgeModel(), max_depth=3).get_graph(xray=True).nodes
    assert {"branch", "depth_2:solve_2", "depth_2:depth_3:merge_3"} <= set(drawn)


@pytest.mark.parametrize(
    "settings",
    [{"max_depth": 0}, {"max_branches": 1}, {"max_calls": 0}, {"solve": "x"}, {"model": None}],
)
def test_wrong_arguments_raise_at_creation(settings):
    with pytest.raises(InputError):
        create_bsm(**{"model": FakeJudgeModel()} | settings)


def test_an_empty_task_is_refused():
    with pytest.raises(InputError, match="empty"):
        create_bsm(FakeJudgeModel()).invoke({"task": " "})
