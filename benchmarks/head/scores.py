"""Writes benchmarks/scores/: each row's labels and scores, without its texts."""

import csv
import sys
import time
from pathlib import Path

from langgraph_jury import judge_pairs
from langgraph_jury.judges.method import require_source
from langgraph_jury.records import fingerprint, judged_text
from langgraph_jury.records.messages import same_response
from langgraph_jury.stats.agreement import majority, votes
from langgraph_jury.stats.logistic import length_gap
from langgraph_jury.stats.resampling import question_key

FOLDER = Path(__file__).parents[1] / "scores"
RUNS = Path("runs/scores")


def write_scores(part, rows, scores):
    """`rows` have a `set`, a `margin` and a `winner`. `scores` maps columns to one value a row."""
    lines = [
        {
            "set": row["set"],
            "id": row["id"],
            "question": fingerprint(question_key(row["question"]))[:8],
            "label": majority(votes(row)),
            "votes": " ".join(votes(row)),
            "length_gap": length_gap(row),
            **{f"length_{side}": len(judged_text(row[f"response_{side}"])) for side in "ab"},
            "identical": int(same_response(row["response_a"], row["response_b"])),
            **{column: f"{values[place]:.3f}" for column, values in scores.items()},
            "margin": f"{row['margin']:.4f}",
            "winner": row["winner"],
        }
        for place, row in enumerate(rows)
    ]
    FOLDER.mkdir(exist_ok=True)
    with (FOLDER / f"{part}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)


def about_a_pair(row):
    return {
        "question": fingerprint(question_key(row["question"]))[:8],
        "votes": " ".join(votes(row)),
        "length_gap": length_gap(row),
        "margin": round(row["margin"] or 0, 4),
        "winner": row["winner"],
    }


def kept_scores(name, judge, rows, scores_of, at_once=64):
    """Each row's line of NAME.csv. Those that it lacks are judged and added, some at a time."""
    path, version = FOLDER / f"{name}.csv", fingerprint(require_source(judge).spec.model_dump())[:8]

    def kept():
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        return {line["id"]: line for line in csv.DictReader(text.splitlines())}

    if any(line["judge"] != version for line in kept().values()):
        sys.exit(f"{path.name} holds another judge's scores. Delete it to measure this one.")
    rows, known = [row if isinstance(row, dict) else row.model_dump() for row in rows], kept()
    # The pairs on one question share calls.
    missing = sorted(
        (r for r in rows if r["id"] not in known), key=lambda r: fingerprint(r["question"])
    )
    for start in range(0, len(missing), at_once):
        began = time.monotonic()
        judged = judge_pairs(judge, missing[start : start + at_once], out=RUNS / name / version)
        more = {"seconds": round((time.monotonic() - began) / len(judged), 1), "judge": version}
        lines = [{"id": r["id"], "category": r["category"], **scores_of(r), **more} for r in judged]
        with path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(lines[0]), lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerows(lines)
    return list(map(kept().get, (row["id"] for row in rows)))
