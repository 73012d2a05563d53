"""Labels belong to the run, and each to a person."""

import json
import shutil

import pytest

from langgraph_jury import InputError, export, summarize, write_review_sheet
from langgraph_jury.labels.draws import page_lines
from langgraph_jury.report.opening import opening
from tests.labelling.sheets import read, save
from tests.stats.rows import OTHER, row, rows_with, write_run

ROWS = [row(n, "ab"[n % 2]) for n in range(200)]
JUDGE = {each["id"]: each["winner"] for each in ROWS}
MONDAY, TUESDAY = "2026-03-02T10:00:00Z", "2026-03-03T10:00:00.000Z"


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", ROWS)


@pytest.fixture
def lines(run):
    write_review_sheet(run, run.parent / "sheet.csv", random=45)
    return [line | {"label": JUDGE[line["id"]]} for line in read(run.parent / "sheet.csv")]


def against(lines, count):
    return [line | {"label": OTHER[line["label"]]} for line in lines[:count]] + lines[count:]


def download(path, who, when, label=JUDGE.get, **more):
    lines = page_lines(ROWS, [], finished=True, seed=0).values()
    cells = ({"label": label(line["id"]) or "", "who": who, **more} for line in lines)
    dated = (each | {"when": when if each["label"] else ""} for each in cells)
    return save(path, [line | own for line, own in zip(lines, dated, strict=True)])


def test_two_peoples_votes_both_count_and_the_splits_are_listed(run, lines):
    files = [save(run.parent / "ann.csv", lines), save(run.parent / "bo.csv", against(lines, 15))]
    summary = summarize(run, labels=files)
    assert (summary["votes"], summary["agreement"], summary["ties"]) == (90, 75 / 90, 0)
    assert set(summary["splits"]) == {line["id"] for line in lines[:15]}
    assert (summary["people_agreement"], summary["warnings"]) == (pytest.approx(30 / 45), [])
    said = " ".join(opening(summary).judge)
    assert "83.3% of 90 human votes" in said and "each other on 66.7% of the 45 rows" in said
    exported = export(run, run.parent / "out.jsonl")
    assert (exported.by_people, exported.left_out["on which people are split"]) == (30, 15)


def test_labels_are_imported_once_and_importing_again_changes_nothing(run, lines):
    file = save(run.parent / "ann.csv", against(lines, 5))
    first = summarize(run, labels=file)
    assert summarize(run, labels=[file, shutil.copy(file, run.parent / "copy.csv")]) == first
    file.unlink()
    assert summarize(run) == first
    assert first["labellers"] == {"ann.csv": 45}


def test_a_dict_of_labels_serves_one_call(run):
    assert summarize(run, labels={"p0": "b"})["checked"] == 1
    assert summarize(run)["checked"] == 0


def test_people_who_share_a_sample_make_one_fair_sample(run, lines):
    blank = [line | {"label": ""} for line in lines]
    halves = {"ann.csv": lines[:20] + blank[20:], "bo.csv": blank[:20] + lines[20:]}
    summary = summarize(run, labels=[save(run.parent / k, own) for k, own in halves.items()])
    assert (summary["correction"]["pairs"], summary["warnings"]) == (45, [])


def test_an_edited_sheet_replaces_its_own_labels_and_a_blank_takes_none_back(run, lines):
    summarize(run, labels=save(run.parent / "ann.csv", lines))
    edited = against(lines, 1)[:10] + [line | {"label": ""} for line in lines[10:]]
    summary = summarize(run, labels=save(run.parent / "ann.csv", edited))
    assert (summary["votes"], summary["overruled"]) == (45, [lines[0]["id"]])
    assert summarize(run, labels=save(run.parent / "ann.csv", lines))["overruled"] == []


def test_an_old_sheet_does_not_undo_a_later_correction(run, lines):
    sheet = f"Ann={save(run.parent / 'ann.csv', lines)}"
    fix = save(run.parent / "fix.csv", [against(lines, 1)[0] | {"who": "ann"}])
    assert summarize(run, labels=[sheet, fix])["overruled"] == [lines[0]["id"]]
    summary = summarize(run, labels=sheet)
    assert (summary["overruled"], summary["labellers"]) == ([lines[0]["id"]], {"Ann": 45})


def test_a_sheet_that_is_signed_later_counts_once(run, lines):
    summarize(run, labels=save(run.parent / "s.csv", lines))
    signed = save(run.parent / "s.csv", [lines[0] | {"who": "Ann"}, *lines[1:]])
    assert summarize(run, labels=signed)["labellers"] == {"Ann": 45}


def test_a_shared_sheet_needs_a_name_beside_every_label(run, lines):
    named = [line | {"who": "Ann" if n < 20 else "Bo"} for n, line in enumerate(lines)]
    with pytest.raises(InputError, match="beside every label"):
        summarize(run, labels=save(run.parent / "s.csv", named[:21] + lines[21:]))
    summary = summarize(run, labels=save(run.parent / "s.csv", named))
    assert summary["labellers"] == {"Ann": 20, "Bo": 25}


def test_a_corrected_rate_is_one_that_the_labels_leave_possible(tmp_path):
    run = write_run(tmp_path / "run", rows_with(b=30))
    write_review_sheet(run, tmp_path / "s.csv", random=20)
    sample = [line | {"label": "b"} for line in read(tmp_path / "s.csv")]
    rest = {f"p{n}" for n in range(30)} - {line["id"] for line in sample}
    summarize(run, labels=save(tmp_path / "s.csv", sample))
    summary = summarize(run, labels=dict.fromkeys(sorted(rest)[:9], "a"))
    assert summary["win_rate_b"] == pytest.approx(21 / 30)


def test_unsigned_files_of_one_name_are_different_people(run, lines):
    for name, own in {"ann": lines, "bo": against(lines, 2)}.items():
        (run.parent / name).mkdir()
        summary = summarize(run, labels=save(run.parent / name / "labels.csv", own))
    assert summary["labellers"] == {"labels.csv": 45, "bo/labels.csv": 45}


def test_a_sheet_is_signed_on_any_line_or_on_import(run, lines):
    signed = save(run.parent / "one.csv", [lines[0] | {"who": " Ann "}, *lines[1:]])
    again = save(run.parent / "two.csv", against(lines, 1))
    summary = summarize(run, labels=[signed, f"ann={again}"])
    assert (summary["votes"], summary["overruled"]) == (45, [lines[0]["id"]])


@pytest.mark.parametrize("order", [1, -1])
def test_a_persons_latest_label_counts_in_whichever_order_the_files_come(run, order):
    first = download(run.parent / "first.csv", "Ann", MONDAY)
    second = download(run.parent / "second.csv", "Ann", TUESDAY, lambda _: "tie")
    for file in [first, second][::order]:
        summary = summarize(run, labels=file)
    assert (summary["ties"], summary["splits"]) == (summary["labellers"]["Ann"], [])
    vote = json.loads((run / "labels.jsonl").read_text().splitlines()[0])
    assert (vote["who"], vote["when"]) == ("Ann", "2026-03-03T10:00:00Z")


def test_a_blank_from_another_browser_takes_nothing_back(run):
    whole = summarize(run, labels=download(run.parent / "first.csv", "Ann", MONDAY))
    blank = download(run.parent / "second.csv", "Ann", TUESDAY, lambda _: None)
    assert summarize(run, labels=blank)["checked"] == whole["checked"] > 50


def test_corrections_are_final_but_are_no_sample(run):
    wrong = download(run.parent / "c.csv", "Ann", MONDAY, lambda n: OTHER[JUDGE[n]], blind="no")
    summary = summarize(run, labels=wrong)
    assert len(summary["overruled"]) == summary["checked"] > 50
    assert (summary["correction"], summary["agreement"]) == (None, None)


def test_one_persons_labels_are_taken_out_again(run):
    files = [download(run.parent / f"{who}.csv", who, MONDAY) for who in ("Ann", "Bo")]
    summarize(run, labels=files)
    with pytest.raises(InputError, match="Ann, Bo"):
        summarize(run, drop_labels=["Cy"])
    summarize(run, drop_labels=["ann"])
    assert list(summarize(run)["labellers"]) == ["Bo"]
    assert summarize(run, drop_labels=["Bo"])["checked"] == summarize(run)["checked"] == 0


def test_a_file_that_is_refused_stores_nothing(run, lines):
    bad = save(run.parent / "bad.csv", [lines[0] | {"when": "yesterday"}])
    with pytest.raises(InputError, match="'yesterday' is not a time"):
        summarize(run, labels=[save(run.parent / "good.csv", lines), bad])
    assert summarize(run)["checked"] == 0


def test_stored_labels_do_not_pass_to_new_answers(run, lines):
    summarize(run, labels=save(run.parent / "ann.csv", lines))
    write_run(run, [each | {"response_b": f"newer {each['id']}"} for each in ROWS])
    summary = summarize(run, gate="no-regression")
    assert (summary["checked"], summary["gate"]["passed"]) == (0, False)
    assert "drop_labels" in summary["gate"]["reason"]
    assert "have been edited: 45" in summary["warnings"][0]


def test_the_summary_says_when_labels_change_a_rankings_winner():
    rows = rows_with(a=30, model_a="x", model_b="y")
    rows += rows_with(a=20, b=10, start=30, model_a="x", model_b="z")
    rows += rows_with(a=20, b=10, start=60, model_a="y", model_b="z")
    summary = summarize(rows, labels={f"p{n}": "b" for n in range(30)})
    assert (summary["ranking"][0]["name"], len(summary["overruled"])) == ("y", 30)
    assert "Without them, x would rank first." in opening(summary).labels
