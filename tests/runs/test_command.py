import io
import json
import sys
from pathlib import Path

import pytest
from rich.console import Console

from langgraph_jury.cli import progress
from langgraph_jury.cli.methods import METHODS
from langgraph_jury.report.terminal import short_summary
from tests.loopback import Loopback
from tests.runs.conftest import CALLS_A_PAIR, some_pairs, stored, write_pairs


def test_json_is_one_line_a_pair_and_all_else_is_on_standard_error(command, file, folder):
    ran = command(file, "--out", folder, "--json")
    assert (ran.status, ran.rows) == (0, stored(folder))
    for said in ("B's win rate", "Calls: 28", "2,800 in", str(folder)):
        assert said in ran.err
    assert command(file, "--out", folder, "--json").rows == ran.rows


@pytest.mark.parametrize(("count", "shown"), [(10, 10), (11, 0)])
def test_only_a_small_file_has_each_verdict_shown(command, file, count, shown):
    ran = command(write_pairs(file, some_pairs(count)), "--method", "direct")
    assert ran.out.count("Favours") == shown
    assert f"Of {count} pairs" in ran.out


def test_the_closing_summary_is_that_of_the_whole_rows(command, file, folder):
    pairs = [
        pair | {"question": f"Q{n // 2}", "label": ["a", "b"], "model_a": "v1", "model_b": "v2"}
        for n, pair in enumerate(some_pairs(12))
    ]
    ran = command(write_pairs(file, pairs), "--out", folder, "--method", "direct")
    Console(file=(expected := io.StringIO())).print(short_summary(stored(folder)))
    assert ran.out.split() == expected.getvalue().split()


def test_judged_text_stays_text(command, file):
    pair = {"question": "[red]q\x1b[2J \ud83d", "response_a": "[/x]", "response_b": ":smile: 你"}
    ran = command(write_pairs(file, [pair]), "--set", "max_criteria=1")
    assert "[red]q" in ran.out
    assert "\x1b" not in ran.out


def test_a_log_gets_progress_time_left_failures_and_tokens(command, file, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    log = command(file).err
    assert "1/4 pairs, 0 failed" in log, "One result is too few to tell the time left."
    assert "4/4 pairs, 0:00:00 left, 0 failed, 3,080 tokens" in log


def test_with_no_out_the_same_command_resumes_and_others_keep_apart(
    command, server, file, state_folder, monkeypatch
):
    monkeypatch.chdir(file.parent)
    assert str(state_folder) in command(file, "--limit", 2).err
    command(write_pairs(Path(file.name), some_pairs(3)))
    assert (len(list(state_folder.iterdir())), server.count) == (1, 3 * CALLS_A_PAIR)

    other = write_pairs(file.with_suffix(".ndjson"), some_pairs(1))
    with Loopback() as second:
        others = [["--method", "direct"], ["--map", "id="], ["--base-url", second.url], [other]]
        assert [command(file, *flags).status for flags in others] == [0] * 4
    assert len(list(state_folder.iterdir())) == 5
    assert {path.name for path in file.parent.iterdir()} == {file.name, other.name, "state"}


def test_standard_input_is_known_by_its_content(command, server, state_folder, monkeypatch):
    for pair in [*some_pairs(2), *some_pairs(1)]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(pair).encode())))
        assert [row["id"] for row in command("-", "--json").rows] == [pair["id"]]
    assert (len(list(state_folder.iterdir())), server.count) == (2, 2 * CALLS_A_PAIR)


def test_map_and_encoding_reach_the_reader(command, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_bytes("x,y,z\ncafé?,non,oui oui\n".encode("cp1252"))
    maps = ["--map", "question=x", "--map", "response_a=y", "--map", "response_b=z"]
    [row] = command(path, *maps, "--encoding", "cp1252", "--json").rows
    assert (row["question"], row["winner"]) == ("café?", "b")


def test_a_bad_file_costs_no_call_and_no_folder(command, server, file, folder):
    file.write_text(file.read_text() + "{broken\n")
    ran = command(file, "--out", folder)
    assert (ran.status, "row 5" in ran.err, server.count, folder.exists()) == (2, True, 0, False)


def test_one_pair_needs_no_folder(command, state_folder):
    [row] = command("-q", "Why?", "-a", "So.", "-b", "Because.", "--json").rows
    assert (row["winner"], state_folder.exists()) == ("b", False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Give a file of pairs"),
        (["pairs.csv", "-q", "Why?"], "not both"),
        (["-q", "q", "-a", "a", "-b", "b", "--dry-run"], "--dry-run is for files"),
    ],
)
def test_files_and_one_pair_do_not_mix(command, server, flags, message):
    ran = command(*flags)
    assert (ran.status, message in ran.err, server.count) == (2, True, 0)


THREE = {
    "bsm": ["--set", "max_criteria=3", "--set", "own_answer=false"],
    "widedeep": ["--set", "max_reviewers=3", "--set", "own_answer=false"],
}


@pytest.mark.parametrize("method", METHODS)
def test_a_dry_run_foretells_the_calls_and_makes_none(command, server, file, folder, method):
    pairs = [pair | {"question": f"Q{n // 2}"} for n, pair in enumerate(some_pairs(4))]
    pairs.append({"question": "Same?", "response_a": "Yes.", "response_b": "Yes."})
    flags = [write_pairs(file, pairs), "--out", folder, "--method", method, *THREE.get(method, [])]
    [cost] = command(*flags, "--dry-run", "--json").rows
    assert (server.count, folder.exists()) == (0, False)
    command(*flags)
    assert cost["calls"] == server.count
    sent = sum(len(call.prompt) for call in server.calls)
    assert cost["input_tokens"] == pytest.approx(sent / 4, rel=0.1)
    assert cost["output_tokens"] == sum(call.body["max_tokens"] for call in server.calls)


def test_a_dry_run_counts_one_branch_call_for_pairs_on_one_question(command, tmp_path):
    path = tmp_path / "one_question.csv"
    path.write_text("question,response_a,response_b\nWhy?,a,b\nWhy?,c,d\nWhy?,e,f\n")
    [cost] = command(path, "--dry-run", "--json").rows
    assert cost["calls"] == 2 + 3 * 12  # As if there were an answer to work out and check.


def test_a_dry_run_scales_its_sample_and_counts_only_what_is_left(command, server, file, folder):
    pairs = [pair | {"response_a": "Long. " * n * n} for n, pair in enumerate(some_pairs(50))]
    flags = [write_pairs(file, pairs), "--out", folder, "--method", "direct"]
    command(*flags, "--limit", 5)
    assert "Pairs to judge: 45 of 50" in command(*flags, "--dry-run").out
    [cost] = command(*flags, "--dry-run", "--json").rows
    server.calls.clear()
    command(*flags)
    assert cost["calls"] == len(server.calls) == 90
    sent = sum(len(call.prompt) for call in server.calls)
    assert cost["input_tokens"] == pytest.approx(sent / 4, rel=0.01)
