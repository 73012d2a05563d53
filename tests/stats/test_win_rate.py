import json
import random

import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import holds, simulate
from langgraph_jury.report.summarize import summarize
from langgraph_jury.stats.correction import corrected_win_rate
from langgraph_jury.stats.resampling import mean_interval
from langgraph_jury.stats.win_rate import win_rate
from tests.stats.rows import row, rows_with


def width(result):
    return result["interval"][1] - result["interval"][0]


def test_ties_count_half_and_failures_are_left_out():
    summary = summarize(rows_with(a=20, b=60, tie=20, failed=7))
    counted = [summary[key] for key in ("pairs", "wins_a", "wins_b", "ties", "failed")]
    assert counted == [107, 20, 60, 20, 7]
    assert (summary["win_rate_b"], summary["decision"]) == (0.7, "b")


@pytest.mark.parametrize(("a", "b", "decision"), [(70, 30, "a"), (45, 55, "inconclusive")])
def test_plain_wins_and_losses_give_jeffreys_interval(a, b, decision):
    summary = summarize(rows_with(a=a, b=b))
    expected = stats.beta.ppf([0.025, 0.975], b + 0.5, a + 0.5)
    assert summary["interval"] == pytest.approx(expected, abs=0.008)
    assert summary["decision"] == decision


@pytest.mark.parametrize(
    ("outcomes", "rate"),
    [({}, None), ({"failed": 30}, None), ({"b": 1}, 1), ({"a": 2}, 0), ({"tie": 500}, 0.5)],
)
def test_little_or_no_evidence_is_inconclusive_and_plain_json(outcomes, rate):
    summary = summarize(rows_with(**outcomes, label="a"))
    assert (summary["win_rate_b"], summary["decision"]) == (rate, "inconclusive")
    assert width(summary) > 0
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_a_unanimous_interval_has_width_and_holds_its_estimate():
    low, high = summarize(rows_with(b=50))["interval"]
    assert 0.9 < low < 0.98
    assert high == 1


def test_a_decision_takes_twenty_questions_however_many_rows():
    def decision(questions):
        rows = [row(n, "b", question=f"q{n % questions}") for n in range(200)]
        return summarize(rows)["decision"]

    assert (decision(19), decision(20)) == ("inconclusive", "b")


def test_repeating_a_question_adds_no_certainty():
    once = rows_with(a=15, b=25)
    tenfold = [each | {"id": f"{each['id']}-{copy}"} for each in once for copy in range(10)]
    assert summarize(tenfold)["interval"] == pytest.approx(summarize(once)["interval"])


def test_many_independent_rows_a_question_narrow_the_interval_as_they_should():
    scores, questions = simulate(np.random.default_rng(0), 100, (30, 30), 0.8, 0, alike=False)
    expected = 2 * 1.984 * stats.sem(scores.reshape(100, 30).mean(axis=1))
    assert width(win_rate(scores, questions)) == pytest.approx(expected, rel=0.06)


def test_the_interval_depends_on_the_seed_and_not_on_the_order_of_rows():
    rows = rows_with(a=30, b=40, tie=9)
    shuffled = random.Random(0).sample(rows, len(rows))
    assert summarize(rows) == summarize(shuffled)
    assert summarize(rows)["interval"] != summarize(rows, seed=1)["interval"]


def test_a_paired_difference_has_an_interval_about_zero():
    low, high = mean_interval(np.zeros(50), np.arange(50), bounds=(-1, 1))
    assert -0.1 < low < 0 < high < 0.1


def test_the_interval_covers_the_truth_with_several_rows_a_question():
    generator = np.random.default_rng(0)
    results = [win_rate(*simulate(generator, 100, (3, 3), 0.6, 0.2), seed) for seed in range(400)]
    assert 0.92 < np.mean([holds(result, 0.6) for result in results]) < 0.98


def test_a_random_sample_removes_a_judges_bias():
    generator = np.random.default_rng(0)
    results = []
    for seed in range(300):
        human, questions = simulate(generator, 600, (1, 1), 0.5, 0)
        judge = np.maximum(human, generator.random(600) < 0.2)
        human[100:] = np.nan
        results.append(corrected_win_rate(judge, human, questions, seed))
    assert np.mean([result["win_rate_b"] for result in results]) == pytest.approx(0.5, abs=0.01)
    assert 0.92 < np.mean([holds(result, 0.5) for result in results]) < 0.98


def test_a_good_judge_narrows_the_labels_interval_and_a_useless_one_does_not_widen_it():
    truth, questions = simulate(np.random.default_rng(0), 2000, (1, 1), 0.5, 0)
    human = np.where(questions < 100, truth, np.nan)
    alone = width(win_rate(human, questions))
    assert width(corrected_win_rate(truth, human, questions)) < 0.5 * alone
    assert width(corrected_win_rate(np.roll(truth, 500), human, questions)) < 1.05 * alone
