"""A file's rows under their column names, whatever its format."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from langgraph_jury.errors import InputError

MAX_FIELD = 5_000_000
MAX_ROW = 20_000_000

Cells = dict[str, Any]


@dataclass
class Table:
    """Rows by their number: the row in a spreadsheet, the line or the place in a list in JSON.

    Every row has every column. Cells of CSV and Excel are text, and those of JSON and Parquet keep
    their type. A cell that is absent is None.
    """

    name: str
    columns: list[str] = field(default_factory=list)
    rows: dict[int, Cells] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def where(self, number: int, column: str | None = None) -> str:
        """The start of a message about a row, or about one of its fields."""
        return f"{self.name}, row {number}" + (f", field '{column}'" if column else "")

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.rows.values()]

    def fill_columns(self) -> None:
        """Give every row the columns of all. They then share one copy of each name, too."""
        self.columns = list(dict.fromkeys(chain.from_iterable(self.rows.values())))
        for number, cells in self.rows.items():
            self.rows[number] = {column: cells.get(column) for column in self.columns}

    def add(self, number: int, cells: Cells) -> None:
        """Keep a row unless it is empty; refuse it past the limits on size."""
        sizes = {column: len(str(cell)) for column, cell in cells.items()}
        for column, size in sizes.items():
            if size > MAX_FIELD:
                raise too_long(self.where(number, column), "a field", MAX_FIELD)
        if sum(sizes.values()) > MAX_ROW:
            raise too_long(self.where(number), "a row", MAX_ROW)
        if not all(is_blank(cell) for cell in cells.values()):
            self.rows[number] = cells


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def too_long(where: str, what: str, limit: int) -> InputError:
    return InputError(
        f"{where}: longer than the limit of {limit:,} characters for {what}. Shorten or remove it."
    )
