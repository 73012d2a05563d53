"""The `langgraph-jury` command: its subcommands, and how errors become exit statuses."""

import atexit
import gc
import io
import os
import sys
import traceback
import warnings

import typer

from langgraph_jury.cli.console import Exit, err, note
from langgraph_jury.cli.judging import bench, compare, grade, judge
from langgraph_jury.cli.reporting import calibrate, explain, export, report, review
from langgraph_jury.cli.writing import solve, write
from langgraph_jury.errors import InputError, ServerGoneError, SetupError, options_as_flags

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _overview() -> None:
    """Grade an agent, or say which of two is better, by how much and why."""


for command in (
    compare,
    grade,
    judge,
    report,
    explain,
    review,
    calibrate,
    export,
    bench,
    write,
    solve,
):
    app.command()(command)


def main() -> None:
    """Run the command."""
    # At Python's default of 700, collecting takes a sixth of a busy run's processor time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Spares the collections over every module at exit.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a pipe its old code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if not err.is_interactive:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
    try:
        with options_as_flags():
            app(prog_name="langgraph-jury", windows_expand_args=False)
    except ServerGoneError as error:
        note(f"Stopped: {error}")
        sys.exit(Exit.STOPPED)
    except (InputError, SetupError) as error:
        note(f"Error: {error}")
        sys.exit(Exit.WRONG_USE)
    except Exception:
        note(f"{traceback.format_exc()}This is a fault in langgraph-jury. Please report it.")
        sys.exit(Exit.OUR_FAULT)
