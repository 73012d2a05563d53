import json
import subprocess
import sys

import pytest
from rich.console import Console

from langgraph_jury.cli.app import main
from langgraph_jury.report.summarize import summarize
from langgraph_jury.report.terminal import short_summary
from tests.labelling.sheets import fill
from tests.stats.rows import both_orders, row, rows_with, write_run


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["langgraph-jury", *map(str, arguments)])
        monkeypatch.setattr("warnings.showwarning", None)  # So that what main sets is undone.
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return stop.value.code, " ".join(out.split()), err

    return run


def shown(renderable):
    console = Console(width=200)
    with console.capture() as capture:
        console.print(renderable)
    return capture.get()


def test_json_is_what_summarize_returns_and_the_page_is_written(command, tmp_path):
    run = write_run(tmp_path, rows_with(a=10, b=30, failed=1, label="b"))
    status, out, _ = command("report", run, "--json", "--seed", 3)
    assert (status, json.loads(out)) == (0, summarize(run, seed=3))
    assert "<h1>B is better than A.</h1>" in (run / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("rows", "status", "words"),
    [
        (rows_with(b=30), 0, "Gate 'better' passed"),
        (rows_with(a=15, b=15), 1, "Gate 'better' not passed"),
        ([], 1, "The run is empty"),
        ([row(n, "b", model_a="x", model_b=f"y{n}") for n in range(2)], 2, "two systems"),
    ],
)
def test_the_gate_sets_the_exit_status(command, tmp_path, rows, status, words):
    code, out, err = command("report", write_run(tmp_path, rows), "--gate", "better")
    assert code == status
    assert words in out + err


def test_a_sheet_goes_out_and_comes_back(command, tmp_path):
    run, sheet = write_run(tmp_path / "run", rows_with(b=80)), tmp_path / "sheet.csv"
    status, _, err = command("review", run, "--random", 30, "--out", sheet)
    assert status == 0
    assert "--labels" in err
    status, out, _ = command("report", run, "--labels", fill(sheet, lambda _: "a"))
    assert out.startswith("A is better than B.")
    assert "corrected by labels on a random sample of 30" in out


def test_criteria_of_their_own_on_each_question_bring_advice(command, tmp_path):
    rows = [row(n, "b", reviews=both_orders(f"Criterion {n}", (1, 2))) for n in range(30)]
    assert "--criteria" in command("report", write_run(tmp_path, rows))[1]


def test_names_stay_text_in_the_terminal(command, tmp_path):
    name = "[/b]:x:\x1b[2J"
    rows = rows_with(b=3, category=name, model_a=name, model_b="new") + rows_with(b=20, start=3)
    _, out, err = command("report", write_run(tmp_path, rows))
    for text in (out, shown(short_summary(rows))):
        assert "[/b]:x:\\x1b[2J" in text
        assert "\x1b" not in text + err


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([], "no pair has been judged"),
        (rows_with(b=1), "takes 20 questions, and this run has 1"),
        (rows_with(a=5, b=30, tie=4, failed=1), "Of 40 pairs on 39 questions: B won 30, A won 5"),
        (rows_with(a=1, b=3, label="b"), "agrees with 75.0% of 4 human votes"),
        (rows_with(b=30, consistent=False), "Position bias is high"),
        ([row(n, "a", model_a="x", model_b=f"y{n % 2}") for n in range(40)], "x ranks first of 3"),
    ],
)
def test_the_short_summary_says_what_matters(rows, words):
    assert words in shown(short_summary(rows))


def test_the_commands_import_nothing_heavy_until_they_run():
    code = "import sys, langgraph_jury.cli.reporting; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=True, text=True
    )
    assert not {"numpy", "scipy", "sklearn", "jinja2", "pydantic"} & set(loaded.stdout.split())


def test_the_baseline_is_named_on_the_command_line(command, tmp_path):
    rows = rows_with(b=15, model_a="x", model_b="y")
    run = write_run(tmp_path, rows + rows_with(a=15, start=15, model_a="y", model_b="x"))
    status, _, err = command("report", run, "--gate", "no-regression")
    assert (status, "--baseline" in err) == (2, True)
    statuses = [command("report", run, "--gate", "no-regression", "--baseline", n)[0] for n in "xy"]
    assert statuses == [0, 1]


def test_the_terminal_and_the_page_say_what_the_run_left_out(command, tmp_path):
    coverage = {"pairs": 200, "questions": 201, "unanswered": 1, "limit": 20}
    run = write_run(tmp_path, rows_with(b=20), coverage=coverage)
    for text in (command("report", run)[1], (run / "report.html").read_text("utf-8")):
        assert "the first 20 of 200" in text
        assert "1 of 201 questions went unanswered" in text


@pytest.mark.parametrize(("last", "total", "words"), [(0.5, 1.5, "$1.50"), (None, None, "unknown")])
def test_the_judges_usage_is_summed_and_an_unknown_cost_is_not_zero(last, total, words):
    def usage(cost):
        used = {"calls": 2, "input_tokens": 100, "cost": cost}
        return used | {"by_model": {"m": used}}

    rows = [row(0, "b", usage=usage(1)), row(1, None, usage=usage(last))]
    summed = summarize(rows)["usage"]
    assert (summed["calls"], summed["cost"], summed["by_model"]["m"]["cost"]) == (4, total, total)
    assert f"4 calls, 200 tokens in and 0 out; cost {words}" in shown(short_summary(iter(rows)))


def test_a_models_labels_are_not_called_human(command, tmp_path):
    rows = rows_with(b=3, label="b", metadata={"label_model": "gpt4"})
    for text in (command("report", write_run(tmp_path, rows))[1], shown(short_summary(rows))):
        assert "model-labelled: gpt4" in text
        assert "human" not in text


def test_thinking_that_was_left_out_is_warned_of():
    rows = [row(0, "b", response_b="<think>Hm.</think>Yes."), row(1, "b")]
    assert "thinking in 1 of 2 pairs" in shown(short_summary(rows))


def test_calls_that_a_stop_cut_short_are_in_the_usage(tmp_path):
    run = write_run(tmp_path, rows_with(b=2, usage={"calls": 2}), usage={"calls": 5})
    assert summarize(run)["usage"]["calls"] == 5
