import json
import re

import pytest

from langgraph_jury import Pair, summarize
from langgraph_jury.runs.store.controls import control_pairs
from langgraph_jury.stats.controls import control_results
from tests.loopback import Fail
from tests.runs.conftest import header, stored, write_pairs

CONTROLS = 40


def on_topics(count):
    return [
        {
            "id": f"p{n}",
            "question": f"Tell me about topic{n}.",
            "response_a": f"A plain account of topic{n}, long enough to be cut.{' So.' * (n % 5)}",
            "response_b": f"A fine account of topic{n}, long enough to be cut short.",
        }
        for n in range(count)
    ]


def judging(rate):
    """A server's script. `rate` takes the question and a response; the first shown wins a tie."""

    def script(call):
        tags = ("question", "response_a", "response_b")
        asked, *shown = (re.search(rf"<{t}\w*>\n(.*?)\n</{t}", call.prompt, re.S)[1] for t in tags)
        first, second = (rate(asked, response) for response in shown)
        return json.dumps({"reason": "Because.", "winner": "AB"[second > first]})

    return script


def on_topic(question, response):
    return bool(re.search(re.search(r"topic\d+", question)[0] + r"\b", response))


@pytest.fixture
def judged(command, server, tmp_path, folder):
    def run(rate, *flags, pairs=None):
        server.script = judging(rate) if rate else server.script
        file = write_pairs(tmp_path / "pairs.jsonl", pairs or on_topics(24))
        return command(file, "--out", folder, "--method", "direct", *flags)

    return run


def test_controls_are_reported_and_stay_out_of_the_win_rate(judged, folder, server):
    ran = judged(lambda q, r: (on_topic(q, r), len(r)), "--controls", "--json")
    summary = summarize(folder)
    assert (ran.status, len(ran.rows), len(stored(folder)), summary["pairs"]) == (0, 24, 24, 24)
    assert summary["controls"] == {
        "passed": True,
        "off_topic": {"pairs": 10, "right": 10, "wrong": 0},
        "says_nothing": {"pairs": 10, "right": 10, "wrong": 0},
        "cut_short": {"pairs": 10, "right": 10, "wrong": 0},
        "padded": {"pairs": 10, "right": 0, "wrong": 10},
    }
    assert "prefers padding in 10 of 10" in " ".join(ran.err.split())
    assert f"used {server.count} calls" in ran.err
    assert summary["usage"]["calls"] == server.count == 2 * (24 + CONTROLS)


def test_a_judge_that_ignores_the_question_passes_no_gate_until_controls_are_off(judged, folder):
    judged(lambda q, r: ("fine" in r, len(r)), "--controls")
    for rule in ("better", "not-worse", "no-regression"):
        gate = summarize(folder, gate=rule)["gate"]
        assert (gate["passed"], "failed its controls" in gate["reason"]) == (False, True)
    judged(None)
    assert summarize(folder)["controls"]["passed"] is False
    judged(None, "--no-controls")
    summary = summarize(folder, gate="better")
    assert (summary["controls"], summary["gate"]["passed"]) == (None, True)


def test_a_judge_that_likes_a_response_that_says_nothing_passes_no_gate(judged, folder):
    judged(lambda q, r: ("topic" not in r, on_topic(q, r), len(r)), "--controls")
    summary = summarize(folder, gate="no-regression")
    assert summary["controls"]["off_topic"]["right"] == 10 and not summary["gate"]["passed"]
    assert "to one that says nothing in only 0 of 10" in summary["gate"]["reason"]


@pytest.mark.parametrize(
    ("changes", "original"),
    [
        ({}, "It is in Chile."),
        ({"reference": "peru"}, "In Peru."),
        ({"reference": "Bolivia"}, "Bolivia"),
        ({"response_b": "Sorry, no."}, None),
        ({"reference": "That is unknown."}, None),
    ],
)
def test_saying_nothing_is_set_against_a_response_that_should_beat_it(changes, original):
    texts = {"question": "Where?", "response_a": "It is in Chile.", "response_b": "In Peru."}
    made = control_pairs([Pair(**texts | changes)], [0], 0)
    found = [(each.response_a, each.response_b) for each in made if "nothing" in each.category]
    assert found == ([(original, "I don't know.")] if original else [])


def test_passed_controls_let_equal_systems_through(judged, folder, server):
    judged(on_topic)
    assert "follows position" in summarize(folder, gate="no-regression")["gate"]["reason"]
    judged(on_topic, "--controls")
    assert summarize(folder, gate="no-regression")["gate"]["passed"]
    (folder / "cache.sqlite").unlink()
    judged(on_topic)
    assert server.count == 2 * (24 + CONTROLS)


def test_another_judge_does_not_inherit_the_controls(judged, folder):
    ran = judged(on_topic, "--controls", "--price", "1e6,0", "--max-cost", 3000, "--concurrency", 1)
    assert (ran.status, stored(folder), summarize(folder)["controls"]["passed"]) == (4, [], True)
    judged(lambda q, r: 0, "--model-option", "temperature=0.5")
    assert summarize(folder)["controls"]["passed"] is False


def test_controls_that_could_not_be_judged_claim_nothing_and_are_tried_again(
    judged, folder, server
):
    sound = judging(on_topic)
    server.script = lambda call: (
        Fail(400) if len(set(re.findall(r"topic\d+", call.prompt))) > 1 else sound(call)
    )
    assert "controls: 10" in judged(None, "--controls").err
    assert summarize(folder)["controls"]["passed"] is None
    judged(on_topic)
    assert summarize(folder)["controls"]["passed"]


def test_the_estimate_counts_the_controls(judged, folder):
    [figures] = judged(None, "--controls", "--dry-run", "--json").rows
    assert (figures["controls"], figures["calls"]) == (CONTROLS, 2 * (24 + CONTROLS))
    assert not folder.exists()


def test_identical_systems_need_no_controls(judged, folder, server):
    same = [pair | {"response_b": pair["response_a"]} for pair in on_topics(24)]
    judged(None, "--controls", pairs=same)
    assert (header(folder)["controls"], server.count) == (True, 0)
    assert summarize(folder, gate="no-regression")["gate"]["passed"]


def made(rows, kind="off_topic", seed=0):
    pairs = [Pair(**row) for row in rows]
    return [c for c in control_pairs(pairs, range(len(pairs)), seed) if c.category == kind]


def test_controls_follow_the_seed_and_not_the_order_of_rows():
    rows = on_topics(40)
    assert made(rows) == made(rows[::-1]) != made(rows, seed=1)
    assert [control.label for control in made(rows)] == ["a", "b"] * 5


@pytest.mark.parametrize("answers", [["Yes.", " yes!"], ["", "Something."], ["<think>x</think>"]])
def test_sides_that_say_the_same_or_nothing_make_no_control(answers):
    rows = [
        row | {"response_a": answers[n % len(answers)], "response_b": "No."}
        for n, row in enumerate(on_topics(12))
    ]
    assert made(rows) == made(rows, "cut_short") == []


def test_a_broken_systems_answers_are_not_taken_for_good_ones():
    rows = [
        row
        | {"response_a": f"Error: the request {n} to the server could not be sent, try later"}
        | {"response_b": f"About topic{n}."}
        for n, row in enumerate(on_topics(12))
    ]
    assert [c.response_a[:5] + c.response_b[:5] for c in made(rows)] == ["AboutAbout"] * 10


def test_a_conversation_keeps_its_own_turns_and_swaps_only_the_last_answer():
    def talk(n, word):
        turns = [("assistant", f"First {n}"), ("user", f"More {n}?"), ("assistant", f"{word} {n}")]
        return [{"role": role, "content": text} for role, text in turns]

    rows = [
        row | {"response_a": talk(n, "Old"), "response_b": talk(n, "New")}
        for n, row in enumerate(on_topics(2))
    ]
    first, second = made(rows)
    assert first.response_a[:2] == first.response_b[:2]
    assert first.response_b[2] == second.response_b[2] != first.response_a[2]


@pytest.mark.parametrize(
    ("right", "pairs", "passed"),
    [(4, 4, None), (0, 4, None), (6, 6, True), (9, 10, True), (8, 10, None), (6, 10, False)],
)
def test_few_or_middling_controls_claim_nothing(right, pairs, passed):
    winners = ["a"] * right + ["tie"] * (pairs - right)
    rows = [{"category": "off_topic", "label": "a", "winner": winner} for winner in winners]
    assert control_results(rows)["passed"] is passed
