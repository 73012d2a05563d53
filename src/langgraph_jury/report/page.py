"""Writes a run's report as one HTML file that needs no network."""

import base64
import hashlib
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from langgraph_jury.labels.draws import Draw, page_lines
from langgraph_jury.records import Row
from langgraph_jury.records.summary import Ranked, Summary
from langgraph_jury.report import against, judge_checks, tables, wording
from langgraph_jury.report.opening import is_graded, opening
from langgraph_jury.report.page_rows import GradeListing, Marks, PairListing
from langgraph_jury.report.why import why
from langgraph_jury.runs.store.writer import SEAL, sealed, write_report
from langgraph_jury.stats.labels import Checked
from langgraph_jury.text import printable

_STYLES = ("page", "summary", "rows", "text", "labelling", "print")
_SCRIPTS = (
    *("dom", "address", "text", "marks", "search", "steps", "reviews", "row", "list"),
    *("label_store", "labeller", "labelling", "main"),
)


def write_page(
    path: Path,
    summary: Summary,
    rows: Sequence[Row],
    *,
    checked: Checked,
    draws: Sequence[Draw],
    seed: int,
) -> None:
    """`draws` and `seed` choose the rows to label in the page."""
    found = why(summary)
    to_label = page_lines(rows, draws, finished=summary["finished"], seed=seed)
    marks = Marks(summary, checked, to_label, found)
    listing = (GradeListing if is_graded(summary) else PairListing)(summary, rows, marks)
    held = held_rows(listing)

    script = '"use strict";\n' + _joined("script/{}.js", _SCRIPTS)
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for helper in (address, agreement_axis, file_stem, rating_axis, with_code, with_names):
        environment.globals[helper.__name__] = helper
    environment.globals |= {
        "against": against,
        "judge_checks": judge_checks,
        "tables": tables,
        "wording": wording,
    }
    html = environment.get_template("page.html").render(
        summary=summary,
        graded=is_graded(summary),
        said=opening(summary),
        why=found,
        marks=marks,
        listing=listing,
        held=held,
        style=_joined("style/{}.css", _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # The rows come last, so that the browser shows the decision before it has read them.
    start, end = b'\n<script id="data" type="application/json">[', b"]</script>\n</body>\n</html>\n"
    seal = f"<!-- {SEAL} -->\n".encode()
    write_report(path, sealed(b"".join([printable(html).encode(), start, held.json, end, seal])))


def _joined(pattern: str, names: Sequence[str]) -> str:
    folder = files(__package__) / "templates"
    return "\n".join((folder / pattern.format(name)).read_text(encoding="utf-8") for name in names)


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


def address(view: str, **options: str) -> str:
    """The link to one of the page's views."""
    # An id is looked up as it is, and a filter's value as the page's menus spell it.
    spelled = {name: value if name == "id" else printable(value) for name, value in options.items()}
    query = urlencode(spelled, errors="replace")
    return f"#{view}?{query}" if query else f"#{view}"


def with_names(sentence: str, tones: Mapping[str, str]) -> Markup:
    """Colour each name once, and keep one that reads right to left from reordering the rest."""
    names = "|".join(map(re.escape, sorted(tones, key=len, reverse=True)))
    pieces = re.split(rf"(?<!\S)({names})(?=[ ,.:])", sentence) if names else [sentence]
    return Markup().join(
        Markup('<bdi class="{}">{}</bdi>').format(tones[piece], piece)
        if place % 2 and piece not in pieces[1:place:2]
        else piece
        for place, piece in enumerate(pieces)
    )


def with_code(sentence: str) -> Markup:
    """A message of ours, with its `commands` set as code."""
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else piece
        for place, piece in enumerate(re.split(r"`([a-z-][\w ='-]*)`", sentence))
    )


def file_stem(name: str) -> str:
    """A name that needs no quotes in a shell."""
    return re.sub(r"[^\w.-]+", "-", name)


def rating_axis(ranking: list[Ranked]) -> list[int]:
    """Five round ticks, centred on the average rating, that span every interval."""
    reach = max(abs(end - 1000) for entry in ranking for end in entry["interval"])
    step = 25 * max(1, math.ceil(reach / 50))
    return [1000 + step * place for place in range(-2, 3)]


def agreement_axis(curve: list[dict[str, float]]) -> list[float]:
    """Ticks at whole tenths, from below the judge's own agreement up to 1."""
    return [tenth / 10 for tenth in range(min(9, math.floor(10 * curve[0]["by_doubt"])), 11)]
