"""Answers by system and question, from which any two systems' pair can be made."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

from langgraph_jury.files.cells import Content, Context, FileRow
from langgraph_jury.files.pooling import comparison_id
from langgraph_jury.files.shapes import SYSTEM_PROMPT, TOOLS, key
from langgraph_jury.records import Label, Pair, validated
from langgraph_jury.records.coverage import Coverage
from langgraph_jury.records.pairs import context_texts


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
    context: Context
    metadata: dict[str, Any]

    @property
    def instructions(self) -> set[str]:
        """The system prompt and the tools in the context."""
        return {t for t in context_texts(self.context) if t.startswith((SYSTEM_PROMPT, TOOLS))}


@dataclass
class AnswerTable:
    """`answers[system][question]`, and `labels[system_a, system_b][question's name]`."""

    answers: dict[str, dict[QuestionKey, Answer]] = field(default_factory=dict)
    questions: dict[QuestionKey, None] = field(default_factory=dict)
    """In order, every question that some system was asked, also if none answered."""
    labels: dict[tuple[str, str], dict[str, Label]] = field(default_factory=dict)

    def coverage(self) -> Coverage:
        asked = len(self.questions)
        gaps = {name: asked - len(answers) for name, answers in self.answers.items()}
        complete = sum(all(each in own for own in self.answers.values()) for each in self.questions)
        by_system = {name: count for name, count in gaps.items() if count}
        return Coverage(questions=asked, unanswered=asked - complete, unanswered_by=by_system)

    def matches(self) -> Iterator[tuple[QuestionKey, str, str]]:
        """Each two systems, the earlier as A, on each question that both answered."""
        for a, b in combinations(self.answers, 2):
            yield from ((each, a, b) for each in self.answers[a] if each in self.answers[b])

    def pair(self, question: QuestionKey, a: str, b: str) -> Pair:
        """The pair of two systems on a question. Its id is empty unless both rows give the same."""
        first, second = self.answers[a][question], self.answers[b][question]
        fields = {
            "id": "unset",
            "question": first.question,
            "response_a": first.response,
            "response_b": second.response,
            "reference": first.reference or second.reference,
            "context": _context(first, second),
            "category": first.category or second.category,
            "turn": first.turn,
            "model_a": a,
            "model_b": b,
            "label": self.labels.get((a, b), {}).get(question.name),
            "metadata": _metadata(a, first.metadata, b, second.metadata),
        }
        pair = validated(Pair, fields, first.row.where())
        pair.id = name if (name := first.row.text("id")) and name == second.row.text("id") else ""
        several = len(self.answers) > 2 or pair.turn
        if pair.id and (several or key(first.row.columns.one("id")) == "questionid"):
            pair.id = comparison_id(pair.id, pair)
        return pair


def _context(first: Answer, second: Answer) -> Context:
    """Either side's passages, and only the instructions that both had: the rest is under test."""
    if first.context == second.context:
        return first.context
    texts = {*context_texts(first.context), *context_texts(second.context)}
    return sorted(texts - (first.instructions ^ second.instructions)) or None


def _metadata(a: str, first: dict[str, Any], b: str, second: dict[str, Any]) -> dict[str, Any]:
    """Both rows' metadata. Where they differ, the value is an object with a key a system."""
    return {
        name: value
        if first.get(name) == second.get(name)
        else {a: first.get(name), b: second.get(name)}
        for name, value in (first | second).items()
    }
