"""Finds the header in a grid of text cells, as CSV files and worksheets hold them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from langgraph_jury.errors import InputError
from langgraph_jury.files.table import Table

_HEAD_ROWS = 50


def _width(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _header_index(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is not a title ("Results", or "Date:" and a date) or mostly gaps."""
    widths = Counter(_width(row) for row in rows if _filled(row) > 1)
    usual = max(widths, key=lambda each: (widths[each], each), default=0)
    for index, row in enumerate(rows):
        if _filled(row) > max(1, _width(row) / 2) and _width(row) >= min(usual, 3):
            return index
    return 0


def grid_table(name: str, grid: Iterable[tuple[int, Sequence[str]]]) -> Table:
    """The numbered rows below the header, less empty ones and repeats of the header."""
    rows = ((number, row) for number, row in grid if _width(row))
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        return Table(name)
    index = _header_index([row for _, row in head])
    header = head[index][1]
    table = Table(name, _column_names(header))
    for number, row in chain(head[index + 1 :], rows):
        if _width(row) > len(header):
            raise InputError(
                f"{table.where(number)}: {_width(row)} cells under a header of {len(header)}. "
                "Put double quotes around a cell that holds the separator, or name every column."
            )
        if row != header:
            cells = dict(zip(table.columns, row, strict=False))
            table.add(number, dict.fromkeys(table.columns) | cells)
    return table


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _column_names(header: Sequence[str]) -> list[str]:
    """A column without a name of its own is told apart by its place."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(cell.split())
        names[name if name and name not in names else f"{name} (column {place})".strip()] = None
    return list(names)
