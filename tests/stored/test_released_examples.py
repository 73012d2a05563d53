"""The examples of version 0.1 (commit dda7977) run against today's code.

examples_0_1/ holds that commit's examples/ and the code blocks of its README and docs.
Never edit it: a failure here is a break for users.
"""

import shlex
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.cli.conftest import command  # noqa: F401
from tests.examples import blocks_of, each_of, replace_every_model, run_blocks, run_script

RELEASED = Path(__file__).with_name("examples_0_1")
PAGES = sorted(RELEASED.glob("*.md"))

# What that commit names by its module. tests/public_surface.txt holds the root's names.
IMPORT_PATHS = {
    "langgraph_jury.cli.app": "app main",
    "langgraph_jury.cli.console": "Exit",
    "langgraph_jury.judges.prompts": "",
    "langgraph_jury.models.backends.embedded": "DEFAULT_MODEL",
    "langgraph_jury.records": "Review Usage",
    "langgraph_jury.testing": "FakeJudgeModel",
    "langgraph_jury.writing.prompts": "BY_METHOD",
    "agents.best_of_n": "create_best_of_n",
    "agents.calculator_reviewer": (
        "calculator create_calculator_agent create_calculator_panel expressions_in"
    ),
    "agents.reviser": "create_reviser weakest_criteria",
    "graphs.serving": "Settings chosen_model served shared_model",
    "graphs.baseline_judge": "graph",
    "graphs.best_of_n": "graph",
    "graphs.bsm_judge": "graph",
    "graphs.calculator_agent": "graph",
    "graphs.calculator_panel": "graph",
    "graphs.reviser": "graph",
    "graphs.solve": "graph",
    "graphs.widedeep_judge": "graph",
    "graphs.writer": "graph",
}
# Commands with these need a Dask cluster or a public data set, and have tests of their own.
NOT_RUN = ("--scheduler", "DATA/", "human_judgments.jsonl", "LLMEval2_benchmark.json")


def commands_of(page):
    lines = "".join(blocks_of(page, "sh")).replace("\\\n", "").splitlines()
    return [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("langgraph-jury ") and not any(word in line for word in NOT_RUN)
    ]


@pytest.fixture
def scratch(server, tmp_path, monkeypatch):
    """Work in a scratch folder that has the released examples."""
    shutil.copytree(RELEASED / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    replace_every_model(server, monkeypatch)


@pytest.mark.parametrize("module", IMPORT_PATHS)
def test_a_released_import_path_stays(module):
    assert set(IMPORT_PATHS[module].split()) <= set(dir(resolve_name(module)))


@each_of(sorted((RELEASED / "examples").glob("*.py")))
def test_a_released_script_runs(path, scratch, server, capsys, monkeypatch):
    run_script(path, monkeypatch)
    assert server.count > 0
    assert capsys.readouterr().out.strip()


@each_of([page for page in PAGES if blocks_of(page)])
def test_the_python_blocks_of_a_released_page_run(path, scratch):
    run_blocks(path)


@each_of([page for page in PAGES if commands_of(page)])
def test_the_commands_of_a_released_page_run(path, scratch, command):  # noqa: F811
    table = "question,response_a,response_b,label\nWhy?,No.,Because.,b\nHow?,Like so.,So.,a\n"
    for name in ("answers.csv", "labelled.csv"):
        Path(name).write_text(table)
    Path("lists.csv").write_text('concepts\n"dog, sun"\n')
    if any("RUN" in arguments for arguments in commands_of(path)):
        command("judge", "answers.csv", "--out", "RUN")
    for arguments in commands_of(path):
        done = command(*arguments, model=())
        # A gate may pass or fail on the stand-in's verdicts.
        assert done.status in ((0, 1) if "--gate" in arguments else (0,)), (arguments, done.err)
