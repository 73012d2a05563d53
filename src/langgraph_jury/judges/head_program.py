"""Judging on a model that has a fitted head: each response is read alone, on fixed criteria."""

import math
from dataclasses import dataclass
from typing import Any

from langgraph_jury.bsm.graph import Part, Split
from langgraph_jury.graph.builder import State
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.bsm import JudgeProgram
from langgraph_jury.judges.prompts import FIXED_CRITERIA
from langgraph_jury.judges.reviewing.forms import Form, Reading
from langgraph_jury.judges.reviewing.showing import ORDERS, is_identical, show_alone
from langgraph_jury.models.calls import Request
from langgraph_jury.records import Review, fingerprint, judged_text

YES_OR_NO = Form("probabilities", question="", labels=("Yes", "No"))
EMPTY_LOG_ODDS = -8.0
"""An empty response is not read, since the model finds no fault in it."""


def is_empty(response: Any) -> bool:
    return not judged_text(response).strip()


@dataclass(frozen=True)
class HeadProgram(JudgeProgram):
    """No response is shown first, so one comparison stands for both orders."""

    head: str = ""

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        yield from ()
        names = () if is_identical(task["pair"]) else FIXED_CRITERIA
        return Split(task, [Part(task | {"name": name}) for name in names])

    def solve(self, task: State, budget: CallBudget) -> Steps[State]:
        name, pair = task["name"], task["pair"]
        sides = [side for side in "ab" if not is_empty(pair[f"response_{side}"])]
        requests = [self._request(pair, side, name) for side in sides]
        answers = yield from budget.ask_all(self.client, requests)
        odds = dict.fromkeys("ab", EMPTY_LOG_ODDS)
        odds |= {
            side: _log_odds(a.value) for side, a in zip(sides, answers, strict=True) if a.value
        }
        lead = math.tanh((odds["a"] - odds["b"]) / 2)
        both = Reading.of_scores((1 + lead) / 2, (1 - lead) / 2)
        fields: dict[str, Any] = {
            "choice": both.choice,
            "score_a": both.first,
            "score_b": both.second,
        }
        if errors := [answer.error for answer in answers if answer.error]:
            fields = {"error": errors[0]}
        blanks = (Review(criterion=name, order=order, alone=True) for order in ORDERS)
        return {"reviews": [blank.model_dump() | fields for blank in blanks], "errors": []}

    def _request(self, pair: State, side: str, name: str) -> Request[Reading]:
        prompt = self.review_prompt.prompt
        values = show_alone(pair, side) | {"criterion": FIXED_CRITERIA[name]}
        return self.review_prompt.form.request(
            prompt.fill(**values),
            [],
            prefix=prompt.fill_before("criterion", **values),
            asker=fingerprint(pair),  # So that the pairs which hold this response share the call.
            head=f"{self.head}/{name}",
        )


def _log_odds(reading: Reading) -> float:
    assert reading.first and reading.second
    return math.log(reading.first / reading.second)
