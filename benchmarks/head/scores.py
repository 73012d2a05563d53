"""Writes benchmarks/scores/: each row's labels and scores, without its texts."""

import csv

from benchmarks.kept import FOLDER
from langgraph_jury.records import fingerprint, judged_text
from langgraph_jury.records.messages import same_response
from langgraph_jury.stats.agreement import majority, votes
from langgraph_jury.stats.logistic import length_gap
from langgraph_jury.stats.resampling import question_key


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
