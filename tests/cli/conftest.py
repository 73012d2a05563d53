import sys
import warnings
from types import SimpleNamespace

import pytest

from langgraph_jury.cli.app import main


@pytest.fixture
def command(server, monkeypatch, capsys, tmp_path):
    """Runs the command in this process, with the stand-in server as its model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)

    def run(*arguments, model=("--model", "vllm:test", "--base-url", server.url)):
        monkeypatch.setattr(sys, "argv", ["langgraph-jury", *arguments, *model])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
