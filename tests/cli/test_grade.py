"""`grade`, `report --min-score` and `--rubric`, from files to an exit status."""

import json
from pathlib import Path

import pytest

from langgraph_jury import create_grader, judge_pairs, summarize
from langgraph_jury.judges.criterion import Criterion
from langgraph_jury.judges.rubric import SHIPPED, read_rubric
from tests.runs.conftest import without_usage

RUBRIC = """
[[criteria]]
name = "Facts"
description = "it is true"
weight = 3

[[criteria]]
name = "Short"
function = "checks.py:is_short"
required = true
"""
CHECKS = "def is_short(row):\n    return len(row['response']) < 20\n"
FACTS = ("--criteria", "Facts", "--out", "run")


@pytest.fixture(autouse=True)
def prefers_quokkas(server):
    def script(call):
        if '"score".' not in call.prompt:
            return None
        if "duck" in call.prompt:
            return "Lovely weather."
        return json.dumps({"reason": "So.", "score": 5 if "quokka" in call.prompt else 1})

    server.script = script


def answers(*responses, name="answers.jsonl", **fields):
    rows = [
        {"id": f"r{n}", "question": f"Animal {n}?", "response": response} | fields
        for n, response in enumerate(responses)
    ]
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def rubric(text=RUBRIC, checks=CHECKS):
    Path("rubrics").mkdir(exist_ok=True)
    Path("rubrics/checks.py").write_text(checks)
    Path("rubrics/own.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return "rubrics/own.toml"


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def report(command, *flags):
    ran = command("report", "run", "--json", *flags, model=())
    return ran.status, json.loads(ran.out)


def test_grades_are_printed_kept_and_reported_with_their_cost(command):
    file = answers("quokka", "quokka", "quokka", "wombat")
    ran = command("grade", file, *FACTS, "--json", "--price", "1000,0")
    rows = rows_of(ran.out)
    assert (ran.status, [row["score"] for row in rows]) == (0, [1, 1, 1, 0])
    assert sorted(rows_of(Path("run/grades.jsonl").read_text()), key=lambda r: r["id"]) == rows
    _, summary = report(command)
    assert (summary["mean_score"], summary["pass_rate"]) == (0.75, 0.75)
    assert summary["interval"][0] < 0.75 < summary["interval"][1]
    assert summary["usage"]["cost"] == pytest.approx(0.4)
    assert summary["worst"][0]["id"] == "r3"
    assert "0.75" in command("report", "run", "--markdown", "summary.md", model=()).out
    assert "0.75" in Path("summary.md").read_text()
    assert "wombat" in Path("run/report.html").read_text()


def test_a_failed_grade_has_no_score_and_only_it_is_tried_again(command, server):
    file = answers("quokka", "duck")
    ran = command("grade", file, *FACTS)
    assert ran.status == 3 and "Lovely weather." in ran.out
    _, summary = report(command)
    assert (summary["mean_score"], summary["pass_rate"], summary["failed"]) == (1, 1, 1)
    server.script, server.count = lambda call: None, 0
    assert (command("grade", file, "--out", "run").status, server.count) == (0, 1)


def test_a_run_resumes_with_its_own_rubric_and_refuses_another(command, server):
    file = answers("quokka", "wombat", "quokka")
    command("grade", file, "--rubric", "instructions", "--out", "run", "--limit", "1")
    assert "the first 1 of 3 responses" in report(command)[1]["subset"]
    rows = rows_of(command("grade", file, "--out", "run", "--json").out)
    assert [[r["weight"] for r in row["reviews"]] for row in rows] == [[2, 1]] * 3
    for other in (["--rubric", "tool-use"], ["--set", "threshold=0.9"]):
        assert command("grade", file, "--out", "run", *other).status == 2
    assert server.count == 6


def test_the_estimate_has_the_calls_of_the_run(command, server):
    flags = ["grade", answers("quokka", "wombat"), "--rubric", rubric(), "--json"]
    estimate = json.loads(command(*flags, "--dry-run").out)
    assert (estimate["to_grade"], server.count) == (2, 0)
    command(*flags)
    assert estimate["calls"] == server.count == 2


def test_a_limit_on_cost_stops_a_run_which_then_passes_no_gate(command, server):
    flags = ["grade", answers(*["quokka"] * 30), *FACTS, "--price", "1000,0", "--concurrency", "1"]
    assert command(*flags, "--max-cost", "2.5").status and 20 < server.count < 30
    status, summary = report(command, "--min-score", "0.1")
    assert status == 1 and "unfinished" in summary["gate"]["reason"]
    assert (command(*flags).status, server.count) == (0, 30)


def test_a_cluster_gives_the_same_grades(command, server):
    distributed = pytest.importorskip("distributed")
    flags = ["grade", answers("quokka", "wombat", "duck"), "--rubric", "instructions", "--json"]
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        there = command(*flags, "--out", "run", "--scheduler", cluster.scheduler_address)
    assert [row["score"] for row in rows_of(there.out)] == [1, 0, None]
    assert there.out == command(*flags).out


@pytest.mark.parametrize(
    ("responses", "flags", "status", "reason"),
    [
        (["quokka"] * 20, [], 0, "above 0.7"),
        (["quokka"] * 16 + ["wombat"] * 4, [], 1, "More questions would narrow it"),
        (["quokka"] * 19, [], 1, "19 of the 20 questions needed. Grade more"),
        (["quokka"] * 20 + ["duck"], [], 1, "1 of 21 responses failed"),
        (["quokka"] * 20 + ["duck"], ["--max-failed", "0.1"], 0, "above 0.7"),
    ],
)
def test_min_score_passes_only_on_evidence(command, responses, flags, status, reason):
    command("grade", answers(*(f"{each} {n}" for n, each in enumerate(responses))), *FACTS)
    ended, summary = report(command, "--min-score", "0.7", *flags)
    assert ended == status and reason in summary["gate"]["reason"]


def test_questions_without_a_response_count_toward_max_failed(command):
    command("grade", answers(*["quokka"] * 20, None), *FACTS)
    status, summary = report(command, "--min-score", "0.7")
    assert status == 1 and "1 of 21 questions went unanswered" in summary["gate"]["reason"]


def test_runs_of_pairs_and_of_grades_do_not_mix(command):
    file, pairs = answers("quokka"), Path("pairs.csv")
    pairs.write_text("question,response_a,response_b\nWhich?,wombat,quokka\n")
    command("grade", file, *FACTS)
    command("judge", str(pairs), "--out", "judged")
    for ran, remedy in [
        (command("judge", str(pairs), "--out", "run"), "`grade`"),
        (command("grade", file, "--out", "judged"), "`judge`"),
        (command("grade", str(pairs)), "--map"),
        (command("report", "run", "--gate", "better", model=()), "--min-score"),
        (command("report", "judged", "--min-score", "0.5", model=()), "--gate"),
        (command("report", "run", "--min-score", "70", model=()), "from 0 to 1"),
        (command("export", "run", "--out", "data.jsonl", model=()), "grade"),
    ]:
        assert ran.status == 2 and remedy in ran.err, ran.err


def test_python_grades_into_a_folder_that_the_command_reports(command, server):
    given = rows_of(Path(answers("quokka", "wombat")).read_text())
    rows = judge_pairs(create_grader(server.model(), criteria=["Facts"]), given, out="run")
    summary = report(command)[1]
    assert summarize(rows)["interval"] == summary["interval"] and summary["mean_score"] == 0.5


def test_a_rubric_weighs_a_model_and_a_required_function(command, server):
    file = answers("quokka", "wombat", "quokka" * 9)
    flags = ["grade", file, "--out", "run", "--json", "--rubric"]
    rows = rows_of(command(*flags, rubric()).out)
    assert [(r["score"], r["passed"]) for r in rows] == [(1, True), (0.25, False), (0.75, False)]
    assert without_usage(rows_of(command(*flags, rubric()).out)) == without_usage(rows)
    edited = rows_of(command(*flags, rubric(checks=CHECKS.replace("20", "100"))).out)
    assert [(r["score"], r["passed"]) for r in edited] == [(1, True), (0.25, False), (1, True)]
    assert server.count == 3


@pytest.mark.parametrize("mode", ["paper", "written", "fast"])
def test_a_rubric_judges_pairs(command, mode):
    pair = ["judge", "-q", "Which?", "-a", "Short.", "-b", "Longer, which the model likes."]
    flags = [*pair, "--mode", mode, "--json", "--rubric"]
    assert json.loads(command(*flags, "instructions").out)["winner"] == "b"
    verdict = json.loads(command(*flags, rubric()).out)
    assert verdict["winner"] == "a" and "not met by B: Short" in verdict["explanation"]


@pytest.mark.parametrize("method", ["widedeep", "direct", "plan-and-solve"])
def test_a_method_without_criteria_refuses_a_rubric(command, method):
    ran = command(
        "judge", "-q", "?", "-a", "a", "-b", "b", "--method", method, "--rubric", rubric()
    )
    assert ran.status == 2 and "--method bsm" in ran.err


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_rubric_grades_and_refuses_rows_without_what_it_needs(command, server, name):
    needs = {"correct": "reference", "faithful": "context"}.get(name)
    if needs:
        refused = command("grade", answers("quokka"), "--rubric", name)
        assert (refused.status, server.count) == (2, 0) and f"--map {needs}=" in refused.err
    file = answers("quokka", **{needs or "context": "A marsupial."})
    assert json.loads(command("grade", file, "--rubric", name, "--json").out)["score"] == 1
    assert all("A marsupial." in call.prompt for call in server.calls)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "[[criteria]]"),
        ("[[criteria]\n", "line 1"),
        (RUBRIC.encode("utf-16"), "UTF-8"),
        ('[criteria]\nname = "Facts"', "[[criteria]]"),
        ('criteria = ["Facts"]', "criterion 1"),
        (f"threshold = 0.9\n{RUBRIC}", "'threshold'"),
        (f'needs = "answer"\n{RUBRIC}', "'answer'"),
        (RUBRIC.replace("weight", "wieght"), "'wieght'"),
        (RUBRIC.replace("3", "0"), "above 0"),
        (RUBRIC.replace("3", '"3"'), "without quotes"),
        (RUBRIC.replace("= true", '= "no"'), "criterion 2: `required`"),
        (RUBRIC.replace('name = "Facts"', ""), "a name"),
        (RUBRIC.replace("Short", "facts"), "Two criteria"),
        (RUBRIC.replace("checks.py:", ""), "FILE.py:NAME"),
        (RUBRIC.replace("checks", "absent"), "absent.py"),
        (RUBRIC.replace("is_short", "is_long"), "no function 'is_long'"),
    ],
)
def test_a_bad_rubric_is_refused_before_any_call(command, server, text, cause):
    ran = command("grade", answers("quokka"), "--rubric", rubric(text))
    assert (ran.status, server.count) == (2, 0) and cause in ran.err


def test_a_missing_file_is_not_taken_for_the_shipped_rubric_of_its_name(command):
    ran = command("grade", answers("quokka"), "--rubric", "instructions.toml")
    assert ran.status == 2 and "correct, faithful, instructions, tool-use" in ran.err


def test_a_rubric_saved_on_windows_reads_the_same(command):
    text = "\ufeff[[criteria]]\r\nname = 'Café'\r\ndescription = '''a\r\nb'''\r\nweight = 2\r\n"
    assert read_rubric(rubric(text)).criteria == [Criterion("Café", "a\nb", weight=2)]


PANEL = """
[[reviewers]]
name = "Policy"
focus = "it names the right animal"
required = true

[[reviewers]]
role = "correctness"
weight = 3
"""


@pytest.fixture
def panel(command, server):
    """The flags for a panel whose Policy objects to wombats, and at first to quokkas too."""

    def script(call):
        if call.is_branch:
            return None
        relents = "quokka" in call.prompt and "last round" in call.prompt
        objects = "criterion: Policy" in call.prompt and not relents
        return json.dumps({"reason": "So.", "score": 1 if objects else 10})

    server.script = script
    Path("panel.toml").write_text(PANEL)
    return "--panel", "panel.toml"


def test_a_panel_grades_in_layers_and_is_reported_by_its_last(command, panel):
    ran = command("grade", answers("quokka", "wombat"), *panel, "--out", "run", "--json")
    rows = rows_of(ran.out)
    outcomes = [(row["score"], row["passed"], row["feedback"]) for row in rows]
    assert (ran.status, outcomes) == (0, [(0.875, True, ""), (0.75, False, "Policy: So.")])
    assert [each["layer"] for each in rows[0]["reviews"]] == [1, 1, 2, 2]
    _, summary = report(command)
    means = {each["name"]: each["mean_score"] for each in summary["by_criterion"]}
    assert (summary["pass_rate"], means) == (0.5, {"Policy": 0.5, "Correctness": 1})
    assert '"layer":2' in Path("run/report.html").read_text()


def test_one_response_is_shown_with_the_layer_of_each_review(command, panel):
    assert "layer 2" in command("grade", answers("wombat"), *panel).out


@pytest.mark.parametrize(("recruits", "calls"), [(False, 8), (True, 14)])
def test_a_panel_is_estimated_and_resumes_with_its_roles(command, server, panel, recruits, calls):
    flags = (
        ("--method", "panel", "--set", "max_reviewers=3", "--set", "own_answer=false")
        if recruits
        else panel
    )
    start = ("grade", answers("quokka", "wombat"), "--out", "run", "--json")
    estimate = json.loads(command(*start, *flags, "--dry-run").out)
    assert (estimate["calls"], server.count) == (calls, 0)
    command(*start, *flags, "--limit", "1")
    ran = command(*start)
    assert (ran.status, len(rows_of(ran.out)), server.count) == (0, 2, calls)
    for other in (["--criteria", "Facts"], ["--set", "layers=3"]):
        assert (command(*start, *other).status, server.count) == (2, calls)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["grade", "answers.jsonl", "--method", "bsm"], "panel"),
        (["grade", "answers.jsonl", "--method", "grader", "--panel", "panel.toml"], "--panel is"),
        (["grade", "answers.jsonl", "--method", "panel", "--criteria", "A"], "--criteria is"),
        (["grade", "answers.jsonl", "--method", "panel", "--set", "chair=human"], "human chair"),
        (["judge", "-q", "Q", "-a", "A", "-b", "B", "--method", "panel"], "one response"),
    ],
)
def test_flags_that_do_not_fit_a_panel_are_refused(command, server, panel, arguments, cause):
    answers("quokka")
    ran = command(*arguments)
    assert (ran.status, server.count) == (2, 0) and cause in ran.err
