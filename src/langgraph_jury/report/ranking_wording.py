"""A ranking in words: who is best, and which neighbours cannot be told apart."""

from collections.abc import Iterator
from itertools import pairwise

from langgraph_jury.files.remarks import some
from langgraph_jury.stats.summary import Summary


def open_neighbours(summary: Summary) -> list[tuple[str, str]]:
    """The neighbours, higher first, whose order the run does not settle."""
    return [
        (higher["name"], lower["name"])
        for higher, lower in pairwise(summary["ranking"])
        if higher["group"] == lower["group"] and higher["interval"][0] <= lower["interval"][1]
    ]


def headline(summary: Summary) -> str:
    """Without its full stop."""
    ranking = summary["ranking"]
    if ranking[-1]["group"] > 1:
        return f"The {len(ranking)} systems fall into {ranking[-1]['group']} groups that never met"
    first, second = ranking[0]["name"], ranking[1]["name"]
    if (first, second) in open_neighbours(summary):
        return f"{first} ranks first of {len(ranking)} systems, too close to {second} to call"
    return f"{first} ranks first of {len(ranking)} systems"


def evidence(summary: Summary) -> Iterator[str]:
    if not summary["ranking"]:
        return
    if close := [f"{higher} and {lower}" for higher, lower in open_neighbours(summary)]:
        yield f"These neighbours cannot be told apart: {some(close, most=5)}."
    else:
        yield "Each system is shown to be better than the next."
    if summary["baseline"]:
        yield f"The baseline is {summary['baseline']}."
