"""Shows earlier reviews to a reviewer, and has a model or a person decide from them."""

from collections.abc import Sequence
from typing import Any

from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import interrupt

from langgraph_jury.errors import SetupError
from langgraph_jury.graph.builder import State
from langgraph_jury.graph.prompting import Prompt
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.judges.reviewing.grades import Approval
from langgraph_jury.judges.reviewing.review import ReviewPrompt, as_seen_in
from langgraph_jury.judges.reviewing.showing import ORDERS
from langgraph_jury.judges.reviewing.verdicts import NAMES, Decision
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import Label, Order, Review
from langgraph_jury.records.results import REVERSED
from langgraph_jury.stats.tally import Tally, by_criterion, counted, has_probabilities, side_of


def briefing(reviews: Sequence[Review], order: Order) -> list[str]:
    """One text for each reviewer in each layer.

    A reason is shown only in the order that it was written in, where its "A" and "B" are still
    right. The other order contributes only its scores, which can be swapped exactly.
    """
    if any(map(has_probabilities, reviews)):
        groups = by_criterion(reviews).items()
        views = {key: _leaning(Tally().margin(group), order) for key, group in groups}
    else:
        views = {}
        for review in sorted(reviews, key=lambda review: review.order != order):
            if review.error is None:
                key = (review.criterion, review.layer)
                views[key] = f"{views.get(key, '')} {_scored(review, order)}".strip()
    several_layers = len({review.layer for review in reviews}) > 1
    weights = {review.criterion: review.weight for review in reviews}
    return [
        name
        + (f", round {layer}" if several_layers else "")
        + (f", weight {weights[name]:g}" if len(set(weights.values())) > 1 else "")
        + f": {view}"
        for (name, layer), view in views.items()
    ]


def _leaning(margin: float, order: Order) -> str:
    side = as_seen_in(order, side_of(margin))
    if side == "tie":
        return "has no preference."
    return f"leans to Response {NAMES[side]} ({(1 + abs(margin)) / 2:.0%})."


def _scored(review: Review, order: Order) -> str:
    first, second = (getattr(review, f"score_{side}") for side in order)
    scores = f"Response A {first}, Response B {second}."
    if review.kind in ("function", "check"):
        return f"Computed, from 0 to 1: {scores}" if review.order == order else ""
    if review.order != order:
        return f"In a separate reading: {scores}"
    return f"{review.reason or ''} Scores: {scores}"


def model_decision(
    client: ModelClient,
    prompt: Prompt,
    pair: State,
    reviews: Sequence[Review],
    budget: CallBudget,
) -> Steps[Decision | None]:
    """Asked in both orders, like any reviewer: a side wins only if both say so."""
    if not (usable := counted(reviews)):
        return None
    review_prompt = ReviewPrompt(prompt, Form("choice", longest_reason=800))
    requests = [review_prompt.request(pair, o, {}, earlier=briefing(usable, o)) for o in ORDERS]
    answers = yield from budget.ask_all(client, requests)
    choices, reasons = [], []
    for order, answer in zip(ORDERS, answers, strict=True):
        if answer.value is None:
            return Decision(
                error=f"The model's decision failed, so the tally stands. {answer.error}"
            )
        choices.append(as_seen_in(order, answer.value.choice))
        reason = answer.value.reason
        reasons.append(f"{reason}\n{REVERSED}" if reason and order == "ba" else reason)
    if choices[0] == choices[1]:
        return Decision(choices[0], True, reasons[0] or reasons[1])
    return Decision(
        "tie", False, f"A tie.\nReading A first: {reasons[0]}\nReading B first: {reasons[1]}"
    )


def require_checkpointer(needed_by: str) -> None:
    """Raise unless the running graph has a checkpointer, its own or a parent's."""
    if not get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER):
        raise SetupError(
            f"{needed_by} pauses the graph, which needs a checkpointer. Pass `checkpointer` "
            "to this graph or to its parent, and run it with a thread_id."
        )


def ask_a_person(pair: State, reviews: Sequence[dict[str, Any]]) -> Label:
    """An invalid label pauses again. Raising would replay the same label at every resume."""
    shown: dict[str, Any] = {"pair": pair, "reviews": reviews}
    answer: Any
    while (answer := str(interrupt(shown)).strip().lower()) not in NAMES:
        shown = shown | {"error": f'{answer!r} is not a label. Resume with "a", "b" or "tie".'}
    label: Label = answer
    return label


_APPROVALS = dict.fromkeys(("approve", "pass", "true"), True)
_APPROVALS |= dict.fromkeys(("reject", "fail", "false"), False)


def ask_for_approval(shown: State, by: str) -> Approval:
    """Pause for "approve" or "reject", which a colon and a reason may follow."""
    while True:
        word, _, reason = str(interrupt(shown)).partition(":")
        if (approved := _APPROVALS.get(word.strip().lower())) is not None:
            return Approval(by, approved, reason.strip() or None)
        remedy = 'Resume with "approve", "reject" or "reject: YOUR REASON".'
        shown = shown | {"error": f"{word!r} is not a decision. {remedy}"}
