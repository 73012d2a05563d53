"""Hands out a run's questions in a random order, until the results so far are clear."""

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


class EarlyStop:
    """Making one marks the run's header, so that every report of it allows for the stop."""

    def __init__(self, run: Run, options: Options) -> None:
        self._run, self._options = run, options
        self._questions = run.selection.by_question(run.pairs)
        self.rule = StopRule(seed=run.selection.seed, budget=max(len(self._questions), 1))
        run.header.coverage.stop_rule = self.rule
        self.stopped_at: int | None = None
        """How many questions count, if that is not all of them."""
        names = {"model", "model_a", "model_b"}
        named = [run.pairs[index].model_dump(include=names) for index in run.selected]
        if run.kind is GRADES:
            floors = {"score": options.min_score, "passed": options.min_pass_rate}
        else:
            floors = {"winner": 0.5 - options.tolerance * (options.gate == "not-worse")}
            systems = Systems.of(named, run.header.baseline)
            options.check_for_pairs_of(len(systems.names))
            self._swapped = dict(zip(run.selected, systems.swapped, strict=True))
        self._floors = {field: floor for field, floor in floors.items() if floor is not None}
        self._scores: dict[tuple[str | None, str], list[float]] = {
            (each.get("model"), field): [] for each in named for field in self._floors
        }
        """A score for each question, by the graded model and the field that it comes from."""

    def blocks(self) -> Iterator[list[int]]:
        """A few questions' items at a time. Each block must be judged before the next is taken."""
        size, failed = self._options.width, 0
        for start in range(0, len(self._questions), size):
            block = self._questions[start : start + size]
            yield [index for question in block for index in question]
            for count, question in enumerate(block, start + 1):
                failed += not self._add(question)
                # An early failure is a large share, which would fail a gate that the run may pass.
                if failed <= self._options.max_failed * count and self._is_clear():
                    self.stopped_at = count if count < len(self._questions) else None
                    return

    def _add(self, question: list[int]) -> bool:
        """Returns whether all of its items were answered, and judged in full."""
        rows = {index: self._run.row(index) for index in question if index in self._run.ledger}
        for (model, field), scores in self._scores.items():
            if values := [
                self._value(index, row, field)
                for index, row in rows.items()
                if row.get("model") == model and row[field] is not None
            ]:
                scores.append(fmean(values))
        return [row["status"] for row in rows.values()] == ["ok"] * len(question)

    def _value(self, index: int, row: Row, field: str) -> float:
        if field != "winner":
            return float(row[field])
        return float(abs(self._swapped[index] - scores_of([row[field]])[0]))

    def _is_clear(self) -> bool:
        """Whether every floor is shown to be passed, or one to be missed."""
        above, below = [], []
        for (_, field), listed in self._scores.items():
            scores, floor, budget = np.array(listed), self._floors[field], self.rule.budget
            is_enough = len(scores) >= MIN_QUESTIONS
            above.append(is_enough and is_shown_above(scores, floor, budget))
            below.append(is_enough and is_shown_above(1 - scores, 1 - floor, budget))
        return all(above) or any(below)
