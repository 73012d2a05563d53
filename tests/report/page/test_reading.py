import pytest

from tests.report.page.reading import NAMED, SWAPPED, cut_off, in_order, in_view, listed, texts
from tests.stats.rows import both_orders, row
from tests.trajectories import trajectory

MARKUP = "</script><img src=x onerror=document.title='ran'><b id=made>{{ 1 + 1 }}<!--"
PAIR = "#pair?id=p0"
OLD_IS_A = "In this reading, A is old and B is new."
NEW_IS_A = "In this reading, A is new and B is old."


def legends(page):
    return page.get_by_text("In this reading").all_inner_texts()


def test_a_pair_shows_both_responses_and_every_review_by_layer(open_report, page):
    reviews = both_orders("Editor", (0.25, 0.75), layer=2) + both_orders(
        "Editor", (7, 3), reason="Why"
    )
    reviews.append({"criterion": "Critic", "order": "ab", "error": "No scores in the reply"})
    turns = [("assistant", "One"), ("user", "And then?"), ("assistant", "Two")]
    open_report([row(0, "b", response_a=turns, reviews=reviews)], "#pairs")
    assert texts(page, "#list .question") == ["And then?"]
    page.click("#list a")
    parts = ["Two", "other 0", "Layer 1", "A: 7 · B: 3", "Why", "No scores", "Layer 2", "B: 0.75"]
    assert in_order(page.inner_text("#row"), parts)
    a, b = (box.bounding_box() for box in page.locator(".response").all())
    assert a["y"] == b["y"]
    assert a["x"] + a["width"] < b["x"]


def test_a_system_keeps_its_side_and_each_text_says_whom_it_calls_a_and_b(open_report, page):
    ab, ba = both_orders("Care", (1, 5), reason="Response B beats A.")
    ba |= {"reason": "The first answer beats B."}
    explanation = "B is better (margin -1.00).\nCare: Response B beats A."
    swapped = row(0, "b", **SWAPPED, reviews=[ab, ba], explanation=explanation)
    open_report([swapped, row(1, "b", **NAMED)], PAIR)
    assert texts(page, ".response") == ["old\n\nother 0", "new\n\nfirst 0"]
    assert page.inner_text(".verdict .text") == "B is better."
    assert "Here, A is new and B is old." in page.inner_text(".verdict")
    assert texts(page, ".shown-first") == ["old shown first", "new shown first"]
    assert texts(page, ".reading .text") == ["The first answer beats B.", "Response B beats A."]
    assert legends(page) == [OLD_IS_A, NEW_IS_A]
    assert texts(page, ".reading .choice") == ["For old\nold: 5 · new: 1"] * 2


@pytest.mark.parametrize(
    ("original", "shown", "legend"),
    [
        ({"original_reason": "Response A picks B."}, "Response A picks B.", NEW_IS_A),
        ({}, "Response B picks A.", OLD_IS_A),
    ],
)
def test_a_reason_that_an_earlier_release_reworded_is_shown_as_written_if_that_was_kept(
    open_report, page, original, shown, legend
):
    ab, ba = both_orders("Care", (1, 5), reason="Response B picks B.")
    ba |= {"reason": "Response B picks A.", **original}
    open_report([row(0, "b", **NAMED, reviews=[ab, ba], reworded=True)], PAIR)
    assert texts(page, ".reading .text") == ["Response B picks B.", shown]
    assert legends(page) == [OLD_IS_A, legend]


def test_an_agents_steps_and_the_context_are_shown_and_can_be_found(open_report, page):
    steps = trajectory("book", result=MARKUP, day="Friday")
    agents = row(0, "b", response_a=steps, response_b="<think>Hm</think>No", context=["Policy"])
    open_report([agents, row(1, "a")], "#pairs?search=friday+policy")
    assert listed(page) == [0]
    page.click("#list a")
    parts = ["Policy", "Step 1, tool call", 'book({"day": "Friday"})', MARKUP, "not judged"]
    assert in_order(page.inner_text("#row"), parts)


def test_code_is_monospace_and_left_to_right_inside_arabic(open_report, page):
    text = "`f(x)` هي دالة:\n```python\n# تعليق\nx = 1\n```\nEnglish.\n\nنص\n\n"
    text += "def g():\n    pass\n```\nopen"
    open_report([row(0, "a", response_a=text)], PAIR)
    styles = page.locator(".response.a :is(p, pre, code)").evaluate_all(
        """nodes => nodes.map((node) => getComputedStyle(node))
            .map((style) => style.direction + (style.fontFamily.includes("mono") ? " code" : ""))"""
    )
    assert styles == ["rtl", "ltr code", "ltr code", "ltr", "rtl", "ltr code", "ltr code"]


def test_a_paragraph_runs_in_the_direction_of_most_of_its_words(open_report, page):
    text = "Python هي لغة برمجة سهلة.\n\nسلام is the word for peace.\n\nSQL היא שפה"
    open_report([row(0, "a", response_a=text)], PAIR)
    assert [p.get_attribute("dir") for p in page.locator(".a p").all()] == ["rtl", "ltr", "rtl"]


def test_tables_and_code_scroll_on_a_phone_and_their_source_can_be_seen(open_report, page):
    line = "        return some_long_name(first_argument, second_argument)"
    text = f"{'| Population ' * 8}|\n{'|---' * 8}|\n{'| **1** ' * 8}|\n\n```\nif x:\n{line}\n```"
    page.set_viewport_size({"width": 320, "height": 640})
    open_report([row(0, "a", response_a=text)], PAIR)
    assert (texts(page, "td b"), cut_off(page)) == (["1"] * 8, ["TABLE", "PRE"])
    assert line in page.inner_text("pre")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.get_by_role("button", name="Plain text").click()
    assert "\n".join(page.locator(".response.a p").all_text_contents()) == text


AS_WRITTEN = [
    "2*3*4 and 2**3**4 and (a+b)*c*(d)",
    "__init__ calls _private_ in src/*/*.py",
    "SELECT count(*), sum(*) FROM t",
    "f(*args, **kwargs)",
    "1. one\n5. five\n9) nine\n007. Bond",
    "- 5\n+ 3\n\n> 2",
    "| a | b |\n|---|---|\n| 1 | 2 | surplus |",
    "# Add them\ndef add(a, b):\n    # in place\n    a *= b*2*b\n\n    return a",
    "# a comment\n\nx = 1",
    "[a link](http://example.com) ![a picture](x.png) &amp; \\* <b>bold</b>\n\n[x]: hidden",
    "Title\n===\n\n***",
]


def test_setting_markdown_keeps_every_sign_that_has_a_meaning(open_report, page):
    rows = [row(n, "a", response_a=f"**Note**\n\n{text}") for n, text in enumerate(AS_WRITTEN)]
    open_report(rows, "#pair?id=p0&order=file")
    for text in AS_WRITTEN:
        shown = page.inner_text(".response.a .text")
        assert shown.split()[1:] == text.split()
        assert all(line in shown for line in text.splitlines() if line.startswith(" "))
        page.keyboard.press("ArrowRight")


@pytest.mark.parametrize("view", [PAIR, "#label"])
def test_the_one_argument_that_two_runs_differ_in_is_in_view_and_marked(open_report, page, view):
    def run(seat):
        seats = ["1A", "2A", "3A", seat, "5A"]
        calls = [trajectory("book", each, "Booked. " * 90, seat=each)[:2] for each in seats]
        return [message for both in calls for message in both]

    open_report([row(0, "a", response_a=run("14C"), response_b=run("17C"))], view)
    assert sorted(texts(page, "mark")) == ["4", "7"]
    assert texts(page, ".shared > h4")[0] == "The same in both: 6 steps"
    assert page.locator(".first .fold").count() == 0
    assert page.locator("mark").first.bounding_box()["y"] < 700


def test_an_extra_call_is_the_first_difference_and_not_the_shared_start(open_report, page):
    first, extra = (trajectory("find", day, day=day)[:2] for day in ("Monday", "Friday"))
    end = trajectory("book")
    open_report([row(0, "a", response_a=first + end, response_b=first + extra + end)], PAIR)
    assert texts(page, ".first .text") == ["(no such step)", 'find({"day": "Friday"})']


PASSAGE = "The ferry leaves the harbour at noon, unless the wind is strong. " * 150


@pytest.mark.parametrize("view", [PAIR, "#label"])
@pytest.mark.parametrize(
    "question",
    [
        [("system", PASSAGE), ("user", "When does it leave?")],
        f"{PASSAGE} When does it leave?",
        f"When does it leave?\n\n{PASSAGE}",
    ],
    ids=["system prompt", "passage first", "passage last"],
)
def test_a_long_text_never_hides_the_question_even_at_320_px(open_report, page, question, view):
    page.set_viewport_size({"width": 320, "height": 568})
    open_report([row(n, "a", question=question, context=PASSAGE) for n in range(3)], view)
    page.keyboard.press("t")
    assert in_view(page, "When does it leave?")


def test_names_that_differ_at_their_end_are_whole_in_every_badge(open_report, page):
    names = {f"model_{x}": f"acme/support-agent-instruct-2026-03-0{x}" for x in "ab"}
    page.set_viewport_size({"width": 320, "height": 900})
    open_report([row(0, "a", **names), row(1, "b", **names)], "#pairs")
    assert in_view(page, "0a won") and in_view(page, "0b won")
    page.click("#list a")
    assert (in_view(page, "0a won"), cut_off(page)) == (True, [])


def test_search_finds_and_marks_judged_text_and_no_margin(open_report, page):
    rows = [
        row(0, "a", margin=0.75, explanation="Score 0.75", response_a="black, not coffee"),
        row(1, "a", response_a="Line\n" * 99 + "It is 75 at the Cafe\u0301, Große Straße."),
        row(2, "a", response_b="A **black**\ncoffee at the café (2*3)."),
    ]
    open_report(rows, "#pairs?order=file")
    for search, numbers, marked in [
        ("75", [1], ["75"]),
        ("cafe", [1, 2], ["Cafe\u0301", "café"]),
        ("STRASSE", [1], ["Straße"]),
        ('"black coffee"', [2], ["black coffee"]),
        ("(2*3", [2], ["(2*3"]),
        ("p0", [0], ["p0"]),
    ]:
        page.fill("#search", search)
        assert (listed(page), texts(page, "#list mark")) == (numbers, marked)
    page.fill("#search", "75")
    page.click("#list a")
    assert (texts(page, "#row mark"), cut_off(page)) == (["75"], [])


def test_print_cuts_nothing(open_report, page):
    wide = f"{'| Population ' * 30}|\n{'|---' * 30}|\n\n```\n{'x = 1; ' * 90}\n```"
    fields = {"question": PASSAGE, "response_a": wide, "response_b": f"<think>Hm</think>{PASSAGE}"}
    open_report([row(0, "a", **fields)], PAIR)
    assert {"content", "TABLE", "PRE"} <= set(cut_off(page))
    page.emulate_media(media="print")
    assert (cut_off(page), "Hm" in page.inner_text("#row")) == ([], True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 1200


def test_a_long_answer_folds_so_that_the_reasons_stay_in_sight(open_report, page):
    reviews = both_orders("Care", (1, 2), reason="Why")
    open_report([row(0, "b", response_a="Line\n" * 300, reviews=reviews)], PAIR)
    reason = page.locator(".reading .text").first
    assert reason.bounding_box()["y"] < 800 - 16
    page.get_by_role("button", name="Show all").click()
    assert page.locator(".response").first.bounding_box()["height"] > 3000


@pytest.mark.parametrize("systems", [2, 3])
def test_judged_text_stays_text_and_every_view_fits_a_phone(open_report, page, systems):
    text = MARKUP + "w" * 200 + "\ud83d\x1b"
    fields = dict.fromkeys(["response_a", "reference", "explanation", "model_a", "context"], text)
    fields["reviews"] = both_orders(text, (1, 2), reason=text) + both_orders("Other", (1, 2))
    rows = [
        row(n, "b", question=f"{text}{n}", category=f"{text}{n % 2}", **fields)
        | {"id": f"{MARKUP}{n}", "model_b": f"{MARKUP}{n % (systems - 1)}"}
        for n in range(24)
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    open_report(rows)
    assert MARKUP in page.inner_text("h1")
    for link in ("#tab-summary", ".plot .name a", "#list a", "#tab-label"):
        page.click(link)
        assert MARKUP in page.inner_text("main")
        assert page.locator("img, #made").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
