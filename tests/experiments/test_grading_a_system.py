import asyncio
import json
from pathlib import Path

import pytest

from langgraph_jury import InputError, agrade, create_grader, grade, summarize
from tests.cases.common import AGENTS, has_quokka, number_of, quokka, said, wombat, write_check
from tests.cases.conftest import offline, project  # noqa: F401
from tests.experiments.helpers import QUESTIONS, lines_of, quokka_judge, quokka_model


@pytest.fixture
def grader():
    return create_grader(None, criteria=[has_quokka])


def noting(asked, fails=()):
    def system(question):
        asked.append(question)
        if number_of(question) in fails:
            raise RuntimeError("The zoo is shut")
        return quokka(question)

    return system


def test_each_answer_is_graded_and_the_page_is_written(grader, run):
    def system(question):
        return (quokka if number_of(question) % 4 else wombat)(question)

    summary = grade(system, QUESTIONS, grader=grader, out=run)
    assert (summary["kind"], summary["responses"], summary["pass_rate"]) == ("grades", 24, 0.75)
    assert (summary["gate"], summary["by_system"][0]["answered"]) == (None, 24)
    assert Path(summary["page"]) == run / "report.html"
    assert "Name animal 4. A wombat." in (run / "report.html").read_text(encoding="utf-8")
    assert summarize(run)["mean_score"] == summary["mean_score"] == 0.75


def test_a_model_grades_several_systems(run):
    grader = create_grader(quokka_model(), criteria=["Accuracy"])
    summary = grade({"old": wombat, "new": quokka}, QUESTIONS[:3], grader=grader, out=run)
    rates = {each["name"]: each["pass_rate"] for each in summary["by_model"]}
    assert (rates, summary["responses"]) == ({"old": 0, "new": 1}, 6)


def test_an_async_system_runs_on_the_callers_loop(grader, run):
    loops = set()

    async def system(question):
        loops.add(asyncio.get_running_loop())
        return quokka(question)

    async def main():
        summary = await agrade(system, QUESTIONS[:3], grader=grader, out=run)
        assert (summary["pass_rate"], loops) == (1, {asyncio.get_running_loop()})

    asyncio.run(main())


@pytest.mark.parametrize("gate", ["min_score", "min_pass_rate"])
@pytest.mark.parametrize(("system", "passed"), [(quokka, True), (wombat, False)])
def test_gates(grader, run, gate, system, passed):
    summary = grade(system, QUESTIONS, grader=grader, out=run, **{gate: 0.6})
    assert summary["gate"]["passed"] is passed


def test_a_good_system_does_not_carry_a_bad_one_through_the_gate(grader, run):
    systems = {"old": quokka, "new": wombat}
    summary = grade(systems, QUESTIONS, grader=grader, out=run, min_pass_rate=0.2)
    assert not summary["gate"]["passed"]


def test_a_failure_is_unanswered_and_resume_asks_only_for_it(grader, run):
    options = {"grader": grader, "out": run, "min_pass_rate": 0.5}
    summary = grade(noting([], fails={3, 7}), QUESTIONS, **options)
    assert (summary["responses"], summary["unanswered"]) == (22, 2)
    assert "The zoo is shut" in summary["by_system"][0]["first_error"]
    assert not summary["gate"]["passed"]
    summary = grade(noting(asked := []), QUESTIONS, resume=True, **options)
    assert sorted(map(number_of, asked)) == [3, 7]
    assert (summary["responses"], summary["unanswered"], summary["gate"]["passed"]) == (24, 0, True)


def test_a_system_that_always_fails_passes_no_gate(grader, run):
    system = noting([], fails=range(24))
    summary = grade(system, QUESTIONS, grader=grader, out=run, min_score=0.1)
    assert (summary["responses"], summary["unanswered"], summary["gate"]["passed"]) == (
        0,
        24,
        False,
    )


def test_a_finished_run_asks_again(grader, run):
    assert grade(quokka, QUESTIONS[:3], grader=grader, out=run)["pass_rate"] == 1
    summary = grade(wombat, QUESTIONS[:3], grader=grader, out=run)
    assert (summary["pass_rate"], summary["responses"]) == (0, 3)


def test_repeats_are_graded_but_are_not_more_questions(grader, run):
    summary = grade(noting(asked := []), QUESTIONS[:4], grader=grader, out=run, repeats=3)
    assert sorted(asked) == sorted(QUESTIONS[:4] * 3)
    assert (summary["responses"], summary["questions"]) == (12, 4)


def test_a_dry_run_asks_and_writes_nothing(grader, run):
    figures = grade(noting(asked := []), QUESTIONS, grader=grader, out=run, dry_run=True, repeats=2)
    assert (figures["to_ask"], figures["to_grade"], figures["calls"]) == (48, 48, 0)
    assert (asked, run.exists()) == ([], False)


def test_a_judge_of_pairs_is_refused(run):
    with pytest.raises(InputError, match="not a grader"):
        grade(quokka, QUESTIONS, grader=quokka_judge(), out=run)


@pytest.fixture
def graded(offline):  # noqa: F811
    rubric = write_check("def check(row):\n    return 'quokka' in row['response']\n")
    return lambda *flags: offline("grade", "questions.txt", *rubric, "--out", "run", *flags)


@pytest.mark.parametrize(
    ("specs", "names", "rate"),
    [
        (["agents.py:new"], ["system"], 1),
        (["mine=agents.py:old"], ["mine"], 0),
        (["old=agents.py:old", "new=agents.py:new"], ["old", "new"], 0.5),
    ],
)
def test_the_command_prints_one_summary_as_json(graded, specs, names, rate):
    done = graded(*(f"--system={spec}" for spec in specs), "--json")
    assert done.status == 0, done.err
    summary = json.loads(done.out)
    assert ([each["name"] for each in summary["by_system"]], summary["pass_rate"]) == (names, rate)
    assert Path("run/report.html").exists()


def test_two_systems_without_names_are_refused(graded):
    done = graded("--system", "agents.py:old", "--system", "agents.py:new")
    assert (done.status, "NAME=" in said(done), Path("run").exists()) == (2, True, False)


@pytest.mark.parametrize("gate", ["--min-score", "--min-pass-rate"])
@pytest.mark.parametrize(("name", "status"), [("new", 0), ("old", 1)])
def test_the_command_gates_and_writes_markdown(graded, gate, name, status):
    done = graded("--system", f"agents.py:{name}", gate, "0.6", "--markdown", "summary.md")
    assert done.status == status, done.err
    text = Path("summary.md").read_text(encoding="utf-8")
    assert ("24" in text, "below 0.6" in text) == (True, name == "old")


def test_the_command_resumes_after_a_failure(graded):
    Path("broken.py").write_text(
        "import os\n"
        "def new(question):\n"
        "    if os.path.exists('mended'):\n"
        "        return 'A late quokka.'\n"
        "    assert question[-2] != '7', 'The zoo is shut'\n"
        "    return question + ' A quokka.'\n"
    )
    done = graded("--system", "broken.py:new")
    assert (done.status, "The zoo is shut" in said(done)) == (3, True)
    Path("mended").touch()
    assert graded("--system", "broken.py:new", "--resume").status == 0
    answers = [row["response"] for row in lines_of(Path("run/grades.jsonl"))]
    assert (len(answers), answers.count("A late quokka.")) == (24, 2)


def test_what_a_system_prints_stays_out_of_the_json(graded):
    Path("loud.py").write_text(AGENTS.replace("    return", "    print('Hello')\n    return"))
    done = graded("--system", "loud.py:new", "--json", "--repeats", "2", "--limit", "3")
    assert (json.loads(done.out)["responses"], done.err.count("Hello")) == (6, 6)


def test_the_commands_dry_run(graded):
    done = graded("--system", "agents.py:new", "--dry-run")
    assert "Answers to collect: 24 of 24" in said(done)
    assert "Responses to grade: 24 of 24" in said(done)
    assert (done.status, Path("run").exists()) == (0, False)


def test_a_model_is_graded_by_a_model(command, server):
    flags = ["--system", "vllm:pupil", "--criteria", "Accuracy", "--limit", "2", "--json"]
    done = command("grade", "questions.txt", *flags)
    assert (done.status, json.loads(done.out)["responses"]) == (0, 2)
    assert [call.body["model"] for call in server.calls] == ["pupil", "pupil", "test", "test"]
