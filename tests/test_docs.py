"""Every example script and every Python block in the docs runs, against the stand-in server."""

import re
import shutil
from pathlib import Path

import pytest

from docs.draw_graphs import PAGE, README, drawings, readme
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
def test_every_python_block_of_a_page_runs(path, scratch):
    opened = re.findall(r"(?m)^\W*``` ?py", path.read_text(encoding="utf-8"))
    assert len(blocks_of(path)) == len(opened)
    run_blocks(path)


def test_the_drawings_in_the_docs_are_the_graphs_shapes():
    assert PAGE.read_text(encoding="utf-8") == drawings(), "Run: python -m docs.draw_graphs"


def test_the_readme_shows_both_papers_graphs():
    assert README.read_text(encoding="utf-8") == readme(), "Run: python -m docs.draw_graphs"
