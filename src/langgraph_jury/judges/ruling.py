"""A model decides from the reviews: BSM's model merge, and the panel's model chair."""

from collections.abc import Sequence

from langgraph_jury.judges.briefing import briefing
from langgraph_jury.judges.forms import Form
from langgraph_jury.judges.review import Sitting, as_seen_in, in_callers_names
from langgraph_jury.judges.showing import ORDERS, PairData
from langgraph_jury.judges.tally import Tally, by_seat
from langgraph_jury.judges.verdicts import Ruling
from langgraph_jury.models.door import Door
from langgraph_jury.models.prompting import Prompt
from langgraph_jury.models.steps import Purse, Steps
from langgraph_jury.records import Review


def model_ruling(
    door: Door,
    prompt: Prompt,
    pair: PairData,
    reviews: Sequence[Review],
    tally: Tally,
    purse: Purse,
) -> Steps[Ruling | None]:
    """Asked in both orders, like any reviewer: a side wins only if both say so."""
    counted = [review for seat in by_seat(reviews).values() for review in seat]
    if not counted:
        return None
    sitting = Sitting(prompt, Form("choice", longest_reason=800))
    requests = [sitting.request(pair, o, {}, earlier=briefing(counted, o, tally)) for o in ORDERS]
    answers = yield from purse.ask_all(door, requests)
    choices, reasons = [], []
    for order, answer in zip(ORDERS, answers, strict=True):
        if answer.value is None:
            return Ruling(error=f"The model's decision failed, so the tally stands. {answer.error}")
        choices.append(as_seen_in(order, answer.value.choice))
        reasons.append(in_callers_names(answer.value.reason, order, pair))
    if choices[0] == choices[1]:
        return Ruling(choices[0], True, reasons[0] or reasons[1])
    return Ruling(
        "tie", False, f"A tie.\nReading A first: {reasons[0]}\nReading B first: {reasons[1]}"
    )
