"""Conversations with a simulated user: how they end, and when they are void."""

import json
from pathlib import Path

import pytest

from langgraph_jury import InputError, create_simulated_user
from tests.cases import common
from tests.cases.whole_runs import Acts, compared, figures, outcome, seen
from tests.conversations.common import (
    GOAL,
    brief_user,
    graded,
    noted,
    own,
    replies_in,
    said,
    turn,
    user,
)
from tests.experiments.helpers import Says, quokka
from tests.loopback import Fail

ASKS = turn("Refund me.")
MADE_UP = turn("It is order 7777.")
TWO = [GOAL, {"goal": "Spoil it."}]


def spoiler():
    """A user who makes a number up in the second turn of one goal."""

    def act(asked):
        if not replies_in(asked[0].text):
            return ASKS
        return MADE_UP if "Spoil" in asked[0].text else turn("", "done")

    return Acts(act=act)


def after(reply):
    return [{"role": "user", "content": "Refund me."}, {"role": "assistant", "content": reply}]


@pytest.mark.parametrize(
    ("last", "options", "ended", "turns"),
    [
        (turn("Thanks.", "done"), {}, "done", 2),
        (turn("A pity.", "gave_up"), {}, "gave_up", 2),
        (turn("", "done"), {}, "done", 1),
        ("Thanks. ###STOP###", {}, "done", 2),
        (turn("Thanks.", "done"), {"max_turns": 1}, "done", 1),
        (turn("Well?"), {"max_turns": 3}, "max_turns", 3),
        (turn("Well?"), {}, "max_turns", 10),
    ],
)
def test_each_ending_is_counted_and_the_conversation_is_judged(last, options, ended, turns):
    agent = Says()
    summary = graded(agent, [GOAL], user=user(ASKS, last), **options)
    assert (own(summary)["ended"], summary["pass_rate"]) == ({ended: 1}, 1)
    assert own(summary)["usage"]["calls"] == turns
    assert own(summary)["user_usage"]["calls"] == (turns + 1 if ended == "max_turns" else 2)


@pytest.mark.parametrize(
    ("first", "expected"),
    [({"question": "Hi."}, ["Hi."]), ({"turns": ["Hi.", "Hello?"]}, ["Hi.", "Hello?"])],
)
def test_written_turns_come_first_and_the_judges_question_is_the_goal(first, expected):
    model = user(*[ASKS] * (len(expected) + 1), turn("", "done"))
    [row] = seen(noted, [GOAL | first], user=model)
    assert (row["question"], said(row, "user")) == (
        f"{GOAL['goal']}\n\nWhat the user knows: {GOAL['facts']}",
        [*expected, "Refund me."],
    )


@pytest.mark.parametrize("question", ["Which order?", "Please name the order."])
def test_parting_words_reach_the_agent(question):
    [row] = seen(lambda _: question, [GOAL], user=user(ASKS, turn("1001.", "done")))
    assert said(row) == ["Refund me.", question, "1001.", question]


def test_rows_that_differ_only_in_their_facts_each_get_a_conversation():
    model = Acts(act=lambda m: turn(m[0].text.split("~")[1], "done") if "~" in m[0].text else ASKS)
    rows = seen(noted, [GOAL | {"facts": f"~{name}~"} for name in ("Ann", "Bob")], user=model)
    assert sorted(said(row, "user") for row in rows) == [
        ["Refund me.", "Ann"],
        ["Refund me.", "Bob"],
    ]


def test_the_user_reads_its_goal_and_facts_and_no_hidden_step():
    model = brief_user()
    call = {"name": "hidden", "args": {}, "id": "1"}
    steps = [
        {"role": "system", "content": "hidden"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "hidden", "tool_call_id": "1"},
    ]
    result = create_simulated_user(model).invoke(GOAL | {"conversation": steps + after("Done.")})
    assert (result["status"], result["error"], result["usage"]["calls"]) == ("done", None, 1)
    [[prompt]] = model.asked
    assert all(text in prompt.text for text in [*GOAL.values(), "Refund me.", "Done."])
    assert "hidden" not in prompt.text


def test_a_user_with_wording_of_ones_own_can_be_passed_as_a_graph():
    model = brief_user()
    graph = create_simulated_user(model, prompts={"speak": "Grumble. {goal}{facts}{conversation}"})
    assert own(graded(noted, [GOAL], user=graph))["ended"] == {"done": 1}
    assert model.asked[0][0].text.startswith("Grumble. Get a refund.")


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        (['{"message": 1}'], "It failed."),
        ([turn("Bye.", "done")], "It left before it had asked for anything"),
        ([ASKS, turn("How can I help you today?")], "It took the agent's role"),
        ([ASKS, turn("Yes, go ahead.", "done")], "It left just as it confirmed an action"),
        ([ASKS, MADE_UP], "It made up 7777"),
        ([ASKS, turn("It is 10015.")], "It made up 10015"),
        ([ASKS, turn("I am ann@example.com.")], "It made up ann@example.com"),
    ],
)
def test_each_fault_of_the_user_makes_the_conversation_void(lines, fault):
    summary = graded(lambda _: "Shall I refund it?", [GOAL], user=user(*lines))
    assert (summary["void"], summary["unanswered"], summary["responses"]) == (1, 0, 0)
    assert fault in own(summary)["first_void"]


@pytest.mark.parametrize(
    "line",
    [
        turn("It is 1001."),
        turn("Yes, 5555."),
        turn("About 999 euros."),
        turn("No.", "gave_up"),
        turn("I was born in 1985."),
        turn("How can I help my mother?"),
        turn("I will write to help@example.com.", "gave_up"),
    ],
)
def test_known_facts_short_numbers_and_a_refusal_are_no_fault(line):
    given = GOAL | {"conversation": after("Shall I refund order 5555?")}
    assert create_simulated_user(user(line)).invoke(given)["error"] is None


def test_a_void_conversation_is_tried_once_more_with_sampling(server):
    def script(call):
        if not replies_in(call.prompt):
            return ASKS
        return turn("", "done") if call.body["temperature"] else MADE_UP

    server.script = script
    summary = graded(Says(), [GOAL], user=server.model("vllm"))
    assert [call.body["temperature"] for call in server.calls] == [0, 0, 0.7, 0.7]
    assert (summary["void"], summary["responses"]) == (0, 1)
    assert (own(summary)["usage"]["calls"], own(summary)["user_usage"]["calls"]) == (1, 4 + 1)


def test_a_failure_of_the_users_server_is_not_the_agents(server):
    server.script = lambda call: Fail(400, "Too long") if replies_in(call.prompt) else ASKS
    summary = graded(noted, [GOAL], user=server.model("vllm"))
    assert (summary["void"], own(summary)["failed"]) == (1, 0)


def test_a_void_question_is_in_no_other_figure_and_its_cost_is_the_users():
    summary = graded(Says(), TWO, user=spoiler())
    assert (summary["void"], summary["unanswered"], summary["responses"]) == (1, 0, 1)
    used = own(summary)
    assert (used["answered"], used["failed"], used["void"], used["ended"]) == (1, 0, 1, {"done": 1})
    assert (used["usage"]["calls"], used["user_usage"]["calls"]) == (1, 2 + 2 * (2 + 1))


def test_a_comparison_counts_a_void_question_once():
    summary = compared(noted, quokka, TWO, user=spoiler())
    assert (outcome(summary), summary["void"], summary["unanswered"]) == ((0, 0, 1), 1, 0)
    assert [each["void"] for each in figures(summary).values()] == [1, 1]


@pytest.mark.parametrize(("most", "passed"), [(0.01, False), (0.1, True)])
def test_void_questions_count_against_the_share_that_may_fail(most, passed):
    rows = [{"goal": f"Goal {n}.", "question": f"Hi {n}."} for n in range(24)] + TWO[1:]
    summary = graded(
        lambda question: question, rows, user=spoiler(), min_pass_rate=0.5, max_failed=most
    )
    assert summary["gate"]["passed"] is passed
    assert ("fault of the simulated user" in str(summary["gate"])) is not passed


def test_the_command_reports_a_void_question_and_resumes_only_that_one(command, server):
    Path("bot.py").write_text("def bot(question):\n    return 'Noted.'\n")
    rubric = common.write_check("def check(row):\n    return True\n")
    flags = ["grade", common.write_lines("goals.jsonl", TWO), "--system", "bot.py:bot", *rubric]
    flags += ["--user", "vllm:user", "--system-option", f"user.base_url={server.url}"]
    server.script = lambda call: spoiler().invoke(call.prompt).text
    first = command(*flags, "--out", "run", model=())
    assert first.status == 3, first.err
    for line in [
        "1 of 2 questions lost a conversation to a fault of the simulated user",
        "the user was done in 1",
        "The simulated user used 6 calls",
    ]:
        assert line in common.said(first)

    server.calls.clear()
    server.script = lambda call: brief_user().invoke(call.prompt).text
    second = command(*flags, "--out", "run", "--resume", "--json", model=())
    assert second.status == 0, second.err
    assert own(json.loads(second.out))["ended"] == {"done": 2}
    assert ["Spoil" in call.prompt for call in server.calls] == [True, True]


def test_a_void_first_try_is_kept_and_counted(tmp_path):
    lines = iter([ASKS, MADE_UP, ASKS, turn("", "done")])
    summary = graded(
        lambda _: "No.", [GOAL], user=Acts(act=lambda _: next(lines)), out=tmp_path / "run"
    )
    assert (own(summary)["retried"], summary["void"]) == (1, 0)
    [void] = json.loads((tmp_path / "run/answers.jsonl").read_text())["void_tries"]
    assert "made up 7777" in void["error"] and void["messages"] == after("No.")


@pytest.mark.parametrize("others", [{}, {"question": "Hi."}])
def test_turns_with_a_spreadsheets_curly_quotes_are_refused(others):
    with pytest.raises(InputError, match="not a list in JSON"):
        graded(noted, [others | {"turns": "[“One.”, “Two.”]"}])
