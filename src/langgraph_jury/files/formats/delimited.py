"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from langgraph_jury.errors import InputError
from langgraph_jury.files.formats.grid import grid_table, header_index, width
from langgraph_jury.files.remarks import some
from langgraph_jury.files.table import MAX_ROW, Cells, Table, too_long

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_HEAD_LINES = 200
_QUOTED_CELL = re.compile(r'(?:^|(?<=[,\t;|])|(?<=[,;] ))"(?:[^"]++|"")*+"?', re.MULTILINE)


def read_delimited(name: str, lines: Iterable[str], text_names: Sequence[str] = ()) -> Table:
    # The limit belongs to the whole process, so it is put back.
    limit = csv.field_size_limit(MAX_ROW)
    try:
        lines, separator, spaced = _dialect(_within_limit(name, lines), text_names)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
        table = grid_table(name, enumerate(_checked(name, reader), 1))
    finally:
        csv.field_size_limit(limit)
    if merged := [f"row {n}" for n, row in table.rows.items() if _holds_rows(row, separator)]:
        table.warnings.append(
            f"{name}, {some(merged, 3, ', ')}: a quoted cell holds what look like whole rows. If "
            "a stray double quote merged them, put quotes around each cell that has one, and "
            'write each quote inside it twice ("").'
        )
    return table


def _holds_rows(row: Cells, separator: str) -> bool:
    """Whether a cell's lines have just the separators that rows merged into it would have."""
    # In prose a space follows a comma, and in code tabs start a line.
    between_cells = "\t" if separator == "\t" else re.escape(separator) + "(?! )"
    last = len(row) - 1
    for place, cell in enumerate(row.values()):
        if last and cell and "\n" in cell:
            lines = [line.lstrip("\t") for line in cell.split("\n") if line.strip()]
            counts = [len(re.findall(between_cells, line)) for line in lines]
            end = place + [*row.values()].count(None)
            if counts[1:] and counts == [last - place, *[last] * (len(lines) - 2), end]:
                return True
    return False


def _within_limit(name: str, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW:
            raise too_long(f"{name}, line {number}", "a row", MAX_ROW)
        yield line


def _dialect(lines: Iterator[str], text_names: Sequence[str]) -> tuple[Iterable[str], str, bool]:
    """The lines again, their separator, and whether the header has a space after each one.

    The csv module's own sniffer is misled by titles and by prose in cells.
    """
    head = list(islice(lines, _HEAD_LINES))
    # In a lone column of texts, a comma is part of the text.
    split = ([c.strip(' "\n').casefold() for c in re.split("[,\t;|]", line)] for line in head[:10])
    headers = [cells for cells in split if set(cells) & set(text_names)]
    if headers and all(len(cells) == 1 for cells in headers):
        return chain(head, lines), _NO_SEPARATOR, False
    bare = _QUOTED_CELL.sub("cell", "".join(head)).split("\n")
    grids = {each: [*filter(width, (line.split(each) for line in bare))] for each in _SEPARATORS}
    separator = max(grids, key=lambda each: _fit(grids[each]))
    names = [name for name in _header(grids[separator])[1:] if name]
    return chain(head, lines), separator, bool(names) and all(name[0] == " " for name in names)


def _header(rows: list[list[str]]) -> list[str]:
    return rows[header_index(rows)] if rows else []


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """The right separator gives a header of several columns, and most rows are as wide."""
    header = _header(rows)
    if width(header) < 2:
        return 0, len(header)
    return sum(len(row) == len(header) for row in rows), len(header)


def _checked(name: str, reader: Iterable[list[str]]) -> Iterator[list[str]]:
    number = 1
    try:
        for row in reader:
            yield row
            number += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{name}, row {number}", "a row", MAX_ROW) from None
        raise InputError(
            f"{name}, row {number}: a cell opens a double quote and does not end by closing it. "
            'Put quotes around the whole cell, and write each quote inside it twice ("").'
        ) from None
