"""The share of a run that each stage of a cascade decided, and what the stage cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from langgraph_jury.records import Row, Usage


def stage_summary(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """One entry for each stage that a pair reached. Empty unless a cascade judged the rows."""
    counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    usage: dict[tuple[int, str], Usage] = defaultdict(Usage)
    total = 0
    for row in rows:
        total += 1
        for number, stage in enumerate(row.get("stages") or (), 1):
            key = number, stage["name"]
            decided = number == len(row["stages"]) and row["winner"] is not None
            counts[key].update(reached=1, pairs=int(decided), failed=int(bool(stage["error"])))
            usage[key] += Usage(**stage["usage"])
    return [
        {"name": key[1], **count, "share": count["pairs"] / total}
        | {"calls": usage[key].calls, "cost": usage[key].cost}
        for key, count in sorted(counts.items())
    ]
