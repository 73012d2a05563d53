"""The grader: Branch-Solve-Merge on one response."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from langgraph.types import Checkpointer
from pydantic import BaseModel

from langgraph_jury.bsm.graph import Part, Split, build
from langgraph_jury.errors import require_count
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.criterion import (
    Criteria,
    Listed,
    criteria_request,
    criterion_line,
    from_setting,
    with_case_criteria,
    without_case_criteria,
)
from langgraph_jury.judges.method import (
    JudgeSource,
    Mode,
    choose_mode,
    choose_threshold,
    judge_factory,
    new_spec,
)
from langgraph_jury.judges.own_answer import (
    agreement,
    asks_kind,
    check_one,
    noted,
    own_answer_setting,
    work_out,
)
from langgraph_jury.judges.prompts import GRADER
from langgraph_jury.judges.reviewing.forms import MEETS_CRITERION, Form
from langgraph_jury.judges.reviewing.grades import GradeRule
from langgraph_jury.judges.reviewing.review import ReviewPrompt, function_score
from langgraph_jury.judges.reviewing.showing import show_questions
from langgraph_jury.judges.rubric import RubricLike, criteria_settings, require_needed
from langgraph_jury.models.calls import CallFailedError
from langgraph_jury.models.loading import NO_MODEL, ModelLike, client_for
from langgraph_jury.records.cases import ResponseTexts
from langgraph_jury.records.results import Grade, GradeReview


@judge_factory
def create_grader(
    model: ModelLike | None,
    *,
    criteria: Criteria | None = None,
    rubric: RubricLike | None = None,
    mode: Mode | None = None,
    scale: int = 5,
    threshold: float = 0.5,
    max_criteria: int = 5,
    own_answer: bool | None = None,
    prompts: Mapping[str, str] | None = None,
    calibration: str | Path | None = None,
    name: str = "grader",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a question and one response to a grade: the weighted mean of its reviews.

    Args:
        model: A spec such as "ollama:NAME", a loaded model, or any LangChain model. It may be
            None where every criterion is a function.
        criteria: Texts, `Criterion`s or functions of the row. Default: the model writes them.
        mode: "written" asks for a reason and a score; "fast" reads the probability of a Yes.
            Default: "fast" on a `local:` model, else "written". "paper" is "written".
        scale: In "written" mode the model scores from 1 to this, which becomes 0 to 1.
        threshold: The lowest score that passes.
        max_criteria: The most criteria that the model may write.
        own_answer: As for `create_bsm_judge`.
        prompts: Wording for the steps "branch", "solve", "work" and "check".
        rubric: A TOML file of criteria, or a shipped one's name, such as "correct".
        calibration: A file that `calibrate` wrote for this grader. It sets the threshold.
        name: The graph's name.
        checkpointer: As for any LangGraph graph.
        output_key: Puts the whole grade under this one key.
    """
    require_count("max_criteria", max_criteria)
    require_count("scale", scale, least=2, most=100)
    client = client_for(NO_MODEL if model is None else model)
    given, functions = criteria_settings(criteria, rubric)
    mode, chosen = choose_mode(mode, [client]), choose_prompts(GRADER, prompts)
    is_usual = not given["criteria"] and all(
        chosen[s].text == GRADER[s].text for s in ("branch", "solve")
    )
    if chosen["solve"].text != GRADER["solve"].text:  # The user's wording is for every criterion.
        given.pop("by_reference", None)
    settings = {
        "mode": mode,
        **given,
        "max_criteria": max_criteria,
        "scale": scale,
        "threshold": choose_threshold(threshold),
        **own_answer_setting(own_answer, mode, by_default=is_usual),
    }
    spec = new_spec("grader", client, settings, chosen)
    return JudgeSource(spec, client, _build, functions).build(
        name=name, checkpointer=checkpointer, output_key=output_key
    )


@dataclass(frozen=True)
class _Program:
    """The grader's steps. A task holds the response and, once branched, one criterion."""

    given: ClassVar[type[BaseModel]] = ResponseTexts
    result: ClassVar[type[BaseModel]] = Grade

    source: JudgeSource
    rule: GradeRule

    def start(self, given: State) -> State:
        require_needed(self.source.spec.settings.get("needs"), [given])
        return {"texts": given, "errors": []}

    def title(self, task: State) -> tuple[str, str]:
        return task["criterion"]["name"], task["criterion"]["description"]

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        source, settings, texts = self.source, self.source.spec.settings, task["texts"]
        criteria, kind = from_setting(settings["criteria"]), None
        if not criteria:
            most = settings["max_criteria"]
            text = source.prompts["branch"].fill(question=show_questions(texts), max_criteria=most)
            request = criteria_request(text, texts, most, asks_kind=asks_kind(source))
            try:
                criteria, kind = yield from budget.ask(source.client, request)
            except CallFailedError as failure:
                task = task | {"errors": [f"No criteria. {failure}"]}
        criteria = with_case_criteria(criteria, texts) if criteria else []
        worked = yield from work_out(source, texts, Listed(criteria, kind), budget)
        criteria += worked["criteria"]
        task = task | {"texts": without_case_criteria(texts), "worked": worked}
        parts = [Part(task | {"criterion": criterion}) for criterion in criteria]
        return Split(task | {"criteria": criteria}, parts)

    def solve(self, task: State, budget: CallBudget) -> Steps[State]:
        criterion = task["criterion"]
        if "answer" in criterion:
            return (yield from check_one(self.source, criterion, task["texts"], budget))
        review = GradeReview(
            criterion=criterion["name"],
            weight=criterion.get("weight", 1.0),
            required=criterion.get("required", False),
            kind="function" if "function" in criterion else None,
        )
        source, texts, settings = self.source, task["texts"], self.source.spec.settings
        if "function" in criterion:
            function = source.reviewers[review.criterion]
            scoring = function_score(function, texts, texts["response"], required=review.required)
        elif review.criterion == settings.get("by_reference"):
            scoring = agreement(source, texts["reference"], texts, budget, texts["response"])
        else:
            form = (
                MEETS_CRITERION if settings["mode"] == "fast" else Form("score", settings["scale"])
            )
            prompt = ReviewPrompt(source.prompts["solve"], form)
            focus = {"criterion": criterion_line(criterion)}
            scoring = prompt.grade(source.client, budget, texts, focus)
        try:
            self.rule.mark(review, *(yield from scoring))
        except CallFailedError as failure:
            review.error = str(failure)
        return review.model_dump()

    def merge(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        yield from ()
        reviews = [GradeReview(**result) for result in results]
        errors = task["errors"] + task["worked"]["errors"]
        return noted(
            self.rule.grade(reviews, task["criteria"], errors).model_dump(), task["worked"]
        )

    def finish(self, result: State) -> State:
        return result


def _build(source: JudgeSource, **graph_options: Any) -> Graph:
    return build(_Program(source, GradeRule.of(source.spec.settings)), source, **graph_options)
