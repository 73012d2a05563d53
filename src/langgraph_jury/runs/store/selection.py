"""A run's items, and which of them it judges: all, the first N, a sample, or N on a budget."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

import numpy as np

from langgraph_jury.errors import InputError, option
from langgraph_jury.records import Pair, fingerprint
from langgraph_jury.records.cases import Coverage, coverage_of
from langgraph_jury.stats.matches import ListedMatches, Matches, RoundRobin, require_budget
from langgraph_jury.stats.sequential import place_of


class Items(Protocol):
    """A list of pairs or of answered cases, which may be on disk. Their ids are unique."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...


class AnswerTable(Protocol):
    """Systems' answers to numbered questions."""

    @property
    def systems(self) -> Sequence[str]: ...

    def shared(self, a: str, b: str, /) -> Sequence[int]:
        """The questions that both answered."""

    def pair(self, question: int, a: str, b: str, /) -> Pair: ...


class Tournament:
    """A list of pairs that takes no memory for each. The earlier system is side A."""

    def __init__(
        self, table: AnswerTable, coverage: Coverage, edited: Callable[[Pair], Pair] = lambda p: p
    ) -> None:
        self._table, self.coverage, self._edited = table, coverage, edited
        self.matches = RoundRobin(table.systems, table.shared)

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, index: int, /) -> Pair:
        question, names = self.answers_in(index)
        return self._edited(self._table.pair(question, *names))

    def __iter__(self) -> Iterator[Pair]:
        return map(self.__getitem__, range(len(self)))

    def answers_in(self, index: int) -> tuple[int, list[str]]:
        """The number of a pair's question, and its systems."""
        a, b, question = self.matches.describe(index)
        return question, [self.matches.systems[a], self.matches.systems[b]]

    def find(self, keys: Set[tuple[str, str, str]]) -> Iterator[int]:
        """The pairs with one of these values of `match_key`, without making all the others."""
        names, met = self.matches.systems, {key[:2] for key in keys}
        hashes: dict[tuple[int, int], str] = {}
        for a, b in combinations(range(len(names)), 2):
            if (names[a], names[b]) in met:
                indices, questions = self.matches.between(a, b)
                for index, question in zip(indices.tolist(), questions.tolist(), strict=True):
                    if (a, question) not in hashes:
                        hashes[a, question] = fingerprint(self[index].question)
                    if (names[a], names[b], hashes[a, question]) in keys:
                        yield index


def affordable_matches(pairs: Items, judged: Collection[int], max_pairs: int) -> Matches:
    """The pairs by their systems. Refuses a budget that cannot connect those."""
    matches = pairs.matches if isinstance(pairs, Tournament) else ListedMatches(pairs)
    if links := matches.links_needed(judged, np.arange(len(matches.systems))):
        require_budget(max_pairs, len(judged) + len(links), len(judged))
    return matches


def match_key(row: dict[str, Any]) -> tuple[str, str, str]:
    return row["model_a"], row["model_b"], fingerprint(row["question"])


@dataclass(frozen=True)
class Selection:
    limit: int | None = None
    sample: int | None = None
    seed: int = 0
    max_pairs: int | None = None
    """With a budget, no pair is selected in advance: `runs/rounds.py` picks them."""

    def __post_init__(self) -> None:
        if self.limit and self.sample:
            raise InputError(f"Give {option('limit')} or {option('sample')}, not both.")
        if self.max_pairs and (self.limit or self.sample):
            raise InputError(
                f"{option('max_pairs')} picks its own pairs. Leave out {option('limit')} and "
                f"{option('sample')}."
            )

    def indices(self, pairs: Items) -> list[int]:
        if self.sample:
            return sorted(i for group in self.by_question(pairs) for i in group)
        return list(range(len(pairs))[: self.limit])

    def coverage(self, pairs: Items) -> Coverage:
        given = {name: value for name, value in vars(self).items() if value and name != "seed"}
        return coverage_of(pairs).model_copy(update={"pairs": len(pairs), **given})

    def by_question(self, pairs: Items) -> list[list[int]]:
        """Ordered by a hash, so that a larger sample holds a smaller one in any order of rows."""
        groups: dict[str, list[int]] = {}
        for index, pair in enumerate(pairs):
            groups.setdefault(place_of(vars(pair), self.seed), []).append(index)
        return [groups[key] for key in sorted(groups)[: self.sample]]
