"""How much of the input a result rests on: what was left out, unanswered or not fully judged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from langgraph_jury.records.coverage import Coverage
from langgraph_jury.stats.resampling import Numbers


def completeness(failed: Sequence[bool], questions: Numbers, coverage: Coverage) -> dict[str, Any]:
    """The summary's fields on this. `failed` marks the rows that were not judged in full."""
    asked = len(np.unique(questions))
    total = max(coverage.questions or asked + coverage.unanswered, coverage.unanswered)
    # A share of the whole input, since a limit or a sample takes only answered questions.
    unanswered = coverage.unanswered / total if total else 0.0
    return {
        "unanswered": coverage.unanswered,
        "unanswered_by": {name: count for name, count in coverage.unanswered_by.items() if count},
        "input_questions": total,
        "subset": _subset(coverage, len(questions), asked),
        "failed_share": unanswered + (1 - unanswered) * _share(failed, questions),
    }


def _share(failed: Sequence[bool], questions: Numbers) -> float:
    """By row or by question, whichever is higher, so that a large question hides no failures."""
    if not any(failed):
        return 0.0
    by_question = np.bincount(questions, failed) / np.bincount(questions)
    return float(max(np.mean(failed), by_question.mean()))


def _subset(coverage: Coverage, pairs: int, questions: int) -> str | None:
    """The part of the input that a limit or a sample took, in words."""
    if coverage.pairs is not None and pairs >= coverage.pairs:
        return None
    if not coverage.limit and not coverage.sample:
        return f"{_of(pairs, coverage.pairs)} pairs" if coverage.pairs else None
    sample = None
    if coverage.sample:
        # A folder keeps verdicts from earlier commands, so it can hold more than was asked for.
        drawn = "a random sample of " if questions <= coverage.sample else ""
        sample = f"{drawn}{_of(max(coverage.sample, questions), coverage.questions)} questions"
    if not coverage.limit or (sample and pairs < coverage.limit):
        return sample
    first = "the first " if pairs <= coverage.limit else ""
    if sample:
        return f"{first}{pairs:,} pairs of {sample}"
    return f"{first}{_of(max(coverage.limit, pairs), coverage.pairs)} pairs"


def _of(part: int, whole: int | None) -> str:
    return f"{part:,} of {whole:,}" if whole else f"{part:,}"
