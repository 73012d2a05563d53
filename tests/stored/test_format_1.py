"""A run folder of format 1, judged by the stand-in server. Never write it anew: migrate it."""

import json
import shutil
from pathlib import Path

import pytest

from langgraph_jury import create_bsm_judge, judge_pairs, load_model, read_pairs, summarize
from langgraph_jury.store.header import read_run


@pytest.fixture
def kept(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "copy")


def lines_of(kept):
    return list(map(json.loads, (kept / "run/verdicts.jsonl").read_bytes().splitlines()))


def resume(kept, server):
    model = load_model("vllm:stand-in", base_url=server.url)
    judge = create_bsm_judge(model, max_criteria=2)
    return judge_pairs(judge, read_pairs(kept / "pairs.jsonl"), out=kept / "run")


def test_every_stored_field_is_read(kept):
    for line, row in zip(lines_of(kept), read_run(kept / "run").rows, strict=True):
        unpriced = line["usage"] | {"cost": None if line["usage"]["calls"] else 0, "by_model": {}}
        assert {name: row[name] for name in line} == line | {"usage": unpriced}


def test_it_is_reported(kept):
    summary = summarize(kept / "run", page=kept / "run")
    assert [summary[name] for name in ("wins_a", "wins_b", "ties", "failed")] == [1, 1, 1, 1]
    assert "Danube" in (kept / "run/report.html").read_text(encoding="utf-8")


def test_its_sheet_is_still_known_as_a_random_sample(kept):
    summary = summarize(kept / "run", labels=kept / "sheet.csv")
    assert summary["checked"] == summary["correction"]["pairs"] == 3


def test_resuming_judges_only_the_pair_that_failed(kept, server):
    before = lines_of(kept)
    rows = resume(kept, server)
    assert [row["reviews"] for row in rows[:3]] == [line["reviews"] for line in before[:3]]
    assert rows[3]["winner"] == "b"
    assert all("slippery" in call.prompt for call in server.calls)


def test_its_cache_still_answers(kept, server):
    (kept / "run/verdicts.jsonl").unlink()
    assert [row["winner"] for row in resume(kept, server)] == ["b", "a", "tie", "b"]
    assert all("slippery" in call.prompt for call in server.calls)
