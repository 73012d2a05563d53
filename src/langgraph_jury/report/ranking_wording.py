"""A ranking in words: who is best, and which neighbours cannot be told apart."""

from collections.abc import Iterator

from langgraph_jury.files.remarks import some
from langgraph_jury.stats.ranking import open_neighbours
from langgraph_jury.stats.summary import Summary


def headline(summary: Summary) -> str:
    """Without its full stop."""
    ranking = summary["ranking"]
    if ranking[-1]["group"] > 1:
        return f"The {len(ranking)} systems fall into {ranking[-1]['group']} groups that never met"
    first, second = ranking[0]["name"], ranking[1]["name"]
    if [first, second] in open_neighbours(ranking):
        return f"{first} ranks first of {len(ranking)} systems, too close to {second} to call"
    return f"{first} ranks first of {len(ranking)} systems"


def evidence(summary: Summary) -> Iterator[str]:
    if not summary["ranking"]:
        return
    if close := [" and ".join(names) for names in open_neighbours(summary["ranking"])]:
        yield f"These neighbours cannot be told apart: {some(close, most=5)}."
    else:
        yield "Each system is shown to be better than the next."
    if summary["baseline"]:
        yield f"The baseline is {summary['baseline']}."
