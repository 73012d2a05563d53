import json
from pathlib import Path

import pytest

from langgraph_jury.files.concepts import read_concepts


def test_solve_prints_the_tree_and_the_answer(command):
    done = command("solve", "Plan [b]a trip", "--set", "max_depth=2", "--set", "max_branches=2")
    assert done.status == 0 and done.out.count("[ok]") == 7
    assert "A made-up answer to: Plan [b]a trip" in done.out


def test_solve_exits_3_with_no_answer(command, server):
    server.script = lambda call: ""
    assert command("solve", "Plan a trip").status == 3


def test_write_prints_the_story_alone(command):
    done = command("write", "--concepts", "dog, ice cream,dog")
    assert (done.status, done.out) == (0, "Then came the dog. Then came the ice cream.\n")


def test_write_file_says_what_is_missing_and_where_it_was_lost(command, server):
    def script(call):
        if "<story>" in call.prompt:
            return "A dog met the sun."
        return (
            "A dog sat on a hat."
            if call.prompt.startswith("Words to use: dog, hat\n")
            else (None if '"topic"' in call.prompt else "The sun rose.")
        )

    server.script = script
    Path("lists.txt").write_text("dog, cat, hat, sun\n")
    done = command("write", "lists.txt", "--method", "bsm")
    assert done.status == 3
    assert "Present: dog, sun\nMissing: cat, hat" in done.out
    assert "All present in 0 of 1" in done.out and "1 from solve, 1 from merge" in done.out


def test_write_json_keeps_the_files_own_fields_and_order(command):
    Path("lists.csv").write_text('id,concepts\n007,"dog, cat"\n008,sun\n')
    rows = [json.loads(line) for line in command("write", "lists.csv", "--json").out.splitlines()]
    assert [(row["id"], row["present"]) for row in rows] == [
        ("007", ["dog", "cat"]),
        ("008", ["sun"]),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffdog, ice cream\r\n\r\n"),
        ("a.jsonl", '{"concepts": ["dog", "ice cream"]}\n'),
        ("a.csv", "\ufeffid;Concepts\r\n1;dog, ice cream\r\n;\r\n"),
        ("a.csv", "id,concepts\n1,\"['dog', 'ice cream']\"\n"),
    ],
)
def test_files_as_people_save_them_give_the_same_list(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert [row["concepts"] for row in read_concepts(str(tmp_path / name))] == [
        ["dog", "ice cream"]
    ]


def test_a_wrong_row_is_named_before_any_call(command, server):
    Path("lists.jsonl").write_text('{"concepts": ["dog"]}\n{"concepts": []}\n')
    done = command("write", "lists.jsonl")
    assert (done.status, server.count) == (2, 0) and "row 2" in done.err


def test_every_row_of_commongen_hard_loads(data):
    assert len(read_concepts(str(data / "commongen_hard/commongen_hard.jsonl"))) == 100
