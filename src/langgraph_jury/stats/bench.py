"""Several methods on the same labelled pairs, and the seeded samples and halves of those pairs."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from langgraph_jury.records import Pair, Row
from langgraph_jury.stats.agreement import label_measures, position_bias, vote_hits, votes
from langgraph_jury.stats.logistic import length_gap
from langgraph_jury.stats.resampling import mean_interval
from langgraph_jury.stats.tally import side_of

BY_LENGTH = {"the longer one wins": 1, "the shorter one wins": -1}
CHANCE = "chance"


def compare(methods: Mapping[str, Sequence[Row]], seed: int = 0) -> list[dict[str, Any]]:
    """One line for each method and trivial baseline: overall, then by turn where there are several.

    All methods hold the same pairs in the same order. A failed pair counts as wrong.
    """
    pairs = next(iter(methods.values()))
    turns = sorted({row["turn"] for row in pairs} - {None})
    lines = []
    for turn in [None, *turns] if len(turns) > 1 else [None]:
        part = {
            name: [row for row in rows if turn in (None, row["turn"])]
            for name, rows in methods.items()
        }
        lines += [{"turn": turn} | line for line in _lines(part, seed)]
    return lines


def _lines(methods: Mapping[str, Sequence[Row]], seed: int) -> list[dict[str, Any]]:
    first = next(iter(methods.values()))
    lines = [
        {"method": name} | _measures(rows, first, seed) | _costs(rows)
        for name, rows in methods.items()
    ]
    for name, sign in BY_LENGTH.items():
        rows = [r | {"winner": side_of(-sign * length_gap(r)), "consistent": True} for r in first]
        lines.append({"method": name} | _measures(rows, first, seed))
    classes = {"a", "b", *(vote for row in first for vote in votes(row))}
    chance = {"pairs": len(first), "agreement": 1 / len(classes), "kappa": 0.0}
    lines.append({"method": CHANCE} | chance)
    return [dict.fromkeys(lines[0]) | line for line in lines]


def _measures(rows: Sequence[Row], first: Sequence[Row], seed: int) -> dict[str, Any]:
    measures = label_measures(rows, seed=seed)
    del measures["self_enhancement"]
    against: dict[str, Any] = dict.fromkeys(("difference", "difference_interval", "against_first"))
    if rows is not first:
        hits, questions = vote_hits(rows)
        gains = hits - vote_hits(first)[0]
        low, high = mean_interval(gains, questions, seed=seed, bounds=(-1, 1))
        against = {
            "difference": float(gains.mean()),
            "difference_interval": [low, high],
            "against_first": "better" if low > 0 else "worse" if high < 0 else "inconclusive",
        }
    return {"pairs": len(rows), **measures, "position_bias": position_bias(rows), **against}


def _costs(rows: Sequence[Row]) -> dict[str, Any]:
    counts = {name: sum(row["status"] == name for row in rows) for name in ("failed", "partial")}
    costs = ("calls", "input_tokens", "output_tokens")
    return counts | {cost: fmean(row["usage"][cost] for row in rows) for cost in costs}


PARTS = ("tuning", "test")


def _draw(seed: int, key: object) -> float:
    return random.Random(f"{seed} {key}").random()


def shuffled(pairs: Iterable[Pair], seed: int) -> list[Pair]:
    """The pairs in random order, so that the first N are a random sample for any N."""
    return sorted(pairs, key=lambda pair: _draw(seed, pair.id))


def part_of(pair: Pair, seed: int) -> str:
    """The half that a pair is in. It depends only on the question, so no question is in both."""
    return PARTS[_draw(seed, json.dumps(pair.question, sort_keys=True)) >= 0.5]
