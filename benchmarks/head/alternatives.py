"""Other ways to judge with the default model: python -m benchmarks.head.alternatives DATA RUNS

All on the same tuning pairs, one a question, beside the head's cross-validated scores.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from benchmarks.head.sample import questions
from benchmarks.head.scores import write_scores
from benchmarks.kept import FOLDER
from langgraph_jury import (
    create_baseline_judge,
    create_bsm_judge,
    create_grader,
    judge_pairs,
    load_model,
)
from langgraph_jury.judges.prompts import HEAD_QUESTIONS
from langgraph_jury.judges.rubric import read_rubric
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.stats.agreement import majority, votes

SETS, EACH = ("pandalm", "adversarial", "natural"), 14


def chosen_pairs(data):
    """(set, pair), where people chose a side."""
    first = {name: [] for name in SETS}
    for name, pairs in questions(data):
        if name in first:
            first[name] += [p for p in pairs if majority(votes(p.model_dump())) != "tie"][:1]
    return [(name, pair) for name in SETS for pair in first[name][:EACH]]


def kept_scores(chosen):
    with (FOLDER / "tuning.csv").open(encoding="utf-8", newline="") as file:
        kept = {(line["set"], line["id"]): line for line in csv.DictReader(file)}
    lines = [kept[name, pair.id] for name, pair in chosen]
    yield "head", [float(line["margin"]) for line in lines]
    yield "yes-no", [sum(float(line[f"yes-no: {c}"]) for c in HEAD_QUESTIONS) for line in lines]


def new_scores(pairs, runs):
    model = load_model(DEFAULT_MODEL)
    grader = create_grader(model, criteria=read_rubric("instructions").criteria)
    responses = [
        {"id": f"{pair.id}-{side}", "question": pair.question, "response": response}
        for pair in pairs
        for side, response in (("a", pair.response_a), ("b", pair.response_b))
    ]
    grades = [row["score"] for row in judge_pairs(grader, responses, out=runs / "grader")]
    yield "grader", np.subtract(grades[::2], grades[1::2])
    judges = {
        "side by side": create_baseline_judge(model, mode="fast"),
        "generated criteria": create_bsm_judge(model, head=False),
    }
    for name, judge in judges.items():
        yield name, [row["margin"] for row in judge_pairs(judge, pairs, out=runs / name)]


def main(data, runs):
    chosen = chosen_pairs(data)
    rows = [pair.model_dump() | {"set": name} for name, pair in chosen]
    towards = np.array([1 if majority(votes(row)) == "a" else -1 for row in rows])
    scores = {}
    for source in (kept_scores(chosen), new_scores([pair for _, pair in chosen], runs)):
        for name, margins in source:
            scores[name], right = margins, towards * margins > 0
            by_set = dict(zip(SETS, right.reshape(len(SETS), -1).sum(1).tolist(), strict=True))
            print(f"{name}: {right.sum()} of {len(right)} right, {by_set}", flush=True)
    for row, margin in zip(rows, scores["head"], strict=True):
        row |= {"margin": margin, "winner": "a" if margin > 0 else "b" if margin else "tie"}
    write_scores("alternatives", rows, scores)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
