"""Seeded samples and tuning/test splits of pairs. Adding pairs does not move the others."""

import json
import random
from collections.abc import Iterable

from langgraph_jury.records import Pair

PARTS = ("tuning", "test")


def _draw(seed: int, key: object) -> float:
    return random.Random(f"{seed} {key}").random()


def shuffled(pairs: Iterable[Pair], seed: int) -> list[Pair]:
    """The pairs in random order, so that the first N are a random sample for any N."""
    return sorted(pairs, key=lambda pair: _draw(seed, pair.id))


def part_of(pair: Pair, seed: int) -> str:
    """The half that a pair is in. It depends only on the question, so no question is in both."""
    return PARTS[_draw(seed, json.dumps(pair.question, sort_keys=True)) >= 0.5]
