"""Writes the sheet on which a person labels pairs. It shows no verdict, to avoid biasing them."""

import csv
import io
import re
from collections.abc import Sequence

from langgraph_jury.records import Message, Row, fingerprint
from langgraph_jury.records.messages import readable_text
from langgraph_jury.records.pairs import context_texts

SUFFIXES = (".csv", ".xlsx")

_TEXTS = ("question", "context", "reference", "response_a", "response_b")
_OPTIONAL = ("context", "reference")
# Excel holds 32,767 UTF-16 units in a cell, and spills the rest of a CSV cell into new rows.
_CELL_UNITS = 32_000
_CUT = "\n[Cut to fit a spreadsheet cell. The whole text is in report.html.]"
_UNSTORABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def row_key(row: Row) -> str:
    """A hash of a row's id and texts, which no spreadsheet takes for a number or a date."""
    texts = [row[name] for name in _TEXTS if name != "context" or row.get(name)]
    return "row-" + fingerprint([row["id"], *texts])[:12]


def sheet_bytes(rows: Sequence[Row], suffix: str) -> bytes:
    """A sheet with the rows' texts and an empty label column, as CSV or as a workbook."""
    texts = [name for name in _TEXTS if name not in _OPTIONAL or any(r.get(name) for r in rows)]
    header = ["id", *texts, "label", "key"]
    lines = []
    for row in rows:
        shown = row | {"context": "\n\n".join(context_texts(row.get("context")))}
        lines.append([*(cell_text(shown[name]) for name in ["id", *texts]), "", row_key(row)])
    return (_workbook if suffix == ".xlsx" else _csv)(header, lines)


def cell_text(value: str | list[Message] | None) -> str:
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
    choices = DataValidation(type="list", formula1='"a,b,tie"', allow_blank=True)
    choices.add(f"{labels}2:{labels}{len(lines) + 1}")
    sheet.add_data_validation(choices)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
