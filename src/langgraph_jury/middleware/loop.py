"""The loop of one review: draft, review, and again until a draft passes or none may follow.

It is a graph so that each step has a checkpoint. A run that paused for a person then goes on with
the very draft that the person saw.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

from langchain_core.messages import BaseMessage
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.steps import Steps, StepsNode, invoke
from langgraph_jury.judges.method import Judge
from langgraph_jury.judges.reviewing.decision import ask_for_approval
from langgraph_jury.middleware.deadline import graded
from langgraph_jury.models.faults import describe
from langgraph_jury.records.results import Grade


class Draft(TypedDict, total=False):
    messages: list[BaseMessage]
    structured: Any
    is_reviewed: bool
    """False for a step on the way to an answer."""
    grade: State


class LoopState(TypedDict, total=False):
    drafts: list[Draft]
    kept: Draft
    revision_error: str


@dataclass(frozen=True)
class Assignment:
    """What one run of the loop works on. It holds functions, so it is no part of the state."""

    grader: Judge
    seconds: float
    asks_a_person: bool
    write: Callable[[list[Draft]], Steps[Draft]]
    """Makes a draft, given the rejected ones."""
    texts: Callable[[Draft], State]
    """The grader's input."""
    revisions: int = 0


_ASSIGNMENT = "__jury_assignment"


def create_loop() -> Graph:
    graph = StateGraph(LoopState)
    graph.add_node("draft", StepsNode(_draft)).add_node("review", StepsNode(_review))
    graph.add_node("keep", _keep)
    graph.add_edge(START, "draft")
    graph.add_conditional_edges("draft", _after_draft)
    graph.add_conditional_edges("review", _after_review)
    graph.add_edge("keep", END)
    return graph.compile(name="review_loop")


def run_loop(loop: Graph, assignment: Assignment) -> Steps[LoopState]:
    """The tag keeps drafts and reviews out of the token stream."""
    state = yield from invoke(
        loop,
        {"drafts": []},
        configurable={_ASSIGNMENT: assignment},
        tags=[TAG_NOSTREAM],
        recursion_limit=2 * assignment.revisions + 26,
    )
    return cast(LoopState, state)


def _assignment() -> Assignment:
    return cast(Assignment, get_config()["configurable"][_ASSIGNMENT])


def _draft(state: LoopState) -> Steps[LoopState]:
    drafts = state["drafts"]
    try:
        return {"drafts": [*drafts, (yield from _assignment().write(drafts))]}
    except Exception as error:
        if not drafts or isinstance(error, GraphBubbleUp):
            raise
        return {"revision_error": f"A revision failed with {describe(error)}"}


def _after_draft(state: LoopState) -> Literal["review", "keep"]:
    is_new = "revision_error" not in state
    return "review" if is_new and state["drafts"][-1]["is_reviewed"] else "keep"


def _review(state: LoopState) -> Steps[LoopState]:
    job, (*earlier, last) = _assignment(), state["drafts"]
    grade = yield from graded(job.grader, lambda: job.texts(last), job.seconds)
    return {"drafts": [*earlier, {**last, "grade": grade}]}


def _after_review(state: LoopState) -> Literal["draft", "keep"]:
    drafts = state["drafts"]
    is_rejected = drafts[-1]["grade"]["passed"] is False
    return "draft" if is_rejected and len(drafts) <= _assignment().revisions else "keep"


def _keep(state: LoopState) -> LoopState:
    job, drafts = _assignment(), state["drafts"]
    if not drafts[-1]["is_reviewed"]:
        return {"kept": drafts[-1]}
    best = max(drafts, key=_merit)
    grade = best["grade"]
    if job.asks_a_person and not grade["passed"]:
        person = ask_for_approval(job.texts(best) | {"review": grade}, "A person")
        said = [f"{person.by}: {person.reason}"] if person.reason else []
        feedback = "\n".join([*said, grade["feedback"]]).strip()
        grade = grade | {"approved_by_a_person": person.approved, "feedback": feedback}
    return {"kept": {**best, "grade": grade}}


def _merit(draft: Draft) -> tuple[bool, bool, float]:
    """Of equal drafts the first is kept, since a revision can spoil a right answer."""
    grade = Grade(**draft["grade"])
    return bool(grade.passed), not grade.is_vetoed(), -1 if grade.score is None else grade.score
