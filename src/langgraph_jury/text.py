"""Counts, lists and users' text, made fit for a message."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, longest: int) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent_beside(share: float, floor: float = 0.5) -> str:
    """With as many digits as it takes to show on which side of `floor` it lies."""
    digits = next((n for n in (1, 2, 3, 4) if f"{share:.{n}%}" != f"{floor:.{n}%}"), 1)
    return f"{share:.{digits}%}"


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
