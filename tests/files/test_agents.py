"""Messages, context and metadata in files."""

import json

import pytest

from langgraph_jury.errors import InputError
from langgraph_jury.files.pairs import load_pairs, read_pairs
from langgraph_jury.records import Verdict
from tests.files.test_pairs import chat, row, texts
from tests.files.test_tables import as_csv


def chosen(pair):
    return getattr(pair, f"response_{pair.label}")


def test_a_system_prompt_tools_and_passages_are_context_in_any_format(save):
    more = {"System": "Be brief.", "tools": [{"name": "find"}], "contexts": ["one", "two"]}
    [pair] = read_pairs(save("a.jsonl", [row(**more)]))
    assert pair.context == ["System prompt: Be brief.", 'Tools: [{"name": "find"}]', "one", "two"]
    cells = {name: str(cell) for name, cell in row(**more).items()}
    assert read_pairs(save("a.csv", as_csv([[*cells], [*cells.values()]]))) == [pair]


def test_context_changes_the_id_and_metadata_does_not(save):
    def read(columns=None, **more):
        return read_pairs(save("a.jsonl", [row(**more)]), columns=columns)[0]

    assert read(context="c").id != read().id
    assert read(tools="[]", system="") == read(context="c", columns={"context": ""}).model_copy(
        update={"metadata": {}}
    )
    kept = read(cost=0.5, tags=["x"], empty="", metadata={"run": 7})
    assert (kept.id, kept.metadata) == (read().id, {"cost": 0.5, "tags": ["x"], "run": 7})
    assert read(cost=0.5, columns={"metadata": ""}) == read()


def test_verdicts_give_back_their_context_and_metadata(save):
    pairs = read_pairs(save("a.jsonl", [row(system="s", cost=1), row("r", contexts=["c"])]))
    verdict = Verdict(winner="a", status="ok", margin=0.5, consistent=True).model_dump()
    assert read_pairs(save("b.jsonl", [pair.model_dump() | verdict for pair in pairs])) == pairs


def test_a_tool_call_is_kept_with_its_numbers(save):
    def calls(name):
        call = {"name": name, "args": {"amount": 1.5}, "id": "x"}
        return [*chat("q"), {"role": "assistant", "content": None, "tool_calls": [call]}]

    [pair] = read_pairs(save("a.jsonl", [{"chosen": calls("pay"), "rejected": calls("drop")}]))
    assert pair.question == "q"
    assert chosen(pair)[0]["tool_calls"] == [
        {"name": "pay", "args": {"amount": 1.5}, "id": "call_1"}
    ]


def test_sharegpt_steps_stay_in_the_question(save):
    steps = {"human": "q", "function_call": '{"name": "rooms"}', "observation": "north"}
    sides = {side: {"from": "gpt", "value": side} for side in ("chosen", "rejected")}
    line = {"conversations": [{"from": k, "value": v} for k, v in steps.items()], **sides}
    [pair] = read_pairs(save("a.jsonl", [line]))
    assert [message["role"] for message in pair.question] == ["user", "assistant", "tool"]
    assert chosen(pair) == [{"role": "assistant", "content": "chosen"}]


@pytest.mark.parametrize("suffix", ["", "_messages"])
def test_blocks_are_read_and_one_that_cannot_be_is_an_error(save, suffix):
    def line(block):
        ask = [{"type": "text", "value": "q"}]
        bad = [{"type": "text", "value": "bad"}]
        return {"chosen" + suffix: chat(ask, [block]), "rejected" + suffix: chat(ask, bad)}

    good = line({"type": "text", "value": "good"})
    [pair] = read_pairs(save("a.jsonl", [good]))
    assert (pair.question, chosen(pair)) == ("q", "good")
    with pytest.raises(InputError, match=f"row 2, field 'chosen{suffix}': message 2"):
        read_pairs(save("b.jsonl", [good, line({"type": "text", "words": "good"})]))


@pytest.mark.parametrize("sides", [(chat("q", "good"), chat("q", "bad")), ("good", "bad")])
def test_the_chosen_answer_is_no_part_of_the_question(save, sides):
    line = {"messages": chat("q", "good"), "chosen": sides[0], "rejected": sides[1]}
    [pair] = read_pairs(save("a.jsonl", [line]))
    assert (pair.question, chosen(pair)) == ("q", "good")


@pytest.mark.parametrize("saved", [json.dumps, str, lambda it: str(it).replace("}, {", "}\n {")])
def test_messages_saved_as_text_are_messages_in_any_column(save, saved):
    sides = chat("动物？"), chat("q", "x", "more", "x2")[1:], chat("q", "y")[1:]
    path = save("a.csv", as_csv([["prompt", "old", "new"], [*map(saved, sides)]]))
    assert texts(*read_pairs(path)) == sides


def test_an_answer_in_json_stays_text_and_broken_messages_are_refused(save):
    answers = json.dumps(chat("hello")), '[{"name": "Al", "role": "assistant"}]'
    assert texts(*read_pairs(save("a.jsonl", [row("q", *answers)])))[1:] == answers
    cut = {"chosen": json.dumps(chat("q", "x"))[:-9], "rejected": "y"}
    with pytest.raises(InputError, match="row 1, field 'chosen': these messages are not valid"):
        read_pairs(save("b.jsonl", [cut]))


def test_thinking_is_kept_and_a_note_says_that_it_is_not_judged(save):
    loaded = load_pairs([save("a.jsonl", [row(a="<think>Hm.</think>x")])])
    assert loaded.pairs[0].response_a == "<think>Hm.</think>x"
    assert "is left out of judging. In 1 row" in loaded.notes[0]


def test_a_chat_graphs_state_is_its_messages(save):
    a, b = ({"messages": chat("q", said), "errors": []} for said in "xy")
    assert texts(*read_pairs(save("a.jsonl", [row("q", a, b)]))) == ("q", "x", "y")
