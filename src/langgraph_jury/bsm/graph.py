"""Branch-Solve-Merge (Saha et al., arXiv 2310.15123) as a graph.

    branch --Send--> solve (each part at once) --> merge
           --Send--> the same graph, one level deeper --^

A `Program` supplies the three steps, and has its prompts beside it: judges/bsm.py for judging,
writing/paper_methods.py for constrained writing, and bsm/general.py for any task.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Protocol

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer, Send
from pydantic import BaseModel
from typing_extensions import TypedDict

from langgraph_jury.bsm.chat import reply_message
from langgraph_jury.graph.builder import Builder, Graph, GraphBuilder, State, collect
from langgraph_jury.graph.steps import CallBudget, NodeWithSubgraph, Steps, StepsNode, invoke
from langgraph_jury.records import Usage

MAX_DEPTH = 6
"""The largest `max_depth`. Each depth is a subgraph of its own."""


class Job(TypedDict):
    """A task, with its `place` among the parts of its `parent` and the most `calls` it may make."""

    task: State
    parent: str | None
    place: int
    calls: int | None
    may_split: bool


class Solved(TypedDict):
    """What came of a job. `calls` were taken from its budget, and include cached replies."""

    result: State
    place: int
    calls: int
    usage: State


class BSMState(TypedDict, total=False):
    """The names are long because `astream_events` writes a subgraph's keys to its parent's."""

    task_to_split: Job
    parts_to_solve: list[Job]
    solved_parts: Annotated[list[Solved], collect]
    merged_parts: Solved
    spent_on_branching: Solved
    is_chat_turn: bool


@dataclass(frozen=True)
class Part:
    task: State
    may_split: bool = False
    """Send it to the next depth to be split again, unless `max_depth` is reached."""


@dataclass(frozen=True)
class Split:
    """What a branch step decided. With no parts, the merge step still runs."""

    task: State
    """The task as the merge step will see it."""
    parts: list[Part] = field(default_factory=list)
    merge_calls: int = 0
    """The calls to hold back for the merge. The parts share the rest of the budget."""


class Program(Protocol):
    """The steps of one use of Branch-Solve-Merge. Tasks and results are plain data."""

    given: ClassVar[type[BaseModel]]
    result: ClassVar[type[BaseModel]]

    def start(self, given: State) -> State:
        """The root task."""

    def title(self, task: State) -> tuple[str, str]:
        """A task's name and description, for progress events."""

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        """Split a task. `deeper` says whether its parts could be split in turn."""

    def solve(self, task: State, budget: CallBudget) -> Steps[State]:
        """Solve one part. Return a failure as a result: an exception cancels the other parts."""

    def merge(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        """Merge the results, which are in the order of the parts."""

    def finish(self, result: State) -> State:
        """Turn the root task's result into the graph's output. `usage` is added afterwards."""


@dataclass(frozen=True)
class _Level:
    """The graph at one depth."""

    program: Program
    top: GraphBuilder
    node_names: tuple[str, str, str]
    max_depth: int
    max_calls: int | None
    subgraphs: Mapping[str, Runnable[Any, Any]]
    depth: int = 1

    def add_to(self, graph: Builder) -> Builder:
        # LangGraph draws nested subgraphs only if all their nodes have different names.
        suffix = f"_{self.depth}" if self.depth > 1 else ""
        branch, solve, merge = (name + suffix for name in self.node_names)
        deeper = [f"depth_{self.depth + 1}"] if self.depth < self.max_depth else []

        def fan_out(state: BSMState) -> list[Send] | str:
            parts = state["parts_to_solve"]
            sends = [Send(deeper[0] if deeper and p["may_split"] else solve, p) for p in parts]
            return sends or merge

        graph.add_node(branch, self.node(self.branch))
        graph.add_node(solve, self.node(self.solve))
        for name in deeper:
            graph.add_node(name, self.next_depth(name))
        graph.add_node(merge, self.node(self.merge))

        graph.add_edge(START, branch)
        graph.add_conditional_edges(branch, fan_out, [solve, *deeper, merge])
        for name in (solve, *deeper):
            graph.add_edge(name, merge)
        graph.add_edge(merge, END)
        return graph

    def branch(self, state: State) -> Steps[State]:
        if self.depth > 1:
            job, is_chat = state["task_to_split"], False
        else:
            given = self.top.read(state)
            task, is_chat = self.program.start(given), bool(given.get("messages"))
            job = Job(task=task, parent=None, place=0, calls=self.max_calls, may_split=True)
        budget = CallBudget(job["calls"])
        split = yield from self.program.branch(job["task"], budget, self.depth < self.max_depth)
        share = budget.left and (budget.left - split.merge_calls) // max(1, len(split.parts))
        parent = self._announce(job, split)
        return {
            "task_to_split": job | {"task": split.task},
            "parts_to_solve": [
                Job(task=p.task, parent=parent, place=place, calls=share, may_split=p.may_split)
                for place, p in enumerate(split.parts)
            ],
            "solved_parts": None,
            "spent_on_branching": _solved(job, {}, budget),
            "is_chat_turn": is_chat,
        }

    def solve(self, part: Job) -> Steps[BSMState]:
        budget = CallBudget(part["calls"])
        result = yield from self.program.solve(part["task"], budget)
        about = {"criterion": self.program.title(part["task"])[0], "parent": part["parent"]}
        for review in result.get("reviews", [result]):
            self.top.report("review", **about | review)
        return {"solved_parts": [_solved(part, result, budget)]}

    def next_depth(self, name: str) -> Runnable[Any, Any]:
        subgraph = (
            replace(self, depth=self.depth + 1).add_to(StateGraph(BSMState)).compile(name=name)
        )

        def split_again(part: Job) -> Steps[BSMState]:
            below = yield from invoke(subgraph, {"task_to_split": part})
            return {"solved_parts": [below["merged_parts"]]}

        return NodeWithSubgraph(split_again, subgraph)

    def merge(self, state: BSMState) -> Steps[State]:
        job = state["task_to_split"]
        solved = sorted(state["solved_parts"], key=lambda part: part["place"])
        spent = [state["spent_on_branching"], *solved]
        budget = CallBudget(job["calls"] and job["calls"] - sum(step["calls"] for step in spent))
        budget.usage = sum((Usage(**step["usage"]) for step in spent), Usage())
        result = yield from self.program.merge(job["task"], [p["result"] for p in solved], budget)
        if self.depth > 1:
            return {"merged_parts": _solved(job, result, budget)}
        output = self.program.finish(result) | {"usage": budget.usage}
        reply = {"messages": [reply_message(output)]} if state["is_chat_turn"] else {}
        return self.top.write(output) | reply

    def node(self, step: Callable[[Any], Steps[Any]]) -> Runnable[Any, Any]:
        inner = self.subgraphs.get(step.__name__)
        return StepsNode(step) if inner is None else NodeWithSubgraph(step, inner)

    def _announce(self, job: Job, split: Split) -> str | None:
        """Report the parts, and return the name that they go under."""
        titles = dict(self.program.title(part.task) for part in split.parts)
        own = self.program.title(job["task"])[0] if self.depth > 1 else None
        if list(titles) == [own]:  # It was not split after all.
            return job["parent"]
        listed = [{"name": name, "description": about} for name, about in titles.items()]
        self.top.report("criteria", criteria=listed, parent=own)
        return own


def _solved(job: Job, result: State, budget: CallBudget) -> Solved:
    calls = (job["calls"] or 0) - (budget.left or 0)
    return Solved(result=result, place=job["place"], calls=calls, usage=budget.usage.model_dump())


def build(
    program: Program,
    source: object = None,
    *,
    name: str,
    checkpointer: Checkpointer,
    output_key: str | None,
    max_depth: int = 1,
    max_calls: int | None = None,
    node_names: tuple[str, str, str] = ("branch", "solve", "merge"),
    subgraphs: Mapping[str, Runnable[Any, Any]] | None = None,
) -> Graph:
    """Compile a program into a graph, with a subgraph for each further depth.

    `subgraphs` has the graph that a step calls, by the step's name, so that it is drawn.
    """
    top = GraphBuilder(BSMState, program.given, program.result, source, output_key)
    _Level(program, top, node_names, max_depth, max_calls, subgraphs or {}).add_to(top)
    return top.finish(name, checkpointer)
