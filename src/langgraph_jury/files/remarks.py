"""Notes and warnings about files, and helpers to word them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


class Notices:
    """Notes say how the files were understood. Warnings say what may need correcting."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.unread_labels: list[str] = []
        self._warnings: list[str] = []
        self._places: dict[str, list[str]] = defaultdict(list)

    def warn(self, *messages: str) -> None:
        self._warnings += messages

    def warn_at(self, where: str, message: str) -> None:
        """A warning that may apply to many rows, and is given once with their count."""
        self._places[message].append(where)

    def warnings(self) -> list[str]:
        with_counts = [
            f"{message} In {counted(len(places), 'row')}: {some(places)}."
            for message, places in self._places.items()
        ]
        return self._warnings + with_counts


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
