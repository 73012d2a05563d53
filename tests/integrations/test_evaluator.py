import asyncio
from datetime import UTC, datetime
from uuid import UUID, uuid4

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, convert_to_messages
from langsmith.evaluation.evaluator import comparison_evaluator, run_evaluator
from langsmith.schemas import Example, Run

from langgraph_jury import InputError, as_evaluator, create_grader
from langgraph_jury.testing import FakeJudgeModel
from tests.pairs import shown_first
from tests.trajectories import trajectory


def compared(evaluator, *outputs, inputs=None, expected=None, experiments=None):
    """Scores and comments by run, through the wrapper that `evaluate_comparative` uses."""
    example = Example(id=uuid4(), inputs=inputs or {"question": "Q?"}, outputs=expected)
    common = {"name": "app", "run_type": "chain", "start_time": datetime.now(UTC)}
    sessions = [UUID(int=number) for number in experiments or []] or [None] * len(outputs)
    runs = [
        Run(id=uuid4(), trace_id=uuid4(), outputs=each, session_id=session, **common)
        for each, session in zip(outputs, sessions, strict=True)
    ]
    result = comparison_evaluator(evaluator).compare_runs(runs, example)
    assert result.key == "preference"
    shared = isinstance(result.comment, str)
    comments = [result.comment if shared else result.comment[str(run.id)] for run in runs]
    return [result.scores[run.id] for run in runs], comments


@pytest.mark.parametrize(
    "first, second, scores",
    [
        ({"answer": "longer"}, {"answer": "short"}, [1, 0]),
        ({"only key": "short"}, {"output": "longer", "seconds": 2}, [0, 1]),
        ({"answer": "one"}, {"answer": "two"}, [0.5, 0.5]),
        ({"answer": "unreadable"}, {"answer": "two"}, [None, None]),
        (None, {"answer": "two"}, [None, None]),
        ({"answer": "one"}, {"output": None}, [None, None]),
    ],
)
def test_an_evaluator_keeps_wins_ties_and_failures_apart(first, second, scores, judge):
    assert compared(as_evaluator(judge), first, second)[0] == scores


def test_each_runs_comment_says_which_response_it_was(judge):
    _, (first, second) = compared(as_evaluator(judge), {"answer": "a"}, {"answer": "bb"})
    assert first.startswith("This run is response A. B is better")
    assert second.startswith("This run is response B. B is better")


def test_an_evaluator_judges_a_chat_graphs_last_message_against_a_named_reference(judge, model):
    asked = [{"type": "human", "content": "Why?"}]
    outputs = [
        {"messages": [*asked, {"type": "ai", "content": text}]} for text in ("So.", "Since.")
    ]
    evaluator = as_evaluator(judge, reference_key="gold")
    scores, _ = compared(evaluator, *outputs, inputs={"messages": asked}, expected={"gold": "As."})
    assert scores == [0, 1]
    assert all(prompt.count("Why?") == prompt.count("As.") == 1 for prompt in model.prompts)


def test_an_evaluator_asks_which_key_holds_the_text(judge):
    outputs = [{"draft": "a", "final": "longer"}, {"draft": "longer", "final": "a"}]
    with pytest.raises(InputError, match="response_key"):
        compared(as_evaluator(judge), *outputs)
    assert compared(as_evaluator(judge, response_key="final"), *outputs)[0] == [1, 0]


def test_an_evaluator_refuses_three_experiments(judge):
    with pytest.raises(InputError, match="two experiments"):
        compared(as_evaluator(judge), *[{"answer": "a"}] * 3)
    with pytest.raises(InputError, match="two experiments, not 3"):
        compared(as_evaluator(judge), *[{"answer": "a"}] * 6, experiments=[1, 1, 2, 2, 3, 3])


@pytest.mark.parametrize(
    ("answers", "experiments", "scores"),
    [
        (["long", "longer", "a", "b"], [1, 1, 2, 2], [1, 1, 0, 0]),
        (["a", "long", "longer", "b"], [2, 1, 1, 2], [0, 1, 1, 0]),
        (["long", "a", "longer"], [1, 2, 2], [0.5, 0, 1]),
        (["long", None, "a", "b"], [1, 1, 2, 2], [1, None, 0, None]),
        (["long", "longer", "a", "b"], None, [None] * 4),
    ],
)
def test_repetitions_meet_only_the_other_experiments_runs(answers, experiments, scores, judge):
    outputs = [{"answer": answer} for answer in answers]
    given, comments = compared(as_evaluator(judge), *outputs, experiments=experiments)
    assert given == scores
    assert all(comments)


BLOCKS = [{"type": "redacted_thinking", "data": "AAAA"}, {"type": "text", "text": "Hello"}]


@pytest.mark.parametrize(
    ("outputs", "judged"),
    [
        ({"output": 0}, "0"),
        ({"output": False}, "false"),
        ({"output": {"b": 1, "a": "é"}}, '{"a": "é", "b": 1}'),
        ({"output": ["x", "y"]}, '["x", "y"]'),
        ({"output": {"role": "nurse"}}, '{"role": "nurse"}'),
        ({"city": "Lima", "rank": 1}, '{"city": "Lima", "rank": 1}'),
        ({"content": BLOCKS}, "Hello"),
        ({"output": AIMessage(BLOCKS).model_dump()}, "Hello"),
        (AIMessage(BLOCKS).model_dump(), "Hello"),
    ],
)
def test_an_output_may_be_a_number_data_or_blocks(outputs, judged, judge, model):
    assert None not in compared(as_evaluator(judge), outputs, {"output": "Other"})[0]
    assert judged in map(shown_first, model.prompts)


@pytest.mark.parametrize(
    "messages", [[("user", "Q?")], [{"role": "assistant", "content": [{"type": "image"}]}]]
)
def test_an_output_that_cannot_be_judged_gets_no_score_and_a_comment(messages, judge):
    scores, comments = compared(as_evaluator(judge), {"messages": messages}, {"output": "Other"})
    assert scores == [None, None]
    assert "cannot be judged" in comments[0]


@pytest.mark.parametrize("asked", ["Q?", "A reworded question"])
def test_an_agent_is_judged_on_all_its_steps_after_the_question(asked, judge, model):
    outputs = [
        {"messages": dumpd(convert_to_messages([("user", asked), *trajectory(name)]))}
        for name in ("f", "longer")
    ]
    assert compared(as_evaluator(judge), *outputs)[0] == [0, 1]
    assert all(shown_first(prompt).startswith("Step 1, tool call") for prompt in model.prompts)


@pytest.mark.parametrize(
    ("name", "options"), [("context", {}), ("system", {}), ("docs", {"context_key": "docs"})]
)
def test_the_examples_context_reaches_the_judge(name, options, judge, model):
    inputs = {"question": "Q?", name: ["A passage."]}
    compared(as_evaluator(judge, **options), {"answer": "a"}, {"answer": "bb"}, inputs=inputs)
    assert ["<context>\nA passage." in prompt for prompt in model.prompts] == [True, True]


def graded(outputs, *, error=None, **options):
    """The result and the prompts, through the wrapper that `evaluate` and `aevaluate` use."""
    model = FakeJudgeModel(quality=lambda text: "Lima" in text)
    wrapped = run_evaluator(as_evaluator(create_grader(model, criteria=["Facts"]), **options))
    inputs = {"question": "Q?", "context": "An atlas."}
    example = Example(id=uuid4(), inputs=inputs, outputs={"gold": 42})
    common = {"name": "app", "run_type": "chain", "start_time": datetime.now(UTC)}
    run = Run(id=uuid4(), trace_id=uuid4(), outputs=outputs, error=error, **common)
    result = wrapped.evaluate_run(run, example)
    assert asyncio.run(wrapped.aevaluate_run(run, example)).score == result.score
    return result, model.prompts


@pytest.mark.parametrize(
    ("outputs", "score", "comment"),
    [
        ({"answer": "Lima."}, 1, "Passes"),
        ({"output": 0}, 0, "Not met: Facts"),
        ({"city": "Lima", "rank": 1}, 1, "Passes"),
        ({"messages": [("user", "Lima?"), ("assistant", "Cusco.")]}, 0, "Does not pass"),
        ({"content": BLOCKS}, 0, "Does not pass"),
        ({"messages": [("user", "Q?")]}, None, "cannot be judged"),
        ({"output": None}, None, "no output"),
        (None, None, "no output"),
    ],
)
def test_a_grader_scores_one_run_or_says_why_not(outputs, score, comment):
    result, _ = graded(outputs)
    assert (result.key, result.score) == ("grade", score) and comment in result.comment


def test_a_run_that_raised_gets_no_grade():
    assert graded({"answer": "Lima."}, error="Timeout")[0].score is None


def test_a_grader_gets_the_context_and_a_named_reference():
    result, prompts = graded({"answer": "Lima."}, key="facts", reference_key="gold")
    assert result.key == "facts" and "An atlas." in prompts[0] and "\n42\n" in prompts[0]
