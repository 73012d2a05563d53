"""Answers by system and question, from which any two systems' pair can be made."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from langgraph_jury.files.cells import Content, FileRow
from langgraph_jury.files.pooling import comparison_id
from langgraph_jury.files.shapes import key
from langgraph_jury.records import Label, Pair


class QuestionKey(NamedTuple):
    """A question's id or text, how often its file has asked it before, and the turn."""

    name: str
    repeat: int
    turn: int


@dataclass(slots=True)
class Answer:
    """One system's response to one question. In a later turn it holds the earlier ones too."""

    row: FileRow
    question: Content
    response: Content
    reference: str | None
    category: str | None
    turn: int | None


@dataclass
class AnswerTable:
    """`answers[system][question]`, and `labels[system_a, system_b][question's name]`."""

    answers: dict[str, dict[QuestionKey, Answer]]
    labels: dict[tuple[str, str], dict[str, Label]] = field(default_factory=dict)

    def matches(self) -> Iterator[tuple[QuestionKey, str, str]]:
        """Each two systems, the earlier as A, on each question that both answered."""
        for a, b in combinations(self.answers, 2):
            yield from ((each, a, b) for each in self.answers[a] if each in self.answers[b])

    def pair(self, question: QuestionKey, a: str, b: str) -> Pair:
        """The pair of two systems on a question. Its id is empty unless both rows give the same."""
        first, second = self.answers[a][question], self.answers[b][question]
        pair = Pair(
            id="unset",
            question=first.question,
            response_a=first.response,
            response_b=second.response,
            reference=first.reference or second.reference,
            category=first.category or second.category,
            turn=first.turn,
            model_a=a,
            model_b=b,
            label=self.labels.get((a, b), {}).get(question.name),
        )
        pair.id = name if (name := first.row.text("id")) and name == second.row.text("id") else ""
        several = len(self.answers) > 2 or pair.turn
        if pair.id and (several or key(first.row.columns.one("id")) == "questionid"):
            pair.id = comparison_id(pair.id, pair)
        return pair
