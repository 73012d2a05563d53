"""Rows that hold several systems' responses: in a list, or in a column for each system."""

from typing import Any

from langgraph_jury.files.cells import parsed
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.remarks import listed, quoted
from langgraph_jury.files.rows import Content, FileRow
from langgraph_jury.files.shapes import NAMES, RESPONSE_WORDS, key, words
from langgraph_jury.files.table import is_blank
from langgraph_jury.records.message_formats import is_message


def take_a_column_for_each_system(file: Columns) -> None:
    """In a file with a question and no known response, three or more columns of text."""
    names = [column for column in file.unknown() if set(RESPONSE_WORDS) & set(words(column))]
    if len(names) < 3:
        names = [column for column in file.unknown() if key(column) and file.holds_words(column)]
    if len(names) > 2 and file.one("question") and not file.holds_answers:
        file.taken["responses"] = names
        file.remarks.warn(
            f"{file.table.name}: each of {listed(names)} is read as a system. If one is not, "
            "name those that are with --map responses=COLUMN+COLUMN"
        )


def responses_in(row: FileRow) -> dict[str, list[Content]]:
    """Each system's response as a list of one turn, or an empty list where it gave none."""
    if len(columns := row.columns.taken["responses"]) > 1:
        cells = zip(columns, row.cells("responses"), strict=True)
        return {name: [] if is_blank(cell) else [row.checked(cell, name)] for name, cell in cells}
    found: dict[str, list[Content]] = {}
    for name, item in _items(row):
        if isinstance(item, dict) and not is_message(item):
            fields = {key(field): value for field, value in item.items()}
            name = next(filter(None, map(fields.get, (*NAMES["model"], "system", "name"))), name)
            said = [each for each in (*NAMES["response"], "content", "messages") if each in fields]
            if not said:
                remedy = 'Write it as a text, or as {"model": "...", "response": "..."}.'
                raise row.fault("responses", f"{quoted(item)} holds no response. {remedy}")
            item = fields[said[0]]
        name, copy = (base := str(name).strip()), 1
        while name in found:  # Several drafts by one model.
            name = f"{base} ({(copy := copy + 1)})"
        found[name] = [] if item is None else [row.checked(item, columns[0])]
    return found


def _items(row: FileRow) -> list[tuple[Any, Any]]:
    """The items of a row's list or object of responses, each with a name."""
    items, names = parsed(row.cell("responses") or []), parsed(row.cell("models"))
    if isinstance(items, dict):
        return list(items.items())
    if not isinstance(items, list):
        raise row.fault(
            "responses", "not a list in JSON. If it is one response, use --map response="
        )
    names = names or [f"response {place}" for place in range(1, len(items) + 1)]
    if items and (not isinstance(names, list) or len(names) != len(items)):
        raise row.unreadable("models", "not a list with a name for each response")
    return list(zip(names, items, strict=False))
