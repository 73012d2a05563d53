import re

import pytest

from langgraph_jury import calibrate, summarize
from langgraph_jury.records.messages import as_messages
from langgraph_jury.runs.store.header import read_run
from tests.report.page import real_runs
from tests.report.page.labeller import download, press, sign
from tests.report.page.reading import cut_off, in_view, texts
from tests.report.page.real_runs import real_run


@pytest.mark.parametrize("kind", real_runs.KINDS)
def test_real_rows_fit_a_phone_and_print_whole(open_report, page, data, tmp_path, kind):
    page.set_viewport_size({"width": 320, "height": 568})
    open_report(real_run(kind, data, tmp_path / "run"))
    for link in ("#tab-summary", "#tab-list", "#list a", *["#next-row"] * 7):
        page.click(link)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        page.emulate_media(media="print")
        assert cut_off(page) == []
        page.emulate_media(media="screen")
    page.click("#tab-label")
    for _ in range(7):
        press(page, "p" if kind is real_runs.graded else "1")
        assert in_view(page, page.inner_text("#blind .asked p").strip()[:20])
        assert page.evaluate("document.documentElement.scrollWidth") <= 320


def keys_for(page, rows):
    """The key that agrees with the judge on the row in view, and one that does not."""
    shown = ["".join(text.split()) for text in texts(page, "#blind .response")]

    def place_of(response):
        answer = "".join(as_messages(response)[-1]["content"].split())
        return next((place for place, text in enumerate(shown) if text.endswith(answer)), None)

    if "passed" in rows[0]:
        return next("pf" if r["passed"] else "fp" for r in rows if place_of(r["response"]) == 0)
    places = (place_of(row[f"response_{row['winner']}"]) for row in rows)
    return ("12", "21")[next(place for place in places if place is not None)]


@pytest.mark.parametrize("kind", [real_runs.panel, real_runs.graded])
def test_two_peoples_downloads_are_pooled_and_calibrate(open_report, page, data, tmp_path, kind):
    run = real_run(kind, data, tmp_path / "run")
    rows = read_run(run, kind=None).rows
    open_report(run, "#label")
    page.locator("#label-view .source").click()
    files, disputed = [], 6
    for name, wrong in [("Ann", 0), ("Bo", disputed)]:
        sign(page, name)
        page.click("#tab-label")
        for place in range(len(rows)):
            agreeing, other = keys_for(page, rows)
            press(page, other if place < wrong else agreeing)
        assert not re.search("gpt-4|claude-v1|verdict:|Passed", page.inner_text("body"))
        files.append(download(page, tmp_path))
    summary = summarize(run, labels=files)
    assert summary["labellers"] == {"Ann": len(rows), "Bo": len(rows)}
    assert summary["agreement"] == pytest.approx(1 - disputed / (2 * len(rows)))
    assert len(summary["splits"]) == disputed
    assert not [each for each in summary["warnings"] if "sample" in each]
    assert calibrate(run, out=tmp_path / "fit.json")["labels"] == len(rows)
