"""The figures of docs/results.md: python -m benchmarks.agreement DATA RUNS [TABLE]...

Each table is one `bench` command, with a folder of its own under RUNS, so a stopped run resumes.
Then come the figures that cut across tables, from whichever runs are finished.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np

from langgraph_jury.report.comparison import as_markdown
from langgraph_jury.stats.agreement import vote_hits, votes
from langgraph_jury.stats.comparison import compare
from langgraph_jury.stats.doubt import checking_curve
from langgraph_jury.stats.length import length_gap
from langgraph_jury.stats.questions import question_numbers
from langgraph_jury.stats.resampling import mean_interval
from langgraph_jury.store.header import read_run

SEED = 4
"""The first whose test part holds enough pairs of every set."""

PANDALM = "pandalm/testset-v1.json"
FAST = ("direct", "bsm")
TABLES = {
    "pandalm": (PANDALM, 250, "fast", FAST),
    "adversarial": ("llmbar/adversarial-*.json", 60, "fast", FAST),
    "natural": ("llmbar/natural.json", 24, "fast", FAST),
    "llmeval2": ("llmeval2/LLMEval2_benchmark.json", 40, "fast", FAST),
    "mt-bench": ("mt_bench/human_judgments.jsonl.gz", 24, "fast", FAST),
    "widedeep": (PANDALM, 50, "fast", ("widedeep,layers=1", "widedeep,layers=2")),
    "paper": (PANDALM, 40, "paper", FAST),
    "smoke": (PANDALM, 10, "paper", ("faireval", "widedeep")),
}


def bench(data, runs, table):
    files, limit, mode, methods = TABLES[table]
    command = [sys.executable, "-m", "langgraph_jury", "bench", *sorted(data.glob(files))]
    command += ["--part=test", f"--seed={SEED}", f"--limit={limit}", f"--mode={mode}"]
    command += [f"--out={runs / table}", *(f"--method={method}" for method in methods)]
    print(f"## {table}\n", flush=True)
    if (status := subprocess.run(command).returncode) not in (0, 3):
        sys.exit(status)


def finished(runs, table):
    """Each method's rows, or nothing while one of them is unfinished."""
    folders = {method: runs / table / method for method in TABLES[table][3]}
    stored = {method: read_run(folder) for method, folder in folders.items() if folder.exists()}
    whole = len(stored) == len(folders) and all(run.finished for run in stored.values())
    return {method: run.rows for method, run in stored.items()} if whole else {}


def show(title, methods):
    """Costs are left to each table's own output: recorded judges have none."""
    no_costs = dict.fromkeys(("calls", "input_tokens", "output_tokens", "seconds"))
    lines = [line | no_costs for line in compare(methods, SEED) if not line["turn"]]
    questions = question_numbers(next(iter(methods.values()))).max() + 1
    print(f"## {title} ({questions} questions)\n\n{as_markdown(lines)}")


def recorded(data, rows, column):
    with (data / "pandalm/recorded-verdicts.csv").open(encoding="utf-8", newline="") as file:
        said = {line["idx"]: line[column] for line in csv.DictReader(file)}
    sides = {"1": "a", "2": "b"}
    return [row | {"winner": sides.get(said[row["id"]], "tie"), "consistent": None} for row in rows]


def shorter_chosen(name, rows):
    shorter = [
        row for row in rows if (gap := length_gap(row)) and votes(row) == ["a" if gap > 0 else "b"]
    ]
    hits, questions = vote_hits(shorter)
    low, high = mean_interval(hits, questions, seed=SEED)
    print(f"{name}, people chose the shorter: {hits.sum():.0f} of {len(hits)}", end=" ")
    print(f"({low:.3f} to {high:.3f})")


def rows_to_check(rows):
    """How many bring agreement to 0.80: by doubt, and at random."""
    return [int(np.argmax(curve >= 0.8 - 1e-9)) for curve in checking_curve(rows)]


def checking_by_doubt(name, rows):
    questions = question_numbers(rows)
    groups = [[rows[i] for i in np.flatnonzero(questions == q)] for q in np.unique(questions)]
    draws = np.random.default_rng(SEED).integers(len(groups), size=(1000, len(groups)))
    counts = [rows_to_check([row for q in draw for row in groups[q]]) for draw in draws]
    low, high = np.quantile([doubt / random for doubt, random in counts if random], [0.025, 0.975])
    doubt, random = rows_to_check(rows)
    print(f"{name}, rows to check for 0.80: {doubt} by doubt, {random} at random:", end=" ")
    print(f"{doubt / random:.2f} times ({low:.2f} to {high:.2f})")


def across(data, runs):
    done = {table: finished(runs, table) for table in TABLES}
    if sets := [table for table in list(TABLES)[:5] if done[table]]:
        pooled = {method: [row for t in sets for row in done[t][method]] for method in FAST}
        show(f"Together: {', '.join(sets)}", pooled)
    if not (fast := done["pandalm"]):
        return
    judges = {"GPT-3.5": "gpt_result", "PandaLM-7B": "pandalm_result"}
    show(
        "The recorded judges",
        {"bsm": fast["bsm"]} | {n: recorded(data, fast["bsm"], c) for n, c in judges.items()},
    )
    for table in filter(done.get, ("widedeep", "paper", "smoke")):
        same_rows = {f"{method}, fast": rows[: TABLES[table][1]] for method, rows in fast.items()}
        show(f"{table}, beside the fast judges", same_rows | done[table])
    for method, rows in fast.items():
        shorter_chosen(method, rows)
        checking_by_doubt(method, rows)


if __name__ == "__main__":
    if len(sys.argv) < 3 or set(sys.argv[3:]) - {*TABLES, "across"}:
        sys.exit(f"{__doc__}Tables: {', '.join(TABLES)}; 'across' runs none.")
    data, runs = map(Path, sys.argv[1:3])
    for table in filter(TABLES.get, sys.argv[3:] or TABLES):
        bench(data, runs, table)
    across(data, runs)
