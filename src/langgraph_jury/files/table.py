"""A file's rows under their column names, whatever its format."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.disk_dict import DiskDict

MAX_FIELD = 5_000_000
MAX_ROW = 20_000_000


class Cells(dict[str, Any]):
    """A row by column: text from CSV and Excel, any type from JSON and Parquet, None if absent."""

    def __missing__(self, column: str) -> None:
        return None


@dataclass
class Table:
    """Rows by their number: the row in a spreadsheet, the line or the place in a list in JSON."""

    name: str
    columns: list[str] = field(default_factory=list)
    rows: DiskDict[int, Cells] = field(default_factory=DiskDict)
    warnings: list[str] = field(default_factory=list)
    sizes: Counter[str] = field(default_factory=Counter)
    """The characters in each column."""

    def where(self, number: int, column: str | None = None) -> str:
        """The start of a message about a row, or about one of its fields."""
        return f"{self.name}, row {number}" + (f", field '{column}'" if column else "")

    def column(self, name: str) -> Iterator[Any]:
        return (row[name] for row in self.rows.values())

    def find(self, asked: str) -> list[str] | None:
        """The columns in "name" or "name+name", in any case. None if the table lacks one."""
        if not asked or asked in self.columns:
            return [asked] if asked else []
        by_name = {column.casefold(): column for column in reversed(self.columns)}
        for parts in ([asked], asked.split("+")):
            if all(part.strip().casefold() in by_name for part in parts):
                return [by_name[part.strip().casefold()] for part in parts]
        return None

    def add(self, number: int, cells: Mapping[str, Any]) -> None:
        """Keep a row unless it is empty; refuse it past the limits on size."""
        sizes = {column: len(str(cell)) for column, cell in cells.items() if not is_blank(cell)}
        for column, size in sizes.items():
            if size > MAX_FIELD:
                raise too_long(self.where(number, column), "a field", MAX_FIELD)
        if sum(sizes.values()) > MAX_ROW:
            raise too_long(self.where(number))
        if sizes:
            self.sizes.update(sizes)
            self.columns = list(dict.fromkeys([*self.columns, *cells]))
            self.rows[number] = Cells(cells)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def too_long(where: str, what: str = "a row", limit: int = MAX_ROW) -> InputError:
    return InputError(
        f"{where}: longer than the limit of {limit:,} characters for {what}. Shorten or remove it."
    )
