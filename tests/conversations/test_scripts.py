"""Conversations whose turns are written in the row."""

import json
import operator
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import pytest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.runnables import RunnableLambda
from langgraph.graph import MessagesState
from pydantic import BaseModel
from typing_extensions import TypedDict

from langgraph_jury import InputError, checks
from langgraph_jury.systems import conversation
from tests.cases.common import write_check, write_lines
from tests.cases.whole_runs import Acts, agent, calling, compared, figures, outcome, seen, visit
from tests.conversations.common import GOAL, SCRIPT, brief_user, graded, noted, own, said
from tests.experiments.helpers import graph_of, lines_of, quokka_judge, quokka_model

WHOLE = ["One.", "1: One.", "Two.", "3: Two.", "Three.", "5: Three."]


def echo(messages):
    """Tells how much of the conversation it has, and what was said last."""
    if isinstance(messages, str):
        return f"1: {messages}"
    last = messages[-1]
    return f"{len(messages)}: {last['content'] if isinstance(last, dict) else last.text}"


class Replaced(TypedDict):
    messages: list


class Keyed(TypedDict):
    question: str
    answer: str
    asked: Annotated[list, operator.add]


class Heard(BaseModel):
    text: str


def reply(state):
    return ("assistant", echo(state["messages"]))


KINDS = {
    "agent": lambda: agent(Acts(act=echo)),
    "reducer": lambda: graph_of(lambda s: {"messages": [reply(s)]}),
    "no reducer": lambda: graph_of(
        lambda s: {"messages": [*s["messages"], reply(s)]}, state=Replaced
    ),
    "only its reply": lambda: graph_of(lambda s: {"messages": [reply(s)]}, state=Replaced),
    "model": lambda: Acts(act=echo),
    "runnable": lambda: RunnableLambda(echo),
    "function": lambda: echo,
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_system_has_every_earlier_message_once(kind):
    for row in seen(KINDS[kind](), [SCRIPT], repeats=2):
        assert said(row) == WHOLE
        assert [m["role"] for m in row["messages"]] == ["user", "assistant"] * 3
        assert [m["content"] for m in row["question"]] == SCRIPT["turns"]


def test_a_graph_keeps_one_thread_and_is_sent_only_each_new_message():
    class Logged(TypedDict):
        messages: Annotated[list, operator.add]

    threads = []

    def node(state, config):
        threads.append(config["configurable"]["thread_id"])
        return {"messages": [reply(state)]}

    rows = seen(graph_of(node, state=Logged), [SCRIPT], repeats=2)
    assert [said(row) for row in rows] == [WHOLE] * 2
    assert sorted(map(threads.count, set(threads))) == [3, 3]


def test_a_graph_with_a_question_and_an_answer_gets_each_turn_and_keeps_its_state():
    def node(state):
        return {"answer": f"Heard {state['question']}", "asked": [state["question"]]}

    [row] = seen(graph_of(node, state=Keyed), [SCRIPT])
    for text, answer in zip(SCRIPT["turns"], said(row, "assistant"), strict=True):
        assert f"Heard {text}" in answer
    assert row["state"] == {"answer": "Heard Three.", "asked": SCRIPT["turns"]}


def test_a_structured_agent_has_an_answer_in_each_turn_and_no_tool_call():
    model = Acts(act=lambda messages: ("Heard", {"text": messages[-1].text}))
    [row] = seen(agent(model, response_format=ToolStrategy(Heard)), [SCRIPT])
    for text, answer in zip(SCRIPT["turns"], said(row, "assistant"), strict=True):
        assert text in answer
    assert (row["state"], row["tool_calls"]) == ({"structured_response": {"text": "Three."}}, [])


def test_the_calls_and_tokens_of_every_turn_count_once():
    system = agent(calling("visit", pen=3), [visit])
    [row] = seen(system, [SCRIPT])
    assert [call["result"] for call in row["tool_calls"]] == ["3"] * 3
    used = own(graded(system, [SCRIPT]))
    assert (used["tool_calls"], used["input_tokens"], used["ended"]) == (3, 600, {"script": 1})


@pytest.mark.parametrize("kind", ["agent", "model"])
def test_the_context_is_given_once(kind):
    [row] = seen(KINDS[kind](), [SCRIPT | {"context": "Be brief."}])
    assert said(row, "assistant") == ["2: One.", "4: Two.", "6: Three."]


@pytest.mark.filterwarnings("ignore:system is not given")
@pytest.mark.parametrize("kind", ["function", "graph"])
@pytest.mark.parametrize("names", [("goal", "facts", "turns"), ("aim", "known", "lines")])
def test_no_system_sees_the_goal_the_facts_a_later_turn_or_the_expected_calls(kind, names):
    given = []
    cells = dict(zip(names, ["Secret goal", "Secret facts", ["One.", "Later."]], strict=True))
    row = cells | {"wanted": ["secret_tool"], "shop": "Perth"}

    def function(question, context, metadata, config):
        given.append(repr([question, context, metadata, config]))
        return "Noted."

    def node(state, config):
        return {"messages": [("assistant", function(state, None, None, config["metadata"]))]}

    greedy = TypedDict("Greedy", MessagesState.__annotations__ | dict.fromkeys(row, object))
    system = function if kind == "function" else graph_of(node, state=greedy)
    columns = dict(zip(("goal", "facts", "turns"), names, strict=True))
    graded(system, [row], [checks.tool_calls("wanted")], user=brief_user(), columns=columns)
    first, second = given
    assert "Perth" in first and "Later." not in first and "Later." in second
    assert "secret" not in (first + second).lower()


def test_the_limit_of_calls_holds_for_all_turns_together():
    assert graded(Acts(act=echo), [SCRIPT], max_calls=3)["unanswered"] == 0
    short = graded(Acts(act=echo), [SCRIPT], max_calls=2, out="short")
    assert "over the limit of 2 model calls" in own(short)["first_error"]


@pytest.mark.parametrize(
    ("seconds", "error"), [(60, None), (101, "It timed out after 100 seconds.")]
)
def test_the_time_limit_holds_for_each_turn(monkeypatch, seconds, error):
    passed = []
    monkeypatch.setattr(conversation, "time", SimpleNamespace(perf_counter=lambda: sum(passed)))
    summary = graded(lambda question: passed.append(seconds) or "Noted.", [SCRIPT], timeout=100)
    assert own(summary)["first_error"] == error


def test_a_failure_in_a_later_turn_leaves_the_question_unanswered():
    summary = graded(lambda question: question.upper(), [SCRIPT])
    assert (summary["unanswered"], summary["void"], summary["responses"]) == (1, 0, 0)


@pytest.mark.parametrize(
    ("row", "options", "refusal"),
    [
        ({"turns": ["One.", " "]}, {}, "empty turn"),
        ({"turns": ["One.", 2]}, {}, "row 1, field 'turns'"),
        (GOAL, {}, "need a simulated user"),
        (SCRIPT, {"user": brief_user()}, "none has one"),
        (GOAL, {"user": brief_user(), "max_turns": 0}, "max_turns"),
    ],
)
def test_a_conversation_that_cannot_be_held_is_refused(row, options, refusal):
    with pytest.raises(InputError, match=refusal):
        graded(noted, [row], **options)


def test_a_comparison_judges_every_turn_and_not_only_the_last():
    def early(question):
        return "A quokka." if question == "One." else "Noted."

    model = quokka_model()
    summary = compared(noted, early, [SCRIPT], quokka_judge(model))
    assert outcome(summary) == (0, 0, 1)
    assert all("whole conversation" in prompt for prompt in model.prompts)
    assert lines_of(Path("run/answers.jsonl"))[0]["response"]["ended"] == "script"


def test_the_command_reads_turns_from_a_cell_of_a_table(command):
    Path("rows.csv").write_text('turns\n"[""One."", ""Two.""]"\n')
    Path("bot.py").write_text("def bot(question):\n    return 'Noted.'\n")
    rubric = write_check("def check(row):\n    return len(row['messages']) == 4\n")
    done = command("grade", "rows.csv", "--system", "bot.py:bot", *rubric, "--json", model=())
    assert done.status == 0, done.err
    summary = json.loads(done.out)
    assert (summary["pass_rate"], own(summary)["ended"]) == (1, {"script": 1})


def test_mt_bench_is_asked_in_both_of_its_turns(data):
    path = data / "mt_bench/question.jsonl"
    rows = seen(echo, path)
    assert sorted(said(r, "user") for r in rows) == sorted(q["turns"] for q in lines_of(path))
    assert sum("Turn 2: " in (row["reference"] or "") for row in rows) > 30


def test_recorded_mt_bench_answers_are_a_side_with_both_turns(data):
    recorded = data / "mt_bench/model_answer/gpt-4.jsonl"
    turns = {each["question_id"]: each["choices"][0]["turns"] for each in lines_of(recorded)}
    asked = [q for q in lines_of(data / "mt_bench/question.jsonl") if q["question_id"] in turns]
    summary = compared(recorded, lambda question: "A quokka.", write_lines("some.jsonl", asked))
    assert (outcome(summary), summary["unanswered"]) == ((0, 0, 40), 0)
    assert figures(summary)["old"]["ended"] == {"script": 40}
    for line in lines_of(Path("run/answers.jsonl")):
        if line["system"] == "old":
            assert said(line["response"], "assistant") == turns[int(line["id"])]
