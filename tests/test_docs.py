"""Every example script and every Python block in the docs runs, against the stand-in server."""

import re
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from docs.generate import GENERATED
from langgraph_jury.cli.app import app
from tests.examples import blocks_of, each_of, replace_every_model, run_blocks, run_script

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def scratch(server, tmp_path, monkeypatch):
    """Work in a scratch folder that has the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    replace_every_model(server, monkeypatch)


@each_of(sorted(ROOT.glob("examples/*.py")))
def test_every_example_runs_and_prints_a_result(path, scratch, server, capsys, monkeypatch):
    run_script(path, monkeypatch)
    assert server.count > 0
    assert capsys.readouterr().out.strip()


@each_of([page for page in PAGES if blocks_of(page)])
def test_every_python_block_of_a_page_runs_and_prints_the_output_block_below_it(path, scratch):
    text = path.read_text(encoding="utf-8")
    shown = re.findall(r"(?ms)^```python\n.*?^```\n(?:\n```output\n(.*?)^```)?", text)
    assert len(shown) == len(re.findall(r"(?m)^\W*``` ?py", text))
    assert sum(map(bool, shown)) == text.count("```output")
    for expected, printed in zip(shown, run_blocks(path), strict=True):
        assert expected in ("", printed)


@each_of(PAGES)
def test_every_command_of_a_page_has_only_real_options(path):
    text = "".join(blocks_of(path, "sh")).replace("\\\n", "")
    for name, rest in re.findall(r"(?m)^langgraph-jury (\w+)(.*)", text):
        options = get_command(app).commands[name].params
        real = {flag for each in options for flag in each.opts + each.secondary_opts}
        assert set(re.findall(r" (--?[a-z][a-z-]*)", rest)) <= real


@each_of([*PAGES, ROOT / "CHANGELOG.md"])
def test_every_link_leads_to_a_file_and_a_heading(path):
    text = re.sub(r"(?ms)^```.*?^```", "", path.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / (file or path.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", GENERATED)
def test_what_is_generated_from_the_code_is_up_to_date(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    assert text == GENERATED[name](), "Run: python -m docs.generate"
