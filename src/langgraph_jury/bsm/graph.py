"""Branch, solve in parallel, merge; and for a part that is too big, the same again."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer, Send
from pydantic import BaseModel

from langgraph_jury.graph.budget import CallBudget
from langgraph_jury.graph.builder import (
    Builder,
    Collected,
    Graph,
    GraphBuilder,
    State,
    state_type,
)
from langgraph_jury.graph.steps import Steps, StepsNode
from langgraph_jury.records import Usage

Task = dict[str, Any]
Result = dict[str, Any]

DEEPEST = 6
"""The largest `max_depth`. Each depth is a subgraph of its own."""


@dataclass(frozen=True)
class Part:
    task: Task
    may_split: bool = False
    """Goes to the next depth, where there is one, instead of straight to a solver."""


@dataclass(frozen=True)
class Split:
    """What a branch step decided. With no parts, the merge step still runs."""

    task: Task
    """The task as the merge step will see it."""
    parts: list[Part] = field(default_factory=list)
    merge_calls: int = 0
    """The calls to hold back for the merge. The parts share the rest of the budget."""


class Program(Protocol):
    """The steps of one use of Branch-Solve-Merge. Tasks and results are plain data."""

    given: ClassVar[type[BaseModel]]
    result: ClassVar[type[BaseModel]]

    def start(self, given: State) -> Task:
        """The root task."""

    def branch(self, task: Task, budget: CallBudget, deeper: bool) -> Steps[Split]:
        """Split a task. `deeper` says whether its parts could be split in turn."""

    def solve(self, task: Task, budget: CallBudget) -> Steps[Result]:
        """Solve one part. A failure is a result too: one that raised would cancel the others."""

    def merge(self, task: Task, results: list[Result], budget: CallBudget) -> Steps[Result]:
        """Merge the results, which are in the order of the parts."""

    def finish(self, result: Result) -> State:
        """The graph's output, but for `usage`, from the root's result."""


@dataclass(frozen=True)
class _Level:
    """The three nodes at one depth. Names and keys differ by depth, so that each is drawn."""

    program: Program
    builder: GraphBuilder
    names: tuple[str, str, str]
    max_depth: int
    max_calls: int | None
    depth: int = 1

    def add_to(self, builder: Builder) -> None:
        suffix = f"_{self.depth}" if self.depth > 1 else ""
        branch, solve, merge = (name + suffix for name in self.names)
        deeper = [f"depth_{self.depth + 1}"] if self.depth < self.max_depth else []

        def fan_out(state: State) -> list[Send] | str:
            sends = [
                Send(deeper[0], {_job(self.depth + 1): part})
                if deeper and part["may_split"]
                else Send(solve, {_job(self.depth): part})
                for part in state[_job(self.depth)]["parts"]
            ]
            return sends or merge

        builder.add_node(branch, StepsNode(self.branch))
        builder.add_node(solve, StepsNode(self.solve))
        for name in deeper:
            builder.add_node(name, self.subgraph(name))
        builder.add_node(merge, StepsNode(self.merge))
        builder.add_edge(START, branch)
        builder.add_conditional_edges(branch, fan_out, [solve, *deeper, merge])
        for name in (solve, *deeper):
            builder.add_edge(name, merge)
        builder.add_edge(merge, END)

    def subgraph(self, name: str) -> Graph:
        below = replace(self, depth=self.depth + 1)
        given, result = {_job(below.depth): Any}, {_solved(self.depth): Collected}
        builder: Builder = StateGraph(
            state_type("Depth", given | result | {_solved(below.depth): Collected}),
            input_schema=state_type("Job", given),
            output_schema=state_type("Solved", result),
        )
        below.add_to(builder)
        return builder.compile(name=name)

    def branch(self, state: State) -> Steps[State]:
        if self.depth == 1:
            task = self.program.start(self.builder.read(state))
            job: State = {"task": task, "calls": self.max_calls, "place": 0}
        else:
            job = state[_job(self.depth)]
        budget = CallBudget(job["calls"])
        split = yield from self.program.branch(job["task"], budget, self.depth < self.max_depth)
        share = budget.left and (budget.left - split.merge_calls) // max(1, len(split.parts))
        parts = [
            {**vars(part), "calls": share, "place": place} for place, part in enumerate(split.parts)
        ]
        job = job | {"task": split.task, "parts": parts, "branched": _bill(job, budget)}
        return {_job(self.depth): job, _solved(self.depth): None}

    def solve(self, state: State) -> Steps[State]:
        job = state[_job(self.depth)]
        budget = CallBudget(job["calls"])
        result = yield from self.program.solve(job["task"], budget)
        return {_solved(self.depth): [_bill(job, budget) | {"result": result}]}

    def merge(self, state: State) -> Steps[State]:
        job = state[_job(self.depth)]
        solved = sorted(state[_solved(self.depth)], key=lambda part: part["place"])
        bills = [job["branched"], *solved]
        budget = CallBudget(job["calls"] and job["calls"] - sum(bill["calls"] for bill in bills))
        budget.usage = sum((Usage(**bill["usage"]) for bill in bills), Usage())
        result = yield from self.program.merge(job["task"], [p["result"] for p in solved], budget)
        if self.depth > 1:
            return {_solved(self.depth - 1): [_bill(job, budget) | {"result": result}]}
        return self.builder.write(self.program.finish(result) | {"usage": budget.usage})


def _job(depth: int) -> str:
    """Under `astream_events` a subgraph hands up all of its keys, so no parent may share one."""
    return f"bsm_job_{depth}"


def _solved(depth: int) -> str:
    return f"solved_{depth}"


def _bill(job: State, budget: CallBudget) -> State:
    """What a job has used, in tokens and of its budget."""
    calls = (job["calls"] or 0) - (budget.left or 0)
    return {"place": job["place"], "usage": budget.usage.model_dump(), "calls": calls}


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
) -> Graph:
    """Compile a program into a graph, with a subgraph for each further depth."""
    private = {_job(1): Any, _solved(1): Collected}
    builder = GraphBuilder(program.given, program.result, private, source, output_key)
    _Level(program, builder, node_names, max_depth, max_calls).add_to(builder)
    return builder.finish(name, checkpointer)
