"""Seeded samples and halves of a set of pairs. Rows that are added later disturb neither."""

import json
import random
from collections.abc import Iterable

from langgraph_jury.records import Pair

PARTS = ("tuning", "test")


def _draw(seed: int, key: object) -> float:
    return random.Random(f"{seed} {key}").random()


def shuffled(pairs: Iterable[Pair], seed: int) -> list[Pair]:
    """The start of the list is a random sample, and a larger one holds a smaller one."""
    return sorted(pairs, key=lambda pair: _draw(seed, pair.id))


def part_of(pair: Pair, seed: int) -> str:
    """A coin for each question, so that it falls on one side whichever file it is in."""
    return PARTS[_draw(seed, json.dumps(pair.question, sort_keys=True)) >= 0.5]
