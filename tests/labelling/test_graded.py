"""Graded runs are labelled pass or fail."""

import json
from pathlib import Path

import pytest

from langgraph_jury import (
    InputError,
    calibrate,
    create_grader,
    judge_pairs,
    summarize,
    write_review_sheet,
)
from langgraph_jury.report.opening import opening
from tests.cli.conftest import command  # noqa: F401
from tests.labelling.sheets import fill, read

# The grader scores n / 200, and passes from 0.5. People pass from 0.7.
ROWS = [{"id": f"r{n}", "question": f"Q{n}", "response": f"{n}"} for n in range(200)]
PEOPLE = {f"r{n}": "pass" if n >= 140 else "fail" for n in range(200)}


def quality(row):
    return int(row["response"]) / 200


def graded(folder, **options):
    judge_pairs(create_grader(None, criteria=[quality], **options), ROWS, out=folder)
    return folder


@pytest.fixture
def run(tmp_path):
    return graded(tmp_path / "run")


def sheet_of(run, label=PEOPLE.get, name="sheet.csv", **options):
    write_review_sheet(run, run.parent / name, **options)
    return fill(run.parent / name, label)


def test_a_sheet_has_the_grades_nearest_the_threshold_and_no_grade(run):
    lines = read(sheet_of(run, top=4))
    assert list(lines[0]) == ["id", "question", "response", "label", "who", "key"]
    assert {line["id"] for line in lines} == {"r98", "r99", "r100", "r101"}


def test_a_random_sample_counts_false_passes_and_corrects_the_pass_rate(run):
    assert summarize(run, min_pass_rate=0.4)["gate"]["passed"]
    sheet = sheet_of(run, random=100)
    drawn = [int(line["response"]) for line in read(sheet)]
    summary = summarize(run, labels=sheet, min_pass_rate=0.4)
    wrong, bad = sum(100 <= n < 140 for n in drawn), sum(n < 140 for n in drawn)
    assert summary["false_passes"] == {"count": wrong, "of": bad}
    assert summary["false_fails"] == {"count": 0, "of": 100 - bad}
    low, high = summary["pass_rate_interval"]
    assert low < 0.3 < high < 0.5 == summary["correction"]["judge_alone"]
    assert not summary["gate"]["passed"]
    assert f"False passes: {wrong} of the {bad}" in " ".join(opening(summary).judge)


@pytest.mark.parametrize("floor", [{"min_score": 0.1}, {"min_pass_rate": 0.1}])
def test_a_grader_that_passes_what_people_fail_blocks_the_gate(tmp_path, floor):
    run = graded(tmp_path / "run", threshold=0.05)
    summary = summarize(run, labels=sheet_of(run, random=40), **floor)
    assert not summary["gate"]["passed"] and "that people fail" in summary["gate"]["reason"]
    assert opening(summary).headline.startswith("No reliable score")
    assert summarize(run, labels=PEOPLE, **floor)["gate"]["passed"]


@pytest.mark.parametrize("typed", ["Fail", " no ", False, 0, "wrong"])
def test_a_label_overrules_its_grade(run, typed):
    summary = summarize(run, labels={"r199": typed})
    assert (summary["passed"], summary["overruled"]) == (99, ["r199"])


def test_a_label_for_a_pair_is_refused(run):
    with pytest.raises(InputError, match="Write pass or fail"):
        summarize(run, labels={"r1": "tie"})


def test_calibrate_fits_the_threshold_to_the_labels_that_the_run_holds(run, tmp_path):
    summarize(run, labels=sheet_of(run, random=120))
    figures = calibrate(run, out=(file := tmp_path / "fit.json"))
    assert figures["threshold"] == pytest.approx(0.7, abs=0.02)
    assert figures["agreement_fitted"] > 0.95 > 0.85 > figures["agreement_before"]
    refitted = summarize(graded(tmp_path / "again", calibration=file), labels=PEOPLE)
    assert refitted["agreement"] > 0.97
    with pytest.raises(InputError, match="fitted for another judge"):
        create_grader(None, criteria={"Other": quality}, calibration=file)
    with pytest.raises(InputError, match="sets the threshold"):
        create_grader(None, criteria=[quality], calibration=file, threshold=0.9)


def test_a_threshold_stays_where_labels_show_no_gain(run, tmp_path):
    agreeing = {f"r{n}": n >= 100 for n in range(0, 200, 3)}
    assert calibrate(run, agreeing, out=tmp_path / "fit.json")["threshold"] == 0.5
    with pytest.raises(InputError, match="needs 5 of each"):
        calibrate(run, dict.fromkeys(PEOPLE, "pass"), out=tmp_path / "fit.json")


def test_the_commands_go_from_a_sheet_to_a_calibrated_run(command):  # noqa: F811
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    Path("checks.py").write_text("def quality(row):\n    return int(row['response']) / 200\n")
    Path("r.toml").write_text('[[criteria]]\nname = "Q"\nfunction = "checks.py:quality"\n')
    grade = ("grade", "rows.jsonl", "--rubric", "r.toml")
    command(*grade, "--out", "run", model=())
    assert "Write pass or fail" in command("review", "run", "--out", "s.xlsx", model=()).err
    sheet_of(Path("run"), random=120)
    command("report", "run", "--labels", "Ann=sheet.csv", model=())
    assert "The threshold becomes" in command("calibrate", "run", "--out", "c.json", model=()).out
    again = command(*grade, "--calibration", "c.json", "--reuse", "run", "--out", "b", model=())
    assert again.status == 0, again.err
    summary = json.loads(command("report", "b", "--json", model=()).out)
    assert (summary["labellers"], summary["agreement"]) == ({"Ann": 120}, 1)
    dropped = command("report", "b", "--drop-labels", "Ann", "--json", model=())
    assert json.loads(dropped.out)["labellers"] == {}
