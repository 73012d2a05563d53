"""Files that must not pass a gate, from reading them to the gate's answer."""

from pathlib import Path

import pytest

from langgraph_jury import (
    InputError,
    create_baseline_judge,
    create_bsm_judge,
    judge_pairs,
    read_pairs,
    summarize,
)
from langgraph_jury.testing import FakeJudgeModel

CASES = Path(__file__).with_name("gate_cases")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class PrefersTheFirstShown(FakeJudgeModel):
    def _preference(self, prompt):
        return 1


class FailsOnTwoCriteria(FakeJudgeModel):
    def _reply(self, prompt):
        fails = "Brevity" in prompt or "Humour" in prompt
        return "Lovely weather for ducks." if fails else super()._reply(prompt)


def likes_quokkas(text):
    return "quokka" in text


def judged(*names, out=None):
    judge = create_baseline_judge(FakeJudgeModel(quality=likes_quokkas))
    return judge_pairs(judge, read_pairs([CASES / name for name in names]), out=out)


def pairs(count, response_b):
    return [
        {"question": f"Question {n}?", "response_a": "wombat", "response_b": response_b}
        for n in range(count)
    ]


def refusal(source, gate="better", **options):
    answer = summarize(source, gate=gate, **options)["gate"]
    assert not answer["passed"]
    return answer["reason"]


def test_a_judge_that_follows_position_passes_nothing():
    rows = judge_pairs(create_baseline_judge(PrefersTheFirstShown()), pairs(60, "ERROR"))
    for rule in ("not-worse", "no-regression"):
        assert "follows position: 60 of 60" in refusal(rows, rule)


def test_questions_that_the_candidate_did_not_answer_count_as_failed(tmp_path):
    rows = judged("coverage_old.jsonl", "coverage_new.jsonl", out=tmp_path)
    for source in (rows, tmp_path):
        assert "75 of 100 questions went unanswered (75 by new)" in refusal(source)
        summary = summarize(source, gate="better", max_failed=0.75)
        assert (summary["unanswered"], summary["gate"]["passed"]) == (75, True)


def test_old_is_the_baseline_whichever_row_comes_first():
    rows = judged("mixed_sides.csv")
    for order in (rows, rows[1:] + rows[:1]):
        summary = summarize(order, gate="better")
        assert (summary["baseline"], summary["wins_a"]) == ("old", 30)
        assert not summary["gate"]["passed"]


def test_a_judge_that_contradicts_the_files_labels_passes_nothing():
    rows = judged("labels_disagree.csv")
    assert "0 of 25 labels" in refusal(rows)
    assert "no better than chance" in summarize(rows)["warnings"][0]
    refusal([row | {"label": None} for row in rows], labels=CASES / "labels_disagree.csv")


def test_one_criterion_of_three_is_not_enough():
    model = FailsOnTwoCriteria(quality=likes_quokkas)
    judge = create_bsm_judge(model, criteria=["Accuracy", "Brevity", "Humour"])
    rows = judge_pairs(judge, pairs(20, "quokka"))
    assert "20 of 20 pairs lost a review" in refusal(rows, max_failed=0)


def test_a_gold_answer_that_both_files_hold_is_not_judged():
    summary = summarize(judged("gold_old.csv", "gold_new.csv"), gate="not-worse")
    assert (summary["wins_a"], summary["gate"]["passed"]) == (30, False)


def test_labels_of_another_run_are_refused():
    with pytest.raises(InputError, match="its texts differ"):
        summarize(judged("a_wins.csv"), labels=CASES / "labels_of_another_run.csv")


def test_trailing_spaces_make_no_new_questions():
    assert "only 1 of the 20 questions" in refusal(judged("one_question.csv"))
