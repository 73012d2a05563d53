import json
from pathlib import Path

import pytest

from tests.pairs import scores, shown_first


def labelled(count=40, **extra):
    """People prefer the shorter response three times in four; the stand-in judge the longer."""
    rows = [
        {"question": f"Question {n}", "response_a": "Short", "response_b": "Much longer"}
        | {"label": "a" if n % 4 else "b", "turn": 1 + n % 2, **extra}
        for n in range(count)
    ]
    Path("pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))


def bench(command, *flags):
    done = command("bench", "pairs.jsonl", "--out", "run", "--json", *flags)
    return done, {(x["method"], x["turn"]): x for x in map(json.loads, done.out.splitlines())}


def likes_short(call):
    if '"score_a"' in call.prompt:
        return scores(2, 1) if shown_first(call.prompt) == "Short" else scores(1, 2)
    return None


def test_a_method_is_better_only_when_the_interval_excludes_zero(command, server):
    labelled()
    server.script = likes_short
    methods = ["direct", "bsm,max_criteria=1", "direct,mode=fast"]
    _, lines = bench(command, *(flag for method in methods for flag in ("--method", method)))
    first, better, same = (lines[method, None] for method in methods)
    assert (first["agreement"], first["length_bias"], first["calls"]) == (0.25, 1, 2)
    assert (better["difference"], better["against_first"], better["calls"]) == (0.5, "better", 3)
    assert (same["difference"], same["against_first"]) == (0, "inconclusive")
    assert lines["the longer one wins", 1]["agreement"] == lines["chance", None]["agreement"] == 0.5


def test_a_failed_pair_counts_as_wrong(command, server):
    labelled(4, label="b")
    server.script = lambda call: "No." if "Question 3" in call.prompt else None
    done, lines = bench(command, "--method", "direct")
    line = lines["direct", None]
    assert (done.status, line["agreement"], line["failed"]) == (3, 0.75, 1)


def test_it_resumes_and_a_larger_sample_holds_the_smaller(command, server):
    labelled()
    first, again = (bench(command, "--method", "direct", "--limit", "5")[1] for _ in range(2))
    assert first == again and first["direct", None]["seconds"] > 0
    bench(command, "--method", "direct", "--limit", "8")
    assert server.count == 2 * 8


def test_the_two_parts_share_no_question_and_leave_none_out(command):
    labelled()
    rows = [json.loads(line) for line in Path("pairs.jsonl").read_text().splitlines()]
    rows += [row | {"response_a": "Brief"} for row in rows]
    Path("pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    asked = {}
    for part in ("tuning", "test"):
        bench(command, "--method", "direct", "--part", part)
        lines = Path("run/direct/verdicts.jsonl").read_text().splitlines()
        asked[part] = [json.loads(line)["question"] for line in lines]
    assert all(asked.values()) and not set(asked["tuning"]) & set(asked["test"])
    assert len(asked["tuning"]) + len(asked["test"]) == 80


@pytest.mark.parametrize(("label", "named"), [("maybe", "Could not read"), (None, "No pair has")])
def test_labels_that_are_unreadable_or_absent_are_an_error(command, server, label, named):
    labelled(label=label)
    done, _ = bench(command, "--method", "direct")
    assert (done.status, server.count) == (2, 0) and named in done.err


def test_the_table_has_the_known_figure_for_the_longer_one_on_pandalm(command, data):
    done = command("bench", str(data / "pandalm/testset-v1.json"), "--method", "direct")
    assert "| the shorter one wins | 0.3" in done.out
    assert "| the longer one wins | 0.570 (" in done.out and "| chance | 0.333 |" in done.out
