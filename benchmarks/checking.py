"""The default judge's and grader's figures in docs/results.md.

    python -m benchmarks.checking SET PART COUNT [DATA]

SET is problems, nothing, evouna, plans, or one of the five sets in benchmarks/head/sample.py. PART
is tuning or test. Each row's scores are added to benchmarks/scores/SET-PART.csv as they come, and
rows that are there are not judged again.
"""

import json
import math
import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.head.sample import SEED, SETS, pairs_in
from benchmarks.head.scores import about_a_pair, kept_scores
from benchmarks.problems import non_answers, problems
from langgraph_jury import create_bsm_judge, create_grader, read_pairs
from langgraph_jury.judges import head
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.stats.bench import PARTS, part_of, shuffled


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
    reviews = [each for each in row["reviews"] if not each["error"]]
    check = next((each for each in reviews if each.get("kind")), {})
    read = (each for each in reviews if not each.get("kind"))
    odds = {each["criterion"]: math.log(each["score_a"] / each["score_b"]) for each in read}
    right, own = row.get("metadata", {}).get("right"), row.get("own_answer")
    return about_a_pair(row) | {
        "overall": round(odds.pop(head.NAME, 0), 3),
        "generated": round(fmean(odds.values() or [0]), 3),
        **{f"check_{s}": round(check[f"score_{s}"], 3) if check else "" for s in "ab"},
        "own_answer_is_right": int(right in own) if right and own else "",
    }


def grade_scores(row):
    return {
        "votes": {"right": "pass", "wrong": "fail"}[row["category"]],
        "winner": {True: "pass", False: "fail"}.get(row["passed"]),
        **{each["criterion"]: round(each["score"] or 0, 4) for each in row["reviews"]},
    }


def main(name, part, count, data=""):
    count, data = int(count), Path(data)
    rows = {
        "problems": lambda: list(problems(part, count // 3)),
        "nothing": lambda: list(non_answers(part, count)),
        "evouna": lambda: evouna(part, count, data),
        "plans": lambda: plans(part, count, data),
        **dict.fromkeys(SETS, lambda: pairs_in(data, name, part)[:count]),
    }[name]()
    if name == "evouna":
        judge, scores_of = create_grader(DEFAULT_MODEL, rubric="correct"), grade_scores
    else:
        judge, scores_of = create_bsm_judge(DEFAULT_MODEL), pair_scores
    hits = defaultdict(list)
    for line in kept_scores(f"{name}-{part}", judge, rows, scores_of):
        for category in ("all", line["category"]):
            hits[category] += [vote == line["winner"] for vote in line["votes"].split()]
    for category, own in hits.items():
        print(f"{category}: {sum(own)} of {len(own)} right")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*sys.argv[1:])
