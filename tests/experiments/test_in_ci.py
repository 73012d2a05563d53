"""The gate as an assertion, the changes since an earlier run, and the example."""

import re
import runpy
from pathlib import Path

import pytest

from langgraph_jury import compare, summarize
from langgraph_jury.testing import assert_gate_passed
from tests.examples import replace_every_model
from tests.experiments.helpers import QUESTIONS, quokka, quokka_judge, varied, wombat

EXAMPLE = Path(__file__).parents[2] / "examples/compare/test_new_assistant.py"


def compared(old, new, out, questions=QUESTIONS, **options):
    systems = {"old": old, "new": new}
    return compare(systems, questions, judge=quokka_judge(), out=out, controls=False, **options)


def test_a_failed_gate_gives_its_reason_three_pairs_and_the_page(run):
    assert_gate_passed(compared(varied(wombat), varied(quokka), run, gate="better"))
    summary = compared(varied(quokka), varied(wombat), run, gate="not-worse")
    with pytest.raises(AssertionError) as raised:
        assert_gate_passed(summary)
    text = str(raised.value)
    assert summary["gate"]["reason"] in text and str(run / "report.html") in text
    assert text.count("old won: Name animal") == len(re.findall("new: .* A wombat", text)) == 3


def test_a_summary_without_a_gate_does_not_pass(run):
    with pytest.raises(AssertionError, match="no gate"):
        assert_gate_passed(compared(wombat, quokka, run))


def test_changes_are_matched_by_question_and_system_whatever_the_order(run, tmp_path):
    earlier = tmp_path / "earlier"
    systems = {"new": quokka, "old": wombat}
    compare(systems, QUESTIONS[:4], judge=quokka_judge(), out=earlier)

    def new(question):
        return wombat(question) if question == QUESTIONS[2] else quokka(question)

    compared(wombat, new, run, QUESTIONS[5:0:-1], repeats=2)
    changes = summarize(run, against=earlier)["against"]
    assert (changes["shared"], changes["only_before"], changes["only_now"]) == (3, 1, 2)
    assert [(c["question"], c["before"], c["now"]) for c in changes["changed"]] == [
        (QUESTIONS[2], "b", "tie")
    ]


def test_the_example_is_ten_lines_and_runs_both_agents_to_a_gate(server, monkeypatch):
    replace_every_model(server, monkeypatch)
    assert len(EXAMPLE.read_text().splitlines()) <= 10
    runpy.run_path(str(EXAMPLE))["test_the_new_assistant_is_not_worse"]()
    assert any("look_up" in str(call.body.get("tools")) for call in server.calls)


def test_a_question_that_is_no_longer_answered_is_a_change(run, tmp_path):
    earlier = tmp_path / "earlier"
    compared(wombat, quokka, earlier, ["One?", "Two?"])
    compared(wombat, lambda question: {"One?": "A quokka."}[question], run, ["One?", "Two?"])
    for now, then, outcomes in ((run, earlier, ("b", "failed")), (earlier, run, ("failed", "b"))):
        (change,) = summarize(now, against=then)["against"]["changed"]
        assert (change["question"], change["before"], change["now"]) == ("Two?", *outcomes)


def test_the_grading_example_is_ten_lines_and_runs_its_agent_to_a_gate(server, monkeypatch):
    replace_every_model(server, monkeypatch)
    example = EXAMPLE.with_name("test_assistant.py")
    assert len(example.read_text().splitlines()) <= 10
    summaries = []
    monkeypatch.setattr("langgraph_jury.testing.assert_gate_passed", summaries.append)
    runpy.run_path(str(example))["test_the_assistant_is_mostly_right"]()
    assert (summaries[0]["responses"], summaries[0]["failed"]) == (25, 0)
    assert "pass rate" in summaries[0]["gate"]["reason"]
