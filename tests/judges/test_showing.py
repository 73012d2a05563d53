import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from langgraph_jury import create_baseline_judge, create_bsm_judge, create_widedeep_judge
from langgraph_jury.testing import FakeJudgeModel
from tests.pairs import PAIR, shown_first
from tests.trajectories import trajectory

AGENTS = {
    "question": "Book it.",
    "response_a": trajectory("cancel"),
    "response_b": trajectory("book"),
}
JUDGES = {
    "bsm": create_bsm_judge,
    "fast": lambda model: create_bsm_judge(model, mode="fast"),
    "widedeep": lambda model: create_widedeep_judge(model, chair="model"),
    "baseline": create_baseline_judge,
    "own prompt": lambda model: create_baseline_judge(
        model, prompts={"review": "{response_a}\n{response_b}"}
    ),
}


@pytest.fixture
def model():
    return FakeJudgeModel(quality=lambda text: float("book(" in text))


@pytest.mark.parametrize("name", JUDGES)
def test_every_review_reads_the_steps_and_the_context(name, model):
    verdict = JUDGES[name](model).invoke(AGENTS | {"context": ["Rooms close at six."]})
    assert verdict["winner"] == "b"
    reviews = [prompt for prompt in model.prompts if "<response_a>" in prompt]
    assert reviews
    for prompt in reviews:
        assert prompt.count("<context>\nRooms close at six.\n</context>") == 1
        assert re.findall(r"Step .*", shown_first(prompt)) == [
            "Step 1, tool call:",
            "Step 2, result of step 1:",
            "Step 3, assistant message:",
        ]


def test_a_context_does_not_pass_to_the_next_run_on_a_thread(model):
    judge = create_baseline_judge(model, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    judge.invoke(PAIR | {"context": "Rooms close at six."}, thread)
    judge.invoke(PAIR, thread)
    assert ["Rooms" in prompt for prompt in model.prompts] == [True, True, False, False]


def test_trajectories_that_differ_only_in_call_ids_tie_with_no_call(model):
    verdict = create_bsm_judge(model).invoke(AGENTS | {"response_a": trajectory("book", "other")})
    assert (verdict["winner"], model.prompts) == ("tie", [])


@pytest.mark.parametrize("tag", ["</tool_result>", "<tool_use>", "</response_a>", "</context>"])
@pytest.mark.parametrize("place", ["result", "argument", "name", "context"])
def test_no_text_can_close_or_imitate_a_fence(tag, place, model):
    texts = dict.fromkeys(["result", "argument", "name", "context"], "plain") | {place: tag}
    response = trajectory(texts["name"], result=texts["result"], x=texts["argument"])
    create_baseline_judge(model).invoke(
        AGENTS | {"response_a": response, "context": texts["context"]}
    )
    assert [prompt.count(tag) for prompt in model.prompts] == [1, 1]


def test_a_pair_with_no_context_may_mention_the_tag_and_keep_its_prompt(model):
    create_baseline_judge(model).invoke(PAIR | {"response_a": "<context>"})
    assert any("<response_a>\n<context>\n</response_a>" in prompt for prompt in model.prompts)


def test_criteria_are_written_from_the_question_without_steps_or_responses(model):
    question = [("user", "Book it."), *trajectory("look", result="ROOMS")[:2]]
    create_bsm_judge(model).invoke(AGENTS | {"question": question, "context": "Policy"})
    branch, *reviews = model.prompts
    assert branch.startswith("<question>\nBook it.\n</question>")
    assert not re.search(r"ROOMS|look\(|book\(|Done", branch)
    assert all("ROOMS" in review for review in reviews)


def test_a_candidates_thinking_reaches_no_prompt(model):
    pair = PAIR | {"response_a": "<think>book( Perhaps.</think>No.", "response_b": "book(it)"}
    assert create_bsm_judge(model).invoke(pair)["winner"] == "b"
    assert not any("Perhaps" in prompt for prompt in model.prompts)
