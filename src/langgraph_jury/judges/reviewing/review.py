"""The one review step: a model, an agent or a function judges on one criterion."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from langchain_core.runnables import Runnable

from langgraph_jury.graph.builder import State
from langgraph_jury.graph.prompting import Fence, Prompt
from langgraph_jury.graph.steps import CallBudget, Steps, call
from langgraph_jury.judges.criterion import RowFunction
from langgraph_jury.judges.reviewing.forms import Form, Reading
from langgraph_jury.judges.reviewing.showing import ORDERS, show, texts_of
from langgraph_jury.models.calls import CallFailedError, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.faults import describe, excerpt
from langgraph_jury.records import Label, Order, Review
from langgraph_jury.records.messages import (
    Response,
    extras_of,
    judged_messages,
    said_text,
    state_of,
    tool_calls_of,
)
from langgraph_jury.records.secrets import HIDDEN_IN_AN_ANSWER, without_keys
from langgraph_jury.systems.calling import ask_agent

_MIRROR: dict[Label, Label] = {"a": "b", "b": "a", "tie": "tie"}


def as_seen_in(order: Order, choice: Label) -> Label:
    """Swaps A and B if B is shown first. The same call converts in both directions."""
    return choice if order == "ab" else _MIRROR[choice]


@dataclass(frozen=True)
class ReviewPrompt:
    """A review's wording and form of reply."""

    prompt: Prompt
    form: Form
    temperature: float = 0.0

    def request(
        self,
        pair: State,
        order: Order,
        focus: Mapping[str, str],
        *,
        earlier: Sequence[str] = (),
        sample: int = 1,
    ) -> Request[Reading]:
        """`focus` fills the criterion's or the role's placeholder. `earlier` are other reviews."""
        judged = texts_of(pair)
        fence = Fence([*judged, *earlier])
        values = show(pair, order, fence) | dict(focus)
        values["reviews"] = "\n".join(fence("review", text) for text in earlier) or "(none)"
        return self.form.request(
            self.prompt.fill(**values),
            judged,
            prefix=self.prompt.fill_before(next(iter(focus), ""), **values),
            temperature=self.temperature,
            sample=sample,
        )

    def grade(
        self,
        reviewer: ModelClient | Runnable[Any, Any],
        budget: CallBudget,
        texts: State,
        focus: Mapping[str, str],
        earlier: Sequence[str] = (),
    ) -> Steps[tuple[float, str | None]]:
        """One response's score from 0 to 1, and any reason. Raises `CallFailedError`."""
        request = self.request(texts, "ab", focus, earlier=earlier)
        reading = yield from _ask(reviewer, request, budget)
        assert reading.first is not None
        scale = self.form.scale
        return (reading.first - 1) / (scale - 1) if scale else reading.first, reading.reason


def _ask(
    reviewer: ModelClient | Runnable[Any, Any], request: Request[Reading], budget: CallBudget
) -> Steps[Reading]:
    if isinstance(reviewer, ModelClient):
        return budget.ask(reviewer, request)
    return ask_agent(reviewer, request, budget)


@dataclass(frozen=True)
class Assignment:
    """One review to be made. `blank` is its record, with no outcome yet."""

    pair: State
    blank: Review
    focus: Mapping[str, str]
    earlier: Sequence[str] = field(default_factory=list)


def review(
    reviewer: ModelClient | Runnable[Any, Any],
    review_prompt: ReviewPrompt,
    assignment: Assignment,
    budget: CallBudget,
) -> Steps[Review]:
    """Make a review. Its reason calls the response that was shown first A."""
    blank = assignment.blank
    request = review_prompt.request(
        assignment.pair,
        blank.order,
        assignment.focus,
        earlier=assignment.earlier,
        sample=blank.sample,
    )
    try:
        reading = yield from _ask(reviewer, request, budget)
    except CallFailedError as failure:
        return blank.model_copy(update={"error": str(failure)})
    scores = dict(zip(blank.order, (reading.first, reading.second), strict=True))
    return blank.model_copy(
        update={
            "choice": as_seen_in(blank.order, reading.choice),
            "score_a": scores["a"],
            "score_b": scores["b"],
            "reason": reading.reason,
        }
    )


def each_alone(
    pair: State, score: Callable[[Response], Steps[tuple[float, str | None]]], blank: Review
) -> Steps[list[State]]:
    """Reviews from a score of 0 to 1 for each response alone, which stands for both orders."""
    why: dict[str, str | None] = {}
    try:
        a, why["a"] = yield from score(pair["response_a"])
        b, why["b"] = yield from score(pair["response_b"])
        outcome: State = {"choice": Reading.of_scores(a, b).choice, "score_a": a, "score_b": b}
    except CallFailedError as failure:
        outcome, why = {"error": str(failure)}, {}

    def reason(order: Order) -> str | None:
        """As in any reason, A is the response that its order shows first."""
        named = zip("AB", map(why.get, order), strict=True)
        return " ".join(f"{letter}: {text}" for letter, text in named if text) or None

    return [blank.model_dump() | outcome | {"order": o, "reason": reason(o)} for o in ORDERS]


WROTE_A_SECRET = "It wrote a key or a password, which was removed before this function saw it."


def function_score(
    function: RowFunction, texts: State, response: Response, *, required: bool
) -> Steps[tuple[float, str | None]]:
    """A response's score from 0 to 1, and any reason. Raises `CallFailedError` if there is none."""
    row = {
        "question": texts["question"],
        "response": said_text(response),
        "messages": judged_messages(response),
        "tool_calls": tool_calls_of(response),
        "state": state_of(response),
        "environment": extras_of(response).get("environment"),
        "reference": texts.get("reference"),
        "context": texts.get("context"),
        "metadata": texts.get("metadata", {}),
    }
    written = [row["response"], row["state"], *(each["args"] for each in row["tool_calls"])]
    if required and HIDDEN_IN_AN_ANSWER in str(written):  # It may be a check for just that.
        return 0.0, WROTE_A_SECRET
    try:
        value = yield from call(function, deepcopy(row))  # The other reviews read the same lists.
    except Exception as error:
        hint = f" Its row has only {', '.join(row)}." if isinstance(error, KeyError) else ""
        cause = describe(error).rstrip(".")
        raise CallFailedError(f"The function raised {cause}.{hint}") from error
    has_reason = isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], str | None)
    value, reason = value if has_reason else (value, None)
    # NumPy's booleans are not numbers to Python.
    value = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise CallFailedError(
            f"The function returned {excerpt(repr(value), 40)}. Return True, False or a number "
            "from 0 to 1, alone or with a reason."
        )
    return float(value), without_keys(reason) or None
