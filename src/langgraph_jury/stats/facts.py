"""What sets a run's answers apart, as far as counting can tell with no model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from langgraph_jury.records import Row
from langgraph_jury.records.summary import Fact
from langgraph_jury.stats.resampling import Floats
from langgraph_jury.stats.systems import Systems
from langgraph_jury.text import quoted


def facts_of_pairs(rows: Sequence[Row], systems: Systems, scores: Floats) -> list[Fact]:
    """From `without_texts` rows. Of two systems, the losses are always the candidate's."""
    found = []
    for row, swapped, score in zip(rows, systems.swapped, scores, strict=True):
        names = [row["model_a"], row["model_b"]] if systems.ranked else systems.names or "AB"
        answers = row["answers"][:: -1 if swapped else 1]
        for place, (name, own, other) in enumerate(zip(names, answers, answers[::-1], strict=True)):
            facts = [f"{name or 'A response'} {fault}" for fault in own.faults]
            if not systems.ranked:
                facts += (
                    f"Only {name} calls {quoted(t)}" for t in own.tools if t not in other.tools
                )
            lost = score == (1 if systems.ranked and not place else 0)
            found += [(fact, row["id"], lost) for fact in facts]
    return counted_facts(found)


def counted_facts(found: Iterable[tuple[str, str, bool]]) -> list[Fact]:
    """From each fact, the id of a row that shows it, and whether that row is a loss."""
    rows: dict[str, dict[str, bool]] = defaultdict(dict)
    for name, row_id, lost in found:
        rows[name][row_id] = bool(lost)
    facts = [
        Fact(name=name, count=len(own), lost=sum(own.values()), ids=list(own))
        for name, own in rows.items()
    ]
    return sorted(facts, key=lambda f: (-f["lost"], -f["count"], f["name"]))
