"""The judging methods, by name."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from langgraph_jury.errors import require_choice

if TYPE_CHECKING:
    from langgraph_jury.judges.method import Method

# The file in judges/ that defines each one's `METHOD`. Names, not imports, keep `--help` fast.
METHODS = {
    "bsm": "bsm",
    "widedeep": "widedeep",
    "direct": "baselines",
    "absolute": "baselines",
    "plan-and-solve": "baselines",
    "self-consistency": "baselines",
    "faireval": "baselines",
}

GRADER = "grader"
"""The method that reads one response, and so is no choice for a pair."""


def method_named(name: str) -> "Method":
    if name != GRADER:
        require_choice("method", name, METHODS)
    return cast("Method", import_module(f"langgraph_jury.judges.{METHODS.get(name, name)}").METHOD)
