"""The Branch-Solve-Merge judge: criteria, a review of each in both orders, then the tally.

These are the steps of the graph in bsm/graph.py. Their prompts are in judges/prompts.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from langgraph.types import Checkpointer
from pydantic import BaseModel

from langgraph_jury.bsm.graph import Part, Split, build
from langgraph_jury.errors import InputError, require_choice, require_count
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.prompting import Prompt, choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps
from langgraph_jury.judges import head as heads
from langgraph_jury.judges.criterion import (
    Criteria,
    CriterionData,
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
    choose_tie_band,
    judge_factory,
    new_spec,
)
from langgraph_jury.judges.own_answer import (
    asks_kind,
    check_both,
    noted,
    own_answer_setting,
    work_out,
)
from langgraph_jury.judges.prompts import (
    ALONE,
    BSM,
    HEAD_QUESTIONS,
    OWN_ANSWER,
    READ,
    READ_ON_A_CRITERION,
)
from langgraph_jury.judges.reviewing import standing
from langgraph_jury.judges.reviewing.decision import model_decision
from langgraph_jury.judges.reviewing.forms import MEETS_CRITERION, Form
from langgraph_jury.judges.reviewing.review import (
    Assignment,
    ReviewPrompt,
    each_alone,
    function_score,
    review,
)
from langgraph_jury.judges.reviewing.showing import ORDERS, is_identical, show_questions
from langgraph_jury.judges.reviewing.verdicts import concluded, identical_verdict, verdict_of
from langgraph_jury.judges.rubric import RubricLike, criteria_settings, require_needed
from langgraph_jury.models.calls import SAMPLING_TEMPERATURE, CallFailedError
from langgraph_jury.models.loading import NO_MODEL, ModelLike, client_for
from langgraph_jury.models.local.heads import head_for
from langgraph_jury.records import PairTexts, Review, Verdict
from langgraph_jury.records.results import HEAD_REVIEWER
from langgraph_jury.stats.tally import Requirements, Tally, by_criterion

DEEPEST_CRITERIA = 3
"""A judge has no budget of calls, and five criteria three deep already make 281 of them."""

REQUIRED = ALONE.rpartition("\n")[0] + "\nCriterion: {criterion}"
"""`fast` mode asks a required criterion of each response alone, since it must be met or not."""
PROMPTS = BSM | OWN_ANSWER | {"required": Prompt(REQUIRED, optional=("question", "reference"))}


@judge_factory
def create_bsm_judge(
    model: ModelLike | None,
    *,
    mode: Mode | None = None,
    criteria: Criteria | None = None,
    rubric: RubricLike | None = None,
    max_criteria: int | None = None,
    scale: int = 5,
    samples: int = 1,
    merge: Literal["sum", "model"] = "sum",
    max_depth: int = 1,
    tie_band: float | None = None,
    own_answer: bool | None = None,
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
        max_criteria: The most criteria from one branch call. In "fast" mode one of them is always
            "Does what was asked" or "Overall preference", which are not in the paper. Default: 5,
            or 3 with the head.
        scale: Scores run from 1 to this.
        samples: Reviews of each criterion in each order; above 1, sampled at temperature 0.7.
        merge: "sum" tallies the scores; "model" has the model decide from the reviews.
        max_depth: Above 1, a criterion may split into sub-criteria that average into it.
        tie_band: A margin this close to 0 is a tie.
        own_answer: Where there is no reference, work an answer out and check each response against
            it. Default: where the branch call says that the question has such an answer.
        head: On the default model, read each response alone, and add a fitted head's "Overall
            preference". It applies in "fast" mode when criteria, prompts, depth and the merge are
            the defaults.
        prompts: Wording for the steps "branch", "split", "solve", "alone", "required", "merge",
            "work" and "check".
        calibration: A file that `calibrate` wrote for this judge.
        rubric: A TOML file of criteria, or a shipped one's name, such as "correct".
        name: The graph's name.
        checkpointer: As for any LangGraph graph.
        output_key: Puts the whole verdict under this one key.
    """
    require_count("max_criteria", 1 if max_criteria is None else max_criteria)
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
    # Criteria that we add would outweigh the user's own criteria or prompts.
    is_usual = not given["criteria"] and all(
        chosen[s].text == BSM[s].text for s in ("branch", "solve")
    )
    if mode != "fast" or not is_usual or max_criteria == 1:
        del chosen["alone"]
    if mode != "fast" or chosen["required"].text != REQUIRED:  # It replaces that prompt.
        given.pop("by_reference", None)
    settings: dict[str, Any] = {
        "mode": mode,
        **given,
        "max_criteria": max_criteria or 5,
        "scale": scale,
        "samples": samples,
        "merge": merge,
        "max_depth": max_depth,
        "tie_band": choose_tie_band(tie_band),
        **own_answer_setting(own_answer, mode, by_default=is_usual),
    }
    as_fitted = chosen.get("alone") == BSM["alone"] and (merge, max_depth) == ("sum", 1)
    if head and as_fitted and (fitted := head_for(client.backend.identity)):
        settings |= {"head": fitted, "max_criteria": max_criteria or heads.MOST_CRITERIA}
        chosen |= {"alone": Prompt(READ), "solve": Prompt(READ_ON_A_CRITERION)}
    source = JudgeSource(new_spec("bsm", client, settings, chosen), client, _build, functions)
    return source.build(name=name, checkpointer=checkpointer, output_key=output_key)


def _build(source: JudgeSource, **graph_options: Any) -> Graph:
    settings, prompts = source.spec.settings, source.prompts
    mode, samples = settings["mode"], settings["samples"]
    form = Form("probabilities") if mode == "fast" else Form("scores", settings["scale"])
    solve = prompts.get("solve") or prompts["alone"]
    program = (HeadProgram if "head" in settings else JudgeProgram)(
        source,
        ReviewPrompt(solve, form, SAMPLING_TEMPERATURE if samples > 1 else 0.0),
        Tally(settings["scale"], settings["tie_band"], orders_must_agree=mode == "paper"),
        branch_prompt=prompts.get("branch"),
    )
    return build(program, source, max_depth=settings["max_depth"], **graph_options)


OVERALL: CriterionData = {"name": "Overall", "description": ""}


@dataclass(frozen=True)
class JudgeProgram:
    """The steps of a pair judge. A task holds the pair and, once branched, one criterion."""

    given: ClassVar[type[BaseModel]] = PairTexts
    result: ClassVar[type[BaseModel]] = Verdict

    source: JudgeSource
    review_prompt: ReviewPrompt
    tally: Tally
    branch_prompt: Prompt | None = None
    all_at_once: bool = False
    """One review covers all the criteria."""

    standing_name: ClassVar[str] = standing.NAME
    standing_weight: ClassVar[float] = standing.WEIGHT
    """With the prompt "alone", that criterion takes the place of one that is generated."""

    @cached_property
    def criteria(self) -> list[CriterionData]:
        return from_setting(self.source.spec.settings.get("criteria"))

    def start(self, given: State) -> State:
        require_needed(self.source.spec.settings.get("needs"), [given])
        return {"pair": given, "criterion": None, "name": None, "parent": None, "errors": []}

    def title(self, task: State) -> tuple[str, str]:
        return task["name"], (task["criterion"] or {}).get("description", "")

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        if is_identical(task["pair"]):
            return Split(task, [Part(_below(task, c)) for c in self.criteria if "function" in c])
        try:
            criteria, kind = yield from self._criteria(task, budget)
        except CallFailedError as failure:
            what = f"{task['name']} could not be split" if task["name"] else "No criteria"
            task, criteria = task | {"errors": [f"{what}. {failure}"]}, []
        if task["name"]:
            below = [_below(task, each) for each in criteria] if criteria[1:] else [task]
            return Split(task, self._parts(below, deeper and len(below) > 1))
        if not criteria:
            return Split(task)
        if criteria != [OVERALL]:
            criteria = with_case_criteria(criteria, task["pair"])
            # The head outweighs a case's own criteria, so it must go on reading them.
            if "head" not in self.source.spec.settings:
                task = task | {"pair": without_case_criteria(task["pair"])}
        if self.all_at_once:
            listed = "\n".join(f"- {criterion_line(criterion)}" for criterion in criteria)
            return Split(task, self._parts([_below(task, OVERALL) | {"listed": listed}], False))
        if "alone" in self.source.prompts:
            weight = self.standing_weight * len(criteria)
            criteria = [
                {"name": self.standing_name, "description": "", "weight": weight},
                *criteria,
            ]
        worked = yield from work_out(self.source, task["pair"], Listed(criteria, kind), budget)
        below = [_below(task, criterion) for criterion in criteria + worked["criteria"]]
        if "alone" in self.source.prompts:
            below[0]["criterion"] = None  # That prompt is all of it.
        task = task | {"worked": worked, "errors": worked["errors"]}
        return Split(task, self._parts(below, deeper))

    def _criteria(self, task: State, budget: CallBudget) -> Steps[Listed]:
        prompts = self.source.prompts
        if (prompt := prompts.get("split") if task["name"] else self.branch_prompt) is None:
            return Listed(self.criteria or [OVERALL])
        has_standing = "alone" in prompts and not task["name"]
        most = self.source.spec.settings.get("max_criteria", 5) - has_standing
        text = prompt.fill(
            question=show_questions(task["pair"]),
            max_criteria=most,
            criterion=task["name"] and criterion_line(task["criterion"]),
        )
        is_root = not task["name"]
        request = criteria_request(
            text,
            task["pair"],
            most,
            least=int(is_root),
            asks_kind=is_root and asks_kind(self.source),
        )
        criteria, kind = yield from budget.ask(self.source.client, request)
        if has_standing:
            others = [each for each in criteria if each["name"] != self.standing_name]
            criteria = others or [OVERALL]
        return Listed(criteria, kind)

    def _parts(self, tasks: list[State], deeper: bool) -> list[Part]:
        """The reviews are grouped by order, so that a server can reuse the shared prefix."""
        once = [task for task in tasks if {"function", "answer"} & {*(task["criterion"] or ())}]
        tasks = [task for task in tasks if task not in once]
        # A required criterion is met or not as a whole, so it is never split.
        to_split = [
            t for t in tasks if deeper and t["criterion"] and not t["criterion"].get("required")
        ]
        reviews = [
            Part(task | {"order": order, "sample": sample})
            for order in ORDERS
            for task in tasks
            if task not in to_split
            for sample in range(1, self.source.spec.settings["samples"] + 1)
        ]
        return reviews + [Part(task, may_split=True) for task in to_split] + list(map(Part, once))

    def solve(self, task: State, budget: CallBudget) -> Steps[State]:
        criterion, pair = task["criterion"] or {}, task["pair"]
        blank = Review(
            criterion=task["name"],
            parent=task["parent"],
            weight=task.get("weight", 1.0),
            order=task.get("order", "ab"),
            sample=task.get("sample", 1),
        )
        if "answer" in criterion:
            reviewing = check_both(self.source, task["criterion"], pair, budget)
        elif "function" in criterion:
            function, required = self.source.reviewers[task["name"]], "required" in criterion
            score = partial(function_score, function, pair, required=required)
            reviewing = each_alone(pair, score, blank.model_copy(update={"kind": "function"}))
        else:
            reviewing = self._review(task, blank, budget)
        return {"reviews": (yield from reviewing), "errors": []}

    def _review(self, task: State, blank: Review, budget: CallBudget) -> Steps[list[State]]:
        prompts, review_prompt = self.source.prompts, self.review_prompt
        if task["criterion"] is None:
            review_prompt, focus = ReviewPrompt(prompts["alone"], standing.FORM), {}
        elif self.all_at_once:
            focus = {"criteria": task["listed"]}
        else:
            focus = {"criterion": criterion_line(task["criterion"])}
            if "required" in prompts and task["criterion"].get("required"):
                review_prompt = ReviewPrompt(prompts["required"], MEETS_CRITERION)
                if task["name"] == self.source.spec.settings.get("by_reference"):
                    review_prompt = ReviewPrompt(prompts["check"], standing.FORM)
        assignment = Assignment(task["pair"], blank, focus)
        made = yield from review(self.source.client, review_prompt, assignment, budget)
        return [made.model_dump()]

    def merge(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        merged = yield from self._merged(task, results, budget)
        if task["name"]:
            return merged
        merged = noted(merged, task["worked"]) if "worked" in task else merged
        source = self.source
        return concluded(merged, task["pair"], source.client.backend.name, source.calibration)

    def _merged(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        pair, source = task["pair"], self.source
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
        required = [each["name"] for each in self.criteria if each.get("required")]
        requirements = Requirements.of(required, reviews, self.tally.scale)
        if "alone" in source.prompts and "head" not in source.spec.settings:
            reviews = standing.side_by_side(reviews)
        for name in required:
            if "required" in source.prompts and name not in source.reviewers:
                reviews = standing.side_by_side(reviews, name)
        decision = None
        if prompt := source.prompts.get("merge"):
            decision = yield from model_decision(source.client, prompt, pair, reviews, budget)
        return verdict_of(
            reviews, self.tally, errors=errors, decision=decision, requirements=requirements
        )

    def finish(self, result: State) -> State:
        return result


class HeadProgram(JudgeProgram):
    """On a model with a fitted head. No response is shown first, and none is read twice."""

    standing_name = HEAD_REVIEWER
    standing_weight = heads.WEIGHT

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        if self.branch_prompt or is_identical(task["pair"]):
            return (yield from super().branch(task, budget, deeper))
        # In runs and calibrations of format 2, the head's questions are all the criteria.
        return Split(task, [Part(task | {"name": name}) for name in HEAD_QUESTIONS])

    def _parts(self, tasks: list[State], deeper: bool) -> list[Part]:
        return list(map(Part, tasks))

    def _review(self, task: State, blank: Review, budget: CallBudget) -> Steps[list[State]]:
        source, prompt = self.source, self.review_prompt.prompt
        questions: dict[str, str | None]
        if task["criterion"]:
            questions = {criterion_line(task["criterion"]): None}
        else:
            names = HEAD_QUESTIONS if task["name"] == HEAD_REVIEWER else [task["name"]]
            head, prompt = source.spec.settings["head"], source.prompts["alone"]
            questions = {HEAD_QUESTIONS[name]: f"{head}/{name}" for name in names}
        return heads.read_alone(source.client, prompt, questions, task["pair"], blank, budget)


def _below(task: State, criterion: CriterionData) -> State:
    """A sub-criterion's name holds its parent's, so that every name is unique."""
    name = f"{task['name']} / {criterion['name']}" if task["name"] else criterion["name"]
    fields = {"name": name, "parent": task["name"], "weight": criterion.get("weight", 1.0)}
    return task | fields | {"criterion": criterion, "errors": []}
