"""The judge works a problem out for itself, and one more criterion checks responses against that.

Left to read a wrong sum that shows its working, a small model believes it. Where the user gave a
reference, that criterion checks against the reference.
"""

import re
from functools import partial
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import State
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.criterion import CriterionData, Listed
from langgraph_jury.judges.method import JudgeSource, Mode
from langgraph_jury.judges.reviewing import standing
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.judges.reviewing.review import ReviewPrompt, each_alone
from langgraph_jury.judges.reviewing.showing import show_context, show_questions
from langgraph_jury.models.calls import CallFailedError, Reply, Request
from langgraph_jury.models.replies import without_thoughts
from langgraph_jury.records import Review, fingerprint
from langgraph_jury.records.cases import has_sources, responses_in
from langgraph_jury.records.messages import ending_of
from langgraph_jury.records.results import GradeReview
from langgraph_jury.stats.tally import MEETS, reaches
from langgraph_jury.text import one_line

NAME = "Agrees with the judge's own answer"
BY_REFERENCE = "Agrees with the reference"
WEIGHT = 2.0
"""Its weight where it finds a response wrong, as a multiple of the other criteria's total.

Elsewhere it is one criterion among them, since a right answer does not make up for every fault.
"""

_ANSWER_FORM = (
    '\n\nEnd with a line that begins "Final answer:". If something that you need is not given, '
    'end with "Final answer: unknown".'
)
_FINAL = re.compile(r"final answer(?: is)?[\s*_]*[:：](?:[*_]+(?=\s))?", re.IGNORECASE)
_WORKED_OUT = ("calculation", "code output")
"""The kinds of question. A small model is wrong too often on facts that it must remember."""
_LONGEST_WORKING = 320
_SCALE = 5


def own_answer_setting(given: bool | None, mode: Mode, *, by_default: bool) -> dict[str, Any]:
    """It is left out when off, as it is in the specs of judges that had no such step."""
    if not isinstance(given, bool | None):
        raise InputError(f"own_answer is {given!r}. Give True or False.")
    if given and mode == "paper":
        raise InputError('The papers have no step that works out an answer. Use mode="written".')
    if given is None and by_default and mode != "paper":
        return {"own_answer": "auto"}
    return {"own_answer": True} if given else {}


def asks_kind(source: JudgeSource) -> bool:
    """Whether the call for criteria also says if there is an answer to work out."""
    return source.spec.settings.get("own_answer") == "auto"


def work_out(source: JudgeSource, texts: State, listed: Listed, budget: CallBudget) -> Steps[State]:
    """The `criteria` to add to those `listed`, a `note` for the explanation, and any `errors`.

    The prompt shows no response, so the pairs on one question share the call.
    """
    nothing: State = {"criteria": [], "note": None, "errors": []}
    # A response that called tools or talked to the user may know what the judge cannot.
    knows_more = has_sources(texts) or any(map(ending_of, responses_in(texts)))
    kind = listed.kind if asks_kind(source) else None
    weight = WEIGHT * sum(each.get("weight", 1.0) for each in listed.criteria)
    if texts["reference"] and kind in (*_WORKED_OUT, "fact"):
        about = {
            "description": "It does not give the correct answer.",
            "answer": texts["reference"],
        }
        return nothing | {"criteria": [{"name": BY_REFERENCE, "weight": weight, **about}]}
    is_wanted = kind in _WORKED_OUT and not knows_more
    is_wanted |= source.spec.settings.get("own_answer") is True
    if not (is_wanted and listed.criteria) or texts["reference"]:
        return nothing
    shown = {"question": show_questions(texts), "context": show_context(texts)}
    request = Request(
        source.prompts["work"].fill(**shown) + _ANSWER_FORM,
        _read_answer,
        max_tokens=_LONGEST_WORKING,
        may_be_cut=True,
        asker=fingerprint(texts),
    )
    try:
        answer = yield from budget.ask(source.client, request)
    except CallFailedError as failure:
        return nothing | {"errors": [f"The judge could not work out an answer. {failure}"]}
    if not answer:
        return nothing | {"note": "The judge reached no answer of its own to check against."}
    note = f"The judge's own answer, which may be wrong: {one_line(answer, 200)}"
    criterion = CriterionData(name=NAME, description=note, weight=weight, answer=answer)
    return nothing | {"criteria": [criterion], "note": note}


def _read_answer(reply: Reply) -> str:
    """Empty if there is none. A reply that was cut off may hold half of an answer."""
    if reply.cut_off:
        return ""
    _, *answers = _FINAL.split(without_thoughts(reply.text))
    answer = answers[-1].strip() if answers else ""
    return "" if re.match(r"\W*(unknown\b|$)", answer, re.IGNORECASE) else answer


def noted(result: State, worked: State) -> State:
    """A verdict or a grade that shows the judge's answer."""
    lines = [result["explanation"], _upheld(result["reviews"]), worked["note"]]
    explanation = "\n".join(filter(None, lines))
    answer = next((each["answer"] for each in worked["criteria"] if each["name"] == NAME), None)
    return result | {"own_answer": answer, "explanation": explanation}


def _upheld(reviews: list[State]) -> str | None:
    """Why a response can win against most of the criteria."""
    for review in reviews:
        if review.get("kind") == "check" and (side := _only_side_that_agrees(review)):
            agrees = review["criterion"].lower()
            return f"Only {side.upper()} {agrees}, which weighs twice the other criteria together."
    return None


def _only_side_that_agrees(review: State) -> str | None:
    sides = [side for side in "ab" if reaches(review[f"score_{side}"] or 0, MEETS)]
    return sides[0] if len(sides) == 1 else None


def agreement(
    source: JudgeSource, answer: str, texts: State, budget: CallBudget, response: Any
) -> Steps[tuple[float, str | None]]:
    """Whether a response gives the answer, from 0 to 1."""
    form = standing.FORM if source.spec.settings["mode"] == "fast" else Form("score", _SCALE)
    shown = {"question": texts["question"], "response": response, "reference": answer}
    return ReviewPrompt(source.prompts["check"], form).grade(source.client, budget, shown, {})


def check_one(
    source: JudgeSource,
    criterion: CriterionData,
    texts: State,
    budget: CallBudget,
    layer: int | None = None,
) -> Steps[State]:
    review = GradeReview(criterion=criterion["name"], layer=layer)
    try:
        asked = agreement(source, criterion["answer"], texts, budget, texts["response"])
        score, reason = yield from asked
    except CallFailedError as failure:
        return review.model_dump() | {"error": str(failure)}
    review.score, review.met, review.reason = score, reaches(score, MEETS), reason
    if not review.met:
        # With part marks here, polish on the other criteria could pass a wrong answer.
        review.score, review.weight = 0.0, criterion["weight"]
        review.reason = f"{criterion['description']} {reason or ''}".strip()
    return review.model_dump()


def check_both(
    source: JudgeSource, criterion: CriterionData, pair: State, budget: CallBudget, layer: int = 1
) -> Steps[list[State]]:
    """Each is read alone, so that two right answers tie, and so do two wrong ones."""
    blank = Review(criterion=criterion["name"], layer=layer, order="ab", kind="check", alone=True)
    reviews = yield from each_alone(
        pair, partial(agreement, source, criterion["answer"], pair, budget), blank
    )
    if _only_side_that_agrees(reviews[0]):
        return [each | {"weight": criterion["weight"]} for each in reviews]
    return reviews
