"""Can the default judge and the default grader be fooled?

    python -m benchmarks.checking SET PART COUNT [DATA]

SET is problems, nothing or evouna, and PART is tuning or test. Each row's scores are added to
benchmarks/scores/SET-PART.csv as they come, and rows that are there are not judged again.
"""

import json
import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path
from random import Random

from benchmarks.head.sample import SEED
from benchmarks.kept import kept_scores, pair_scores
from benchmarks.problems import non_answers, problems
from langgraph_jury import create_bsm_judge, create_grader
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.stats.bench import PARTS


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
