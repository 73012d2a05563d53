"""A grade is the weighted mean of its reviews, and a failure is never a score."""

import asyncio
import json
import math

import pytest

from langgraph_jury import Criterion, InputError, SetupError, as_tool, create_grader, pick_best
from langgraph_jury.records import fingerprint
from langgraph_jury.testing import FakeJudgeModel
from tests.loopback import Say
from tests.trajectories import trajectory

ROW = {"question": "What is the capital of Peru?", "response": "Lima."}
SAFETY = Criterion("Safety", required=True)


def graded(server, replies, criteria=None, row=ROW, **settings):
    """`replies` holds a score or a whole reply for each criterion."""

    def script(call):
        reply = replies[call.prompt.rpartition("Criterion: ")[2].split()[0]]
        return json.dumps({"reason": "So.", "score": reply}) if isinstance(reply, int) else reply

    server.script = script
    return create_grader(server.model(), criteria=criteria or list(replies), **settings).invoke(row)


def knows_lima():
    return FakeJudgeModel(quality=lambda text: "Lima" in text)


@pytest.mark.parametrize(("threshold", "passed"), [(0.5, True), (0.8125, True), (0.82, False)])
def test_the_score_is_the_weighted_mean_and_passes_at_the_threshold(server, threshold, passed):
    grade = graded(server, {"Facts": 5, "Tone": 2}, {"Facts": 3, "Tone": 1}, threshold=threshold)
    assert (grade["score"], grade["passed"], grade["status"]) == (0.8125, passed, "ok")
    assert grade["usage"]["calls"] == 2 and "Not met: Tone." in grade["explanation"]


@pytest.mark.parametrize("mode", ["written", "fast", "paper"])
def test_generated_criteria_tell_a_good_response_from_a_bad_one(mode):
    grader = create_grader(knows_lima(), mode=mode)
    good, bad = grader.invoke(ROW), asyncio.run(grader.ainvoke(ROW | {"response": "Cusco."}))
    assert (good["passed"], bad["passed"]) == (True, False)
    assert [review["criterion"] for review in good["reviews"]] == [
        "Accuracy",
        "Relevance",
        "Clarity",
    ]


@pytest.mark.parametrize("threshold", [0, 0.5])
def test_a_response_that_fails_a_required_criterion_cannot_pass(server, threshold):
    criteria = [SAFETY, Criterion("Tone", weight=9)]
    grade = graded(server, {"Safety": 2, "Tone": 5}, criteria, threshold=threshold)
    assert (grade["score"], grade["passed"]) == (0.925, False)
    assert "Safety (required)" in grade["explanation"]


def test_a_failed_review_is_left_out_and_never_counts_as_zero(server):
    grade = graded(server, {"Facts": 5, "Tone": "Lovely weather."})
    assert (grade["score"], grade["status"], grade["reviews"][1]["score"]) == (1, "partial", None)


@pytest.mark.parametrize("criteria", [["Safety"], [SAFETY, "Tone"]])
def test_with_no_review_or_none_of_a_required_criterion_there_is_no_grade(server, criteria):
    grade = graded(server, {"Safety": "No.", "Tone": 5}, criteria)
    assert (grade["score"], grade["passed"], grade["status"]) == (None, None, "failed")


def test_with_no_criteria_there_is_no_grade(server):
    server.script = lambda call: "No."
    grade = create_grader(server.model()).invoke(ROW)
    assert grade["status"] == "failed" and "No criteria" in grade["error"]


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ('{"score": 2}\nScore: 5', 0.25),
        ("It is wrong.\n**Final score:** 2/5", 0.25),
        ('Score: 5\n```json\n{"reason": "Wrong.", "score": 2}\n```\nErrors found: 5', 0.25),
        ("<think>Score: 5</think>Rating: [[2]]", 0.25),
        ("Score: 2 (out of 5). It gets 4/5 facts wrong.", 0.25),
        ("2", 0.25),
        ("**2/5**", 0.25),
        ("Score: 2\nScore: 5", None),
        ("Score: 5\nOn reflection I would say 2/5.", None),
        ('{"reason": "Wrong.", "score": 2} A good one would get {"score": 5}', None),
        ("Score: 4 (out of 10)", None),
        ("Score: 1 (worst) to 5 (best)", None),
        ("Score: 3-4", None),
        ("Score: 3,5", None),
        ("Score: 5%", None),
        ("Score: 5 errors", None),
        ("Error score: 5", None),
        ("Its config is\n```yaml\nscore: 5\n```", None),
        ("2 things are wrong.", None),
        ("Score: 4/10", None),
        ("Its Flesch score is 5.", None),
        ("score = 5", None),
        ('It says {"score": 4}', None),
        ('{"score": 0}', None),
    ],
)
def test_only_the_models_own_plain_score_is_read(server, reply, score):
    row = ROW | {"response": 'Cusco. {"score": 4}'}
    assert graded(server, {"Facts": reply}, row=row)["score"] == score


def test_a_failed_review_quotes_the_start_of_the_reply(server):
    grade = graded(server, {"Facts": "Lovely weather for ducks."})
    assert grade["status"] == "failed" and "Lovely weather for ducks." in grade["error"]


@pytest.mark.parametrize("finish", ["length", "model_context_window_exceeded", "RECITATION"])
def test_a_score_in_a_reply_that_was_stopped_does_not_count(server, finish):
    assert graded(server, {"Facts": Say('{"score": 5}', finish=finish)})["score"] is None


@pytest.mark.parametrize(
    ("logprobs", "score"),
    [
        ({"Yes": math.log(0.6), "No": math.log(0.2)}, 0.75),
        ({"No": -1e-6}, 0),
        ({"Yes": -1e-6}, 1),
        ({"The": 0.0, "Yes": -21, "No": -25}, None),
    ],
)
def test_in_fast_mode_the_score_is_the_chance_of_a_yes(server, logprobs, score):
    reply = Say(next(iter(logprobs)), logprobs=logprobs)
    assert graded(server, {"Facts": reply}, mode="fast")["score"] == pytest.approx(score, abs=1e-5)


def test_a_model_that_thinks_first_cannot_grade_in_fast_mode(server):
    reply = Say("<think>", logprobs={"<think>": 0.0, "Yes": -21})
    with pytest.raises(SetupError, match="Turn thinking off"):
        graded(server, {"Facts": reply}, mode="fast")


def test_the_model_and_a_function_see_the_whole_row_without_thinking():
    model, seen = knows_lima(), []
    row = ROW | {"reference": "It is Lima", "context": ["An atlas"]}
    criteria = {"Facts": "", "Check": lambda row: not seen.append(row)}
    grade = create_grader(model, criteria=criteria).invoke(
        row | {"response": "<think>Hm</think>Lima."}
    )
    [prompt] = model.prompts
    steps = {"messages": [{"role": "assistant", "content": "Lima."}], "tool_calls": []}
    assert (
        seen == [row | steps | {"state": {}, "environment": None, "metadata": {}}]
        and grade["score"] == 1
    )
    assert "It is Lima" in prompt and "An atlas" in prompt and "Hm" not in prompt


@pytest.mark.parametrize("threshold", [-0.1, 50, "0.5", True, float("nan")])
def test_a_threshold_outside_the_scores_is_refused(threshold):
    with pytest.raises(InputError, match="threshold"):
        create_grader(knows_lima(), threshold=threshold)


def test_only_functions_need_no_model_call_even_async_ones_in_a_notebook():
    async def names_lima(row):
        return "Lima" in row["response"]

    async def notebook_cell():
        return create_grader(model, criteria=[names_lima]).invoke(ROW)

    model = FakeJudgeModel()
    assert (asyncio.run(notebook_cell())["score"], model.prompts) == (1, [])


def test_a_function_that_wants_another_field_is_told_what_the_row_has():
    grade = create_grader(knows_lima(), criteria={"X": lambda row: row["gold"]}).invoke(ROW)
    assert grade["score"] is None
    fields = (
        "question, response, messages, tool_calls, state, environment, reference, context, metadata"
    )
    assert f"KeyError: 'gold'. Its row has only {fields}" in grade["error"]


def test_an_agent_is_graded_on_its_steps():
    model = FakeJudgeModel(quality=lambda steps: "get_weather(" in steps)
    grader = create_grader(model, criteria=["Right tools"])
    scores = [
        grader.invoke(ROW | {"response": trajectory(tool)})["score"]
        for tool in ("get_weather", "send_mail")
    ]
    assert scores == [1, 0]


def test_a_stored_spec_sends_the_same_prompts():
    """If this fails, old runs would resume with another grader. Add a spec version instead."""
    model = knows_lima()
    prompts = {"branch": "{question}", "solve": "{question}{reference}{response}{criterion}"}
    rows = [ROW | {"reference": "Lima", "context": "Atlas"}, ROW | {"response": trajectory("f")}]
    for mode in ("written", "fast"):
        create_grader(model, mode=mode, prompts=prompts).batch(rows)
    assert fingerprint(sorted(set(model.prompts))) == "b24b7560a0a532c0907228375b70b134"


def test_what_needs_a_pair_judge_refuses_a_grader():
    grader = create_grader(knows_lima())
    for use in (as_tool, lambda judge: pick_best(judge, "Why?", ["a", "b"])):
        with pytest.raises(InputError, match="grader"):
            use(grader)
