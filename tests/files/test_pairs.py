import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from langgraph_jury.errors import InputError
from langgraph_jury.files.labels import votes_in
from langgraph_jury.files.pairs import load_pairs, read_pairs
from langgraph_jury.records import Pair, Verdict
from tests.warned import user_warnings

EXAMPLES = Path(__file__).parents[2] / "examples" / "data"


def row(question="q", a="x", b="y", **more):
    return {"question": question, "response_a": a, "response_b": b, **more}


def texts(pair):
    return pair.question, pair.response_a, pair.response_b


def chat(*contents):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(contents)]


def test_the_two_samples_hold_the_same_pairs():
    plain = read_pairs(EXAMPLES / "old_and_new.csv")
    labelled = read_pairs([str(EXAMPLES / "old_and_new_labelled.jsonl")])
    assert len(plain) == 24
    from_the_columns = {"label": None, "model_a": "old", "model_b": "new"}
    assert plain == [pair.model_copy(update=from_the_columns) for pair in labelled]


def test_reading_a_csv_file_imports_no_heavy_package():
    code = (
        "import sys; from langgraph_jury.files.pairs import read_pairs; read_pairs(sys.argv[1]);"
        "print({'langchain_core', 'langgraph', 'openpyxl', 'pyarrow'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, EXAMPLES / "old_and_new.csv"]
    assert subprocess.check_output(command, text=True).strip() == "set()"


@pytest.mark.parametrize(
    "header",
    [
        "question,response_a,response_b",
        "PROMPT,Old,NEW",
        "Instruction,Baseline,Candidate",
        "input,output_1,output_2",
        "query,responseA,responseB",
        "Prompt , Old answer , New answer",
        "prompt,A,B",
    ],
)
def test_usual_column_names_are_known_in_any_style(save, header):
    assert texts(*read_pairs(save("a.csv", f"{header}\nq,x,y\n"))) == ("q", "x", "y")


def test_the_side_follows_the_name_and_not_the_place(save):
    loaded = load_pairs([save("a.csv", "new,old,prompt,notes\ny,x,q,fine\n")])
    assert texts(*loaded.pairs) == ("q", "x", "y")
    assert loaded.notes[0].endswith("A is 'old'; B is 'new'; the judge does not see 'notes'.")
    assert load_pairs([save("b.jsonl", [row(id=1, label="a")])]).notes == []


def test_instruction_and_input_are_joined(save):
    path = save("a.csv", "input,instruction,old,new\nHola,Translate,x,y\n,Greet,x,y\n")
    assert [pair.question for pair in read_pairs(path)] == ["Translate\n\nHola", "Greet"]


def test_answers_stay_as_typed(save):
    path = save("a.jsonl", '{"question": 12, "response_a": true, "response_b": 1.10}')
    assert texts(*read_pairs(path)) == ("12", "true", "1.10")
    assert texts(*read_pairs(save("a.csv", "prompt,old,new\n NA ,007,null"))) == (
        " NA ",
        "007",
        "null",
    )


@pytest.mark.parametrize(
    "header",
    [
        "task,gpt,llama,n",
        "task,old,new,n",
        "prompt,query,old,new",
        "prompt,old,new,new",
    ],
)
def test_unclear_columns_are_listed_with_a_map_to_add(save, header):
    path = save("a.csv", f"{header}\nthe question,first one,second one,1\n")
    with pytest.raises(InputError, match=rf"Its columns are '{header[:4]}.*--map \w+="):
        read_pairs(path)


def test_the_map_that_is_shown_works(save):
    path = save("a.csv", "n,task,gpt,llama\n1,why?,this,that\n")
    with pytest.raises(InputError) as error:
        read_pairs(path)
    columns = dict(re.findall(r"--map (\w+)=(\w+)", str(error.value)))
    assert texts(*read_pairs(path, columns=columns)) == ("why?", "this", "that")


def test_a_map_joins_columns_or_leaves_one_out(save):
    path = save("a.csv", "Context,Prompt,old,new,label\nc,q,x,y,spam\n")
    [pair] = read_pairs(path, columns={"question": "context+prompt", "label": ""})
    assert (pair.question, pair.label) == ("c\n\nq", None)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"answer": "old"}, "Unknown --map field 'answer'"),
        ({"question": "task"}, "--map question=task names no column"),
        ({"response_a": "old", "response_b": "old"}, "two different columns"),
        ({"response_a": "old+new"}, "give one column"),
    ],
)
def test_a_wrong_map_is_refused(save, columns, message):
    with pytest.raises(InputError, match=message):
        read_pairs(save("a.csv", "prompt,old,new\nq,x,y\n"), columns=columns)


@pytest.mark.parametrize("label", ["a", "1", "model_a", "small"])
def test_swapping_the_sides_by_map_takes_labels_and_models_along(save, label):
    path = save("a.jsonl", [row(label=label, model_a="small", model_b="large")])
    [pair] = read_pairs(path, columns={"response_a": "response_b"})
    assert (*texts(pair), pair.model_a, pair.label) == ("q", "y", "x", "large", "b")


def test_faults_name_the_file_row_and_field(save):
    good = {"prompt": "q", "old": "x", "new": "y"}
    path = save("a.jsonl", [good, good | {"new": None}, good | {"old": [1]}, good | {"turn": 0}])
    with pytest.raises(InputError) as error:
        read_pairs(path)
    assert [line.split(": ")[0] for line in str(error.value).splitlines()] == [
        f"{path}, row 2, field 'new'",
        f"{path}, row 3, field 'old'",
        f"{path}, row 4, field 'turn'",
    ]


@pytest.mark.parametrize("content", ["", "prompt,old,new\n"])
def test_a_file_without_rows_is_refused(save, content):
    with pytest.raises(InputError, match="holds no rows"):
        read_pairs(save("a.csv", content))


def test_an_empty_response_is_kept_and_a_row_of_totals_is_not(save):
    with pytest.warns(UserWarning, match="In 1 row") as caught:
        pairs = read_pairs(save("a.csv", "id,prompt,old,new\n1,q,,y\nTotal,,,\n"))
    assert [texts(pair) for pair in pairs] == [("q", "", "y")]
    assert [each[-6:] for each in user_warnings(caught)] == ["row 2.", "row 3."]


def test_whole_numbers_are_read_however_a_spreadsheet_writes_them(save):
    path = save("a.csv", "id,turn,prompt,old,new,label\n7.0,2.00E+00,q,x,y,2.0\n")
    assert [(pair.id, pair.turn, pair.label) for pair in read_pairs(path)] == [("7", 2, "b")]
    path = save("b.csv", "id,prompt,old,new\n1.0,q,x,y\n1.1,r,x,y\n")
    assert [pair.id for pair in read_pairs(path)] == ["1.0", "1.1"]


@pytest.mark.parametrize(
    ("written", "label"),
    [
        *(
            (each, "a")
            for each in ("A ", 1, "1E+00", "1.00", "model_a", "model1", "Old", "Response A", "Ａ")
        ),
        *((each, "b") for each in ("b.", 2, "Model B", "candidate", "B is better", "Large")),
        *((each, "tie") for each in ("TIE", "tie (bothbad)", "Equal")),
        (["a", "tie"], ["a", "tie"]),
        ("['a', 'b']", ["a", "b"]),
        ("", None),
    ],
)
def test_labels_are_read_as_people_write_them(save, written, label):
    path = save("a.jsonl", [row(label=written, model_b="large")])
    assert load_pairs([path], strict_labels=True).pairs[0].label == label


@pytest.mark.parametrize("written", [["maybe"], ["-1"], [True], [0, 1]])
def test_an_unreadable_label_is_a_warning_or_an_error_and_never_a_guess(save, written):
    path = save("a.jsonl", [row(str(n), label=each) for n, each in enumerate(written)])
    with pytest.warns(UserWarning, match="row 1, field 'label'"):
        assert [pair.label for pair in read_pairs(path)] == [None] * len(written)
    with pytest.raises(InputError, match=r"row 1, field 'label'.*--map label="):
        load_pairs([path], strict_labels=True)


def test_zero_is_a_tie_beside_one_and_two(save):
    path = save("a.jsonl", [row(str(n), label=n) for n in range(3)])
    assert [pair.label for pair in read_pairs(path)] == ["tie", "a", "b"]


def test_three_annotators_give_their_majority_or_else_every_vote(save):
    path = save("a.csv", "prompt,a,b,annotator1,annotator2,annotator3\nq,x,y,0,1,1\nr,x,y,1,2,0\n")
    assert [pair.label for pair in read_pairs(path)] == ["a", ["a", "b", "tie"]]


def test_pandalms_columns_are_known_in_any_case_and_order(save):
    path = save("a.csv", "Annotator3,Annotator2,Annotator1,Cmp Key,b,a,prompt\n0,1,1,m_n,y,x,q\n")
    assert [(pair.label, pair.model_b) for pair in read_pairs(path)] == [("a", "n")]


def test_votes_in_either_order_pool_into_one_pair(save):
    votes = [row(label="a"), row(a="y", b="x", label="a"), row(a="y", b="x", label="tie")]
    loaded = load_pairs([save("a.jsonl", votes)])
    assert [(*texts(p), p.label) for p in loaded.pairs] == [("q", "x", "y", ["a", "b", "tie"])]
    assert "are pooled. In 2 rows" in loaded.notes[-1]
    assert read_pairs(save("b.jsonl", votes[::-1]))[0].id == loaded.pairs[0].id


def test_an_id_does_not_depend_on_other_rows(save):
    before = read_pairs(save("a.jsonl", [row("one"), row("two"), row("three")]))
    after = read_pairs(save("b.jsonl", [row("new"), row("three"), row("two", a="z"), row("one")]))
    assert (after[3].id, after[1].id) == (before[0].id, before[2].id)
    assert len({pair.id for pair in before + after}) == 5


def test_a_repeated_row_counts_once_and_is_reported_unless_it_has_its_own_id(save):
    with pytest.warns(UserWarning, match="repeated counts once.*row 2"):
        assert len(read_pairs(save("a.jsonl", [row(), row()]))) == 1
    assert len(read_pairs(save("b.jsonl", [row(id=0), row(id=1)]))) == 2


def test_one_id_for_two_pairs_in_a_file_is_refused_with_a_remedy_that_works(save):
    path = save("a.jsonl", [row("one", id=7), row("two", id=7)])
    with pytest.raises(InputError, match=r"row 2: the id '7' is also that of row 1.*--map id=$"):
        read_pairs(path)
    assert len({pair.id for pair in read_pairs(path, columns={"id": ""})}) == 2


def test_two_files_may_number_their_rows_alike(save):
    paths = [save(f"{name}.jsonl", [row(name, id=1)]) for name in ("one", "two")]
    with pytest.warns(UserWarning, match="two files give"):
        assert len({pair.id for pair in read_pairs(*paths)}) == 2


def test_verdicts_read_back_as_their_pairs_and_the_winner_is_no_label(save):
    turns = chat("q", "x", "more", "z")[1:]
    pairs = [Pair(**row()), Pair(**row(a=turns, b=turns[:2] + turns[:1], turn=2, label=["b", "a"]))]
    verdict = Verdict(winner="a", status="ok", margin=0.5, consistent=True).model_dump()
    lines = [pair.model_dump() | verdict for pair in pairs]
    assert read_pairs(save("verdicts.jsonl", lines)) == pairs
    assert read_pairs(save("bare.jsonl", [row() | verdict]))[0].label is None


def test_arena_votes_are_cut_by_turn_and_share_the_first_question(save):
    a, b = chat("q", "x", "more", "x2"), chat("q", "y", "more", "y2")
    vote = {"question_id": 81, "conversation_a": a, "conversation_b": b, "winner": "model_b"}
    first, second = read_pairs(save("a.jsonl", [vote | {"turn": 1}, vote | {"turn": 2}]))
    assert (first.id, *texts(first), first.label) == ("81-t1", "q", "x", "y", "b")
    assert (second.id, *texts(second), second.turn) == ("81-t2", "q", a[1:], b[1:], 2)
    with pytest.raises(InputError, match="field 'conversation_a': has no turn 3"):
        read_pairs(save("b.jsonl", [vote | {"turn": 3}]))


@pytest.mark.parametrize(
    "preference",
    [
        {"prompt": "q", "chosen": "good", "rejected": "bad"},
        {"chosen": chat("q", "good"), "rejected": chat("q", "bad")},
        {"prompt": "q", "chosen": chat("q", "good"), "rejected": chat("q", "bad")},
        {"chosen": json.dumps(chat("q", "good")), "rejected": str(chat("q", "bad"))},
        {"chosen": "\n\nHuman: q\n\nAssistant: good", "rejected": "\n\nHuman: q\n\nAssistant: bad"},
    ],
)
def test_every_form_of_preference_data_gives_one_pair(save, preference):
    [pair] = read_pairs(save("a.jsonl", [preference]))
    assert (pair.question, getattr(pair, f"response_{pair.label}")) == ("q", "good")
    assert {pair.response_a, pair.response_b} == {"good", "bad"}


def test_the_question_of_a_preference_is_all_that_both_sides_share(save):
    sides = {"chosen": chat("q", "x", "more", "good"), "rejected": chat("q", "x", "more", "bad")}
    assert read_pairs(save("a.jsonl", [sides]))[0].question == chat("q", "x", "more")


def test_the_chosen_response_falls_on_both_sides_with_its_model(save):
    same = {"chosen": "good", "rejected": "bad", "chosen_model": "big", "rejected_model": "tiny"}
    pairs = read_pairs(save("a.jsonl", [{"prompt": str(n)} | same for n in range(100)]))
    assert 35 < sum(pair.label == "a" for pair in pairs) < 65
    assert {getattr(pair, f"model_{pair.label}") for pair in pairs} == {"big"}


def test_alpaca_eval_annotations_keep_their_labels_and_say_that_a_model_gave_them(save):
    same = {"output_1": "x", "output_2": "y", "generator_1": "base", "generator_2": "tuned"}
    lines = [
        {"instruction": str(number), "annotator": "some_llm", "preference": number, **same}
        for number in (1.9993, 1.0004, 1.5, 2.0)
    ]
    pairs = read_pairs(save("a.json", lines))
    assert [pair.label for pair in pairs] == ["b", "a", "tie", "b"]
    assert {(p.model_a, p.model_b, p.metadata["label_model"]) for p in pairs} == {
        ("base", "tuned", "some_llm")
    }


def test_a_person_who_labels_is_not_taken_for_a_model(save):
    lines = [row("1", label="a", annotator="Ann"), row("2", label="a", judge="gpt4_pair")]
    pairs = read_pairs(save("a.jsonl", lines))
    assert [pair.metadata.get("label_model") for pair in pairs] == [None, "gpt4_pair"]


def test_a_note_says_how_labels_that_are_numbers_were_read(save):
    path = save("a.jsonl", [row(str(n), label=n) for n in range(3)])
    assert "read as 1 = A, 2 = B and 0 = tie" in load_pairs([path]).notes[0]


def test_earlier_grades_in_the_responses_are_a_warning(save):
    path = save("a.jsonl", [row(a="[FAIL] (0.00)\n\nx"), row("r", a="It may [PASS]")])
    with pytest.warns(UserWarning, match=r"earlier grade \(\[PASS\] or \[FAIL\].*In 1 row"):
        read_pairs(path)


@pytest.mark.parametrize("written", ["A.", "2", 1.0, "Ｂ", "B is better", "tie (bothbad)", "both"])
def test_a_sheet_and_a_file_of_pairs_read_a_label_alike(save, written):
    assert votes_in(written, "sheet") == [
        read_pairs(save("a.jsonl", [row(label=written)]))[0].label
    ]


@pytest.mark.parametrize("written", ["0", "new", "maybe"])
def test_a_sheet_refuses_a_label_that_may_mean_either_side(written):
    with pytest.raises(InputError, match="Write a, b or tie"):
        votes_in(written, "sheet")
