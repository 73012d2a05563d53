"""Progress events on the `custom` stream, and the tree that the terminal makes of them."""

import asyncio
import io
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from rich.console import Console

import langgraph_jury as jury
from langgraph_jury.cli import live
from tests.cli.conftest import command as command
from tests.composition.cases import CASES, PAIR, THREAD, Case, parent_of

ALL = CASES | {"panel": Case(jury.create_panel, CASES["grader"].first, CASES["grader"].second)}
ONE_PAIR = ("judge", "-q", "Why?", "-a", "So.", "-b", "Because.")


def events_of(graph, given):
    return list(graph.stream(given, stream_mode="custom"))


def kinds(events):
    return [each["event"] for each in events]


@pytest.mark.parametrize("case", ALL.values(), ids=ALL)
def test_every_graph_writes_plain_events_and_ends_with_its_output(case, model):
    graph = case.create(model, name="mine")

    async def collected():
        return [each async for each in graph.astream(case.first, stream_mode="custom")]

    events, output = events_of(graph, case.first), graph.invoke(case.first)
    assert json.loads(json.dumps(events)) == events
    assert {each["graph"] for each in events} == {"mine"} and "review" in kinds(events)
    assert events[-1] == {"event": "result", "graph": "mine", **output}
    assert sorted(kinds(asyncio.run(collected()))) == sorted(kinds(events))


@pytest.mark.parametrize("case", ALL.values(), ids=ALL)
def test_the_events_of_a_node_need_subgraphs(case, model):
    parent = parent_of(jury=case.create(model, output_key="result"))
    assert events_of(parent, case.first) == []
    nested = [each for _, each in parent.stream(case.first, stream_mode="custom", subgraphs=True)]
    assert sorted(kinds(nested)) == sorted(kinds(events_of(case.create(model), case.first)))


@pytest.mark.parametrize("name", ["bsm_judge", "grader"])
def test_the_criteria_come_first_and_then_each_review(name, model):
    listed, *reviews, result = events_of(ALL[name].create(model), ALL[name].first)
    assert (listed["event"], listed["parent"]) == ("criteria", None)
    assert listed["criteria"] == [{"name": each, "description": ""} for each in model.criteria]
    assert kinds(reviews) == ["review"] * len(result["reviews"])
    assert all(any(r.items() <= e.items() for e in reviews) for r in result["reviews"])


@pytest.mark.parametrize(("name", "count"), [("widedeep_judge", 4), ("panel", 2)])
def test_a_panel_reports_its_roles_and_each_layer(name, count, model):
    events = events_of(ALL[name].create(model, layers=3), ALL[name].first)
    assert kinds(events) == ["reviewers", *(["review"] * count + ["layer"]) * 3, "result"]
    assert events[0]["reviewers"] == [{"name": each, "description": ""} for each in model.criteria]
    layers = [each for each in events if each["event"] == "layer"]
    assert (events[0]["layers"], [each["layer"] for each in layers]) == (3, [1, 2, 3])
    assert [review for each in layers for review in each["reviews"]] == events[-1]["reviews"]


def test_a_part_names_the_part_that_it_was_split_from(model):
    events = events_of(jury.create_bsm(model, max_depth=2), {"task": "Bake"})
    split = {e["parent"]: [c["name"] for c in e["criteria"]] for e in events if "criteria" in e}
    assert split.keys() == {None, "First half of: Bake", "Second half of: Bake"}
    parts = [each for each in events if each["event"] == "review"]
    assert len(parts) == 4 and all(each["criterion"] in split[each["parent"]] for each in parts)
    assert all(e["answer"] and (e["status"], e["error"]) == ("ok", None) for e in parts)


def test_a_cascade_reports_its_stages_and_ends_with_its_verdict(model):
    stages = [jury.create_bsm_judge(model), "human"]
    cascade = jury.create_cascade(
        stages, min_confidence=0, name="mine", checkpointer=InMemorySaver()
    )
    events = events_of(cascade.with_config(THREAD), PAIR)
    assert kinds(events).count("review") == 4
    assert (events[-1]["event"], events[-1]["graph"]) == ("result", "mine")


def outline(tree):
    return {each.label.plain.strip(): outline(each) for each in tree.children}


def test_the_tree_has_each_review_under_its_reviewer(model):
    shown, judge = live.LiveTree("Judging"), jury.create_widedeep_judge(model)
    assert asyncio.run(shown.follow(judge, PAIR)) == judge.invoke(PAIR)
    lines = [f"{at}{side} first: A 1, B 10" for at in ("", "Layer 2, ") for side in "AB"]
    assert outline(shown.tree) == {name: {line: {} for line in lines} for name in model.criteria}


def test_the_tree_has_each_part_under_its_parent(model):
    shown = live.LiveTree("Solving")
    asyncio.run(shown.follow(jury.create_bsm(model, max_depth=2), {"task": "Bake"}))
    answers = outline(shown.tree)["Second half of: Bake"]["First half of: Second half of: Bake"]
    assert [text[:16] for text in answers] == ["A made-up answer"]


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (ONE_PAIR, "Accuracy"),
        *(((*ONE_PAIR, "--method", m), "Judging") for m in ("widedeep", "direct", "absolute")),
        (("solve", "Bake"), "First half of: Bake"),
        (("write", "--concepts", "dog,ball,park,tree"), ""),
    ],
)
def test_a_command_draws_its_tree_only_in_a_terminal(
    arguments, text, is_terminal, command, monkeypatch
):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=is_terminal, _environ={"TERM": "xterm"})
    monkeypatch.setattr(live, "err", console)
    ran = command(*arguments, "--json")
    result = json.loads(ran.out)
    assert (ran.status, result["status"]) == (0, "ok") and "event" not in result
    drawn = screen.getvalue()
    assert (drawn and text in drawn) if is_terminal else not drawn
