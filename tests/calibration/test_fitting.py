import json
import random

import numpy as np
import pytest

from langgraph_jury import InputError, calibrate
from langgraph_jury.labels.calibrate import figures_in_words
from langgraph_jury.labels.fitting import Examples
from langgraph_jury.labels.validation import suggested_threshold
from langgraph_jury.stats.tally import side_of
from tests.calibration.pairs import judged, pair, read, run_of, some_pairs
from tests.pairs import swapped
from tests.stats.rows import OTHER, both_orders, row

ROWS = [*map(judged, some_pairs(100))]
UNLABELLED = [each | {"label": None} for each in ROWS]


@pytest.fixture
def fit(tmp_path):
    def fitting(rows, labels=None, **options):
        return calibrate(run_of(tmp_path / "run", rows), labels, out=tmp_path / "c.json", **options)

    return fitting


def test_it_learns_which_criterion_the_labels_follow(fit):
    figures = fit(ROWS)
    right = sum(each["winner"] == each["label"] for each in ROWS)
    assert (figures["agreement_before"], figures["agreement_after"]) == (right / 100, 1.0)
    assert 0 < figures["interval"][0] < 1 - right / 100 < figures["interval"][1]
    assert figures["weights_in_words"] == "Your labels follow Accuracy, and ignore Tone."
    assert figures == fit(UNLABELLED, {each["id"]: each["label"] for each in ROWS})


def test_neither_the_sides_nor_the_order_of_rows_change_the_fit(fit):
    pairs = some_pairs(100)
    pairs[::3] = [swapped(each) | {"label": OTHER[each["label"]]} for each in pairs[::3]]
    mixed, plain = fit([*map(judged, pairs[::-1])]), fit(ROWS)
    assert mixed["weights"] == pytest.approx(plain["weights"])
    assert mixed["agreement_after"] == plain["agreement_after"]


def test_a_judge_that_is_already_right_keeps_its_merge(fit, tmp_path):
    figures = fit([each | {"label": each["winner"]} for each in ROWS])
    assert (figures["gain"], figures["agreement_after"]) == (False, 1.0)
    assert read(tmp_path / "c.json")["decides"] == "own merge"
    assert "No gain is shown" in figures_in_words(figures)


def test_shuffled_labels_show_no_gain_even_if_most_are_ties(fit):
    for seed in range(5):
        labels = random.Random(seed).choices(["a", "b", "tie"], [1, 1, 3], k=100)
        figures = fit([each | {"label": label} for each, label in zip(ROWS, labels, strict=True)])
        assert figures["agreement_fitted"] > figures["agreement_before"]
        assert (figures["gain"], figures["threshold"]["min_confidence"]) == (False, None)


def test_it_fits_the_tie_band(fit):
    gaps = [-4, -3, -1, 1, 3, 4] * 15
    pairs = [pair(n, (max(1, 1 + gap), 3), (max(1, 1 - gap), 3)) for n, gap in enumerate(gaps)]
    rows = [judged(p | {"label": side_of(gap, 1)}) for p, gap in zip(pairs, gaps, strict=True)]
    figures = fit(rows)
    assert (figures["agreement_before"], figures["agreement_after"]) == (pytest.approx(2 / 3), 1)
    assert 1 < figures["tie_band"] / figures["weights"]["criterion: Accuracy"] < 3


def test_it_learns_length(fit):
    labels = random.Random(0).choices("ab", k=100)
    rows = [
        each | {"label": label, f"response_{OTHER[label]}": "Too long. " * 9}
        for each, label in zip(ROWS, labels, strict=True)
    ]
    assert "Your labels favour the shorter response" in fit(rows)["weights_in_words"]


def test_generated_criteria_are_pooled_and_layers_are_weighed(fit):
    def reviewed(number, draw):
        first, second = ((3, 3 + draw.choice([-2, 2])) for _ in range(2))
        reviews = both_orders(f"Role {number}", first)
        reviews += both_orders(f"Role {number}", second, layer=2)
        margin = (6 - first[1] - second[1]) / 8
        label = side_of(second[0] - second[1])
        return row(number, side_of(margin), margin=margin, reviews=reviews, label=label)

    figures = fit([reviewed(number, random.Random(number)) for number in range(80)])
    assert set(figures["weights"]) == {"generated criteria", "change in layer 2"}
    assert figures["agreement_after"] == 1


def test_a_question_is_held_out_whole_however_it_is_spaced(fit, tmp_path):
    fit([each | {"question": f"Question {n % 10}?{' ' * n}"} for n, each in enumerate(ROWS)])
    held_out = [fold["questions"].split() for fold in read(tmp_path / "c.json")["folds"]]
    assert (list(map(len, held_out)), len(set().union(*held_out))) == ([2] * 5, 10)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (UNLABELLED, "Too few labels: 0 "),
        (ROWS[:19], "Too few labels: 19 "),
        ([each | {"question": "One?"} for each in ROWS], "on 1 questions"),
        ([each | {"label": "b"} for each in ROWS], "Every label is 'b'"),
    ],
)
def test_labels_that_cannot_be_fitted_are_refused(fit, tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        fit(rows)
    assert not (tmp_path / "c.json").exists()


def test_corrections_alone_do_not_teach_the_judge_that_it_is_always_wrong(fit):
    wrong = {each["id"]: each["label"] for each in ROWS if each["label"] != each["winner"]}
    assert len(wrong) >= 20
    with pytest.raises(InputError, match="taken as corrections"):
        fit(UNLABELLED, wrong)


def test_failed_pairs_are_left_out_and_identical_ones_stay_ties(fit):
    extra = [row(200, None, label="a"), row(201, "tie", label="tie", response_b="first 201")]
    figures = fit(ROWS + extra)
    assert (figures["labels"], figures["agreement_after"]) == (101, 1)
    assert figures["warnings"] == ["Labels left out because their rows could not be judged: 1."]


def test_only_a_calibration_is_overwritten(fit, tmp_path):
    (tmp_path / "c.json").write_text(labels := json.dumps([{"id": "p1", "label": "a"}]))
    with pytest.raises(InputError, match="may hold someone's work"):
        fit(ROWS)
    assert (tmp_path / "c.json").read_text() == labels


def threshold_for(sure, hits, questions=None, votes=1):
    count = len(sure)
    none = np.zeros(count, dtype=bool)
    questions = np.arange(count) if questions is None else questions
    examples = Examples([], none, none, none, np.ones((count, 1)) * votes, questions, none, none)
    return suggested_threshold(examples, np.array(sure), np.array(hits, dtype=float), 0.85)


def test_the_threshold_stops_where_agreement_is_no_longer_shown():
    found = threshold_for([0.95] * 50 + [0.8] * 50 + [0.6] * 100, [1] * 97 + [0] * 53 + [1] * 50)
    assert (found["min_confidence"], found["share"]) == (0.8, 0.5)


def test_a_few_misses_at_the_top_do_not_end_the_search():
    found = threshold_for(np.linspace(0.99, 0.7, 100), [0] * 4 + [1] * 96)
    assert (found["min_confidence"], found["share"]) == (0.7, 1)


def test_the_threshold_counts_each_vote_as_a_report_does():
    hits, votes = [1] * 97 + [0] * 3, np.array([[1]] * 97 + [[6]] * 3)
    assert threshold_for([0.9] * 100, hits)["min_confidence"] == 0.9
    assert threshold_for([0.9] * 100, hits, votes=votes)["min_confidence"] is None


def test_repeats_of_a_question_do_not_prove_a_threshold():
    assert threshold_for([0.9] * 60, [1] * 60)["min_confidence"] == 0.9
    assert threshold_for([0.9] * 60, [1] * 60, np.arange(60) // 6)["min_confidence"] is None


def test_a_judge_just_short_of_the_agreement_seldom_gets_a_threshold():
    draw = np.random.default_rng(0)
    found = [threshold_for(draw.uniform(0.5, 1, 200), draw.random(200) < 0.84) for _ in range(200)]
    assert sum(each["min_confidence"] is not None for each in found) <= 20
