"""Every example script and every Python block in the docs runs, against the stand-in server."""

import ast
import asyncio
import inspect
import re
import runpy
import shutil
import socket
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from docs.draw_graphs import PAGE, redrawn
from langgraph_jury import SetupError
from langgraph_jury.models import loading

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = {"dask", "distributed", "langchain", "langchain_community", "pyarrow", "torch"}
FIRST_TEMPORARY_PORT = 32768


def each_of(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def blocks_of(page):
    """Each block, padded so that a traceback gives the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, found.start(2)) + dedent(found[2])
        for found in BLOCK.finditer(text)
    ]


@pytest.fixture
def reader(server, tmp_path, monkeypatch):
    """A scratch folder with the examples, in which every model is the stand-in server."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("builtins.input", lambda prompt="": "a")
    real_backend, real_lookup = loading._backend_for_spec, socket.getaddrinfo

    def backend(spec, base_url, api_key, timeout, options):
        prefix, _, name = spec.partition(":")
        if prefix in ("ollama", "openai", "vllm"):
            url = server.root if prefix == "ollama" else server.url
            return real_backend(spec, url, "test", timeout, options)
        stand_in = real_backend(f"vllm:{name}", server.url, "test", timeout, {})
        stand_in.embedded = prefix == "local"
        return stand_in

    def lookup(host, port, *arguments, **options):
        """A client that a block makes for itself reaches the stand-in too."""
        is_local = host in (None, "127.0.0.1", "localhost")
        if port and not (is_local and int(port) >= FIRST_TEMPORARY_PORT):
            host, port = server.server_address
        return real_lookup(host, port, *arguments, **options)

    monkeypatch.setattr(loading, "_backend_for_spec", backend)
    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    for name, value in {
        "OPENAI_API_KEY": "test",
        "OPENAI_BASE_URL": server.url,
        "OLLAMA_HOST": server.root,
        "HF_HUB_OFFLINE": "1",
    }.items():
        monkeypatch.setenv(name, value)


@contextmanager
def skipping_without_extras():
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in OPTIONAL:
            raise
        pytest.skip(f"{error.name} is not installed")
    except SetupError as error:
        if "' extra." not in str(error):
            raise
        pytest.skip(str(error))


@each_of(sorted((ROOT / "examples").glob("*.py")))
def test_every_example_runs_and_prints_a_result(path, reader, server, capsys, monkeypatch):
    script = f"examples/{path.name}"
    monkeypatch.setattr(sys, "argv", [script])
    with skipping_without_extras():
        runpy.run_path(script, run_name="__main__")
    assert server.count > 0
    assert capsys.readouterr().out.strip()


@each_of([page for page in PAGES if blocks_of(page)])
def test_every_python_block_of_a_page_runs(path, reader):
    blocks = blocks_of(path)
    assert len(blocks) == len(re.findall(r"(?m)^\W*``` ?py", path.read_text(encoding="utf-8")))
    namespace = {"__name__": "__main__"}
    for block in blocks:
        code = compile(block, f"<{path.name}>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        with skipping_without_extras():
            if inspect.iscoroutine(result := eval(code, namespace)):
                asyncio.run(result)


def test_the_drawings_in_the_docs_are_the_graphs_shapes():
    text = PAGE.read_text(encoding="utf-8")
    assert text == redrawn(text), "Run: python -m docs.draw_graphs"
