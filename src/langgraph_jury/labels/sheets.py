"""Writes the sheet on which a person labels rows, without verdicts, and reads files of labels."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.columns import choose_columns
from langgraph_jury.files.labels import votes_in
from langgraph_jury.files.reading import FilePath, read_table
from langgraph_jury.files.shapes import key
from langgraph_jury.files.table import Table, is_blank
from langgraph_jury.records import Row, fingerprint
from langgraph_jury.records.cases import context_texts
from langgraph_jury.records.messages import (
    Response,
    judged_steps,
    readable_text,
)
from langgraph_jury.stats.resampling import squeezed
from langgraph_jury.text import quoted

SUFFIXES = (".csv", ".xlsx")

_TEXTS = ("question", "context", "reference", "response_a", "response_b", "response")
# Excel holds 32,767 UTF-16 units in a cell, and spills the rest of a CSV cell into new rows.
_CELL_UNITS = 32_000
_CUT = "\n[Cut to fit a spreadsheet cell. The whole text is in report.html.]"
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def row_key(row: Row) -> str:
    """A hash of a row's id and texts, which no spreadsheet takes for a number or a date."""
    texts = [row[name] for name in _TEXTS if name in row and (name != "context" or row[name])]
    return "row-" + fingerprint([row["id"], *texts])[:12]


def sheet_bytes(rows: Sequence[Row], suffix: str) -> bytes:
    """A sheet with the rows' texts and an empty label column, as CSV or as a workbook."""
    texts = [name for name in _TEXTS if any(row.get(name) is not None for row in rows)]
    header = ["id", *texts, "label", "who", "key"]
    lines = []
    for row in rows:
        shown = row | {"context": "\n\n".join(context_texts(row.get("context")))}
        lines.append([*(cell_text(shown[name]) for name in ["id", *texts]), "", "", row_key(row)])
    return (_workbook if suffix == ".xlsx" else _csv)(header, lines)


def cell_text(value: Response | None) -> str:
    """A text or conversation as a cell holds it: control characters spelled out, and cut to fit."""
    text = _UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1], readable_text(value or ""))
    units = text.encode("utf-16-le")
    if len(units) > 2 * _CELL_UNITS:
        return units[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore") + _CUT
    return text


def _csv(header: list[str], lines: list[list[str]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in x] for x in lines)
    # Without the byte-order mark, Excel reads the file in the system's code page.
    return text.getvalue().encode("utf-8-sig")


def _workbook(header: list[str], lines: list[list[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    wrapped = Alignment(wrap_text=True, vertical="top")
    for number, line in enumerate([header, *lines], 1):
        for place, text in enumerate(line, 1):
            cell = sheet.cell(number, place, text or None)
            cell.alignment, cell.number_format = wrapped, "General" if len(text) > 255 else "@"
            if text:
                cell.data_type = "s"  # Or one that begins with "=" would be saved as a formula.
    for place, name in enumerate(header, 1):
        sheet.cell(1, place).font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(place)].width = 60 if name in _TEXTS else 12
    sheet.freeze_panes = "A2"

    labels = get_column_letter(header.index("label") + 1)
    allowed = '"pass,fail"' if "response" in header else '"a,b,tie"'
    choices = DataValidation(type="list", formula1=allowed, allow_blank=True)
    choices.add(f"{labels}2:{labels}{len(lines) + 1}")
    sheet.add_data_validation(choices)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


_COMPARED = ("question", "response_a", "response_b", "response")


@dataclass(frozen=True)
class LabelLine:
    """One line of a file of labels. It has no votes where the label was left empty."""

    id: str
    key: str
    votes: list[str]
    texts: Mapping[str, list[Any]] = field(default_factory=dict)
    """The cells that hold the question and each response, if the file has them."""
    drawn: str = ""
    """In a download from the report's page: "random", "doubtful" or "both"."""
    drawn_from: str = ""
    """In such a download, the `run_key` of the rows that it was drawn from."""

    who: str = ""
    when: datetime | None = None
    blind: bool = True

    def shows(self, row: Row) -> bool:
        """Whether the line's texts, if it has any, are this row's."""
        return all(
            _holds(own, row[name]) for name, own in self.texts.items() if own and name in row
        )


def read_label_file(
    path: FilePath, encoding: str, graded: bool
) -> tuple[list[LabelLine], list[str]]:
    """The lines of any table with a label column and an id or key column, and its warnings."""
    table = read_table(path, encoding=encoding)
    id_column, key_column, label_column = (_column(table, name) for name in ("id", "key", "label"))
    if not label_column or not (id_column or key_column):
        raise InputError(
            f"{table.name}: labels need the columns 'id' and 'label', as `review` writes them. "
            f"Its columns are: {', '.join(table.columns) or 'none'}."
        )
    text_columns = _text_columns(table)
    draw_columns = {name: _column(table, name) for name in ("drawn", "drawn_from")}
    who, when, blind = (_column(table, name) for name in ("who", "when", "blind"))
    lines = []
    for number, cells in table.rows.items():
        line = LabelLine(
            id=_text(cells.get(id_column)),
            key=_text(cells.get(key_column)).strip().lower(),
            votes=votes_in(cells[label_column], table.where(number, label_column), graded),
            who=" ".join(_text(cells.get(who)).removeprefix("'").split()),
            when=_time(cells.get(when), table.where(number, when)),
            blind=_text(cells.get(blind)).strip().lower() != "no",
            texts={
                name: [cells[column] for column in columns if not is_blank(cells.get(column))]
                for name, columns in text_columns.items()
            },
            **{name: _text(cells.get(c)).strip().lower() for name, c in draw_columns.items()},
        )
        if line.id.strip() or line.key:
            lines.append(line)
        elif line.votes:
            raise InputError(f"{table.where(number)}: a label without an id. Add the row's id.")
    return lines, table.warnings


def _column(table: Table, name: str) -> str:
    return next((column for column in table.columns if key(column) == key(name)), "")


def _time(cell: Any, where: str) -> datetime | None:
    try:
        return None if is_blank(cell) else datetime.fromisoformat(str(cell).strip()).astimezone(UTC)
    except ValueError:
        raise InputError(
            f"{where}: {quoted(cell)} is not a time. Write 2026-05-31 14:00, or nothing."
        ) from None


def _text_columns(table: Table) -> dict[str, list[str]]:
    """The columns that `judge` would take, or else those that are named after the fields."""
    try:
        taken = choose_columns(table, {}).taken
    except InputError:
        taken = {}
    return {name: taken.get(name) or [_column(table, name)] for name in _COMPARED}


def _text(cell: Any) -> str:
    if isinstance(cell, list | dict | bool):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def _holds(cells: list[Any], text: Response) -> bool:
    """Whether the cells hold this text, allowing for what spreadsheets and exports do to it."""
    written = "".join(map(_text, cells))
    forms = [cell_text(text), *([text] if isinstance(text, str) else [])]
    # A CSV sheet puts an apostrophe before a text that would run as a formula.
    if squeezed(written).lstrip("'") in [squeezed(form).lstrip("'") for form in forms]:
        return True
    if isinstance(text, str) and not isinstance(cells[0], list | dict):
        return False
    # Messages are saved in many formats, which have only the words in common.
    with suppress(ValueError, RecursionError):
        written = _text(json.loads(written))
    steps = [step for step in judged_steps(text) if step.kind != "system"]
    return {word for step in steps for word in _words(step.text)} <= _words(written)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text)))
