"""Notes and warnings about files, and helpers to word them."""

from collections.abc import Iterable, Sequence


class Remarks:
    """Notes say how the files were understood. Warnings say what may need correcting.

    A text that is given for many rows is shown once, with their count and the first few.
    """

    def __init__(self) -> None:
        self.unread_labels: list[str] = []
        self._notes: dict[str, list[str]] = {}
        self._warnings: dict[str, list[str]] = {}

    def note(self, text: str, *rows: str) -> None:
        self._notes.setdefault(text, []).extend(rows)

    def warn(self, text: str, *rows: str) -> None:
        self._warnings.setdefault(text, []).extend(rows)

    @property
    def notes(self) -> list[str]:
        return [_with_rows(text, rows) for text, rows in self._notes.items()]

    @property
    def warnings(self) -> list[str]:
        return [_with_rows(text, rows) for text, rows in self._warnings.items()]


def _with_rows(text: str, rows: list[str]) -> str:
    rows = list(dict.fromkeys(rows))
    return f"{text} In {counted(len(rows), 'row')}: {some(rows)}." if rows else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], most: int = 3, separator: str = "; ") -> str:
    """The first few items, and how many more there are."""
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*items[:most], *rest])


def listed(names: Iterable[str], most: int = 40) -> str:
    return some([quoted(name) for name in names], most, ", ")


def quoted(value: object, most: int = 50) -> str:
    """A value from a file, short and with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "...")
