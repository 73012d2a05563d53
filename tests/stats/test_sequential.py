"""The interval that holds wherever a run stops."""

import numpy as np
import pytest

from langgraph_jury.stats import sequential
from langgraph_jury.stats.sequential import widened


def is_shown_above(scores, floor, budget):
    return sequential.is_shown_above(scores, np.ones(len(scores)), floor, budget)


def interval(values, places=None, most_rows=1):
    places = places or [f"{n:04}" for n in range(len(values))]
    return sequential.sequential_interval(np.array(values, dtype=float), places, 500, most_rows)


def test_a_mean_is_ruled_out_once_the_stake_has_grown_fortyfold():
    assert not is_shown_above(np.ones(9), 0.5, budget=20)  # 1.5 ** 9 is 38.
    assert is_shown_above(np.ones(10), 0.5, budget=20)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9, 0.97])
def test_the_true_rate_is_seldom_ruled_out_at_any_look(rate):
    runs = 1.0 * (np.random.default_rng(0).random((200, 200)) < rate)
    looks = ([run[:seen] for seen in range(10, 201, 10)] for run in runs)
    wrong = sum(
        any(is_shown_above(x, rate, 200) or is_shown_above(1 - x, 1 - rate, 200) for x in own)
        for own in looks
    )
    assert wrong <= 10


def test_the_interval_excludes_just_what_is_ruled_out():
    scores = 1.0 * (np.random.default_rng(1).random(200) < 0.7)
    low, high = interval(scores)
    assert 0.5 < low < scores.mean() < high < 0.9
    assert is_shown_above(scores, low - 1e-6, 500) and not is_shown_above(scores, low + 1e-6, 500)


def test_a_question_weighs_as_much_as_its_rows_in_any_order_of_them():
    values = [1, 1, 1, 0, np.nan] * 200
    places = [f"{n:03}{q}" for n in range(200) for q in "aaabc"]
    low, high = interval(values, places, most_rows=3)
    assert 0.6 < low < 0.75 < high < 0.9
    assert interval(values[::-1], places[::-1], most_rows=3) == [low, high]


@pytest.mark.parametrize("values", [[], [np.nan]])
def test_no_score_rules_nothing_out(values):
    assert interval(values) == [0, 1]


def test_a_corrected_interval_is_widened_and_never_narrowed():
    assert widened([0.5, 0.8], [0.6, 0.7], [0.55, 0.69]) == pytest.approx([0.45, 0.8])
