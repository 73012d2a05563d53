"""Finds the messages and other data in a cell, also where a spreadsheet holds them as text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_ROLE = r"""["'](?:role|from|type)["']\s*:\s*["'](?:{})["']"""
_ANY_ROLE = re.compile(
    _ROLE.format("system|user|human|assistant|gpt|ai|function_call"), re.IGNORECASE
)
_ASSISTANT = re.compile(_ROLE.format("assistant|gpt|ai|function_call"), re.IGNORECASE)
_CONTENT_KEYS = {"content", "value", "tool_calls", "function_call", "arguments", "data", "kwargs"}


def parsed(cell: Any) -> Any:
    """A list or object that was saved as JSON, or as Python or NumPy print it; else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        for parse in (json.loads, lambda text: ast.literal_eval(text.replace("}\n {", "}, {"))):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return cell


def with_messages(cell: Any, *, any_role: bool = False) -> Any:
    """Messages that were saved as text; else the cell.

    Unless `any_role` is set an assistant must speak in them, so that an answer in JSON stays text.
    """
    if isinstance(cell, str) and (_ANY_ROLE if any_role else _ASSISTANT).search(cell):
        value = parsed(cell)
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and _CONTENT_KEYS.intersection(first):
            return value
    return cell


def ends_in_an_answer(cell: Any) -> bool:
    """Whether a cell is a conversation in which an assistant has the last word."""
    value = with_messages(cell)
    return isinstance(value, list) and bool(_ASSISTANT.search(str(value[-1:])))


def with_text_content(message: Any) -> Any:
    """A message whose content is Arena-Hard's {"answer": ...}, or a decimal, with that as text."""
    match message:
        case {"content": {"answer": str(text)} | float(text)}:
            return message | {"content": str(text)}
    return message
