"""Several systems' responses in one file."""

import json
from itertools import combinations

import pytest

from langgraph_jury.errors import InputError
from langgraph_jury.files.pairs import load_pairs, open_pairs, read_pairs
from tests.files.test_pairs import chat, texts
from tests.files.test_tables import as_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SYSTEMS = ["alpha", "beta", "gamma"]
SAID = {q: {system: f"{system} on {q}" for system in SYSTEMS} for q in ("Why?", "How?")}


def long_rows(column="system"):
    return [{"question": q, column: s, "response": SAID[q][s]} for q in SAID for s in SYSTEMS]


SHAPES = {
    "long": long_rows(),
    "long-reversed": long_rows("model")[::-1],
    "columns": [{"question": q, **said, "notes": "Seen it.", "n": 1} for q, said in SAID.items()],
    "object": [{"prompt": q, "responses": said} for q, said in SAID.items()],
    "two-lists": [
        {"prompt": q, "responses": [*said.values()], "models": SYSTEMS} for q, said in SAID.items()
    ],
    "list-of-objects": [
        {"instruction": q, "completions": [{"model": s, "response": r} for s, r in said.items()]}
        for q, said in SAID.items()
    ],
}


def without_metadata(pairs):
    return {pair.id: pair.model_dump(exclude={"metadata"}) for pair in pairs}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("saved", [None, json.dumps, str])
def test_every_shape_gives_the_pairs_of_a_file_for_each_system(save, shape, saved):
    files = [
        save(f"{s}.jsonl", [{"question": q, "response": SAID[q][s]} for q in SAID]) for s in SYSTEMS
    ]
    rows = SHAPES[shape]
    path = save("many.jsonl", rows)
    if saved:
        grid = [[c if isinstance(c, str) else saved(c) for c in row.values()] for row in rows]
        path = save("many.csv", as_csv([[*rows[0]], *grid]))
    assert len(read_pairs(path)) == 6
    assert without_metadata(read_pairs(path)) == without_metadata(read_pairs(files))


def test_drafts_without_names_are_named_by_their_place(save):
    drafts = ["x", chat("q", "y")[1:], None, "z"]
    pairs = read_pairs(save("a.jsonl", [{"id": 7, "question": "q", "responses": drafts}]))
    assert [pair.id for pair in pairs] == [
        f"7-response {a}-vs-response {b}" for a, b in combinations((1, 2, 4), 2)
    ]
    assert texts(pairs[0]) == ("q", "x", drafts[1])
    assert pairs.coverage.unanswered_by == {"response 3": 1}


def test_two_drafts_of_one_model_are_both_kept(save):
    line = {"question": "q", "responses": ["x", "y"], "models": ["m", "m"]}
    [pair] = read_pairs(save("a.jsonl", [line]))
    assert (pair.model_a, pair.model_b, *texts(pair)) == ("m", "m (2)", "q", "x", "y")


@pytest.mark.parametrize("names", ["response_1,response_2,response_3", "A,B,C"])
def test_numbered_columns_are_systems_and_an_empty_cell_is_no_answer(save, names):
    pairs = read_pairs(save("a.csv", f"prompt,{names}\nq,x,y,z\nr,x,,z\n"))
    assert ["".join(texts(pair)) for pair in pairs] == ["qxy", "qxz", "rxz", "qyz"]
    assert pairs.coverage.unanswered == 1


def test_columns_that_are_taken_for_systems_are_named_with_a_map_that_works(save):
    path = save("a.csv", "question,gpt,llama,mood\nq,this,that,happy\n")
    assert "'gpt', 'llama', 'mood' is read as a system" in load_pairs([path]).warnings[0]
    loaded = load_pairs([path], columns={"responses": "llama+gpt"})
    assert (*texts(*loaded.pairs), loaded.warnings) == ("q", "that", "this", [])


def test_the_order_of_rows_does_not_choose_a_side(save):
    rows = [{"question": "q", "system": name, "response": name} for name in ("new", "old")]
    for each in (rows, rows[::-1]):
        [pair] = read_pairs(save("a.jsonl", each))
        assert (*texts(pair), pair.context) == ("q", "old", "new", None)


def test_a_long_table_may_be_in_parts_or_joined_by_one_more_system(save):
    parts = [save("1.jsonl", long_rows()[:3]), save("2.jsonl", long_rows()[3:])]
    whole = save("all.jsonl", long_rows())
    assert read_pairs(parts) == read_pairs(whole)
    more = read_pairs(whole, save("delta.jsonl", [{"question": q, "output": "d"} for q in SAID]))
    assert len(more) == 12
    assert {pair.id for pair in read_pairs(whole)} < {pair.id for pair in more}


def test_two_runs_of_the_same_models_are_two_systems(save):
    pairs = read_pairs([save(f"{run}.jsonl", long_rows("model")) for run in ("may", "june")])
    assert [(pair.model_a, pair.model_b) for pair in pairs] == [("may", "june")] * 6


def test_a_long_table_is_not_judged_on_its_gold_answers(save):
    path = save("a.csv", "question,model,answer,output\nq,old,gold,x\nq,new,gold,y\n")
    assert texts(*read_pairs(path)) == ("q", "x", "y")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"question": "q", "responses": "x"}], "field 'responses': not a list"),
        ([{"question": "q", "responses": "['x' 'y']"}], "field 'responses': not a list"),
        ([{"question": "q", "responses": [{"words": "x"}]}], "holds no response"),
        ([{"question": "q", "responses": ["x", "y"], "models": ["m"]}], "a name for each"),
        ([*long_rows(), {"question": "q", "response": "x"}], "row 7, field 'system': missing"),
        (long_rows("variant"), "--map model=COLUMN"),
    ],
)
def test_what_cannot_be_told_apart_is_refused(save, rows, message):
    with pytest.raises(InputError, match=message):
        read_pairs(save("a.jsonl", rows))


def test_any_pair_can_be_made_alone_and_has_an_id_of_its_own(save):
    again = [line | {"id": 1} for line in long_rows()]
    source = open_pairs([save("a.jsonl", again + again[:2] + [again[2] | {"response": "other"}])])
    table = source.answers
    made = [table.pair(n, a, b) for a, b in combinations(SYSTEMS, 2) for n in table.shared(a, b)]
    assert (table.systems, made) == (SYSTEMS, list(source))
    assert len({pair.id for pair in made}) == len(made) == 8
