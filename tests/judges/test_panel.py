"""`create_panel`, and the feedback and reasons that all graders give."""

import json
import re

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from langgraph_jury import (
    Criterion,
    InputError,
    Reviewer,
    create_grader,
    create_panel,
    create_widedeep_judge,
)
from langgraph_jury.testing import FakeJudgeModel
from tests.composition.cases import THREAD, parent_of, sync_and_async

ROW = {"question": "What is rust?", "response": "Iron oxide."}


def panel(scores, *, required="", weights=None, ruling=None, prompts_seen=None, **options):
    """`scores` has each reviewer's for each layer, and `ruling` the chair's. None is unreadable."""

    def answer(messages):
        prompt = messages[-1].text
        if prompts_seen is not None:
            prompts_seen.append(prompt)
        score, reason = ruling, "So ruled."
        if role := re.search(r"only this criterion: (\w+)", messages[0].text):
            layer = max(map(int, re.findall(r"in round (\d)", messages[0].text)), default=0)
            score, reason = scores[role[1]][layer], f"{role[1]} in layer {layer + 1}."
        return AIMessage(json.dumps({"reason": reason, "score": score}) if score else "Hm")

    reviewers = [
        Reviewer(name, "it is fine", required=name in required, weight=(weights or {}).get(name, 1))
        for name in scores
    ]
    layers = len(next(iter(scores.values())))
    return create_panel(RunnableLambda(answer), reviewers=reviewers, layers=layers, **options)


@sync_and_async
def test_each_role_reviews_blind_and_then_having_read_the_others(call):
    seen = []
    grade = call(panel({"A": [10, 10], "B": [1, 4]}, weights={"A": 3}, prompts_seen=seen), ROW)
    reviews = [(r["criterion"], r["layer"], r["score"]) for r in grade["reviews"]]
    assert reviews == [("A", 1, 1), ("B", 1, 0), ("A", 2, 1), ("B", 2, pytest.approx(1 / 3))]
    assert grade["score"] == pytest.approx((6 + 1 / 3) / 8)
    assert (grade["passed"], grade["status"], grade["usage"]["calls"]) == (True, "ok", 4)
    assert grade["feedback"] == "B: B in layer 2."
    assert ["A in layer 1." in p and "B in layer 1." in p for p in seen] == [0, 0, 1, 1]


def test_roles_are_recruited_in_one_call_and_the_panel_works_as_a_node():
    node = create_panel(FakeJudgeModel(), max_reviewers=2, output_key="result")
    grade = parent_of(panel=node).invoke(ROW)["result"]
    assert [each["criterion"] for each in grade["reviews"]] == ["Accuracy", "Relevance"] * 2
    assert (grade["passed"], grade["feedback"], grade["usage"]["calls"]) == (True, "", 5)


@pytest.mark.parametrize(
    ("scores", "options", "passed", "score"),
    [
        ({"A": [6], "B": [6], "C": [1]}, {}, True, 10 / 27),
        ({"A": [6], "B": [6], "C": [1]}, {"chair": "average"}, False, 10 / 27),
        ({"A": [5], "B": [5], "C": [10]}, {"chair": "average"}, True, 17 / 27),
        ({"A": [6], "B": [6], "C": [1]}, {"weights": {"C": 3}}, False, 2 / 9),
        ({"A": [7]}, {"threshold": 0.7}, False, 2 / 3),
        ({"A": [4]}, {"threshold": 0.3}, True, 1 / 3),
        ({"A": [1, 10]}, {}, True, 0.5),
        ({"A": [10, 1]}, {}, False, 0.5),
        ({"A": [10, 10], "B": [1, 1]}, {}, False, 0.5),
        ({"A": [1, 1, 10]}, {}, False, 1 / 3),
        ({"A": [1, 1, 10]}, {"chair": "last_layer_vote"}, True, 1),
        ({"A": [1]}, {"chair": "model", "ruling": 6}, True, 0),
        ({"A": [10]}, {"chair": "model", "ruling": 5}, False, 1),
        ({"A": [10, 1], "B": [10, 10]}, {"required": "A"}, False, 0.75),
        ({"A": [1, 10], "B": [10, 10]}, {"required": "A"}, True, 0.75),
    ],
)
def test_the_chair_decides_whether_it_passes(scores, options, passed, score):
    grade = panel(scores, **options).invoke(ROW)
    assert (grade["passed"], grade["score"]) == (passed, pytest.approx(score))
    assert passed or grade["feedback"]


def test_the_vote_stands_if_the_model_chair_fails():
    grade = panel({"A": [10]}, chair="model").invoke(ROW)
    assert (grade["passed"], grade["status"]) == (True, "partial")
    assert "the vote stands" in grade["error"]


@sync_and_async
@pytest.mark.parametrize(
    ("answer", "passed", "feedback"),
    [("approve", True, ""), ("reject: Too short.", False, "The human chair: Too short.")],
)
def test_a_person_as_chair_decides_with_no_further_call(call, answer, passed, feedback):
    seen = []
    graph = panel({"A": [10]}, chair="human", checkpointer=InMemorySaver(), prompts_seen=seen)
    shown = call(graph, ROW, THREAD)["__interrupt__"][0].value
    assert ROW.items() <= shown.items() and len(shown["reviews"]) == 1
    grade = call(graph, Command(resume=answer), THREAD)
    assert (grade["passed"], grade["feedback"], len(seen)) == (passed, feedback, 1)


@pytest.mark.parametrize("chair", ["model", "human"])
def test_after_a_veto_no_model_or_person_is_asked(chair):
    options = {"required": "A", "chair": chair, "ruling": 10, "checkpointer": InMemorySaver()}
    grade = panel({"A": [1], "B": [10], "C": [10]}, **options).invoke(ROW, THREAD)
    assert (grade["passed"], grade["usage"]["calls"]) == (False, 3)


@pytest.mark.parametrize(
    ("scores", "required", "status", "passed"),
    [
        ([10, None], "A", "failed", None),
        ([None, 10], "A", "partial", True),
        ([10, None], "", "partial", True),
    ],
)
def test_the_grade_fails_only_with_a_required_last_review(scores, required, status, passed):
    grade = panel({"A": scores, "B": [10, 10]}, required=required).invoke(ROW)
    assert (grade["status"], grade["passed"]) == (status, passed) and grade["error"]


def test_a_panel_that_cannot_recruit_fails():
    grade = create_panel(RunnableLambda(lambda _: AIMessage("Hm"))).invoke(ROW)
    assert (grade["passed"], grade["reviews"]) == (None, []) and "No reviewers" in grade["error"]


def test_a_panel_on_a_pair_takes_no_required_reviewer():
    with pytest.raises(InputError, match="required"):
        create_widedeep_judge(FakeJudgeModel(), reviewers=[Reviewer("A", "all", required=True)])


def test_feedback_has_the_three_worst_objections_that_are_left_and_names_the_rest():
    scores = {"A": [1, 4], "B": [1, 1], "C": [1, 3], "D": [1, 2], "E": [1, 5], "F": [1, 10]}
    lines = panel(scores).invoke(ROW)["feedback"].splitlines()
    assert lines == [*(f"{name}: {name} in layer 2." for name in "BDC"), "Also not met: A; E."]


@pytest.mark.parametrize(("chance", "calls"), [(0.8, 2), (0.2, 4)])
def test_in_fast_mode_only_a_reviewer_who_objects_is_asked_for_a_reason(chance, calls):
    model = FakeJudgeModel(quality=lambda _: chance)
    grade = create_panel(model, reviewers=[Reviewer("A", "all")], mode="fast").invoke(ROW)
    assert (grade["score"], grade["usage"]["calls"]) == (pytest.approx(chance), calls)
    assert grade["feedback"].startswith("A: A made-up answer") == (chance < 0.5)


@pytest.mark.parametrize("layers", [2, 3])
@pytest.mark.parametrize("required", [True, False])
def test_in_fast_mode_discussion_lifts_an_objection_but_not_a_veto(required, layers):
    model = FakeJudgeModel(quality=lambda _: 0.9 if "in round" in model.prompts[-1] else 0.1)
    reviewers = [Reviewer("A", "all", required=required)]
    grade = create_panel(model, reviewers=reviewers, mode="fast", layers=layers).invoke(ROW)
    met = [(each["layer"], each["met"]) for each in grade["reviews"]]
    assert met == [(1, False), (2, not required), (3, not required)][:layers]
    assert (grade["passed"], bool(grade["feedback"])) == (not required, required)
    assert grade["usage"]["calls"] == (2 if required else layers + 1)


def test_the_wording_of_each_step_can_be_replaced():
    model, steps = FakeJudgeModel(criteria=["A"]), ["recruit", "review", "discuss", "chair"]
    prompts = {step: step + " {response}" + " {reviews}" * (step in steps[2:]) for step in steps}
    assert create_panel(model, chair="model", prompts=prompts).invoke(ROW)["status"] == "ok"
    assert [prompt.split()[0] for prompt in model.prompts] == steps
    assert all("Iron oxide." in prompt for prompt in model.prompts)


@pytest.mark.parametrize(
    ("value", "score", "reason", "feedback"),
    [
        ((False, "Too\nlong."), 0, "Too\nlong.", "Short: Too long."),
        ((0.75, "Nearly."), 0.75, "Nearly.", ""),
        ((False, None), 0, None, "Short: Not met."),
        (False, 0, None, "Short: Not met."),
        *((v, None, None, "") for v in [(2, "Much."), (True, 1), ("No.", False), (True, "a", "b")]),
    ],
)
def test_a_function_may_give_a_reason_with_its_score(value, score, reason, feedback):
    grade = create_grader(None, criteria=[Criterion("Short", lambda row: value)]).invoke(ROW)
    assert (grade["score"], grade["feedback"]) == (score, feedback)
    assert grade["reviews"][0]["reason"] == reason and "layer" not in grade["reviews"][0]


def test_a_graders_feedback_has_a_line_for_each_criterion_that_is_not_met():
    grader = create_grader(FakeJudgeModel(quality=lambda _: 0), criteria=["A", "B"])
    assert grader.invoke(ROW)["feedback"] == "A: A made-up grade.\nB: A made-up grade."
