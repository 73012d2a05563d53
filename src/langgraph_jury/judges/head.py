"""Reviews on a model that has a fitted head, where each response is read once and alone."""

import math
from collections.abc import Mapping
from statistics import fmean

from langgraph_jury.graph.builder import State
from langgraph_jury.graph.prompting import Prompt
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.reviewing.forms import Form, Reading
from langgraph_jury.judges.reviewing.showing import ORDERS, show_alone
from langgraph_jury.models.calls import Answer
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import Review, fingerprint, judged_text
from langgraph_jury.records.messages import Response

WEIGHT = 4.0
"""The head's weight, as a multiple of the total weight of the generated criteria."""
MOST_CRITERIA = 3
"""With itself. Writing more of them would be most of a run's time."""

EMPTY_LOG_ODDS = -8.0
"""An empty response is not read, since the model finds no fault in it."""
_YES_OR_NO = Form("probabilities", question="", labels=("Yes", "No"))


def is_empty(response: Response) -> bool:
    return not judged_text(response).strip()


def read_alone(
    client: ModelClient,
    prompt: Prompt,
    questions: Mapping[str, str | None],
    pair: State,
    blank: Review,
    budget: CallBudget,
) -> Steps[list[State]]:
    """Compare the two responses' mean log-odds of a Yes. That stands for both orders.

    `questions` gives the head that answers each, or None for the model's own answer.
    """
    sides = [side for side in "ab" if not is_empty(pair[f"response_{side}"])]
    requests = [
        _YES_OR_NO.request(
            prompt.fill(**shown, criterion=question),
            [],
            prefix=prompt.fill_before("criterion", **shown),
            asker=fingerprint(pair),  # So that the pairs which hold this response share the call.
            head=head,
        )
        for shown in (show_alone(pair, side) for side in sides)
        for question, head in questions.items()
    ]
    answers = yield from budget.ask_all(client, requests)
    outcome: State = {"error": next((answer.error for answer in answers if answer.error), None)}
    if not outcome["error"]:
        odds, read = dict.fromkeys("ab", EMPTY_LOG_ODDS), map(_log_odds, answers)
        odds |= {side: fmean(next(read) for _ in questions) for side in sides}
        lead = math.tanh((odds["a"] - odds["b"]) / 2)
        both = Reading.of_scores((1 + lead) / 2, (1 - lead) / 2)
        outcome = {"choice": both.choice, "score_a": both.first, "score_b": both.second}
    return [blank.model_dump() | outcome | {"order": order, "alone": True} for order in ORDERS]


def _log_odds(answer: Answer[Reading]) -> float:
    assert answer.value and answer.value.first and answer.value.second
    return math.log(answer.value.first / answer.value.second)
