"""Criteria that code decides, with no model."""

from collections.abc import Iterable
from typing import Any, get_args

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.judges.criterion import Criterion
from langgraph_jury.judges.tool_calls import CallOrder, ToolCalls, tool_name

__all__ = ["tool_calls"]


def tool_calls(
    expected: str = "expected_tools",
    *,
    order: CallOrder = "any",
    only: Iterable[Any] | None = None,
    args: bool = True,
) -> Criterion:
    """A criterion that is met when the agent made the calls that its row expects.

    Calls that failed are left out. To make it required, use `dataclasses.replace`.

    Args:
        expected: The column, or dotted path, that holds a list of `{"name", "args"}` objects.
        order: "any" takes the same calls in any order, "exact" in the same order, and "contains"
            allows further calls.
        only: Tools, or their names. All others are left out on both sides.
        args: Whether the arguments must be equal too.
    """
    require_choice("order", order, get_args(CallOrder))
    if not isinstance(expected, str) or not isinstance(args, bool):
        raise InputError("Give `expected` as the name of a column, and `args` as True or False.")
    given = [only] if isinstance(only, str) else only or ()
    names = frozenset(map(tool_name, given))
    if only is not None and not names:
        raise InputError(
            "`only` is empty, so nothing would be checked. Name a tool, or leave it out."
        )
    return Criterion("Tool calls", ToolCalls(expected, order, names or None, args))
