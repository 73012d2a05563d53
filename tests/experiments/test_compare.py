import json
from pathlib import Path

import pytest

from langgraph_jury import InputError, compare, create_bsm_judge, judge_pairs, load_model, summarize
from langgraph_jury.errors import CostLimitError
from langgraph_jury.runs.store.folder import locked
from tests.experiments.helpers import (
    QUESTIONS,
    Says,
    graph_of,
    lines_of,
    quokka,
    quokka_judge,
    quokka_model,
    varied,
    wombat,
)
from tests.experiments.test_kinds_of_system import reply, search


def test_the_first_system_is_the_baseline_whatever_the_names(run):
    systems = {"new": varied(wombat), "old": varied(quokka)}
    summary = compare(
        systems, QUESTIONS, judge=quokka_judge(), out=run, gate="better", controls=False
    )
    assert (summary["systems"], summary["wins_b"]) == (["new", "old"], 24)
    assert summary["gate"]["passed"]
    assert summary == summarize(run, gate="better") == json.loads(json.dumps(summary))


def test_a_rows_fields_reach_its_pair(run):
    row = {"id": "q", "question": "Q?", "reference": "R", "context": "C", "category": "K"}
    compare({"old": wombat, "new": quokka}, [row], judge=quokka_judge(), out=run)
    assert row.items() <= lines_of(run / "verdicts.jsonl")[0].items()


def test_each_system_has_its_figures_beside_its_win_rate(run):
    model = load_model(Says(), price=(2, 20))
    agent = graph_of(search, lambda state: {"messages": [model.invoke("Hi") for _ in "12"]}, reply)
    systems = {"old": load_model(Says(text="A wombat."), price=(2, 20)), "new": agent}
    old, new = compare(systems, QUESTIONS, judge=quokka_judge(), out=run)["by_system"]
    names = ("win_rate", "input_tokens", "output_tokens", "tool_calls", "cost")
    assert [old[name] for name in names] == pytest.approx([0, 100, 10, 0, 0.0004])
    assert [new[name] for name in names] == pytest.approx([1, 200, 20, 1, 0.0008])
    assert 0 < new["latency"] <= new["latency_p95"]
    assert "costs 2.00 times as much" in (run / "report.html").read_text()


@pytest.mark.parametrize(("questions", "counts"), [(QUESTIONS[:3], False), (QUESTIONS[:1], True)])
def test_a_first_answer_counts_in_the_latency_only_if_there_is_no_other(run, questions, counts):
    given = {"judge": quokka_judge(), "out": run, "concurrency": 1, "resume": True}
    compare({"old": wombat, "new": quokka}, questions, **given)
    lines = lines_of(run / "answers.jsonl")
    for name in ("old", "new"):
        first, *later = (line for line in lines if line["system"] == name)
        first["seconds"] = 60
        for line in later:
            line["seconds"] = 2
    (run / "answers.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    for each in compare({"old": wombat, "new": quokka}, questions, **given)["by_system"]:
        assert each["latency"] == each["latency_p95"] == (60 if counts else 2)


def test_a_cost_that_was_not_seen_is_unknown_and_not_zero():
    figures = compare({"old": wombat, "new": Says()}, QUESTIONS[:1], judge=quokka_judge())[
        "by_system"
    ]
    assert [(each["cost"], each["usage"]["cost"]) for each in figures] == [(None, None)] * 2


def test_three_systems_give_a_ranking():
    systems = {"one": quokka, "none": wombat, "two": lambda question: "A quokka and a quokka."}
    summary = compare(systems, QUESTIONS, judge=quokka_judge())
    assert [entry["name"] for entry in summary["ranking"]] == ["two", "one", "none"]
    assert [each["win_rate"] for each in summary["by_system"]] == [0.5, 0, 1]


@pytest.mark.parametrize("broken", ["one", "two"])
def test_a_ranking_goes_on_without_a_system_that_answers_nothing(broken):
    systems = {"one": wombat, "two": wombat, "three": quokka, broken: lambda question: 1 / 0}
    summary = compare(systems, QUESTIONS[:3], judge=quokka_judge())
    rates = {each["name"]: each["win_rate"] for each in summary["by_system"]}
    assert rates == {"one": 0, "two": 0, "three": 1, broken: None}
    assert summary["unanswered_by"] == {broken: 3}


def test_repeats_are_new_answers_but_no_new_questions():
    model = Says()
    systems = {"old": wombat, "new": model}
    once = compare(systems, QUESTIONS[:5], judge=quokka_judge())
    repeated = compare(systems, QUESTIONS[:5], judge=quokka_judge(), repeats=6, gate="better")
    assert (repeated["pairs"], repeated["questions"], len(model.asked)) == (30, 5, 35)
    assert repeated["interval"] == pytest.approx(once["interval"])
    assert not repeated["gate"]["passed"]
    assert "only 5 of the 20 questions" in repeated["gate"]["reason"]


@pytest.mark.parametrize("broken", ["old", "new"])
def test_unanswered_questions_pass_no_gate_and_are_asked_again(run, broken):
    asked = []
    systems = {"old": varied(wombat), "new": varied(quokka)}
    sound = systems[broken]

    def flaky(question):
        asked.append(question)
        if question == QUESTIONS[3] and asked.count(question) == 1:
            raise ConnectionError("reset")
        return sound(question)

    options = {
        "judge": quokka_judge(),
        "out": run,
        "gate": "better",
        "repeats": 3,
        "controls": False,
    }
    summary = compare(systems | {broken: flaky}, QUESTIONS, **options)
    assert (summary["unanswered_by"], summary["pairs"]) == ({broken: 1}, 71)
    assert not summary["gate"]["passed"]
    assert "ConnectionError: reset" in " ".join(summary["warnings"])

    assert compare(systems | {broken: flaky}, QUESTIONS, resume=True, **options)["gate"]["passed"]
    assert len(asked) == 73 and len(lines_of(run / "answers.jsonl")) == 144


def test_a_system_that_answers_nothing_still_gives_a_summary_with_its_error(run):
    systems = {"old": wombat, "new": lambda question: {}["model"]}
    summary = compare(systems, QUESTIONS, judge=quokka_judge(), out=run, gate="no-regression")
    assert (summary["unanswered"], summary["gate"]["passed"]) == (24, False)
    assert "KeyError" in summary["by_system"][1]["first_error"]
    assert "KeyError" in (run / "report.html").read_text()


def test_resuming_a_finished_run_makes_no_call(run):
    old, new, judging = Says(text="A wombat."), Says(), quokka_model()
    first = compare({"old": old, "new": new}, QUESTIONS, judge=quokka_judge(judging), out=run)
    for calls in (old.asked, new.asked, judging.prompts):
        calls.clear()
    assert first == compare(
        {"old": old, "new": new}, QUESTIONS, judge=quokka_judge(judging), out=run, resume=True
    )
    assert not (old.asked or new.asked or judging.prompts)


def test_on_resuming_only_new_questions_and_named_systems_are_asked(run):
    old, new = Says(text="A wombat."), Says()

    def calls(questions, **options):
        before = len(old.asked), len(new.asked)
        systems = {"old": old, "new": new}
        compare(systems, questions, judge=quokka_judge(), out=run, resume=True, **options)
        return len(old.asked) - before[0], len(new.asked) - before[1]

    assert calls(["One?", "Two?"]) == (2, 2)
    assert calls([{"question": "Two?", "reference": "2"}, {"question": "Three?"}]) == (1, 1)
    assert calls(["One?"]) == (0, 0)
    assert calls([{"question": "One?", "context": "Count."}]) == (1, 1)
    assert calls(["One?", "Two?"], ask_again=["new"]) == (0, 2)


def test_a_torn_or_damaged_line_costs_only_its_answer(run):
    model = Says()
    compare({"old": wombat, "new": model}, QUESTIONS, judge=quokka_judge(), out=run)
    lines = (run / "answers.jsonl").read_bytes().splitlines(keepends=True)
    *whole, damaged, torn = sorted(lines, key=lambda line: json.loads(line)["system"] == "new")
    (run / "answers.jsonl").write_bytes(b"".join([*whole, damaged[5:], torn[:-9]]))
    systems = {"old": wombat, "new": model}
    assert compare(systems, QUESTIONS, judge=quokka_judge(), out=run, resume=True)["wins_b"] == 24
    assert (len(model.asked), len(lines_of(run / "answers.jsonl"))) == (26, 48)


def test_without_a_folder_nothing_is_reused_and_there_is_still_a_page():
    model = Says()
    pages = {
        compare({"old": wombat, "new": model}, ["Q?"], judge=quokka_judge())["page"] for _ in "12"
    }
    assert len(model.asked) == 2 and all(Path(page).is_file() for page in pages)


def test_old_verdicts_pass_no_gate_while_an_edited_system_has_yet_to_answer(run):
    judge = quokka_judge(load_model(quokka_model(), price=(0, 0)))
    old = varied(wombat)
    compare({"old": old, "new": varied(quokka)}, QUESTIONS, judge=judge, out=run, controls=False)
    assert summarize(run, gate="better")["gate"]["passed"]
    with pytest.raises(CostLimitError):
        compare({"old": old, "new": str.upper}, QUESTIONS, judge=judge, out=run, max_cost=0)
    assert not summarize(run, gate="better")["gate"]["passed"]
    assert not (run / "report.html").exists()


def test_the_folder_is_checked_before_any_system_is_asked(run, tmp_path):
    compare({"old": wombat, "new": quokka}, ["Q?"], judge=quokka_judge(), out=run)
    judge_pairs(quokka_judge(), lines_of(run / "verdicts.jsonl"), out=tmp_path / "judged")
    systems = {"old": wombat, "new": (model := Says())}
    with pytest.raises(InputError, match="other settings"):
        compare(systems, ["Q?"], judge=create_bsm_judge(quokka_model()), out=run)
    with locked(run, "compare"), pytest.raises(InputError, match="in use"):
        compare(systems, ["Q?"], judge=quokka_judge(), out=run)
    with pytest.raises(InputError, match="holds a run of `judge`"):
        compare(systems, ["Q?"], judge=quokka_judge(), out=tmp_path / "judged")
    assert not model.asked


@pytest.mark.parametrize("loaded", [False, True])
def test_the_cost_limit_stops_an_agent_that_catches_errors_and_keeps_no_poorer_answer(run, loaded):
    raw = Says(listed_as="gpt-4o-mini")
    model = load_model(raw, price=(0.15, 0.6)) if loaded else raw

    def careful(question):
        try:
            return [model.invoke(question) for _ in "12"][-1]
        except Exception:
            return "Sorry."

    judge = quokka_judge(load_model(quokka_model(), price=(0, 0)))
    options = {"judge": judge, "out": run, "concurrency": 1}
    with pytest.raises(CostLimitError):
        compare({"old": wombat, "new": careful}, QUESTIONS, max_cost=4.5 * 21e-6, **options)
    assert len(raw.asked) == 5
    resumed = compare({"old": wombat, "new": careful}, QUESTIONS, resume=True, **options)
    assert resumed["wins_b"] == 24
    assert len(raw.asked) == 5 + 2 * 22
