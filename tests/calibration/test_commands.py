import json
from pathlib import Path

import pytest

from tests.calibration.pairs import SURE, UNSURE, some_pairs
from tests.labelling import sheets
from tests.runs.conftest import stored, write_pairs

JUDGE = ("judge", "pairs.jsonl", "--criteria", "Accuracy", "--criteria", "Tone")
NEW = [SURE, UNSURE]


@pytest.fixture
def cheap(server):
    return ("--model", "vllm:cheap", "--base-url", server.url)


def test_judge_label_calibrate_and_judge_again_with_no_new_call(command, server, cheap):
    truth = {each["id"]: each["label"] for each in some_pairs(50)}
    write_pairs(Path("pairs.jsonl"), [each | {"label": None} for each in some_pairs(50)])
    command(*JUDGE, "--out", "first", model=cheap)
    command("review", "first", "--random", "40", "--out", "sheet.csv", model=())
    sheets.fill(Path("sheet.csv"), truth.get)
    fitted = command("calibrate", "first", "--labels", "sheet.csv", "--out", "c.json", model=())
    assert "That is a gain" in fitted.out
    assert fitted.err.endswith("--calibration c.json --reuse first\n")

    refused = command(*JUDGE, "--out", "first", "--calibration", "c.json", model=cheap)
    assert (refused.status, "--reuse first" in refused.err) == (2, True)
    command(*JUDGE, "--out", "second", "--calibration", "c.json", "--reuse", "first", model=cheap)
    assert {row["id"]: row["winner"] for row in stored(Path("second"))} == truth
    assert server.count == 200
    report = command("report", "second", "--labels", "sheet.csv", "--json", model=())
    assert json.loads(report.out)["correction"]["pairs"] == 40


def test_an_escalating_run_resumes_after_its_file_is_gone(command, server, cheap, file):
    write_pairs(Path("pairs.jsonl"), NEW)
    flags = ["--calibration", str(file), "--escalate", "vllm:strong", "--min-confidence", "0.85"]
    flags += ["--escalate-option", "price=10,10", "--out", "run"]
    assert command(*JUDGE, *flags, "--limit", "1", model=cheap).status == 0
    file.unlink()
    assert "From the run folder: calibration" in command(*JUDGE, *flags, model=cheap).err
    rows = stored(Path("run"))
    assert [row["decided_by"] for row in rows] == ["vllm:cheap", "vllm:strong"]
    assert rows[1]["stages"][1]["usage"]["cost"] == pytest.approx(4 * 110 * 10 / 1e6)
    unsaid = command("judge", "pairs.jsonl", "--out", "run", model=cheap[2:])
    assert (unsaid.status, stored(Path("run")), server.count) == (0, rows, 12)


def test_each_calibration_and_cascade_has_its_own_default_folder(command, cheap, file, tmp_path):
    write_pairs(Path("pairs.jsonl"), NEW[:1])
    calibrated = ["--calibration", str(file)]
    escalating = [*calibrated, "--min-confidence", "0.85", "--escalate"]
    for flags in ([], calibrated, calibrated, [*escalating, "vllm:a"], [*escalating, "vllm:b"]):
        assert command(*JUDGE, *flags, model=cheap).status == 0
    assert len(list((tmp_path / "langgraph-jury").iterdir())) == 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--escalate vllm:strong --min-confidence 0.8", "has no calibration"),
        ("--calibration calibration.json --escalate vllm:strong", "needs --min-confidence"),
        ("--calibration calibration.json --min-confidence 0.8", "need --escalate"),
        ("--calibration calibration.json --escalate human --min-confidence 0.8", "review --top"),
        ("--calibration missing.json", "Cannot read the calibration missing.json"),
        ("--calibration pairs.jsonl", "pairs.jsonl is not JSON"),
        ("--calibration labelled/run.json", "is not a calibration"),
        ("--reuse nowhere", "There is no run folder nowhere"),
    ],
)
def test_wrong_flags_cost_no_call(command, server, cheap, file, flags, words):
    write_pairs(Path("pairs.jsonl"), NEW)
    ran = command(*JUDGE, *flags.split(), model=cheap)
    assert (ran.status, server.count) == (2, 0)
    assert words in ran.err
