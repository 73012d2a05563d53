"""Small functions that the page's templates call."""

import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from langgraph_jury.report.text import printable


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
        for place, piece in enumerate(re.split(r"`([a-z][a-z -]*)`", sentence))
    )


def file_stem(name: str) -> str:
    """A name that needs no quotes in a shell."""
    return re.sub(r"[^\w.-]+", "-", name)


def rating_axis(ranking: list[dict[str, Any]]) -> list[int]:
    """Five round ticks, centred on the average rating, that span every interval."""
    reach = max(abs(end - 1000) for entry in ranking for end in entry["interval"])
    step = 25 * max(1, math.ceil(reach / 50))
    return [1000 + step * place for place in range(-2, 3)]


def agreement_axis(curve: list[dict[str, float]]) -> list[float]:
    """Ticks at whole tenths, from below the judge's own agreement up to 1."""
    return [tenth / 10 for tenth in range(min(9, math.floor(10 * curve[0]["by_doubt"])), 11)]
