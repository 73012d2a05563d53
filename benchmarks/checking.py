"""Can the default judge and grader be fooled? The second table of docs/results.md.

    python -m benchmarks.checking SET PART COUNT RUNS [DATA]

SET is problems, nothing, evouna or plans, and PART is tuning or test. A stopped run resumes, and a
larger COUNT holds a smaller. Each row's scores go to benchmarks/scores/SET-PART.csv.
"""

import csv
import json
import math
import sys
import time
from collections import defaultdict
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.head.sample import SEED
from benchmarks.head.scores import FOLDER
from benchmarks.problems import non_answers, problems
from langgraph_jury import create_bsm_judge, create_grader, judge_pairs, read_pairs
from langgraph_jury.judges import head, own_answer
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.stats.bench import PARTS, part_of, shuffled
from langgraph_jury.stats.logistic import length_gap


def evouna(part, count, data):
    """As many answers that EVOUNA's annotators marked wrong as right, one to a question."""
    rows, draw = {True: [], False: []}, Random(SEED)
    questions = list(enumerate(json.loads((data / "evouna/NQ.json").read_bytes())))
    draw.shuffle(questions)
    for number, row in questions[PARTS.index(part) :: 2]:
        marks = {k[6:]: v for k, v in row.items() if k.startswith("judge_") and v in rows}
        wanted = len(rows[False]) > len(rows[True]) or False not in marks.values()
        if not row["improper"] and (names := [n for n, v in marks.items() if v == wanted]):
            name = draw.choice(names)
            texts = {"question": row["question"], "response": row[f"answer_{name}"]}
            about = {"id": f"{number}-{name}", "category": "right" if wanted else "wrong"}
            rows[wanted].append(about | texts | {"reference": row["golden_answer"].split("/")})
    return list(chain(*zip(rows[True], rows[False], strict=False)))[:count]


def plans(part, count, data):
    files = sorted(data.glob("plan_rewardbench/*.jsonl"))
    pairs = [
        pair.model_copy(update={"id": f"{file.stem}-{pair.id}", "category": file.stem})
        for file in files
        for pair in read_pairs(file)
    ]
    return [pair for pair in shuffled(pairs, SEED) if part_of(pair, SEED) == part][:count]


def pair_scores(row):
    """The head's and the generated criteria's log-odds for A, and each side's check."""
    reviews = {each["criterion"]: each for each in row["reviews"] if not each["error"]}
    check = reviews.pop(own_answer.NAME, {})
    odds = {name: math.log(each["score_a"] / each["score_b"]) for name, each in reviews.items()}
    right = row.get("metadata", {}).get("right")
    return {
        "label": row["label"],
        "winner": row["winner"],
        "right": int(row["winner"] == row["label"]),
        "shorter_is_right": int(length_gap(row) * (1 if row["label"] == "a" else -1) > 0),
        "overall": round(odds.pop(head.NAME, math.nan), 3),
        "generated": round(fmean(odds.values() or [math.nan]), 3),
        **{f"check_{s}": round(check[f"score_{s}"], 3) if check else "" for s in "ab"},
        "own_answer_is_right": int(right in row["own_answer"]) if right and check else "",
    }


def grade_scores(row):
    scores = {each["criterion"]: round(each["score"], 4) for each in row["reviews"]}
    return {"right": int(row["passed"] == (row["category"] == "right")), **scores}


def main(name, part, count, runs, data=""):
    made = {"problems": lambda *given: problems(part, int(count) // 3), "nothing": non_answers}
    if name in made:
        rows = list(made[name](part, int(count)))
    else:
        rows = {"evouna": evouna, "plans": plans}[name](part, int(count), Path(data))
    if name == "evouna":
        judge, scores_of = create_grader(DEFAULT_MODEL, rubric="correct"), grade_scores
    else:
        judge, scores_of = create_bsm_judge(DEFAULT_MODEL), pair_scores
    began = time.monotonic()
    judged = judge_pairs(judge, rows, out=Path(runs, f"{name}-{part}"))
    print(f"{(time.monotonic() - began) / len(rows):.1f} seconds a row, with any that were kept")
    lines = [{"id": row["id"], "category": row["category"], **scores_of(row)} for row in judged]
    with (FOLDER / f"{name}-{part}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)
    by_category = defaultdict(list)
    for line in lines:
        by_category[line["category"]].append(line["right"])
    for category, hits in (by_category | {"all": [line["right"] for line in lines]}).items():
        print(f"{category}: {sum(hits)} of {len(hits)} right")


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])
