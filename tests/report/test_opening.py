import pytest

from langgraph_jury.report.opening import opening
from langgraph_jury.report.summarize import summarize
from langgraph_jury.report.terminal import long_summary
from langgraph_jury.report.wording import span, worst_grades
from langgraph_jury.runs.store.controls import CONTROL_KINDS
from tests.report.test_commands import shown
from tests.stats.rows import both_orders, row, rows_with, write_run

NAMED = {"model_a": "old", "model_b": "new"}
UNRELIABLE = "No reliable result for new against old (the baseline): the judge"


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        (rows_with(b=30), "B is better than A."),
        (rows_with(a=30, **NAMED), "old (the baseline) is better than new."),
        (
            rows_with(a=15, b=15, **NAMED),
            "Inconclusive: neither new nor old (the baseline) is shown to be better.",
        ),
        (
            rows_with(b=15, model_a="x", model_b="y")
            + rows_with(a=15, start=15, model_a="y", model_b="x"),
            "y is better than x.",
        ),
        (rows_with(b=30, label="a", **NAMED), f"{UNRELIABLE} disagrees with most labels."),
        (
            rows_with(b=25, **NAMED) + rows_with(tie=30, start=25, consistent=False, **NAMED),
            f"{UNRELIABLE} follows position.",
        ),
        (rows_with(b=30, consistent=False), "B leads A, but the judge is easily swayed by order."),
        (
            rows_with(b=30, failed=10),
            "B leads A, but 25% of the run is unanswered or not fully judged.",
        ),
        (
            [row(n, "b", label="a", model_a=f"x{n % 2}", model_b="y") for n in range(40)],
            "No reliable ranking of 3 systems: the judge disagrees with most labels.",
        ),
        (
            rows_with(a=11, b=10, model_a="x", model_b="y")
            + rows_with(a=21, start=21, model_a="y", model_b="z"),
            "x ranks first of 3 systems, too close to y to call.",
        ),
    ],
)
def test_the_headline_names_the_systems_and_claims_no_more_than_is_known(rows, headline):
    assert opening(summarize(rows)).headline == headline


def test_a_result_that_rests_on_labels_alone_says_so():
    rows = rows_with(b=30)
    headline = opening(summarize(rows, labels={each["id"]: "a" for each in rows})).headline
    assert headline.startswith("A is better than B. Only the labels show it")


def test_an_unfinished_run_has_no_confident_headline(tmp_path):
    run = write_run(tmp_path, rows_with(b=30), finished=False)
    assert opening(summarize(run)).headline == "B leads A, but the run is unfinished."


@pytest.mark.parametrize(("right", "sound"), [(10, True), (4, False)])
def test_the_controls_are_reported_and_failing_them_changes_the_headline(right, sound):
    counts = {"pairs": 10, "right": right, "wrong": 10 - right}
    controls = dict.fromkeys(CONTROL_KINDS, counts) | {"passed": sound}
    said = opening(summarize(rows_with(b=30, **NAMED)) | {"controls": controls})
    assert said.headline.startswith("new is better" if sound else f"{UNRELIABLE} failed its")
    assert f"{right} of 10" in " ".join(said.judge)


@pytest.mark.parametrize(
    ("wrong", "decision", "hedged"),
    [(9, "inconclusive", True), (9, "b", False), (1, "inconclusive", False)],
)
def test_a_lead_that_padding_could_give_is_hedged(wrong, decision, hedged):
    counts = {"pairs": 10, "right": 10 - wrong, "wrong": wrong}
    controls = dict.fromkeys(CONTROL_KINDS, counts) | {"passed": True}
    rate = {"win_rate_b": 0.6, "interval": [0.4, 0.8], "decision": decision}
    summary = summarize(rows_with(b=30)) | {"controls": controls, "length_controlled": rate}
    assert ("length alone may explain it" in opening(summary).headline) == hedged


def test_the_terminal_has_the_order_of_the_page(tmp_path):
    earlier = write_run(tmp_path / "monday", rows_with(a=12, b=18, **NAMED))
    rows = rows_with(b=30, usage={"calls": 1, "cost": 0.1}, **NAMED)
    run = write_run(tmp_path / "nightly", rows, settings={"model": "vllm:judge"})
    summary = summarize(run, gate="better", against=earlier)
    stage = {"name": "cheap", "pairs": 9, "share": 0.3, "failed": 2, "calls": 70, "cost": None}
    text = shown(long_summary(summary | {"stages": [stage]}))
    parts = ["new is better", "on 30 questions", "not checked", "Gate 'better' passed", "nightly"]
    parts += ["vllm:judge", "$3.00", "12 of 30 shared", "Question 9", "And 2 more", "1. cheap"]
    assert sorted(parts, key=text.index) == parts


@pytest.mark.parametrize(
    ("passed", "title", "listed"),
    [(False, "Worst responses", [0.3]), (True, "Lowest scores", [0.3, 0.8])],
)
def test_a_response_that_passed_is_not_listed_among_those_that_failed(passed, title, listed):
    worst = [{"score": 0.3, "passed": passed}, *({"score": s, "passed": True} for s in (0.8, 1))]
    shown, rows = worst_grades({"worst": worst})
    assert (shown, [each["score"] for each in rows]) == (title, listed)


def test_a_pass_rate_says_whose_it_is():
    rows = rows_with(b=4, reviews=both_orders("Right", (0, 1), kind="function"), **NAMED)
    assert "Of the answers by new, 100.0% pass every check." in opening(summarize(rows)).evidence


def test_an_inconclusive_run_says_that_it_is_unfinished(tmp_path):
    run = write_run(tmp_path, rows_with(a=2, b=2), finished=False)
    assert opening(summarize(run)).headline.endswith("The run is unfinished.")


def test_an_end_of_an_interval_is_not_rounded_to_a_half():
    assert [span([0.377, high]) for high in (0.4997, 0.5, 0.50004)] == [
        "37.7% to 49.97%",
        "37.7% to 50.0%",
        "37.7% to 50.004%",
    ]
