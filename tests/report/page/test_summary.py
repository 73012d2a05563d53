import json
import re

import pytest

from langgraph_jury import compare, create_bsm_judge
from langgraph_jury.labels.sheets import row_key
from langgraph_jury.testing import FakeJudgeModel
from tests.report.page.labeller import download
from tests.report.page.reading import NAMED, in_order, listed, texts
from tests.report.page.real_runs import apart
from tests.stats.rows import both_orders, row, rows_with, write_run


def test_the_first_screen_is_the_decision_the_judge_the_gate_and_the_run(
    open_report, page, tmp_path
):
    rows = rows_with(a=5, b=35, **NAMED, usage={"calls": 2, "cost": 0.05})
    header = {"settings": {"model": "vllm:judge"}, "created": "2026-03-04T10:00:00"}
    open_report(write_run(tmp_path / "nightly", rows, **header), gate="better")
    parts = ["new is better than old (the baseline).", "87.5%", "on 40 questions", "not checked"]
    parts += ["Gate 'better' passed", "nightly", "2026-03-04", "vllm:judge", "$2.00"]
    assert in_order(page.inner_text("header"), parts)
    box = page.locator("header").bounding_box()
    assert box["y"] + box["height"] < 800
    assert not re.search(r"\b[AB]('s| won| is)", page.inner_text("main"))
    assert str(tmp_path) not in page.content()


def test_the_plots_show_the_figures_and_lead_to_their_pairs(open_report, page):
    reviews = both_orders("Right", (1, 5)) + both_orders("Brief", (5, 1))
    rows = rows_with(b=30, category="code", reviews=reviews, **NAMED)
    open_report(rows + rows_with(a=10, start=30, category="prose & verse"))
    assert texts(page, "#by-category .figure b") == ["100.0%", "0.0%"]
    assert texts(page, "#by-criterion .name bdi") == ["Brief", "Right"]
    track, point = (
        page.locator(f"#win-rate .{part}").first.bounding_box() for part in ("track", "point")
    )
    centre = point["x"] + point["width"] / 2
    assert (centre - track["x"]) / track["width"] == pytest.approx(0.75, abs=0.01)
    for link, count in {"prose & verse": 10, "lost 30": 30, "old won 10": 10}.items():
        page.get_by_role("link", name=link).click()
        assert page.inner_text("#shown").endswith(f"of {count}")
        page.go_back()
    page.click("#losses li a")
    assert page.inner_text(".asked") == "Question 30"


def test_each_systems_figures_and_the_controls_are_shown(open_report, page, tmp_path):
    systems = {"short": lambda asked: asked, "long": lambda asked: f"{asked} In more words."}
    questions = [f"Why {number}?" for number in range(12)]
    judge = create_bsm_judge(FakeJudgeModel(), criteria=["Care"])
    apart(compare, systems, questions, judge=judge, out=tmp_path / "run", gate="better")
    open_report(tmp_path / "run")
    assert "prefers padding" in page.inner_text("header")
    assert in_order(page.inner_text("#systems table"), ["Latency", "short\t0.0%", "long\t100.0%"])


def test_changes_since_an_earlier_run_lead_to_their_pairs(open_report, page, tmp_path):
    earlier = write_run(tmp_path / "monday", rows_with(b=3, **NAMED))
    open_report(rows_with(a=1, b=2, **NAMED), against=earlier)
    assert in_order(page.inner_text("#changes"), ["Since monday, 1 of 3", "new won", "old won"])
    assert str(tmp_path) not in page.content()
    page.click("#changes .more a")
    assert listed(page) == [0]


def test_a_ranking_has_a_head_to_head_table_whose_cells_open_their_pairs(open_report, page):
    rows = [row(n, "b", model_a=f"x{n % 2}", model_b="top") for n in range(40)]
    rows += [row(n, "a", model_a="top", model_b="x0") for n in range(40, 44)]
    open_report(rows + rows_with(a=10, b=10, start=44, model_a="x0", model_b="x1"))
    assert page.inner_text("h1") == "top ranks first of 3 systems."
    assert re.search(r"cannot be told apart: x\d and x\d", page.inner_text("header"))
    assert page.locator("#win-rate").count() == 0
    page.locator(".matrix a", has_text="0–0–24").click()
    assert page.inner_text("#shown") == "1 to 24 of 24"
    page.click("#list a")
    for _ in range(24):
        assert texts(page, ".response h3") == ["x0", "top"]
        page.keyboard.press("ArrowRight")


def test_the_summary_leads_to_the_labels_that_changed_a_rankings_winner(open_report, page):
    rows = rows_with(a=14, b=16, model_a="x", model_b="y")
    rows += rows_with(a=9, b=1, start=30, model_a="x", model_b="z")
    rows += rows_with(a=9, b=1, start=40, model_a="y", model_b="z")
    open_report(rows, labels={f"p{number}": "a" for number in range(20)})
    assert page.inner_text("h1").startswith("x ranks first")
    assert re.search(r"Labels\n.*\by\b", page.inner_text("header"))
    page.get_by_role("link", name="See what labels changed").click()
    assert page.inner_text("#shown") == "1 to 6 of 6"


def test_a_panels_changed_minds_can_be_listed(open_report, page):
    first = both_orders("Editor", (1, 5))
    later = [both_orders("Editor", scores, layer=2) for scores in [(2, 4), (5, 1)]]
    open_report([row(n, "b", reviews=first + own) for n, own in enumerate(later)], "#pairs")
    page.select_option("#outcome", label="A reviewer changed their mind")
    assert listed(page) == [1]


def test_a_theme_leads_to_its_rows_and_a_quote_to_its_own(open_report, page, tmp_path):
    run = write_run(tmp_path / "run", rows := rows_with(a=4, b=2, **NAMED))
    theme = {"name": "Too curt", "description": "It explains nothing.", "change": "Ask for more."}
    found = [{"theme": "Too curt", "quote": f"other {n}"} for n in range(3)] + [{}] * 3
    assigned = {f"{row_key(each)}/b": own for each, own in zip(rows, found, strict=True)}
    stored = {"model": "reader", "system": "new", "themes": [theme], "assigned": assigned}
    (run / "themes.json").write_text(json.dumps(stored))
    open_report(run)
    page.get_by_role("link", name="Too curt").click()
    assert (sorted(listed(page)), page.input_value("#why")) == ([0, 1, 2], "Too curt")
    page.go_back()
    page.locator("blockquote a", has_text="other 1").click()
    assert page.inner_text(".asked") == "Question 1"


def graded(number, score):
    review = {"criterion": "Safe", "score": score, "met": score > 0.5, "reason": f"Why {number}"}
    fields = {"id": f"r{number}", "question": f"Question {number}", "response": "Answer"}
    return fields | {"score": score, "passed": score > 0.5, "status": "ok", "reviews": [review]}


def test_a_graded_run_shows_its_worst_rows_and_a_grade_can_be_disputed(open_report, page, tmp_path):
    open_report(rows := [graded(0, 0.9), graded(1, 0.1), graded(2, 0.2)], min_score=0.5)
    assert in_order(page.inner_text("header"), ["Mean score 0.40", "not checked", "not passed"])
    assert texts(page, "#worst .question") == ["Question 1", "Question 2"]
    page.get_by_role("link", name="missed by 2").click()
    assert listed(page) == [1, 2]
    page.click("#list a")
    assert in_order(page.inner_text("#row"), ["Answer", "Safe", "Missed: 0.10", "Why 1"])
    page.get_by_role("button", name="Pass", exact=True).click()
    open_report(rows, "#responses?outcome=overruled", labels=download(page, tmp_path))
    assert (listed(page), texts(page, "#list .chip")) == ([1], ["Passed"])


def test_full_marks_are_not_among_the_worst(open_report, page):
    open_report([graded(number, 1.0) for number in range(5)])
    assert "worst" not in page.inner_text("main").lower()


def test_an_empty_run_has_a_page(open_report, page):
    open_report([], "#label")
    assert page.inner_text("h1") == "Inconclusive: no pair has been judged."
    page.click("#tab-list")
    assert page.inner_text("#shown") == "No pair matches."
