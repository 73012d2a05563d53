"""Hands out a run's questions in a random order, until the results so far are clear."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.records.cases import StopRule
from langgraph_jury.records.kinds import GRADES
from langgraph_jury.runs.options import Options
from langgraph_jury.runs.store.folder import Run
from langgraph_jury.stats.sequential import is_shown_above
from langgraph_jury.stats.systems import Systems
from langgraph_jury.stats.win_rate import MIN_QUESTIONS, scores_of


def block_size(taken: int) -> int:
    """The questions to take before the next look. No option sets it, so none moves the stop."""
    return max(8, taken // 16)


class EarlyStop:
    """Making one marks the run's header, so that every report of it allows for the stop."""

    def __init__(self, run: Run, options: Options) -> None:
        self._run, self._max_failed = run, options.max_failed
        self._questions = run.selection.by_question(run.pairs)
        names = {"model", "model_a", "model_b"}
        named = {index: run.pairs[index].model_dump(include=names) for index in run.selected}
        models = (Counter(named[i].get("model") for i in own) for own in self._questions)
        most_rows = max((max(each.values()) for each in models), default=1)
        budget = max(len(self._questions), 1)
        self.rule = StopRule(seed=run.selection.seed, budget=budget, most_rows=most_rows)
        run.header.coverage.stop_rule = self.rule
        self.stopped_at: int | None = None
        """How many questions were taken, if that is not all of them."""
        if run.kind is GRADES:
            floors = {"score": options.min_score, "passed": options.min_pass_rate}
        else:
            floors = {"winner": 0.5 - options.tolerance * (options.gate == "not-worse")}
            systems = Systems.of([*named.values()], run.header.baseline)
            options.check_for_pairs_of(len(systems.names))
            self._swapped = dict(zip(run.selected, systems.swapped, strict=True))
        self._floors = {field: floor for field, floor in floors.items() if floor is not None}
        self._values: dict[tuple[str | None, str], list[tuple[float, int]]] = {
            (each.get("model"), field): [] for each in named.values() for field in self._floors
        }
        """Each question's mean and its number of rows, by the graded model and the field."""

    def blocks(self) -> Iterator[list[int]]:
        """A few questions' items at a time. Each block must be judged before the next is taken."""
        count, failed, may_stop = 0, 0, True
        while block := self._questions[count : count + block_size(count)]:
            yield [index for question in block for index in question]
            count += len(block)
            failed += sum(not self._add(question) for question in block)
            if may_stop and count < len(self._questions) and self._is_clear():
                if failed <= self._max_failed * count:
                    self.stopped_at = count
                    return
                # Waiting for the failed share to dip would favour a system that often fails.
                may_stop = False

    def _add(self, question: list[int]) -> bool:
        """Returns whether all of its items were answered, and judged in full."""
        rows = {index: self._run.row(index) for index in question if index in self._run.ledger}
        for (model, field), listed in self._values.items():
            if values := [
                self._value(index, row, field)
                for index, row in rows.items()
                if row.get("model") == model and row[field] is not None
            ]:
                listed.append((fmean(values), len(values)))
        return [row["status"] for row in rows.values()] == ["ok"] * len(question)

    def _value(self, index: int, row: Row, field: str) -> float:
        if field != "winner":
            return float(row[field])
        return float(abs(self._swapped[index] - scores_of([row[field]])[0]))

    def _is_clear(self) -> bool:
        """Whether every floor is shown to be passed, or one to be missed."""
        above, below = [], []
        for (_, field), listed in self._values.items():
            scores, sizes = np.array(listed).reshape(-1, 2).T
            weights, floor = sizes / self.rule.most_rows, self._floors[field]
            is_enough, budget = len(scores) >= MIN_QUESTIONS, self.rule.budget
            above.append(is_enough and is_shown_above(scores, weights, floor, budget))
            below.append(is_enough and is_shown_above(1 - scores, weights, 1 - floor, budget))
        return all(above) or any(below)
