"""`stop_early` takes questions in a random order until the result is clear."""

import json
import random
import time
from pathlib import Path

import pytest

from langgraph_jury import (
    InputError,
    compare,
    create_bsm_judge,
    create_grader,
    grade,
    judge_pairs,
    summarize,
    write_review_sheet,
)
from langgraph_jury.report.opening import opening
from tests.cli.conftest import command  # noqa: F401
from tests.experiments.helpers import quokka_judge
from tests.labelling.sheets import fill

QUESTIONS = [f"Question {n}" for n in range(200)]


def is_good(row):
    return "quokka" in row["response"]


JUDGE, GRADER = create_bsm_judge(None, criteria=[is_good]), create_grader(None, criteria=[is_good])


class Agent:
    """Is right on a share of the questions: the first ones, so that file order would mislead."""

    def __init__(self, share, fails=lambda number: False, delay=0):
        self.share, self.fails, self.delay, self.asked = share, fails, delay, []

    def __call__(self, question):
        self.asked.append(question)
        time.sleep(random.random() * self.delay)
        if self.fails(number := int(question.split()[1])):
            raise ValueError("down")
        return f"{question}: {'quokka' if number < self.share * len(QUESTIONS) else 'wombat'}"


def compared(old, new, out, **options):
    options = {"judge": JUDGE, "stop_early": True} | options
    return compare({"old": old, "new": new}, QUESTIONS, out=out, **options)


def pairs(share):
    old, new = Agent(0), Agent(share)
    return [{"question": q, "response_a": old(q), "response_b": new(q)} for q in QUESTIONS]


def test_it_asks_few_questions_and_every_later_report_allows_for_the_stop(tmp_path):
    old, new = Agent(0), Agent(0.5)
    summary = compared(old, new, tmp_path, gate="better")
    count = summary["questions"]
    assert 20 <= count == len(new.asked) == len(old.asked) < 60
    assert summary["gate"]["passed"] and summary["stopped_early"] and summary["unanswered"] == 0
    assert summary["subset"] == f"a random sample of {count} of 200 questions"
    assert [each["answered"] for each in summary["by_system"]] == [count, count]
    assert "stopped early" in " ".join(opening(summary).evidence)
    assert summarize(tmp_path, seed=5)["interval"] == summary["interval"]
    plain = compared(old, new, tmp_path / "plain", stop_early=False, sample=count)
    assert (plain["wins_b"], plain["stopped_early"]) == (summary["wins_b"], None)
    assert 0.5 < summary["interval"][0] < plain["interval"][0]


def test_the_stop_depends_on_the_seed_and_not_on_which_answer_comes_first(tmp_path):
    def result(name, **options):
        summary = compared(Agent(0), Agent(0.4, delay=0.003), tmp_path / name, **options)
        return summary["questions"], summary["interval"]

    assert result("a", concurrency=3) == result("b", concurrency=30) != result("c", seed=1)


def test_equal_systems_are_asked_everything_and_keep_the_wider_interval(tmp_path):
    summary = compared(Agent(0.5), lambda q: f"{Agent(0.5)(q)}!", tmp_path, sample=40)
    assert (summary["questions"], summary["stopped_early"]) == (40, False)
    assert summary["decision"] == "inconclusive"
    plain = compared(Agent(0.5), Agent(0.5), tmp_path / "plain", sample=40, stop_early=False)
    assert summary["interval"][0] < plain["interval"][0] == summary["ordinary_interval"][0]


@pytest.mark.parametrize("gate", ["no-regression", "not-worse"])
def test_a_worse_system_fails_early(tmp_path, gate):
    summary = compared(Agent(0.9), Agent(0.1), tmp_path, gate=gate)
    assert summary["stopped_early"] and not summary["gate"]["passed"]


def test_the_wider_interval_lets_no_regression_through(tmp_path):
    old, new = Agent(0.58), lambda q: Agent(0.42)(f"Question {199 - int(q.split()[1])}")
    summary = compared(old, new, tmp_path, gate="no-regression")
    assert summary["interval"][1] > 0.5 and not summary["gate"]["passed"]
    assert "new is worse. The ordinary interval" in summary["gate"]["reason"]


def test_questions_with_many_rows_weigh_as_they_do_in_a_plain_run(tmp_path):
    rows = [{"question": f"Easy {n}"} for n in range(54)]
    rows += [{"question": f"Hard {n % 6}", "context": f"{n}"} for n in range(120)]
    options = {"grader": GRADER, "out": tmp_path, "stop_early": True, "min_pass_rate": 0.6}
    summary = grade(lambda question: question.replace("Easy", "quokka"), rows, **options)
    assert not summary["gate"]["passed"] and summary["pass_rate_interval"][0] < 54 / 174


def test_not_worse_stops_at_its_own_floor(tmp_path):
    summary = compared(Agent(0), Agent(0.1), tmp_path, gate="not-worse", tolerance=0.2)
    assert summary["stopped_early"] and summary["gate"]["passed"]
    assert summary["decision"] == "inconclusive"


def test_it_does_not_stop_while_too_much_is_unanswered(tmp_path):
    new = Agent(1, fails=lambda number: number % 4 == 0)
    summary = compared(Agent(0), new, tmp_path, gate="better", sample=60)
    assert len(new.asked) == 60 and "unanswered" in summary["gate"]["reason"]


def test_controls_still_test_the_judge(tmp_path):
    summary = compared(Agent(0), Agent(1), tmp_path, judge=quokka_judge(), gate="better")
    assert summary["questions"] == 24 and summary["controls"]["says_nothing"]["pairs"] == 10


def test_repeats_of_a_question_count_once(tmp_path):
    once, thrice = (compared(Agent(0), Agent(0.5), tmp_path / f"{n}", repeats=n) for n in (1, 3))
    assert (thrice["pairs"], thrice["interval"]) == (3 * once["pairs"], once["interval"])


def test_a_resumed_run_stops_at_the_same_place_or_goes_on_to_the_end(tmp_path):
    first, old, new = compared(Agent(0), Agent(0.5), tmp_path), Agent(0), Agent(0.5)
    assert compared(old, new, tmp_path, resume=True)["interval"] == first["interval"]
    assert not new.asked
    whole = compared(old, new, tmp_path, resume=True, stop_early=False)
    assert (whole["questions"], whole["stopped_early"], whole["subset"]) == (200, None, None)
    assert len(new.asked) == 200 - first["questions"]


@pytest.mark.parametrize("floor", ["min_pass_rate", "min_score"])
@pytest.mark.parametrize(("share", "passed"), [(0.95, True), (0.3, False)])
def test_a_grade_stops_on_either_side_of_its_floor(tmp_path, floor, share, passed):
    agent = Agent(share)
    summary = grade(agent, QUESTIONS, grader=GRADER, out=tmp_path, stop_early=True, **{floor: 0.7})
    assert summary["gate"]["passed"] is passed and summary["stopped_early"]
    assert len(agent.asked) < 100
    low, high = summary["pass_rate_interval"]
    assert low < share < high and (low > 0.7 or high < 0.7)


def test_every_graded_system_must_be_clear(tmp_path):
    systems, options = {"best": Agent(1), "good": Agent(0.9)}, {"min_pass_rate": 0.7}
    summary = grade(systems, QUESTIONS, grader=GRADER, out=tmp_path, stop_early=True, **options)
    assert summary["stopped_early"] and summary["gate"]["passed"]


def test_recorded_pairs_stop_too_whichever_way_round_they_are(tmp_path):
    named = [each | {"model_a": "old", "model_b": "new"} for each in pairs(0.5)]
    for each in named[::2]:
        each |= {"model_a": "new", "model_b": "old"}
        each["response_a"], each["response_b"] = each["response_b"], each["response_a"]
    rows = judge_pairs(JUDGE, named, out=tmp_path, stop_early=True)
    asked = compared(Agent(0), Agent(0.5), tmp_path / "asked")
    assert summarize(rows)["interval"] == summarize(tmp_path)["interval"] == asked["interval"]
    assert len(rows) == asked["pairs"] and summarize(tmp_path)["stopped_early"]


def test_labels_that_correct_a_stopped_run_leave_its_interval_wider(tmp_path):
    def corrected(run):
        write_review_sheet(run, sheet := run.with_suffix(".csv"), random=25)
        return summarize(run, labels=fill(sheet, lambda _: "b"))

    count = len(judge_pairs(JUDGE, pairs(0.3), out=tmp_path / "stopped", stop_early=True))
    judge_pairs(JUDGE, pairs(0.3), out=tmp_path / "plain", sample=count)
    stopped, plain = corrected(tmp_path / "stopped"), corrected(tmp_path / "plain")
    assert stopped["correction"] and stopped["win_rate_b"] == plain["win_rate_b"]
    assert stopped["interval"][0] < plain["interval"][0]


def test_the_command_prints_the_rows_that_it_took(command):  # noqa: F811
    answer = Agent(1)
    lines = [json.dumps({"question": q, "response": answer(q)}) for q in QUESTIONS]
    Path("answers.jsonl").write_text("\n".join(lines))
    flags = ["--criteria", "Right", "--min-pass-rate", "0.5", "--stop-early", "--json"]
    done = command("grade", "answers.jsonl", *flags, "--out", "run")
    assert len(done.out.splitlines()) == summarize("run")["responses"] == 24
    assert "stopped early" in " ".join(done.err.split())


def test_what_it_cannot_decide_is_refused_before_any_call(tmp_path):
    agent = Agent(1)
    three = dict.fromkeys("abc", agent)
    with pytest.raises(InputError, match="two systems, and there are 3"):
        compare(three, QUESTIONS, judge=JUDGE, out=tmp_path, stop_early=True)
    with pytest.raises(InputError, match="min_pass_rate"):
        grade(agent, QUESTIONS, grader=GRADER, out=tmp_path, stop_early=True)
    with pytest.raises(InputError, match=r"limit.*sample"):
        compared(agent, agent, tmp_path, limit=50)
    with pytest.raises(InputError, match="needs a run folder"):
        judge_pairs(JUDGE, pairs(1), stop_early=True)
    assert not agent.asked


def test_a_stop_that_settles_only_the_gate_is_not_called_a_clear_result(tmp_path):
    compared(Agent(0.5), Agent(0.5), tmp_path, gate="not-worse")
    said = opening(summarize(tmp_path))
    assert said.headline.startswith("Inconclusive")
    assert "stopped early, as it had enough questions for its own gate" in " ".join(said.evidence)


def test_a_floor_that_is_shown_to_be_missed_is_given_with_the_upper_end(tmp_path):
    grade(Agent(0.2), QUESTIONS, grader=GRADER, out=tmp_path, stop_early=True, min_pass_rate=0.8)
    reason = summarize(tmp_path, min_pass_rate=0.8)["gate"]["reason"]
    assert "ends at 0." in reason and "below 0.8" in reason
