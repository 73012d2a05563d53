"""`checks.tool_calls`, and the chance that several attempts all pass."""

import json
from itertools import count

import pytest
from langchain_core.tools import tool

from langgraph_jury import (
    InputError,
    checks,
    create_bsm_judge,
    create_grader,
    judge_pairs,
    summarize,
)
from tests.cases.common import said, write_check, write_lines
from tests.cases.whole_runs import FEW, agent, calling, compared, figures, visit
from tests.conversations.common import graded, own


def call(name, **args):
    return {"name": name, "args": args}


ONE, TWO, LOOK = call("refund", order=1), call("refund", order=2), call("look_up", order=1)


def run_of(*calls):
    messages = []
    for number, each in enumerate(calls):
        made = {"name": each["name"], "args": each["args"], "id": str(number)}
        result = {"role": "tool", "content": "Fine.", "tool_call_id": str(number)}
        messages += [{"role": "assistant", "content": "", "tool_calls": [made]}]
        messages += [result | each.get("result", {})]
    return [*messages, {"role": "assistant", "content": "Done."}]


def checked(expected, made, **options):
    row = {"question": "Refund me.", "response": run_of(*made), "expected_tools": expected}
    grader = create_grader(None, criteria=[checks.tool_calls(**options)])
    [result] = judge_pairs(grader, [row])
    return result


@pytest.mark.parametrize(
    ("expected", "made", "options"),
    [
        ([], [], {}),
        ([ONE, TWO], [TWO, ONE], {}),
        ([ONE, TWO], [ONE, TWO], {"order": "exact"}),
        ([ONE, TWO], [TWO, LOOK, ONE], {"order": "contains"}),
        ([ONE], [LOOK, ONE], {"only": ["refund"]}),
        ([LOOK, ONE], [ONE], {"only": "refund"}),
        ([ONE], [TWO], {"args": False}),
        ([{"name": "refund"}, ONE], [ONE, TWO], {}),
        (["refund"], [TWO], {}),
        ([{"name": "refund", "kwargs": {"order": 1}}], [ONE], {}),
        (json.dumps([ONE]), [ONE], {}),
        ([ONE], [TWO | {"result": {"status": "error"}}, ONE], {}),
        ([], [ONE | {"result": {"content": "Error: too late."}}], {}),
    ],
)
def test_the_expected_calls_pass(expected, made, options):
    assert checked(expected, made, **options)["passed"] is True


@pytest.mark.parametrize(
    ("expected", "made", "options", "reason"),
    [
        ([ONE], [], {}, 'Missing: refund({"order": 1}).'),
        ([ONE, ONE], [ONE], {"args": False}, "Missing: refund("),
        ([ONE], [LOOK], {"order": "contains"}, "Missing: refund("),
        ([ONE], [ONE | {"result": {"content": "Error: no."}}], {}, "Missing: refund("),
        ([ONE], [ONE, LOOK], {}, 'Extra: look_up({"order": 1}). If such a call is harmless'),
        ([ONE], [ONE, ONE], {"only": ["refund"]}, 'Extra: refund({"order": 1}).'),
        ([ONE], [LOOK], {}, 'Missing: refund({"order": 1}). Extra: look_up({"order": 1}).'),
        ([ONE], [TWO], {}, "In refund, order is 2 and should be 1."),
        ([ONE], [call("refund", order="1")], {}, "order is '1' and should be 1"),
        ([call("refund")], [ONE], {}, "order is 1 and should be absent"),
        ([call("f", a=[{"b": 1}])], [call("f", a=[{"b": 2}])], {}, "a.0.b is 2 and should be 1"),
        ([ONE, TWO], [TWO, ONE], {"order": "exact"}, "Out of order: expected refund("),
    ],
)
def test_other_calls_fail_with_the_reason(expected, made, options, reason):
    result = checked(expected, made, **options)
    assert result["passed"] is False and reason in result["feedback"]


@pytest.mark.parametrize(
    ("expected", "options", "refusal"),
    [
        ([], {"order": "strict"}, "contains"),
        ([], {"only": []}, "`only` is empty"),
        ([], {"args": "no"}, "True or False"),
        (None, {}, "'expected_tools' is missing"),
        ("refund", {}, "is not a list"),
        ([{"args": {}}], {}, 'needs a "name"'),
        ([{"name": "refund", "params": {}}], {}, "has the key 'params'"),
        ([ONE], {"only": ["refund", "refunds"]}, "`only` names 'refunds'"),
        ([ONE], {"only": ["cancel"]}, "`only` names 'cancel'"),
    ],
)
def test_a_check_that_cannot_work_is_refused(expected, options, refusal):
    with pytest.raises(InputError, match=refusal):
        checked(expected, [ONE], **options)


def test_a_name_that_no_row_has_only_gives_a_warning_where_the_tools_are_unseen():
    with pytest.warns(UserWarning, match="No row has a call of 'cancel'"):
        assert checked([ONE], [ONE], only=["refund", "cancel"])["passed"]


@pytest.mark.parametrize("expected", [[], ["refund"]])
def test_a_name_that_the_agents_graph_lacks_is_refused_before_any_call(expected):
    model, rows = calling("visit", pen=3), [{"question": "Go.", "expected_tools": expected}]
    with pytest.raises(InputError, match="`only` names 'cancel'"):
        graded(agent(model, [visit]), rows, [checks.tool_calls(only=["visit", "cancel"])])
    assert model.asked == []


@pytest.mark.parametrize("named", [visit, tool(visit)])
def test_the_check_takes_a_dotted_path_and_the_tools_themselves(named):
    rows = [{"question": f"Pen {n}.", "task": {"calls": [call("visit", pen=n)]}} for n in (3, 4)]
    check = checks.tool_calls("task.calls", only=[named])
    assert graded(agent(calling("visit", pen=3), [visit]), rows, [check])["pass_rate"] == 0.5


IS_DONE = {"Done": lambda row: "Done" in row["response"]}


def trials(*replies, **fields):
    return [{"question": "Refund order 1.", "response": each, **fields} for each in replies]


def numbered(rows, **fields):
    return [row | {"trial": n, "question": f"Wording {n}."} | fields for n, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (trials("Done.", "No.", "Done!"), [2 / 3, 1 / 3, 0]),
        (trials("Done.", context="A") + trials("No.", context="B"), [0.5]),
        (trials("Done.", reference="A") + trials("No.", reference="B"), [0.5]),
        (trials("Done.", "Done!") + trials("No.", question="Other."), [0.5, 1]),
    ],
)
def test_recorded_trials_of_one_task_give_the_chance_that_all_pass(rows, expected):
    summary = summarize(judge_pairs(create_grader(None, criteria=IS_DONE), rows))
    assert summary["pass_k"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["task_id", "id"])
@pytest.mark.parametrize("source", ["file", "list"])
def test_rows_with_a_trial_belong_together_whatever_their_wording(source, name):
    rows = numbered(trials("Done.", "Done.", "No."), **{name: "seven"})
    given = write_lines("trials.jsonl", rows) if source == "file" else rows
    summary = summarize(judge_pairs(create_grader(None, criteria=IS_DONE), given))
    assert summary["pass_k"] == pytest.approx([2 / 3, 1 / 3, 0])


def test_the_command_prints_the_chances(command):
    rubric = write_check("def check(row):\n    return 'Done' in row['response']\n")
    rows = write_lines("trials.jsonl", trials("Done.", "No."))
    assert command("grade", rows, *rubric, "--out", "run", model=()).status == 0
    assert "k attempts at a question all pass is 50" in said(command("report", "run", model=()))


def flaky():
    """Right on three in four attempts at the first question, and on all at the second."""
    attempts = count()
    return lambda question: "No." if question == FEW[0] and not next(attempts) else "Done."


FLAKY = [(3 / 4 + 1) / 2, (1 / 2 + 1) / 2, (1 / 4 + 1) / 2, 1 / 2]


def test_repeats_give_a_figure_for_each_number_of_attempts():
    summary = graded(flaky(), FEW, IS_DONE, repeats=4)
    assert summary["pass_k"] == own(summary)["pass_k"] == pytest.approx(FLAKY)


def test_in_a_comparison_an_attempt_must_meet_every_function():
    criteria = IS_DONE | {"Brief": lambda row: len(row["response"]) < 9}
    judge = create_bsm_judge(None, criteria=criteria)
    summary = compared(lambda question: "Done, at long last.", flaky(), FEW, judge, repeats=4)
    assert figures(summary)["old"]["pass_k"] == [0] * 4
    assert summary["pass_k"] == figures(summary)["new"]["pass_k"] == pytest.approx(FLAKY)


def test_tau_benchs_rewards_give_its_figures(data):
    grader = create_grader(None, criteria={"Reward": lambda row: row["metadata"]["reward"]})
    summary = summarize(judge_pairs(grader, data / "tau_bench/gpt-4o-airline.json"))
    assert (summary["questions"], summary["responses"]) == (25, 100)
    assert summary["pass_k"] == pytest.approx([0.49, 0.3867, 0.34, 0.32], abs=5e-5)


def test_the_check_agrees_with_tau_benchs_reward_on_96_of_100_runs(data):
    writing = ["book_reservation", "cancel_reservation", "send_certificate"]
    writing += [f"update_reservation_{part}" for part in ("baggages", "flights", "passengers")]
    grader = create_grader(None, criteria=[checks.tool_calls("info.task.actions", only=writing)])
    rows = judge_pairs(grader, data / "tau_bench/gpt-4o-airline.json")
    differing = [r["passed"] for r in rows if r["passed"] != bool(r["metadata"]["reward"])]
    assert (len(rows), differing) == (100, [True] * 4)
