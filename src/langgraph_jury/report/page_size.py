"""Which rows the page holds. A large run keeps those that matter most."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any, Protocol

from langgraph_jury.report.text import printable

MOST_ROWS = 2_000
MOST_BYTES = 8_000_000


class Listing(Protocol):
    """A run's rows as the page lists them. Rows are given by position."""

    outcomes: list[str]
    """Each row's outcome in words."""
    required: list[int]
    """The rows that the page holds at any size."""
    priorities: list[list[int]]
    """Lists that take turns to add their next row."""

    def entry(self, index: int) -> dict[str, Any]:
        """The row as the script reads it. Its "filters" give the values that find it."""


@dataclass
class HeldRows:
    json: bytearray = field(default_factory=bytearray)
    """Their entries, with commas between them."""
    count: int = 0
    filters: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    left_out: Counter[str] = field(default_factory=Counter)
    """How many rows of each outcome did not fit."""


def held_rows(listing: Listing) -> HeldRows:
    held, required = HeldRows(left_out=Counter(listing.outcomes)), set(listing.required)
    in_turn = chain.from_iterable(zip_longest(*listing.priorities))
    tried: set[int | None] = {None}
    for index in chain(listing.required, in_turn, range(len(listing.outcomes))):
        if index in tried:
            continue
        if len(tried) > MOST_ROWS and index not in required:
            break
        tried.add(index)
        entry = listing.entry(index)
        # As the page's HTML spells them, so that they match its menus and links.
        filters = {name: list(map(printable, own)) for name, own in entry["filters"].items()}
        encoded = _encoded(entry | {"filters": filters})
        if index in required or len(held.json) + len(encoded) <= MOST_BYTES:
            held.json += b",\n" + encoded if held.count else encoded
            held.count += 1
            held.left_out[listing.outcomes[index]] -= 1
            for name, values in filters.items():
                held.filters[name].update(values)
    held.left_out = +held.left_out
    return held


def _encoded(entry: dict[str, Any]) -> bytes:
    text = json.dumps(entry, ensure_ascii=False, separators=(",", ":"))
    # Without "<", no text can end the script element. A lone surrogate becomes a JSON escape.
    return text.replace("<", "\\u003c").encode(errors="backslashreplace")
