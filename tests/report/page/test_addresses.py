from tests.report.page.reading import NAMED, SWAPPED, focused, listed, texts
from tests.stats.rows import both_orders, row, rows_with


def test_pairs_are_searched_filtered_and_sorted(open_report, page):
    rows = [
        row(0, "a", margin=0.9, category="x", **NAMED, response_b="A Needle"),
        row(1, "a", margin=0.1, category="y", **SWAPPED, consistent=False),
        row(2, None, category="y"),
        row(3, "b", reviews=both_orders("Care", (1, 2), reason="needle here")),
    ]
    open_report(rows, "#pairs", labels={"p3": "tie"})

    def listed_after(control, value):
        page.select_option(control, value)
        return listed(page)

    assert listed(page) == [2, 1, 3, 0]
    assert listed_after("#order", "certainty") == [0, 3, 1, 2]
    assert listed_after("#order", "worst") == [0, 2, 3, 1]
    assert listed_after("#order", "file") == [0, 1, 2, 3]
    found = {"a": 0, "b": 1, "failed": 2, "tie": 3, "inconsistent": 1, "disputed": 3}
    for outcome, number in found.items():
        assert listed_after("#outcome", outcome) == [number]
    page.select_option("#outcome", "")
    assert listed_after("#category", "y") == [1, 2]
    page.fill("#search", "NEEDLE")
    assert listed_after("#category", "") == [0, 3]


def test_the_filters_count_sides_from_the_named_baseline(open_report, page):
    open_report(rows_with(a=3, b=1, model_a="x", model_b="y"), "#pairs?outcome=b", baseline="y")
    assert texts(page, "#list .chip") == ["x won"] * 3


def test_back_and_reload_keep_the_search_the_page_the_scroll_and_the_focus(open_report, page):
    open_report(rows_with(a=10, b=60), "#pairs")
    page.select_option("#outcome", "b")
    page.locator("#search").press_sequentially("other")
    page.click("#next")
    page.click("#row-59")
    page.reload()
    assert (page.inner_text(".asked"), page.inner_text("#position")) == ("Question 59", "50 of 60")
    page.go_back()
    for _ in range(2):
        assert page.inner_text("#shown") == "26 to 50 of 60"
        assert (page.input_value("#search"), page.input_value("#outcome")) == ("other", "b")
        page.wait_for_function("() => scrollY > 500")
        page.reload()
    page.go_forward()
    page.go_back()
    assert focused(page) == "row-59"
    page.go_back()
    page.go_back()
    assert (page.input_value("#search"), page.input_value("#outcome")) == ("", "b")


def test_a_pairs_link_is_copied_and_opens_it_whatever_its_id(open_report, page, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_report([row(0, "a"), row(1, "b", id="a&b=c #1/%20é+?")], "#pairs?outcome=b")
    page.click("#list a")
    page.click("#copy")
    page.wait_for_selector("#copied:has-text('Copied')")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.startswith("report.html#")
    assert "send the file along" in page.inner_text("#copied")
    page.goto("about:blank")
    page.goto(f"{tmp_path.as_uri()}/{link}")
    assert page.inner_text(".asked") == "Question 1"


def test_an_address_that_leads_nowhere_says_so_or_comes_close(open_report, page):
    open_report(rows_with(b=30), "#pair?id=gone")
    assert "no pair with the id “gone”" in page.inner_text("#row")
    for address, shown in {
        "page=99&order=x": "26 to 30 of 30",
        "outcome=%": "No pair matches.",
    }.items():
        page.goto(f"{page.url.partition('#')[0]}#pairs?{address}")
        assert page.inner_text("#shown") == shown


def test_focus_stays_where_the_keyboard_user_is(open_report, page):
    open_report(rows_with(b=30), "#pairs")
    for _ in range(2):
        page.press("#next", "Enter")
        assert (focused(page), page.inner_text("#shown")) == ("next", "26 to 30 of 30")
    page.press("#row-28", "Enter")
    assert focused(page) == "H2"
    page.press("#next-row", "Enter")
    assert (focused(page), page.inner_text(".asked")) == ("next-row", "Question 29")
    page.press("#back", "Enter")
    assert focused(page) == "row-29"
