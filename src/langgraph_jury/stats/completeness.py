"""How much of the input a result rests on: what was left out, unanswered or not fully judged."""

from collections.abc import Sequence

import numpy as np

from langgraph_jury.records.cases import Coverage
from langgraph_jury.records.summary import Summary
from langgraph_jury.stats.resampling import Numbers


def completeness(
    failed: Sequence[bool], questions: Numbers, coverage: Coverage, items: str = "pairs"
) -> Summary:
    """The summary's fields on this. `failed` marks the rows that were not judged in full."""
    asked = len(np.unique(questions))
    lost = coverage.unanswered + coverage.void
    total = max(coverage.questions or asked + lost, lost)
    # A share of the whole input, since a limit or a sample takes only answered questions.
    unanswered = lost / total if total else 0.0
    rule = coverage.stop_rule
    return {
        "unanswered": coverage.unanswered,
        "unanswered_by": {name: count for name, count in coverage.unanswered_by.items() if count},
        "void": coverage.void,
        "input_questions": total,
        "subset": _subset(coverage, len(questions), asked, items),
        "stopped_early": (coverage.sample or rule.budget) < rule.budget if rule else None,
        "possible_pairs": coverage.pairs if coverage.max_pairs else None,
        "failed_share": unanswered + (1 - unanswered) * _share(failed, questions),
    }


def _share(failed: Sequence[bool], questions: Numbers) -> float:
    """By row or by question, whichever is higher, so that a large question hides no failures."""
    if not any(failed):
        return 0.0
    by_question = np.bincount(questions, failed) / np.bincount(questions)
    return float(max(np.mean(failed), by_question.mean()))


def _subset(coverage: Coverage, rows: int, questions: int, items: str) -> str | None:
    """The part of the input that a limit, a sample or a budget took, in words."""
    is_whole = coverage.pairs is not None and rows >= coverage.pairs
    picked = None
    if coverage.max_pairs and not is_whole:
        picked = f"{rows:,} of the {coverage.pairs:,} possible {items}"
    if coverage.all_questions:
        how = "a random sample of" if coverage.sample else "the first"
        asked = f"{how} {_of(coverage.questions or questions, coverage.all_questions)} questions"
        return f"{picked} on {asked}" if picked else asked
    if picked or is_whole:
        return picked
    # A folder keeps verdicts from earlier commands, so it can hold more than was asked for.
    if coverage.sample:
        drawn = "a random sample of " if questions <= coverage.sample else ""
        return f"{drawn}{_of(max(coverage.sample, questions), coverage.questions)} questions"
    if coverage.limit:
        first = "the first " if rows <= coverage.limit else ""
        return f"{first}{_of(max(coverage.limit, rows), coverage.pairs)} {items}"
    return f"{_of(rows, coverage.pairs)} {items}" if coverage.pairs else None


def _of(part: int, whole: int | None) -> str:
    return f"{part:,} of {whole:,}" if whole else f"{part:,}"
