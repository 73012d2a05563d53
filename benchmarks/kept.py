"""Each row's scores, kept in benchmarks/scores/ without its texts, so that a long run resumes."""

import csv
import math
import sys
import time
from pathlib import Path
from statistics import fmean

from benchmarks.head.sample import SEED
from langgraph_jury import judge_pairs
from langgraph_jury.judges.method import require_source
from langgraph_jury.records import fingerprint
from langgraph_jury.records.results import HEAD_REVIEWER
from langgraph_jury.report.markdown import as_markdown
from langgraph_jury.stats.agreement import votes
from langgraph_jury.stats.bench import compare
from langgraph_jury.stats.logistic import length_gap
from langgraph_jury.stats.resampling import question_key

FOLDER = Path(__file__).parent / "scores"
RUNS = Path("runs/scores")


def about_a_pair(row):
    return {
        "question": fingerprint(question_key(row["question"]))[:8],
        "votes": " ".join(votes(row)),
        "length_gap": length_gap(row),
        "margin": round(row["margin"] or 0, 4),
        "winner": row["winner"],
    }


def pair_scores(row):
    """The head's and the generated criteria's log-odds for A, and each side's check."""
    reviews = [each for each in row["reviews"] if not each["error"]]
    check = next((each for each in reviews if each.get("kind")), {})
    read = (each for each in reviews if not each.get("kind"))
    odds = {each["criterion"]: math.log(each["score_a"] / each["score_b"]) for each in read}
    right, own = row.get("metadata", {}).get("right"), row.get("own_answer")
    return about_a_pair(row) | {
        "overall": round(odds.pop(HEAD_REVIEWER, 0), 3),
        "generated": round(fmean(odds.values() or [0]), 3),
        **{f"check_{s}": round(check[f"score_{s}"], 3) if check else "" for s in "ab"},
        "own_answer_is_right": int(right in own) if right and own else "",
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


def as_row(pair, line):
    """A kept line as a judged row."""
    return pair | {
        "winner": line["winner"] or None,
        "margin": float(line.get("margin", 0)),
        "status": line.get("status", "ok" if line["winner"] else "failed"),
        "consistent": {"True": True, "False": False}.get(line.get("consistent")),
        "usage": {"calls": int(line.get("calls", 0)), "input_tokens": 0, "output_tokens": 0},
    }


def bench_table(pairs, lines):
    """`bench`'s table, from each judge's kept lines on these pairs."""
    rows = {name: list(map(as_row, pairs, own)) for name, own in lines.items()}
    not_kept = dict.fromkeys(("input_tokens", "output_tokens", "seconds"))
    measures = (line for line in compare(rows, SEED) if not line["turn"])
    return as_markdown([line | not_kept | {"calls": line["calls"] or None} for line in measures])
