"""pass^k: the chance that k attempts at one task all pass (tau-bench, arXiv 2406.12045)."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from math import comb
from statistics import fmean

from langgraph_jury.records import Row, fingerprint
from langgraph_jury.stats.resampling import question_key
from langgraph_jury.stats.tally import MEETS


def task_of(row: Row, was_asked: bool) -> str:
    """Equal for attempts at one task. Repeats share their columns, and recorded trials may not."""
    asked = [question_key(row["question"]), row.get("context"), row["reference"]]
    return fingerprint([row.get("task") or asked, row["turn"], was_asked and row.get("metadata")])


def pass_k(attempts: Iterable[tuple[Hashable, bool]]) -> list[float]:
    """For k from 1 to the usual number of attempts, over the tasks that have at least k."""
    tasks = defaultdict(list)
    for task, passed in attempts:
        tasks[task].append(passed)
    sizes = Counter(map(len, tasks.values()))
    usual = max(sizes, key=lambda size: (sizes[size], size), default=0)
    return [
        fmean(comb(sum(own), k) / comb(len(own), k) for own in tasks.values() if len(own) >= k)
        for k in range(1, usual + 1)
    ]


def pass_k_in_pairs(rows: Iterable[Row], was_asked: bool) -> dict[str, list[float]]:
    """By system. An attempt passes if it meets every criterion that is a function."""
    attempts = defaultdict(list)
    for row in rows:
        checks = [review for review in row["reviews"] if review.get("kind") == "function"]
        if checks and not any(review["error"] for review in checks):
            for side in "ab":
                passed = all(review[f"score_{side}"] >= MEETS for review in checks)
                name = row[f"model_{side}"] or side.upper()
                attempts[name].append((task_of(row, was_asked), passed))
    return {name: pass_k(own) for name, own in attempts.items()}
