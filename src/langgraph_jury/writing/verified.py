"""Our writer: Branch-Solve-Merge with every step checked by code."""

import math
from dataclasses import dataclass

from langgraph_jury.bsm.graph import Part, Result, Split, Task
from langgraph_jury.graph.budget import CallBudget
from langgraph_jury.graph.steps import Steps
from langgraph_jury.writing.coverage import folded
from langgraph_jury.writing.mending import Mender
from langgraph_jury.writing.program import WritingProgram
from langgraph_jury.writing.prompts import ENDING, PLACES

GROUP = 5
"""The most concepts that a small model keeps in mind over a few sentences."""
FUSED = 10
"""The most concepts in passages that it is asked to rewrite as one. Longer ones are joined."""


def halves(concepts: list[str], first: list[str], second: list[str]) -> list[list[str]]:
    """Two even groups that hold every concept once, as close to the model's as can be."""
    in_first, in_second = ({folded(word) for word in group} for group in (first, second))
    ordered = sorted(concepts, key=lambda c: (folded(c) in in_second) - (folded(c) in in_first))
    return _even_groups(ordered, 2)


def _even_groups(concepts: list[str], count: int) -> list[list[str]]:
    cuts = [math.ceil(len(concepts) * group / count) for group in range(count + 1)]
    return [concepts[cuts[group] : cuts[group + 1]] for group in range(count)]


@dataclass(frozen=True)
class Verified(WritingProgram):
    """A task also says whether its passage `opens` the story, and whether it `closes` it."""

    def branch(self, task: Task, budget: CallBudget, deeper: bool) -> Steps[Split]:
        concepts = task["concepts"]
        if task["root"]:
            task = task | {"opens": True, "closes": True}
        if len(concepts) <= GROUP or not budget.affords(4):
            return Split(task, [Part(task | {"root": False})])
        if task["root"]:
            [plan] = yield from budget.ask_all(self.client, [self.plan(task, with_groups=True)])
            groups = halves(concepts, *(plan.value.groups if plan.value else ([], [])))
            task = task | {"error": plan.error}
            if plan.value:
                task |= {"name": plan.value.name, "topic": plan.value.topic}
        else:
            count = 2 if deeper and len(concepts) > FUSED else math.ceil(len(concepts) / GROUP)
            groups = _even_groups(concepts, min(count, budget.left // 2) if budget.left else count)
        parts = [
            Part(
                task
                | {"concepts": group, "root": False, "error": None}
                | {"opens": task["opens"] and group is groups[0]}
                | {"closes": task["closes"] and group is groups[-1]},
                may_split=len(group) > GROUP,
            )
            for group in groups
        ]
        return Split(task, parts, merge_calls=(budget.left or 0) // 5)

    def solve(self, task: Task, budget: CallBudget) -> Steps[Result]:
        mender, concepts = Mender(self, task, budget), task["concepts"]
        place = PLACES[task["opens"], task["closes"]].format(name=task["name"])
        prompt = self.fill("solve", task, place=place)
        text = yield from mender.draft(prompt, 40 + 12 * len(concepts), may_miss=1 / 2)
        if text:
            text = yield from mender.extend(text, keep_ending=task["closes"])
        return self.node(task, text, [mender.error] if mender.missing(text) else [])

    def merge(self, task: Task, results: list[Result], budget: CallBudget) -> Steps[Result]:
        mender = Mender(self, task, budget)
        passages = [part["answer"] for part in results if part["answer"]]
        text = " ".join(passages) or None
        if len(passages) > 1 and len(task["concepts"]) <= FUSED:
            text = yield from self._fuse(mender, passages)
        elif len(passages) > 1:
            text = yield from mender.join(passages)
        if text:
            text = yield from mender.extend(text, keep_ending=task["closes"])
        if text and task["root"]:
            text = yield from mender.revise(text)
        # A fault on the way matters only if something is missing in the end.
        causes = [task["error"], *(p["error"] for p in results if not p["answer"]), mender.error]
        errors = causes if mender.missing(text) else []
        return self.node(task, text, errors, results if len(results) > 1 else ())

    def _fuse(self, mender: Mender, passages: list[str]) -> Steps[str]:
        """The model's merge, mended; or the passages in a row, if it still covers less."""
        task, joined = mender.task, " ".join(passages)
        prompt = self.fill("merge", task, passages, ending=ENDING if task["closes"] else "")
        fused = yield from mender.draft(prompt, 100 + len(joined) // 2, may_miss=1 / 4)
        if fused:
            fused = yield from mender.extend(fused, keep_ending=task["closes"])
        if fused and len(mender.missing(fused)) <= len(mender.missing(joined)):
            return fused
        return (yield from mender.join(passages))
