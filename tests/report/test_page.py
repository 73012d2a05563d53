import shutil

import pytest

from langgraph_jury.report.summarize import summarize
from tests.stats.rows import both_orders, row, rows_with
from tests.trajectories import trajectory

MARKUP = "</script><img src=x onerror=document.title='ran'><b id=made>{{ 1 + 1 }}<!--"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    quiet = ["quic", "background-networking", "component-update", "sync"]
    arguments = ["--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the page for some rows, and holds that it asks for nothing and logs no error."""
    page = browser.new_page(offline=True)
    path = tmp_path / "report.html"
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_it(rows, **options):
        summarize(rows, page=path, **options)
        page.goto(path.as_uri())
        return page

    yield open_it
    page.close()
    assert (faults, requests) == ([], [path.as_uri()])


def questions(page):
    return page.locator("#list .question").all_inner_texts()


def test_the_decision_comes_first_and_the_plots_show_the_figures(open_report):
    reviews = both_orders("Right", (1, 5)) + both_orders("Brief", (5, 1))
    rows = rows_with(b=30, category="code", reviews=reviews, model_a="old", model_b="new")
    page = open_report(rows + rows_with(a=10, start=30, category="prose"))
    assert page.inner_text("body").startswith("new is better than old (the baseline).")
    assert page.locator("#by-category .figure b").all_inner_texts() == ["100.0%", "0.0%"]
    assert page.locator("#by-criterion .name bdi").all_inner_texts() == ["Brief", "Right"]
    track, point = (
        page.locator(f"#win-rate .{part}").first.bounding_box() for part in ("track", "point")
    )
    centre = point["x"] + point["width"] / 2
    assert (centre - track["x"]) / track["width"] == pytest.approx(0.75, abs=0.01)


def test_pairs_are_searched_filtered_and_sorted_by_doubt(open_report):
    rows = [
        row(0, "a", margin=0.9, category="x", model_a="old", model_b="new", response_b="A Needle"),
        row(1, "a", margin=0.1, category="y", model_a="new", model_b="old", consistent=False),
        row(2, None, category="y"),
        row(3, "b", reviews=both_orders("Care", (1, 2), reason="needle here")),
    ]
    page = open_report(rows, labels={"p3": "tie"})

    def listed_after(control, value):
        page.select_option(control, value)
        return [int(text[-1]) for text in questions(page)]

    assert listed_after("#order", "doubt") == [2, 1, 3, 0]
    assert listed_after("#order", "certainty") == [0, 3, 1, 2]
    assert listed_after("#order", "file") == [0, 1, 2, 3]
    for outcome, number in {
        "b": 1,
        "failed": 2,
        "tie": 3,
        "inconsistent": 1,
        "disputed": 3,
    }.items():
        assert listed_after("#outcome", outcome) == [number]
    page.select_option("#outcome", "")
    assert listed_after("#category", "y") == [1, 2]
    page.fill("#search", "NEEDLE")
    assert listed_after("#category", "") == [0, 3]


def test_a_pair_opens_to_both_responses_and_every_review_by_layer(open_report):
    reviews = both_orders("Editor", (0.25, 0.75), layer=2) + both_orders(
        "Editor", (7, 3), reason="Why"
    )
    reviews.append({"criterion": "Critic", "order": "ab", "error": "No scores in the reply"})
    turns = [("assistant", "One"), ("user", "And then?"), ("assistant", "Two")]
    page = open_report([row(0, "b", response_a=turns, reviews=reviews)])
    assert questions(page) == ["And then?"]
    page.click("summary")
    text = page.inner_text(".pair")
    parts = ["Two", "other 0", "layer 1", "A 7 · B 3", "Why", "No scores", "layer 2", "B 0.75"]
    assert sorted(parts, key=text.index) == parts
    a, b = (box.bounding_box() for box in page.locator(".response").all())
    assert a["y"] == b["y"]
    assert a["x"] + a["width"] < b["x"]


def test_an_agents_steps_and_the_context_are_shown_as_text_and_can_be_found(open_report):
    steps = trajectory("book", result=MARKUP, day="Friday")
    agents = row(0, "b", response_a=steps, response_b="<think>Hm</think>No", context=["Policy"])
    page = open_report([agents, row(1, "a")])
    page.fill("#search", "friday policy")
    assert questions(page) == ["Question 0"]
    page.click("summary")
    text = page.inner_text(".pair")
    parts = ["Policy", "Step 1, tool call", 'book({"day": "Friday"})', MARKUP, "not judged"]
    assert sorted(parts, key=text.index) == parts


@pytest.mark.parametrize("systems", [2, 3])
def test_judged_text_stays_text_and_fits_a_phone(open_report, systems):
    text = MARKUP + "w" * 200 + "\ud83d"
    fields = dict.fromkeys(["response_a", "reference", "explanation", "model_a"], text)
    fields["reviews"] = both_orders(text, (1, 2), reason=text) + both_orders("Other", (1, 2))
    rows = [
        row(n, "b", question=f"{text}{n}", category=f"{text}{n % 2}", **fields)
        | {"id": f"{MARKUP}{n}", "model_b": f"{MARKUP}{n % (systems - 1)}"}
        for n in range(24)
    ]
    page = open_report(rows)
    page.set_viewport_size({"width": 360, "height": 700})
    page.click("summary")
    assert MARKUP in page.inner_text(".response")
    assert MARKUP in page.inner_text("h1")
    assert page.locator("img, #made").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_ranking_takes_the_place_of_the_win_rate(open_report):
    page = open_report([row(n, "b", model_a=f"x{n % 2}", model_b="top") for n in range(40)])
    assert page.locator("#ranking .name bdi").all_inner_texts()[0] == "top"
    assert page.locator("#win-rate").count() == 0
    page.select_option("#outcome", label="top won")
    assert page.inner_text("#shown") == "1 to 25 of 40"


def test_the_filters_count_sides_from_the_named_baseline(open_report):
    page = open_report(rows_with(a=3, b=1, model_a="x", model_b="y"), baseline="y")
    page.select_option("#outcome", "b")
    assert page.inner_text("#shown") == "1 to 3 of 3"


def test_an_empty_run_has_a_page(open_report):
    page = open_report([])
    assert page.inner_text("h1") == "Inconclusive: no pair has been judged."
    assert page.inner_text("#shown") == "No pair matches."


def test_ten_thousand_pairs_stay_a_small_document_and_all_can_be_found(open_report):
    page = open_report(rows_with(a=4000, b=6000, reviews=both_orders("Care", (1, 2))))
    assert page.locator("*").count() < 1000
    page.click("#next")
    assert page.inner_text("#shown") == "26 to 50 of 10,000"
    page.fill("#search", "p9999")
    assert questions(page) == ["Question 9999"]
