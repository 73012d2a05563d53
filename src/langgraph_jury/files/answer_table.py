"""Answers by system and question, from which any two systems' pair is made when it is needed."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from langgraph_jury.files.columns import Remarks
from langgraph_jury.files.disk import DiskDict
from langgraph_jury.files.pooling import content_hash, long_id
from langgraph_jury.files.rows import Context
from langgraph_jury.files.shapes import ROLES, SYSTEM_PROMPT, TOOLS, words
from langgraph_jury.records import Label, Pair
from langgraph_jury.records.cases import Answered, Coverage, context_texts
from langgraph_jury.records.messages import (
    Response,
    as_messages,
    state_of,
    with_messages,
)
from langgraph_jury.text import counted, quoted, some


class AnswerTable:
    """Questions are numbered from 0, and the texts stay on disk.

    Args:
        ordered: Whether the order in which systems are added means something, as that of files
            or columns does. That of rows does not, so those systems are sorted by name.
        plain_ids: Whether a pair of two systems keeps its rows' id as it is.
    """

    def __init__(self, ordered: bool, plain_ids: bool) -> None:
        self.ordered, self._plain_ids = ordered, plain_ids
        self.labels: dict[tuple[str, str], dict[str, Label]] = {}
        """For two systems, the label of each question's id."""
        self._numbers: dict[tuple[str, int, int], int] = {}
        self._answers: dict[str, DiskDict[int, Answered]] = defaultdict(DiskDict)
        self._ids: dict[str, set[str]] = defaultdict(set)
        self._instructions: dict[int, set[int]] = defaultdict(set)

    def add(self, system: str, question: tuple[str, int], responses: list[Answered]) -> None:
        """A system's response to each turn of a question: its name, and which copy of it."""
        answers, (name, copy) = self._answers[system], question
        self._numbers.setdefault((name, copy, 1), len(self._numbers))
        # An id that a system has used before names no one pair.
        is_taken = bool(responses) and responses[0].id in self._ids[system]
        for turn, response in enumerate(responses, 1):
            number = self._numbers.setdefault((name, copy, turn), len(self._numbers))
            self._ids[system].add(response.id)
            self._instructions[number].add(hash(_instructions(response.context)))
            response.id = "" if is_taken else response.id
            answers[number] = response

    @property
    def systems(self) -> list[str]:
        return list(self._answers) if self.ordered else sorted(self._answers, key=_old_before_new)

    def shared(self, a: str, b: str) -> list[int]:
        """The questions on which two systems have a pair."""
        return sorted(self._shared(a, b))

    def pair(self, number: int, a: str, b: str) -> Pair:
        first, second = self._answers[a][number], self._answers[b][number]
        ours, theirs = first.metadata, second.metadata
        pair = Pair(
            id="unset",
            question=first.question,
            response_a=with_own_passages(first, second.context),
            response_b=with_own_passages(second, first.context),
            reference=first.reference or second.reference,
            context=_context(first, second),
            category=first.category or second.category,
            turn=first.turn,
            case_criteria=first.case_criteria or second.case_criteria,
            model_a=a,
            model_b=b,
            label=self.labels.get((a, b), {}).get(first.id),
            metadata={
                name: value
                if ours.get(name) == theirs.get(name)
                else {a: ours.get(name), b: theirs.get(name)}
                for name, value in (ours | theirs).items()
            },
        )
        if not first.id or first.id != second.id:
            pair.id = content_hash(pair)
        elif self._plain_ids and len(self._answers) == 2 and not pair.turn:
            pair.id = first.id
        else:
            pair.id = long_id(first.id, pair.turn, a, b)
        return pair

    def __iter__(self) -> Iterator[Pair]:
        for a, b in combinations(self.systems, 2):
            yield from (self.pair(number, a, b) for number in self._shared(a, b))

    def coverage(self, remarks: Remarks) -> Coverage:
        """Count the questions that each system did not answer, and warn of them."""
        total, gaps, unanswered = len(self._numbers), {}, set[int]()
        for system in self.systems:
            own = self._answers[system]
            if missing := {n: key[0] for key, n in self._numbers.items() if n not in own}:
                gaps[system] = len(missing)
                unanswered |= missing.keys()
                remarks.warn(
                    f"{quoted(system)} has no answer to {len(missing):,} of "
                    f"{counted(total, 'question')}: {some([*map(quoted, missing.values())])}."
                )
        if any(len(given) > 1 for given in self._instructions.values()):
            remarks.warn("The judge is not shown a system prompt or tools that only one side had.")
        return Coverage(
            questions=total, unanswered=len(unanswered), unanswered_by=gaps, ordered=self.ordered
        )

    @cached_property
    def _repeated(self) -> set[int]:
        names = {name for name, copy, _ in self._numbers if copy}
        return {number for key, number in self._numbers.items() if key[0] in names}

    def _shared(self, a: str, b: str) -> Iterator[int]:
        """In A's order. A repeated question with the same two responses counts once."""
        seen: set[str] = set()
        for number in filter(self._answers[b].__contains__, self._answers[a]):
            if number in self._repeated:
                pair = self.pair(number, a, b)
                if pair.id in seen:
                    continue
                seen.add(content_hash(pair))
            yield number


def _old_before_new(system: str) -> tuple[int, str]:
    return sum((new in words(system)) - (old in words(system)) for old, new in ROLES), system


def _instructions(context: Context) -> frozenset[str]:
    return frozenset(t for t in context_texts(context) if t.startswith((SYSTEM_PROMPT, TOOLS)))


def _passages(context: Context) -> list[str]:
    return [text for text in context_texts(context) if text not in _instructions(context)]


def _context(first: Answered, second: Answered) -> Context:
    """Only what both sides had: the rest is under test."""
    if first.context == second.context:
        return first.context
    shared = _instructions(first.context) & _instructions(second.context)
    is_same = {*_passages(first.context)} == {*_passages(second.context)}
    return sorted(shared | {*(_passages(first.context) if is_same else ())}) or None


def with_own_passages(answer: Answered, others: Context) -> Response:
    """The response, with its passages as its own output unless they are those in `others`."""
    response, passages = answer.response, _passages(answer.context)
    if not passages or {*passages} == {*_passages(others)}:
        return response
    state = {"passages": passages} | state_of(response)
    return with_messages(response, as_messages(response), state=state)
