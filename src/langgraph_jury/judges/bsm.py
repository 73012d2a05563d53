"""The Branch-Solve-Merge judge: criteria, a review of each in both orders, then the tally.

These are the steps of the graph in bsm/graph.py. Their prompts are in judges/prompts.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from langgraph.types import Checkpointer
from pydantic import BaseModel

from langgraph_jury.bsm.graph import Part, Split, build
from langgraph_jury.errors import InputError, require_choice, require_count
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.prompting import Prompt, choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges.criterion import (
    Criteria,
    CriterionData,
    RowFunction,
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
    choose_tie_band,
    judge_factory,
    new_spec,
)
from langgraph_jury.judges.prompts import ALONE, BSM, READ
from langgraph_jury.judges.reviewing import standing
from langgraph_jury.judges.reviewing.decision import model_decision
from langgraph_jury.judges.reviewing.forms import MEETS_CRITERION, Form, Reading
from langgraph_jury.judges.reviewing.review import Assignment, ReviewPrompt, function_score, review
from langgraph_jury.judges.reviewing.showing import ORDERS, is_identical, show_questions
from langgraph_jury.judges.reviewing.verdicts import concluded, identical_verdict, verdict_of
from langgraph_jury.judges.rubric import RubricLike, criteria_settings, require_needed
from langgraph_jury.models.calls import CallFailedError
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.loading import NO_MODEL, ModelLike, client_for
from langgraph_jury.models.local.heads import head_for
from langgraph_jury.records import PairTexts, Review, Verdict
from langgraph_jury.stats.calibration import Calibration
from langgraph_jury.stats.tally import Requirements, Tally, by_criterion

SAMPLING_TEMPERATURE = 0.7
DEEPEST_CRITERIA = 3
"""A judge has no budget of calls, and five criteria three deep already make 281 of them."""

REQUIRED = ALONE.rpartition("\n")[0] + "\nCriterion: {criterion}"
"""`fast` mode asks a required criterion of each response alone, since it must be met or not."""
PROMPTS = BSM | {"required": Prompt(REQUIRED, optional=("question", "reference"))}


@judge_factory
def create_bsm_judge(
    model: ModelLike | None,
    *,
    mode: Mode | None = None,
    criteria: Criteria | None = None,
    rubric: RubricLike | None = None,
    max_criteria: int = 5,
    scale: int = 5,
    samples: int = 1,
    merge: Literal["sum", "model"] = "sum",
    max_depth: int = 1,
    tie_band: float | None = None,
    head: bool = True,
    prompts: Mapping[str, str] | None = None,
    calibration: str | Path | None = None,
    name: str = "bsm_judge",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to a verdict: criteria, a review of each in both orders, a merge.

    Unlike the paper, a second turn's reviewer sees each side's whole conversation.

    Args:
        model: A spec such as "ollama:NAME", a loaded model, or any LangChain model. It may be
            None where every criterion is a function.
        mode: "paper", "written" or "fast". Default: "fast" on a `local:` model, else "written".
        criteria: Texts such as "Name: description", `Criterion`s or functions of the row, in place
            of the branch call.
        max_criteria: The most criteria from one branch call. In "fast" mode the first of them
            is always "Does what was asked", which is not in the paper.
        scale: Scores run from 1 to this.
        samples: Reviews of each criterion in each order; above 1, sampled at temperature 0.7.
        merge: "sum" tallies the scores; "model" has the model decide from the reviews.
        max_depth: Above 1, a criterion may split into sub-criteria that average into it.
        tie_band: A margin this close to 0 is a tie.
        head: On the default model, read each response alone on fixed criteria, with a fitted
            head. It applies in "fast" mode when criteria, prompts and the merge are the defaults.
        prompts: Wording for the steps "branch", "split", "solve", "alone", "required" and "merge".
        calibration: A file that `calibrate` wrote for this judge.
        rubric: A TOML file of criteria, or a shipped one's name, such as "correct".
        name: The graph's name.
        checkpointer: As for any LangGraph graph.
        output_key: Puts the whole verdict under this one key.
    """
    require_count("max_criteria", max_criteria)
    require_count("scale", scale, least=2, most=100)
    require_count("samples", samples)
    require_count("max_depth", max_depth, most=DEEPEST_CRITERIA)
    require_choice("merge", merge, ("sum", "model"))
    if not isinstance(head, bool):
        raise InputError(f"head is {head!r}. Give True or False.")
    client = client_for(NO_MODEL if model is None else model)
    mode = choose_mode(mode, [client], "several samples" if samples > 1 else None)
    given, functions = criteria_settings(criteria, rubric)
    chosen = choose_prompts(PROMPTS, prompts)
    # The standing criterion would outweigh the user's own criteria or prompts.
    default_prompts = all(chosen[step].text == BSM[step].text for step in ("branch", "solve"))
    if mode != "fast" or given["criteria"] or not default_prompts or max_criteria == 1:
        del chosen["alone"]
    settings: dict[str, Any] = {
        "mode": mode,
        **given,
        "max_criteria": max_criteria,
        "scale": scale,
        "samples": samples,
        "merge": merge,
        "max_depth": max_depth,
        "tie_band": choose_tie_band(tie_band),
    }
    as_fitted = chosen == PROMPTS and (max_criteria, merge, max_depth) == (5, "sum", 1)
    if head and as_fitted and (fitted := head_for(client.backend.identity)):
        settings["head"], chosen = fitted, {"alone": Prompt(READ)}
    source = JudgeSource(new_spec("bsm", client, settings, chosen), client, _build, functions)
    return source.build(name=name, checkpointer=checkpointer, output_key=output_key)


def _build(source: JudgeSource, **graph_options: Any) -> Graph:
    settings, prompts = source.spec.settings, source.prompts
    if "head" in settings:
        from langgraph_jury.judges.head_program import YES_OR_NO, HeadProgram

        alone = HeadProgram(
            source.client,
            ReviewPrompt(prompts["alone"], YES_OR_NO),
            Tally(tie_band=settings["tie_band"]),
            calibration=source.calibration,
            head=settings["head"],
        )
        return build(alone, source, **graph_options)
    mode, samples = settings["mode"], settings["samples"]
    form = Form("probabilities") if mode == "fast" else Form("scores", settings["scale"])
    program = JudgeProgram(
        source.client,
        ReviewPrompt(prompts["solve"], form, SAMPLING_TEMPERATURE if samples > 1 else 0.0),
        Tally(settings["scale"], settings["tie_band"], orders_must_agree=mode == "paper"),
        samples=samples,
        criteria=from_setting(settings["criteria"]),
        functions=source.reviewers,
        max_criteria=settings["max_criteria"],
        branch_prompt=prompts.get("branch"),
        split_prompt=prompts.get("split"),
        alone_prompt=prompts.get("alone"),
        required_prompt=prompts.get("required"),
        merge_prompt=prompts.get("merge"),
        calibration=source.calibration,
        needs=settings.get("needs"),
    )
    return build(program, source, max_depth=settings["max_depth"], **graph_options)


OVERALL: CriterionData = {"name": "Overall", "description": ""}


@dataclass(frozen=True)
class JudgeProgram:
    """The steps of a pair judge. A task holds the pair and, once branched, one criterion."""

    given: ClassVar[type[BaseModel]] = PairTexts
    result: ClassVar[type[BaseModel]] = Verdict

    client: ModelClient
    review_prompt: ReviewPrompt
    tally: Tally
    samples: int = 1
    criteria: list[CriterionData] | None = None
    functions: Mapping[str, RowFunction] = field(default_factory=dict)
    """By name, the criteria that are Python functions."""
    max_criteria: int = 5
    branch_prompt: Prompt | None = None
    split_prompt: Prompt | None = None
    alone_prompt: Prompt | None = None
    """If set, "Does what was asked" replaces one generated criterion: see `standing`."""
    required_prompt: Prompt | None = None
    """If set, a required criterion is asked of each response alone. `fast` mode needs that."""
    merge_prompt: Prompt | None = None
    """If set, a model decides the winner instead of the tally."""
    all_at_once: bool = False
    """One review covers all the criteria."""
    calibration: Calibration | None = None

    needs: str | None = None
    """The input without which the rubric cannot be judged."""

    def start(self, given: State) -> State:
        require_needed(self.needs, [given])
        return {"pair": given, "criterion": None, "name": None, "parent": None, "errors": []}

    def title(self, task: State) -> tuple[str, str]:
        return task["name"], (task["criterion"] or {}).get("description", "")

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        if is_identical(task["pair"]):
            checks = [each for each in self.criteria or () if "function" in each]
            return Split(task, [Part(_below(task, criterion)) for criterion in checks])
        try:
            criteria = yield from self._criteria(task, budget)
        except CallFailedError as failure:
            what = f"{task['name']} could not be split" if task["name"] else "No criteria"
            task, criteria = task | {"errors": [f"{what}. {failure}"]}, []
        if criteria and criteria != [OVERALL] and not task["name"]:
            criteria = with_case_criteria(criteria, task["pair"])
            task = task | {"pair": without_case_criteria(task["pair"])}
        if task["name"] and len(criteria) < 2:
            return Split(task, self._reviews([task]))
        if self.all_at_once and criteria:
            listed = "\n".join(f"- {criterion_line(criterion)}" for criterion in criteria)
            return Split(task, self._reviews([_below(task, OVERALL) | {"listed": listed}]))
        below = [_below(task, criterion) for criterion in criteria]
        alone = []
        if below and self._has_standing(task):
            alone = [task | {"name": standing.NAME, "weight": standing.WEIGHT * len(below)}]
        computed = [Part(b) for b in below if "function" in b["criterion"]]
        below = [b for b in below if "function" not in b["criterion"]]
        # A required criterion is met or not as a whole, so it is never split.
        to_split = [b for b in below if deeper and not b["criterion"].get("required")]
        reviews = self._reviews(alone + [b for b in below if b not in to_split])
        return Split(task, reviews + [Part(b, may_split=True) for b in to_split] + computed)

    def _has_standing(self, task: State) -> bool:
        return self.alone_prompt is not None and not task["name"]

    def _criteria(self, task: State, budget: CallBudget) -> Steps[list[CriterionData]]:
        prompt = self.split_prompt if task["name"] else self.branch_prompt
        if prompt is None:
            return self.criteria or [OVERALL]
        most = self.max_criteria - self._has_standing(task)
        text = prompt.fill(
            question=show_questions(task["pair"]),
            max_criteria=most,
            criterion=task["name"] and criterion_line(task["criterion"]),
        )
        request = criteria_request(text, task["pair"], most, least=0 if task["name"] else 1)
        listed = yield from budget.ask(self.client, request)
        if self._has_standing(task):
            return [each for each in listed if each["name"] != standing.NAME] or [OVERALL]
        return listed

    def _reviews(self, tasks: list[State]) -> list[Part]:
        """The reviews to make, grouped by order, so that a server can reuse the shared prefix."""
        return [
            Part(task | {"order": order, "sample": sample})
            for order in ORDERS
            for task in tasks
            for sample in range(1, self.samples + 1)
        ]

    def solve(self, task: State, budget: CallBudget) -> Steps[State]:
        criterion = task["criterion"] or {}
        if "function" in criterion:
            return {"reviews": (yield from self._computed(task)), "errors": []}
        blank = Review(
            criterion=task["name"],
            parent=task["parent"],
            weight=task.get("weight", 1.0),
            order=task["order"],
            sample=task["sample"],
        )
        review_prompt = self.review_prompt
        if self.alone_prompt and blank.criterion == standing.NAME:
            review_prompt, focus = ReviewPrompt(self.alone_prompt, standing.FORM), {}
        elif self.all_at_once:
            focus = {"criteria": task["listed"]}
        else:
            focus = {"criterion": criterion_line(task["criterion"])}
            if self.required_prompt and criterion.get("required"):
                review_prompt = ReviewPrompt(self.required_prompt, MEETS_CRITERION)
        made = yield from review(
            self.client, review_prompt, Assignment(task["pair"], blank, focus), budget
        )
        return {"reviews": [made.model_dump()], "errors": []}

    def _computed(self, task: State) -> Steps[list[State]]:
        """A function sees each response alone, so its scores stand for both orders."""
        function, pair = self.functions[task["name"]], task["pair"]
        fields = {"criterion": task["name"], "weight": task["weight"], "kind": "function"}
        try:
            required = task["criterion"].get("required", False)
            a, why_a = yield from function_score(
                function, pair, pair["response_a"], required=required
            )
            b, why_b = yield from function_score(
                function, pair, pair["response_b"], required=required
            )
            fields |= {"choice": Reading.of_scores(a, b).choice, "score_a": a, "score_b": b}
        except CallFailedError as failure:
            fields["error"], why_a, why_b = str(failure), None, None
        reasons = {"ab": _reasons(why_a, why_b), "ba": _reasons(why_b, why_a)}
        return [Review(**fields, order=o, reason=reasons[o]).model_dump() for o in ORDERS]

    def merge(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        merged = yield from self._merged(task, results, budget)
        if task["name"]:
            return merged
        return concluded(merged, task["pair"], self.client.backend.name, self.calibration)

    def _merged(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        pair = task["pair"]
        reviews = [Review(**each) for result in results for each in result["reviews"]]
        if is_identical(pair):
            return identical_verdict(reviews)
        errors = task["errors"] + [error for result in results for error in result["errors"]]
        if task["name"]:
            # The sub-criteria that did not fail share their parent's weight.
            total = sum(group[0].weight for group in by_criterion(reviews).values()) or 1
            weight = task.get("weight", 1.0)
            shared = [r.model_dump() | {"weight": weight * r.weight / total} for r in reviews]
            return {"reviews": shared, "errors": errors}
        required = [each["name"] for each in self.criteria or () if each.get("required")]
        requirements = Requirements.of(required, reviews, self.tally.scale)
        if self.alone_prompt:
            reviews = standing.side_by_side(reviews)
        for name in required:
            if self.required_prompt and name not in self.functions:
                reviews = standing.side_by_side(reviews, name)
        decision = None
        if self.merge_prompt:
            decision = yield from model_decision(
                self.client, self.merge_prompt, pair, reviews, budget
            )
        return verdict_of(
            reviews, self.tally, errors=errors, decision=decision, requirements=requirements
        )

    def finish(self, result: State) -> State:
        return result


def _below(task: State, criterion: CriterionData) -> State:
    """A sub-criterion's name holds its parent's, so that every name is unique."""
    name = f"{task['name']} / {criterion['name']}" if task["name"] else criterion["name"]
    fields = {"name": name, "parent": task["name"], "weight": criterion.get("weight", 1.0)}
    return task | fields | {"criterion": criterion, "errors": []}


def _reasons(first: str | None, second: str | None) -> str | None:
    """As in any reason, A is the response that its order shows first."""
    return " ".join(f"{side}: {why}" for side, why in [("A", first), ("B", second)] if why) or None
