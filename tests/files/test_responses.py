"""The responses that `grade` reads."""

import re

import pytest

from langgraph_jury.errors import InputError
from langgraph_jury.files.responses import read_responses
from tests.files.test_answer_files import choices
from tests.files.test_many_responses import SAID, SHAPES
from tests.files.test_pairs import chat


def read(*paths, **columns):
    return list(read_responses(paths, columns=columns).responses)


def test_a_row_keeps_its_fields(save):
    line = {"id": 7, "input": "q", "output": "x", "expected": "r", "system": "s", "model": "m"}
    assert read(save("a.jsonl", [line | {"category": "c", "cost": 1}]))[0].model_dump() == {
        "id": "7",
        "question": "q",
        "response": "x",
        "reference": "r",
        "context": "System prompt: s",
        "category": "c",
        "turn": None,
        "model": "m",
        "metadata": {"cost": 1},
    }


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "columns"])
def test_each_of_several_responses_is_graded_under_its_own_id(save, shape):
    rows = [line | {"id": next(iter(line.values()))} for line in SHAPES[shape]]
    assert {each.id: each.response for each in read(save("a.jsonl", rows))} == {
        f"{q}-{system}": said for q in SAID for system, said in SAID[q].items()
    }


def test_a_whole_conversation_is_split_at_its_first_answer(save):
    [response] = read(save("a.jsonl", [{"messages": chat("q", "x", "more", "y")}]))
    assert (response.question, response.response) == ("q", chat("q", "x", "more", "y")[1:])


def test_fastchat_answers_give_a_response_a_turn(save):
    save("question.jsonl", [{"question_id": 1, "turns": ["q", "more"]}])
    first, second = read(save("model_answer/m.jsonl", [choices("m")]))
    assert (first.id, first.response, second.id, len(second.response)) == ("1-t1", "m 1", "1-t2", 3)


def test_a_null_response_counts_as_unanswered(save):
    lines = [{"question": "q", "response": "x"}, {"question": "r", "response": None}]
    loaded = read_responses([save("a.jsonl", lines)])
    assert (len(loaded.responses), loaded.responses.coverage.unanswered) == (1, 1)
    assert "row 2" in loaded.warnings[0]


@pytest.mark.parametrize(
    ("header", "responses"),
    [
        ("question,answer,output", ["this one"]),
        ("question,old,new", ["that", "this one"]),
        ("question,n,got", ["this one"]),
    ],
)
def test_unclear_columns_are_refused_with_a_map_that_works(save, header, responses):
    path = save("a.csv", f"{header}\nq,that,this one\n")
    with pytest.raises(InputError) as error:
        read(path)
    columns = dict(re.findall(r"--map (\w+)=(\S+)", str(error.value)))
    assert [each.response for each in read(path, **columns)] == responses
