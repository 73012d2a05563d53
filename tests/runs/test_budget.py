import json
import re
import zlib
from collections import Counter
from itertools import combinations

import pytest

from langgraph_jury import Pair, read_pairs, summarize
from langgraph_jury.files.answer_table import AnswerTable
from langgraph_jury.stats.matches import ListedMatches, RoundRobin
from langgraph_jury.stats.matchmaking import Standings
from tests.loopback import Fail
from tests.runs.conftest import header, stored, without_usage, write_pairs

NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


def answers(systems=5, questions=30, gap=3):
    """A long table. Each response states its quality: its system's level, plus noise below 10."""
    return [
        {"question": f"Question {q}?", "system": f"s{s}"}
        | {"response": f"Answer {s}.{q} quality={gap * s + zlib.crc32(f'{s} {q}'.encode()) % 10}"}
        for q in range(questions)
        for s in range(systems)
    ]


def by_quality(call):
    first, second = (
        int((re.findall(r"quality=(\d+)", part) or [-1])[0])
        for part in call.prompt.split("<response_b>")
    )
    winner = ["tie", "A", "B"][(first > second) - (first < second)]
    return json.dumps({"reason": "Because.", "winner": winner})


@pytest.fixture
def judged(command, server, tmp_path, folder):
    server.script = by_quality

    def run(budget, *flags, rows=None, out=folder):
        file = write_pairs(tmp_path / "answers.jsonl", rows or answers(gap=1))
        budget = ["--max-pairs", budget] if budget else []
        return command(file, "--out", out, "--method", "direct", *budget, *flags)

    return run


def ids(folder):
    return {row["id"] for row in stored(folder)}


def test_a_run_that_ends_on_its_budget_is_finished_and_says_what_is_open(judged, folder, server):
    ran = judged(50, "--json")
    summary = summarize(folder, baseline="s2")
    assert (ran.status, ran.rows, server.count) == (0, stored(folder), 100)
    assert (summary["finished"], summary["pairs"], summary["possible_pairs"]) == (True, 50, 300)
    assert "50 of the 300 possible pairs" in ran.err
    assert summary["open_neighbours"]
    assert [e["name"] for e in summary["ranking"] if not e["against_baseline"]] == ["s2"]


def test_a_stopped_run_and_a_larger_budget_end_as_an_unbroken_run(judged, folder, tmp_path, server):
    judged(90, out=tmp_path / "unbroken")
    assert judged(20).status == 0
    assert judged(90, "--price", "1e4,0", "--max-cost", 50, "--concurrency", 3).status == 4
    assert not summarize(folder)["finished"]
    assert judged(10).status == judged(90).status == judged(90).status == 0
    assert without_usage(stored(folder)) == without_usage(stored(tmp_path / "unbroken"))
    assert server.count == 2 * 2 * 90


def test_one_more_system_keeps_every_verdict(judged, folder, server):
    judged(40, rows=answers(4))
    before = ids(folder)
    refused = judged(40, rows=answers(5))
    assert (refused.status, "--max-pairs 41 or more" in refused.err) == (2, True)
    assert summarize(folder)["finished"]
    judged(60, rows=answers(5))
    assert (before < ids(folder), server.count) == (True, 120)
    assert len(summarize(folder)["ranking"]) == 5


def test_without_the_budget_the_rest_is_judged(judged, folder, server):
    judged(10, rows=answers(3, 8))
    judged(None, rows=answers(3, 8))
    assert (len(ids(folder)), server.count, summarize(folder)["possible_pairs"]) == (24, 48, None)


def test_the_least_budget_connects_the_systems_and_less_is_refused(judged, folder, server):
    refused = judged(3)
    assert (refused.status, "--max-pairs 4 or more" in refused.err, server.count) == (2, True, 0)
    assert judged(4, "--sample", 3).status == 2
    judged(4)
    assert [entry["group"] for entry in summarize(folder)["ranking"]] == [1] * 5


def test_it_stops_once_the_order_is_plain(judged, folder, server):
    rows = answers(4, 100, gap=10)
    ran = judged(500, rows=rows)
    summary, calls = summarize(folder), server.count
    assert (summary["finished"], summary["open_neighbours"]) == (True, [])
    assert [entry["name"] for entry in summary["ranking"]] == ["s3", "s2", "s1", "s0"]
    assert (summary["pairs"] < 150, "Stopped at" in ran.err) == (True, True)
    judged(600, rows=rows)
    assert server.count == calls


def test_edited_answers_are_judged_again_though_the_others_look_conclusive(judged, folder):
    rows = answers(2, 200, gap=10)
    judged(150, rows=rows)
    first = {row["question"] for row in stored(folder)}
    spoiled = sorted(first)[:10]
    for row in rows:
        if row["system"] == "s0" and row["question"] in spoiled:
            row["response"] = "Better now, quality=99"
    judged(150, rows=rows)
    assert first <= {row["question"] for row in stored(folder)}
    assert summarize(folder)["wins_a"] == 10


def test_a_system_whose_pairs_fail_does_not_draw_the_budget(judged, folder, server):
    server.script = lambda call: Fail(400) if "Answer 4." in call.prompt else by_quality(call)
    assert judged(80).status == 3
    failed = {row["id"] for row in stored(folder) if row["status"] == "failed"}
    assert 0 < len(failed) < 50
    server.script, before = by_quality, ids(folder)
    assert (judged(80).status, ids(folder)) == (0, before)


def test_a_file_of_ready_pairs_is_ranked_too(judged, folder, tmp_path):
    pairs = read_pairs(write_pairs(tmp_path / "long.jsonl", answers(4, 10)))
    judged(25, rows=[pair.model_dump(exclude_none=True) for pair in pairs])
    assert (len(ids(folder)), header(folder)["coverage"]["pairs"]) == (25, 60)


def test_pairs_that_are_not_picked_are_never_made(judged, monkeypatch):
    made, pair = set(), AnswerTable.pair
    monkeypatch.setattr(AnswerTable, "pair", lambda t, *key: made.add(key) or pair(t, *key))
    rows = answers(30, 20)
    [figures] = judged(40, "--dry-run", "--json", rows=rows).rows
    assert (figures["to_judge"], figures["calls"]) == (40, 80)
    assert judged(30, rows=rows).status == judged(40, rows=rows).status == 0
    assert len(made) < 8700 / 10


def test_matches_go_to_the_close_systems_and_spread_over_the_questions():
    levels = [0, 1, 2, 2, 3]
    matches = RoundRobin("abcde", lambda a, b: range(500))
    scores = {}
    while len(scores) < 300:
        for index in Standings(matches, scores).next_round(0):
            a, b, question = matches.describe(index)
            scores[index] = float(levels[b] > levels[a] or question % 2)
    met = Counter(matches.describe(index)[:2] for index in scores)
    assert met[2, 3] > len(scores) / 3
    assert met.keys() == set(combinations(range(5), 2))
    seen = [(s, match[2]) for match in map(matches.describe, scores) for s in match[:2]]
    assert len(seen) == len(set(seen))


def test_rows_of_one_question_are_not_picked_before_other_questions():
    pairs = [Pair(question=f"Q{n // 5}", response_a=f"{n}", response_b="b") for n in range(200)]
    picked = Standings(ListedMatches(pairs), {}).next_round(0)
    assert len({index // 5 for index in picked}) == len(picked)
    assert len({index % 5 for index in picked}) == 5


def test_systems_that_never_meet_need_no_link():
    names = [("a", "b"), ("d", "c"), ("c", "d"), ("e", "e")]
    fields = {"question": "Q", "response_a": "x", "response_b": "y"}
    matches = ListedMatches(Pair(**fields, model_a=a, model_b=b) for a, b in names)
    assert sorted(Standings(matches, {}).next_round(0)) == [0, 1, 2]


def test_a_cluster_picks_the_same_pairs_and_judges_the_controls(judged, folder, tmp_path):
    distributed = pytest.importorskip("distributed")
    flags = ["--controls", "--concurrency", 8]
    local = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, scheduler_kwargs=NO_DASHBOARD, **local) as cluster:
        assert judged(40, *flags, "--scheduler", cluster.scheduler_address).status == 0
    judged(40, *flags, out=tmp_path / "here")
    assert stored(folder) == stored(tmp_path / "here")
    assert summarize(folder)["controls"]["off_topic"]["pairs"] == 10
