"""JSON and JSON Lines, told apart by content: published files often bear the other's name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.table import MAX_ROW, Table, too_long


class _Decimal(float):
    """A number that prints as it was typed: an answer of 1.10 is not 1.1."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


# NaN is how pandas writes an empty cell.
_DECODER = json.JSONDecoder(
    parse_float=_Decimal, parse_constant=lambda word: None if word == "NaN" else word, strict=False
)
_VALUE_START = re.compile(r"\S")
_KEY_END = re.compile(r'"(?<!\\")\s*:')
_WRAPPERS = ("data", "examples", "items", "pairs", "records", "results", "rows")


def read_json(name: str, lines: Iterable[str], text_names: Sequence[str] = ()) -> Table:
    table = Table(name)
    values = list(_values(name, iter(lines)))
    rows = _rows_within(values[0][1]) if len(values) == 1 else None
    for number, cells in values if rows is None else enumerate(rows, 1):
        if isinstance(cells, str) and text_names:
            cells = {text_names[0]: cells}
        if not isinstance(cells, dict):
            raise InputError(
                f"{table.where(number)}: not an object. "
                'Write each row as {"name": value, ...}, one a line or all in one list.'
            )
        table.add(number, cells)
    table.fill_columns()
    return table


def _values(name: str, lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line: a line at a time, until a value spreads over several."""
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW and not line.lstrip().startswith("["):
            raise too_long(f"{name}, row {number}", "a row", MAX_ROW)
        try:
            if line.strip():
                yield number, _DECODER.decode(line)
        except (ValueError, RecursionError):
            yield from _spread_values(
                name, "".join(_bounded(name, chain([line], lines), number)), number
            )


def _bounded(name: str, pieces: Iterable[str], number: int) -> Iterator[str]:
    """Stop at a row that is too long before it fills the memory. Every row starts with a key."""
    since_key = 0
    for piece in pieces:
        since_key = 0 if _KEY_END.search(piece) else since_key + len(piece)
        if since_key > 2 * MAX_ROW:
            raise too_long(f"{name}, line {number}", "a row", MAX_ROW)
        number += piece.endswith("\n")
        yield piece


def _spread_values(name: str, text: str, number: int) -> Iterator[tuple[int, Any]]:
    end = previous = 0
    while found := _VALUE_START.search(text, end):
        start = found.start()
        number += text.count("\n", previous, start)
        if end and "\n" not in text[previous:start]:
            raise _not_json(f"{name}, row {number}", "more follows the first value on the line")
        previous = start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line = number + text.count("\n", start, error.pos)
            where = f"line {line}" if text[start] == "[" else f"row {number}"
            cause = f"{error.msg.removesuffix(' at')} at line {line}, column {error.colno}"
            raise _not_json(f"{name}, {where}", cause) from None
        except (ValueError, RecursionError):
            raise _not_json(f"{name}, row {number}", "too deep, or too long a number") from None
        yield number, value


def _rows_within(value: Any) -> list[Any] | None:
    """The rows of a file that is one value; None where that value is itself a row."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    wrapped = [value[key] for key in _WRAPPERS if isinstance(value.get(key), list)]
    if len(wrapped) == 1 and all(isinstance(row, dict) for row in wrapped[0]):
        return list(wrapped[0])
    # pandas' default: {column: {row number: cell}}.
    if all(isinstance(cells, dict) and "".join(cells).isdigit() for cells in value.values()):
        keys = dict.fromkeys(chain.from_iterable(value.values()))
        return [{column: cells.get(key) for column, cells in value.items()} for key in keys]
    return None


def _not_json(where: str, cause: str) -> InputError:
    return InputError(f"{where}: not valid JSON ({cause}). Correct it, or remove that row.")
