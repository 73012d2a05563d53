"""The WideDeep judge: a panel on two responses, as steps of the graph in judges/widedeep.py."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from langgraph.types import Checkpointer
from pydantic import BaseModel

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.criterion import Listed, criterion_line
from langgraph_jury.judges.method import JudgeSource, Mode, choose_tie_band, judge_factory, new_spec
from langgraph_jury.judges.own_answer import check_both
from langgraph_jury.judges.prompts import WIDEDEEP
from langgraph_jury.judges.reviewers import SCALE, Chair, Reviewers, panel_settings, roles_for
from langgraph_jury.judges.reviewing.decision import ask_a_person, briefing, model_decision
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.judges.reviewing.review import Assignment, ReviewPrompt, review
from langgraph_jury.judges.reviewing.showing import ORDERS, is_identical
from langgraph_jury.judges.reviewing.verdicts import (
    NAMES,
    Decision,
    concluded,
    identical_verdict,
    verdict_of,
)
from langgraph_jury.judges.spec import HUMAN
from langgraph_jury.judges.widedeep import Seat, build
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.records import Order, PairTexts, Review, Verdict
from langgraph_jury.stats.tally import Tally


@judge_factory
def create_widedeep_judge(
    model: ModelLike,
    *,
    mode: Mode | None = None,
    reviewers: Reviewers | None = None,
    max_reviewers: int = 5,
    layers: int = 2,
    chair: Chair = "vote",
    tie_band: float | None = None,
    own_answer: bool | None = None,
    prompts: Mapping[str, str] | None = None,
    calibration: str | Path | None = None,
    name: str = "widedeep_judge",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to a verdict: reviewers with roles, layers of discussion, a chair.

    Unlike the paper, a reviewer reads only the scores, not the prose, of the other order.

    Args:
        model: Recruits, chairs, and reviews for each reviewer without a model or an agent.
        mode: As for `create_bsm_judge`. The paper pools the orders, so "paper" is "written".
        reviewers: Reviewers, or a TOML file of them, in place of roles generated for each pair.
        max_reviewers: The most roles that the model may generate.
        layers: 1 is blind review alone; each further layer is a round of discussion.
        chair: "vote" over all layers, "last_layer_vote", "average" of all scores, a "model" that
            writes a meta-review, or a "human", for whom the graph pauses.
        own_answer: As for `create_bsm_judge`.
        prompts: Wording for the steps "recruit", "review", "discuss", "chair", "work" and "check".
        calibration: A file that `calibrate` wrote for this judge.
    """
    client = client_for(model)
    settings, own = panel_settings(
        client, mode, reviewers, max_reviewers, layers, chair, own_answer, checkpointer
    )
    if required := [role["name"] for role in settings["reviewers"] or () if "required" in role]:
        raise InputError(
            f"The reviewer {required[0]!r} is required, and only a panel on one response has a "
            "veto. For a pair, give it a weight instead."
        )
    settings["tie_band"] = choose_tie_band(tie_band)
    spec = new_spec("widedeep", client, settings, choose_prompts(WIDEDEEP, prompts))
    return JudgeSource(spec, client, _build, own).build(
        name=name, checkpointer=checkpointer, output_key=output_key
    )


def _build(source: JudgeSource, **graph_options: Any) -> Graph:
    settings, chair = source.spec.settings, source.spec.settings["chair"]
    form = Form("probabilities") if settings["mode"] == "fast" else Form("scores", SCALE)
    tally = Tally(
        SCALE,
        settings["tie_band"],
        vote=chair != "average",
        last_layer_only=chair == "last_layer_vote",
    )
    return build(PairPanel(source, form, tally), source, **graph_options)


@dataclass(frozen=True)
class PairPanel:
    given: ClassVar[type[BaseModel]] = PairTexts
    result: ClassVar[type[BaseModel]] = Verdict

    source: JudgeSource
    form: Form
    tally: Tally

    def recruit(self, texts: State, budget: CallBudget) -> Steps[Listed]:
        if is_identical(texts):
            return Listed([])
        # Order by content, so that swapping A and B generates the same roles.
        order = ORDERS[str(texts["response_a"]) > str(texts["response_b"])]
        return (yield from roles_for(self.source, texts, order, budget))

    def briefings(self, reviews: list[State]) -> dict[Order, list[str]]:
        return {order: briefing([Review(**each) for each in reviews], order) for order in ORDERS}

    def review(self, seat: Seat, budget: CallBudget) -> Steps[list[State]]:
        role, source = seat["role"], self.source
        if "answer" in role:
            if seat["order"] == "ba":  # The other seat's reviews stand for both orders.
                return []
            return (yield from check_both(source, role, seat["texts"], budget, seat["layer"]))
        blank = Review(
            criterion=role["name"],
            weight=role.get("weight", 1.0),
            layer=seat["layer"],
            order=seat["order"],
            kind="vote" if self.tally.vote and self.form.kind == "scores" else None,
        )
        prompt = ReviewPrompt(source.prompts["discuss" if blank.layer > 1 else "review"], self.form)
        assignment = Assignment(
            seat["texts"], blank, {"role": criterion_line(role)}, seat["earlier"]
        )
        reviewer = source.reviewers.get(role["name"], source.client)
        return [(yield from review(reviewer, prompt, assignment, budget)).model_dump()]

    def chair(
        self, texts: State, reviews: list[State], errors: list[str], budget: CallBudget
    ) -> Steps[State]:
        source, made = self.source, [Review(**each) for each in reviews]
        chair, decision, decider = source.spec.settings["chair"], None, source.client.backend.name
        if is_identical(texts):
            return concluded(identical_verdict(), texts, decider, source.calibration)
        if chair == "model":
            decision = yield from model_decision(
                source.client, source.prompts["chair"], texts, made, budget
            )
        elif chair == HUMAN and self.tally.outcome(made):
            label, decider = ask_a_person(texts, reviews), HUMAN
            decision = Decision(label, explanation=f"The human chair decided: {NAMES[label]}.")
        verdict = verdict_of(made, self.tally, errors=errors, decision=decision)
        return concluded(verdict, texts, decider, source.calibration)
