import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from langgraph_jury.errors import InputError
from langgraph_jury.files.questions import read_questions
from tests.files.test_pairs import chat
from tests.files.test_tables import as_csv

ASKED = ["Who, me; or you?", 'Say "café"', "One, two", "007"]
FORMS = {
    "a.txt": "\ufeff" + "\r\n\r\n".join(ASKED),
    "a.csv": as_csv([["Prompt"], *([each] for each in ASKED)]),
    "unquoted.csv": "\n".join(["question", *ASKED]),
    "semicolons.csv": as_csv([["question"], *([each] for each in ASKED)], ";"),
    "a.jsonl": [{"text": each} for each in ASKED],
    "title.csv": "\n".join(["Made in May, by Al", "", "Question", *ASKED]),
    "header.txt": "\n".join(["Questions", *ASKED]),
    "wrapped.json": json.dumps({"questions": ASKED}),
    "texts.json": json.dumps(ASKED),
}


def asked(source, **options):
    return [each.question for each in read_questions(source, **options).questions]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_questions_and_ids(save, name):
    assert asked(ASKED) == ASKED
    loaded = read_questions(save(name, FORMS[name]))
    assert [*map(dict, loaded.questions)] == [*map(dict, read_questions(ASKED).questions)]
    assert not loaded.notes and not loaded.warnings


def test_a_row_keeps_its_other_fields():
    line = {"id": 7, "input": "q", "answer": 42, "system": "s", "category": "c", "old": 1, "new": 2}
    [question] = read_questions([line | {"gap": float("nan")}]).questions
    assert question.model_dump() == {
        "id": "7",
        "question": "q",
        "reference": "42",
        "context": "System prompt: s",
        "category": "c",
        "turn": None,
        "metadata": {"old": 1, "new": 2},
    }


def test_a_conversation_ends_at_the_last_question():
    talk = [HumanMessage("q"), AIMessage("x"), ("user", "more")]
    assert asked([talk, "r"]) == [chat("q", "x", "more"), "r"]
    loaded = read_questions([{"messages": chat("q", "x")}])
    assert [each.question for each in loaded.questions] == ["q"]
    assert "answer at the end" in loaded.warnings[0]


def test_several_turns_are_one_conversation_with_each_turns_reference():
    loaded = read_questions([{"question_id": 1, "turns": ["q", "more"], "reference": ["r", "s"]}])
    [case] = loaded.questions
    assert (case.turns, case.reference) == (["q", "more"], "Turn 1: r\nTurn 2: s")
    assert loaded.warnings == []


def test_ids_depend_on_neither_the_order_nor_the_metadata():
    before = read_questions(["p", "q"]).questions
    after = list(read_questions([{"question": "q", "note": 1}, "new", "p"]).questions)
    assert [each.id for each in before] == [after[2].id, after[0].id]


def test_a_repeated_question_counts_once_unless_it_has_its_own_id():
    loaded = read_questions(["q", "q"])
    assert (len(loaded.questions), "row 2" in loaded.warnings[0]) == (1, True)
    assert asked([{"id": n, "question": "q"} for n in (1, 2)]) == ["q", "q"]


def test_one_id_for_two_questions_is_refused_with_a_remedy_that_works():
    rows = [{"id": 1, "question": each} for each in "pq"]
    with pytest.raises(InputError, match=r"row 2: the id '1' is also that of row 1.*--map id=$"):
        read_questions(rows)
    assert asked(rows, columns={"id": ""}) == ["p", "q"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "holds no questions"),
        ({"question": "q"}, "a list of texts or rows"),
        ([{"n": 1, "task": "Why?"}], "--map question=task"),
        (["q", {"question": " ", "id": 2}], "row 2, field 'question': asks nothing"),
        (["q", {"id": 2}], "row 2, field 'question': missing"),
        ([[{"role": "user"}]], "row 1, field 'question': message 1"),
    ],
)
def test_what_cannot_be_asked_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_questions(source)
