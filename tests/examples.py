"""Runs example scripts and the Python blocks of Markdown pages, against the stand-in server."""

import ast
import asyncio
import inspect
import re
import runpy
import socket
import sys
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from textwrap import dedent

import pytest

from langgraph_jury import SetupError
from langgraph_jury.models import loading

OPTIONAL = {"dask", "distributed", "langchain_community", "pyarrow", "torch"}
FIRST_TEMPORARY_PORT = 32768


def each_of(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def blocks_of(page, language="python"):
    """Each block, padded so that a traceback gives the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, found.start(2)) + dedent(found[2])
        for found in re.finditer(rf"(?ms)^( *)```{language}\n(.*?)^\1```", text)
    ]


def run_blocks(page):
    """Run a page's Python blocks in order, in one namespace, and return what each printed."""
    namespace, printed = {"__name__": "__main__"}, []
    for block in blocks_of(page):
        code = compile(block, f"<{page.name}>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        with skipping_without_extras(), redirect_stdout(StringIO()) as output:
            if inspect.iscoroutine(result := eval(code, namespace)):
                asyncio.run(result)
        printed.append(output.getvalue())
    return printed


def run_script(path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path)])
    with skipping_without_extras():
        runpy.run_path(str(path), run_name="__main__")


def replace_every_model(server, monkeypatch):
    """Send the calls of any model to `server`, and answer any `input()` with "a"."""
    monkeypatch.setattr("builtins.input", lambda prompt="": "a")
    real_backend, real_lookup = loading.backend_for_spec, socket.getaddrinfo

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

    monkeypatch.setattr(loading, "backend_for_spec", backend)
    monkeypatch.setattr(loading, "find_spec", lambda name: True)  # No extra is needed for it.
    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    for name, value in {
        "OPENAI_API_KEY": "test",
        "OPENAI_BASE_URL": server.url,
        "OLLAMA_HOST": server.root,
        "HF_HUB_OFFLINE": "1",
    }.items():
        monkeypatch.setenv(name, value)


def shop_reply(call):
    """A script for the stand-in that lets the released shop's agents call a tool and answer."""
    if "anyOf" in (call.body.get("format") or ()):
        tool = call.body["format"]["anyOf"][-1]["properties"]["name"]["const"]
        args = {"look_up": '{"product": "fan"}'}.get(tool, '{"a": 1, "operation": "+", "b": 1}')
        return f'{{"name": "{tool}", "args": {args}}}'
    return call.prompt if call.prompt.startswith("Tool result") else None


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
