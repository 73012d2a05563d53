"""A panel on one response, as steps of the WideDeep graph in judges/widedeep.py."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from langgraph.types import Checkpointer
from pydantic import BaseModel

from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.criterion import Listed, criterion_line
from langgraph_jury.judges.method import (
    JudgeSource,
    Mode,
    choose_threshold,
    judge_factory,
    new_spec,
)
from langgraph_jury.judges.own_answer import check_one
from langgraph_jury.judges.prompts import PANEL
from langgraph_jury.judges.reviewers import SCALE, Chair, Reviewers, panel_settings, roles_for
from langgraph_jury.judges.reviewing.decision import ask_for_approval
from langgraph_jury.judges.reviewing.forms import MEETS_CRITERION, OBJECTION, Form
from langgraph_jury.judges.reviewing.grades import Approval, GradeRule
from langgraph_jury.judges.reviewing.review import ReviewPrompt
from langgraph_jury.judges.spec import HUMAN
from langgraph_jury.judges.widedeep import Seat, build
from langgraph_jury.models.calls import CallFailedError
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.records import Order
from langgraph_jury.records.cases import ResponseTexts
from langgraph_jury.records.results import Grade, GradeReview
from langgraph_jury.stats.tally import reaches


@judge_factory
def create_panel(
    model: ModelLike,
    *,
    reviewers: Reviewers | None = None,
    layers: int = 2,
    chair: Chair = "vote",
    threshold: float = 0.5,
    mode: Mode | None = None,
    max_reviewers: int = 5,
    own_answer: bool | None = None,
    prompts: Mapping[str, str] | None = None,
    calibration: str | Path | None = None,
    name: str = "panel",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A grader that is WideDeep on one response: reviewers with roles, discussion, a chair.

    Its `feedback` is the objections that the reviewers still had at the end.

    Args:
        model: Recruits, chairs, and reviews for each reviewer without a model or an agent.
        reviewers: Reviewers, or a TOML file of them, in place of roles that the model recruits.
        layers: 1 is blind review alone; each further layer is a round of discussion.
        chair: "vote" over all layers, "last_layer_vote", "average" of all scores, a "model" that
            writes a meta-review, or a "human", for whom the graph pauses.
        threshold: The lowest score, from 0 to 1, that is a vote for the response.
        mode: As for `create_grader`. In "fast" mode, only a reviewer who objects writes a reason.
        max_reviewers: The most roles that the model may recruit.
        own_answer: As for `create_bsm_judge`.
        prompts: Wording for the steps "recruit", "review", "discuss", "chair", "work" and "check".
        calibration: A file that `calibrate` wrote for this grader. It sets the threshold.
        name: The graph's name.
        checkpointer: As for any LangGraph graph.
        output_key: Puts the whole grade under this one key.
    """
    client = client_for(model)
    settings, own = panel_settings(
        client, mode, reviewers, max_reviewers, layers, chair, own_answer, checkpointer
    )
    settings["threshold"] = choose_threshold(threshold)
    spec = new_spec("panel", client, settings, choose_prompts(PANEL, prompts))
    return JudgeSource(spec, client, _build, own).build(
        name=name, checkpointer=checkpointer, output_key=output_key
    )


def _build(source: JudgeSource, **graph_options: Any) -> Graph:
    rule = GradeRule.of(source.spec.settings)
    return build(ResponsePanel(source, rule), source, **graph_options)


@dataclass(frozen=True)
class ResponsePanel:
    given: ClassVar[type[BaseModel]] = ResponseTexts
    result: ClassVar[type[BaseModel]] = Grade

    source: JudgeSource
    rule: GradeRule

    def recruit(self, texts: State, budget: CallBudget) -> Steps[Listed]:
        return roles_for(self.source, texts, "ab", budget)

    def briefings(self, reviews: list[State]) -> dict[Order, list[str]]:
        return {"ab": [_view(GradeReview(**each)) for each in reviews if not each["error"]]}

    def review(self, seat: Seat, budget: CallBudget) -> Steps[list[State]]:
        role, source = seat["role"], self.source
        if "answer" in role:
            return [(yield from check_one(source, role, seat["texts"], budget, seat["layer"]))]
        made = GradeReview(
            criterion=role["name"],
            weight=role.get("weight", 1.0),
            required=role.get("required", False),
            layer=seat["layer"],
        )
        is_fast = source.spec.settings["mode"] == "fast"
        # In fast mode those who approve give no reasons, so only their number could lift a veto.
        if is_fast and made.required and any(each["met"] is False for each in seat["own"]):
            return [each | {"layer": seat["layer"]} for each in seat["own"]]
        prompt = ReviewPrompt(
            source.prompts["discuss" if seat["layer"] > 1 else "review"],
            MEETS_CRITERION if is_fast else Form("score", SCALE),
        )
        reviewer = source.reviewers.get(role["name"], source.client)
        asked = (reviewer, budget, seat["texts"], {"role": criterion_line(role)}, seat["earlier"])
        try:
            self.rule.mark(made, *(yield from prompt.grade(*asked)))
        except CallFailedError as failure:
            made.error = str(failure)
        if is_fast and made.met is False:
            with suppress(CallFailedError):  # The objection stands without its reason.
                _, made.reason = yield from replace(prompt, form=OBJECTION).grade(*asked)
        return [made.model_dump()]

    def chair(
        self, texts: State, reviews: list[State], errors: list[str], budget: CallBudget
    ) -> Steps[State]:
        source, made = self.source, [GradeReview(**each) for each in reviews]
        roles, chair = source.spec.settings["reviewers"] or (), source.spec.settings["chair"]
        vote = self.rule.grade(made, roles, errors)
        if chair not in ("model", HUMAN) or vote.passed is None or vote.is_vetoed():
            return vote.model_dump()
        if chair == HUMAN:
            shown = texts | {"reviews": reviews, "feedback": vote.feedback}
            approval = ask_for_approval(shown, "The human chair")
        else:
            prompt = ReviewPrompt(source.prompts["chair"], Form("score", SCALE, longest_reason=800))
            earlier = self.briefings(reviews)["ab"]
            try:
                score, reason = yield from prompt.grade(source.client, budget, texts, {}, earlier)
            except CallFailedError as failure:
                errors = [*errors, f"The model's decision failed, so the vote stands. {failure}"]
                return self.rule.grade(made, roles, errors).model_dump()
            approval = Approval("The chair", reaches(score, self.rule.threshold), reason)
        return self.rule.grade(made, roles, errors, approval).model_dump()


def _view(review: GradeReview) -> str:
    stance = "approves" if review.met else "objects"
    return f"{review.criterion}, in round {review.layer}, {stance}. {review.reason or ''}".strip()
