"""What sets a run's answers apart, as far as counting can tell with no model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from langgraph_jury.records import Row
from langgraph_jury.records.summary import Fact
from langgraph_jury.stats.resampling import Floats
from langgraph_jury.stats.systems import Systems
from langgraph_jury.text import quoted


class Found(NamedTuple):
    """A fact in one row."""

    fact: str
    id: str
    lost: bool
    explains: bool


def facts_of_pairs(rows: Sequence[Row], systems: Systems, scores: Floats) -> list[Fact]:
    """From `without_texts` rows. Of two systems, the losses are always the candidate's."""
    found = []
    for row, swapped, score in zip(rows, systems.swapped, scores, strict=True):
        names = [row["model_a"], row["model_b"]] if systems.ranked else systems.names or "AB"
        answers = row["answers"][:: -1 if swapped else 1]
        for place, (name, own, other) in enumerate(zip(names, answers, answers[::-1], strict=True)):
            # A fault explains a loss only if it is the loser's alone.
            is_loser = score == 1 - place if systems.ranked else place == 1 and score == 0
            lost = is_loser if systems.ranked else score == 0
            for fault in own.faults:
                explains = is_loser and fault not in other.faults
                found.append(Found(f"{name or 'A response'} {fault}", row["id"], lost, explains))
            for tool in () if systems.ranked else {*own.tools} - {*other.tools}:
                found.append(Found(f"Only {name} calls {quoted(tool)}", row["id"], lost, lost))
    return counted_facts(found)


def counted_facts(found: Iterable[Found]) -> list[Fact]:
    """Those that may explain the most losses come first."""
    rows: dict[str, dict[str, Found]] = defaultdict(dict)
    for each in found:
        rows[each.fact][each.id] = each

    def rank(name: str) -> tuple[int, int, str]:
        return -sum(bool(each.explains) for each in rows[name].values()), -len(rows[name]), name

    def fact(name: str) -> Fact:
        own = sorted(rows[name].values(), key=lambda each: not each.lost)  # Few ids are shown.
        lost = sum(bool(each.lost) for each in own)
        return Fact(name=name, count=len(own), lost=lost, ids=[each.id for each in own])

    return [fact(name) for name in sorted(rows, key=rank)]
