"""The one review step: read a pair in one order, on one brief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import Runnable

from langgraph_jury.graph.budget import CallBudget
from langgraph_jury.graph.prompting import Fence, Prompt
from langgraph_jury.graph.steps import Steps
from langgraph_jury.judges.reviewing.agent_reviewer import ask_agent
from langgraph_jury.judges.reviewing.forms import Form, Reading
from langgraph_jury.judges.reviewing.showing import PairData, show, swap_names, texts_of
from langgraph_jury.models.calls import CallFailedError, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import Label, Order, Review

_MIRROR: dict[Label, Label] = {"a": "b", "b": "a", "tie": "tie"}


def as_seen_in(order: Order, choice: Label) -> Label:
    """Turns the caller's names into those of an order, and back."""
    return choice if order == "ab" else _MIRROR[choice]


@dataclass(frozen=True)
class ReviewPrompt:
    """How a judge's reviews are asked for."""

    prompt: Prompt
    form: Form
    temperature: float = 0.0

    def request(
        self,
        pair: PairData,
        order: Order,
        brief: Mapping[str, str],
        *,
        earlier: Sequence[str] = (),
        sample: int = 1,
    ) -> Request[Reading]:
        """`brief` fills the placeholder in which siblings differ; `earlier` are others' reviews."""
        judged = texts_of(pair)
        fence = Fence([*judged, *earlier])
        values = show(pair, order, fence) | dict(brief)
        values["reviews"] = "\n".join(fence("review", text) for text in earlier) or "(none)"
        return self.form.request(
            self.prompt.fill(**values),
            judged,
            prefix=self.prompt.fill_before(next(iter(brief), ""), **values),
            temperature=self.temperature,
            sample=sample,
        )


@dataclass(frozen=True)
class Assignment:
    """One review to be made. `slot` is its record, with the outcome still empty."""

    pair: PairData
    slot: Review
    brief: Mapping[str, str]
    earlier: Sequence[str] = field(default_factory=list)


def review(
    seat: ModelClient | Runnable[Any, Any],
    review_prompt: ReviewPrompt,
    assignment: Assignment,
    budget: CallBudget,
) -> Steps[Review]:
    """Fill in a review. Its reason still names the responses as they were shown."""
    slot = assignment.slot
    request = review_prompt.request(
        assignment.pair,
        slot.order,
        assignment.brief,
        earlier=assignment.earlier,
        sample=slot.sample,
    )
    try:
        asking = (
            budget.ask(seat, request)
            if isinstance(seat, ModelClient)
            else ask_agent(seat, request, budget)
        )
        reading = yield from asking
    except CallFailedError as failure:
        return slot.model_copy(update={"error": str(failure)})
    scores = dict(zip(slot.order, (reading.first, reading.second), strict=True))
    return slot.model_copy(
        update={
            "choice": as_seen_in(slot.order, reading.choice),
            "score_a": scores["a"],
            "score_b": scores["b"],
            "reason": reading.reason,
        }
    )


def in_callers_names(reason: str | None, order: Order, pair: PairData) -> str | None:
    return swap_names(reason, texts_of(pair)) if reason and order == "ba" else reason
