import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from langgraph_jury import compare, create_bsm_judge
from langgraph_jury.testing import FakeJudgeModel
from tests.report.page.reading import NAMED, in_order, listed, texts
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
    # Playwright's event loop holds this thread.
    with ThreadPoolExecutor() as pool:
        options = {"judge": judge, "out": tmp_path / "run", "gate": "better"}
        pool.submit(compare, systems, questions, **options).result()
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


def test_a_graded_run_shows_its_criteria_and_worst_rows(open_report, page):
    def graded(number, score):
        review = {
            "criterion": "Safe",
            "score": score,
            "met": score > 0.5,
            "reason": f"Why {number}",
        }
        fields = {"id": f"r{number}", "question": f"Question {number}", "response": "Answer"}
        grade = {"score": score, "passed": score > 0.5, "status": "ok", "reviews": [review]}
        return fields | grade

    open_report([graded(0, 0.9), graded(1, 0.1), graded(2, 0.2)], min_score=0.5)
    assert in_order(page.inner_text("header"), ["Mean score 0.40", "not checked", "not passed"])
    assert texts(page, "#worst .question") == ["Question 1", "Question 2", "Question 0"]
    page.get_by_role("link", name="missed by 2").click()
    assert listed(page) == [1, 2]
    page.click("#list a")
    assert in_order(page.inner_text("#row"), ["Answer", "Safe", "Missed: 0.10", "Why 1"])
    assert page.locator("#tab-label").count() == 0


def test_an_empty_run_has_a_page(open_report, page):
    open_report([], "#label")
    assert page.inner_text("h1") == "Inconclusive: no pair has been judged."
    page.click("#tab-list")
    assert page.inner_text("#shown") == "No pair matches."
