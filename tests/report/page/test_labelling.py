import json
import re

import pytest

from langgraph_jury.labels.draws import write_review_sheet
from langgraph_jury.labels.sheets import row_key
from langgraph_jury.report.summarize import summarize
from tests.report.page.labeller import download, labels_in, later, lines, press, sign
from tests.report.page.reading import NAMED, SWAPPED, in_order, listed, texts
from tests.stats.rows import row, rows_with, write_run


def test_blind_labels_come_back_on_the_right_side_and_correct_the_judge(
    open_report, page, tmp_path
):
    def good_when_new(number):
        names, side = (SWAPPED, "a") if number % 3 else (NAMED, "b")
        return row(number, "tie", id=f'={number},"old"', **names, **{f"response_{side}": "Good"})

    run = write_run(tmp_path / "my run", list(map(good_when_new, range(60))))
    write_review_sheet(run, tmp_path / "sheet.csv", top=2, random=22, seed=5)
    sheet = lines(tmp_path / "sheet.csv")
    open_report(run, "#label")
    keys = []
    for line in sheet:
        shown = page.inner_text("body") + page.title() + page.url.partition("#")[2]
        assert line["question"] in shown
        assert not re.search(r"\b(old|new|Tied|margin)\b", shown)
        keys.append(str(texts(page, "#blind .response .text").index("Good") + 1))
        press(page, keys[-1])
    assert set(keys) == {"1", "2"}
    assert page.inner_text("#progress") == f"All {len(sheet)} labelled"
    summary = summarize(run, labels=download(page, tmp_path))
    assert (summary["wins_b"], summary["wins_a"]) == (len(sheet), 0)
    assert (summary["correction"]["pairs"], summary["decision"]) == (22, "b")


def test_the_pairs_are_those_that_review_draws(open_report, page, tmp_path):
    run = write_run(tmp_path / "run", rows_with(a=60, b=60))
    open_report(run, "#label")
    page.keyboard.press("t")
    write_review_sheet(run, tmp_path / "sheet.csv")
    got, sheet = lines(download(page, tmp_path)), lines(tmp_path / "sheet.csv")
    assert [line["key"] for line in got] == [line["key"] for line in sheet]
    assert [line["label"] for line in got] == ["tie"] + [""] * (len(sheet) - 1)


def test_work_survives_a_reload_and_the_page_says_what_is_not_downloaded(
    open_report, page, tmp_path
):
    open_report(rows_with(b=9), "#label")
    press(page, "1", "2", "ArrowRight", "t", "Control+1")
    page.reload()
    assert "Pair 5 of 9" in page.inner_text("#blind")
    assert page.inner_text("#waiting") == "Not downloaded yet: 3 labels."
    assert f"--labels {download(page, tmp_path).name}" in page.inner_text("#waiting")
    page.keyboard.press("ArrowLeft")
    assert page.get_attribute("#choose-tie", "aria-pressed") == "true"
    page.keyboard.press("x")
    cleared, never = lines(download(page, tmp_path))[3:5]
    assert (cleared["label"], never["label"], never["when"]) == ("", "", "")
    assert cleared["when"].startswith("2026-01-01T")
    press(page, "2")
    page.click("#tab-summary")
    page.keyboard.press("1")
    assert page.inner_text("#tab-label") == "Label 1 not downloaded"


def test_labels_outlive_a_new_report_but_not_an_edit_of_their_pair(open_report, page):
    open_report(rows_with(b=2), "#label")
    press(page, "1", "1")
    open_report([row(0, "a"), row(1, "a", response_a="Edited")], "#label")
    assert page.inner_text("#progress") == "1 of 2 labelled"
    assert "Edited" in page.inner_text("#blind")


def test_a_browser_that_stores_nothing_is_warned_of_and_can_download(open_report, page, tmp_path):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('Full'); }")
    open_report(rows_with(b=2), "#label")
    page.keyboard.press("t")
    assert page.is_visible("#no-storage")
    assert lines(download(page, tmp_path))[0]["label"] == "tie"


@pytest.mark.parametrize("slip", ["space", "double click", "key twice"])
def test_a_slip_does_not_label_the_next_row_unread(open_report, page, slip):
    open_report(rows_with(b=5), "#label")
    later(page)
    if slip == "space":
        page.click("#choose-tie")
        press(page, "Space", "Enter")
    elif slip == "double click":
        page.dblclick("#choose-tie")
    else:
        page.keyboard.type("tt")
    assert page.inner_text("#progress") == "1 of 5 labelled"
    assert "Pair 2 of 5" in page.inner_text("#blind")


def test_the_last_label_shows_and_undo_brings_back_the_one_before(open_report, page, tmp_path):
    open_report(rows_with(b=3), "#label")
    press(page, "t", "ArrowLeft", "2")
    assert page.inner_text("#last span") == "Pair 1: response 2 is better"
    page.click("#undo")
    assert "Pair 1 of 3" in page.inner_text("#blind")
    press(page, "ArrowRight", "1", "u", "u")
    assert labels_in(download(page, tmp_path)) == ["tie", "", ""]


def test_a_first_name_takes_the_labels_so_far_and_a_second_has_its_own(open_report, page, tmp_path):
    def signed():
        got = lines(download(page, tmp_path))
        return {line["who"] for line in got}, sum(bool(line["label"]) for line in got)

    open_report(rows_with(b=4), "#label")
    press(page, "t", "t")
    (made_up,), _ = signed()
    page.reload()
    assert re.fullmatch("Labeller [0-9a-f]{4}", made_up) and signed() == ({made_up}, 2)
    page.locator("#who").press_sequentially("Pat 1")
    assert signed() == ({"Pat 1"}, 2)
    sign(page, "Bo")
    assert page.inner_text("#progress") == "0 of 4 labelled"
    press(page, "1")
    assert signed() == ({"Bo"}, 1)
    sign(page, "pat  1")
    assert signed() == ({"pat 1"}, 2)


def test_labels_that_the_run_holds_under_a_made_up_name_can_be_dropped(open_report, page, tmp_path):
    open_report(run := write_run(tmp_path / "run", rows_with(b=4)), "#label")
    press(page, "t")
    open_report(run, "#label", labels=download(page, tmp_path))
    sign(page, "Ann")
    made_up = page.inner_text("#two-names code").split('"')[1]
    summary = summarize(run, labels=download(page, tmp_path), drop_labels=[made_up])
    assert summary["labellers"] == {"Ann": 1}


def test_labels_that_an_earlier_page_stored_are_found(open_report, page, tmp_path):
    open_report(rows := rows_with(b=1))
    item = [f"langgraph-jury.label.{row_key(rows[0])}", '{"label":"a","downloaded":""}']
    page.evaluate("item => localStorage.setItem(...item)", item)
    page.reload()
    assert page.inner_text("#unsaved") == "1 not downloaded"
    page.click("#tab-label")
    (line,) = lines(download(page, tmp_path))
    assert list(line) == ["id", "key", "drawn", "drawn_from", "label", "who", "when", "blind"]
    assert (line["label"], line["blind"], bool(line["when"])) == ("a", "yes", True)


def test_two_tabs_keep_each_others_labels(open_report, page, tmp_path):
    open_report(rows_with(b=3), "#label")
    other = page.context.new_page()
    other.goto(page.url.replace("pair=1", "pair=3"))
    press(other, "t")
    page.wait_for_selector("#progress:text-is('1 of 3 labelled')")
    press(page, "t")
    assert labels_in(download(page, tmp_path)) == ["tie", "", "tie"]


def test_a_new_draw_keeps_the_labels_of_the_old_one(open_report, page, tmp_path):
    run = write_run(tmp_path / "run", rows_with(b=60))
    for seed in (1, 2):
        write_review_sheet(run, tmp_path / f"{seed}.csv", random=3, seed=seed)
        open_report(run, "#label")
        press(page, *"ttt")
    got = lines(path := download(page, tmp_path))
    assert [line["drawn"] for line in got] == ["random"] * 3 + [""] * 3
    assert {line["drawn_from"] for line in got[3:]} == {""}
    assert summarize(run, labels=path)["ties"] == 6


def test_only_the_run_can_tell_the_page_that_a_download_arrived(open_report, page, tmp_path):
    open_report(run := write_run(tmp_path / "run", rows_with(b=3)), "#label")
    press(page, "t", "t")
    with page.expect_download() as refused:
        press(page, "d")
    refused.value.cancel()
    page.reload()
    assert page.inner_text("#waiting").startswith("A download was started. If it was saved")
    open_report(run, "#label", labels=download(page, tmp_path))
    assert page.inner_text("#waiting") == "The run holds your 2 labels."


def test_a_correction_is_marked_as_one_and_replaces_the_label_before(open_report, page, tmp_path):
    run = write_run(tmp_path / "run", rows_with(b=30, **SWAPPED), baseline="old")
    write_review_sheet(run, tmp_path / "sheet.csv", random=2)
    first, second = (line["id"] for line in lines(tmp_path / "sheet.csv"))
    open_report(run, "#label")
    sign(page, "Ann")
    press(page, "t")
    summarize(run, labels=download(page, tmp_path))
    for name in (first, second, "p29"):
        open_report(run, f"#pair?id={name}")
        later(page)
        page.get_by_role("button", name="For new").click()
    assert texts(page, "#corrections [aria-pressed=true]") == ["For new"]
    assert page.inner_text("#waiting") == "Not downloaded yet: 3 labels."
    got = lines(path := download(page, tmp_path))
    assert [(x["label"], x["blind"]) for x in got] == [("a", "yes"), ("a", "no"), ("a", "no")]
    summary = summarize(run, labels=path)
    assert (summary["wins_b"], summary["ties"], summary["splits"]) == (3, 0, [])
    page.click("#tab-label")
    assert page.inner_text("#progress") == "1 of 2 labelled"
    assert page.locator("#label-view [aria-pressed=true]").count() == 0


def test_everyones_labels_show_on_the_row_and_none_in_the_blind_view(open_report, page, tmp_path):
    votes = [("p0", "Ann", "a"), ("p0", "Bo", "b"), ("p1", "Ann", "b"), ("p1", "Bo", "b")]
    table = [{"id": i, "who": who, "label": x, "when": "2026-05-15 12:00"} for i, who, x in votes]
    (path := tmp_path / "votes.json").write_text(json.dumps(table))
    open_report(rows_with(b=2, **NAMED), labels=path)
    page.get_by_role("link", name="See the splits").click()
    assert listed(page) == [0]
    page.click("#list a")
    assert in_order(page.inner_text(".held"), ["Ann", "For old", "May 2026", "Bo", "For new"])
    page.click("#tab-label")
    assert not re.search(r"\b(Ann|Bo|old|new|p0|p1)\b", page.inner_text("body"))
    assert page.inner_text("#progress") == "0 of 2 labelled"
    assert page.locator("#label-view :is([aria-pressed=true], .a, .b)").count() == 0


def test_two_people_who_share_a_sample_make_a_whole_one(open_report, page, tmp_path):
    run = write_run(tmp_path / "run", rows_with(a=20, b=40))
    write_review_sheet(run, tmp_path / "sheet.csv", random=20)
    open_report(run, "#label")
    files = []
    for name in ("Ann", "Bo"):
        sign(page, name)
        press(page, *"1" * 10)
        files.append(download(page, tmp_path))
    summary = summarize(run, labels=files)
    assert (summary["labellers"], summary["correction"]["pairs"]) == ({"Ann": 10, "Bo": 10}, 20)
    assert not [each for each in summary["warnings"] if "fair" in each]
