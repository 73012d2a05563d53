"""The figures of docs/results.md: python -m benchmarks.agreement DATA RUNS [TABLE]...

Each table is one `bench` command, with a folder of its own under RUNS, so a stopped run resumes.
Then come the figures that cut across tables, from whichever runs are finished.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.head.sample import SEED, SETS
from benchmarks.head.scores import write_scores
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.report.markdown import as_markdown
from langgraph_jury.runs.store.header import read_run
from langgraph_jury.stats.agreement import checking_curve, vote_hits, votes
from langgraph_jury.stats.bench import compare
from langgraph_jury.stats.logistic import length_gap
from langgraph_jury.stats.resampling import mean_interval, question_numbers

SMALLER = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
FAST = ("direct", "bsm")
ROWS = {"pandalm": 250, "adversarial": 60, "natural": 24, "llmeval2": 40, "mt-bench": 24}
TABLES = {
    # The set, the number of pairs, the model, the mode and the methods.
    **{name: (name, rows, DEFAULT_MODEL, "fast", ("bsm",)) for name, rows in ROWS.items()},
    **{f"small-{name}": (name, rows, SMALLER, "fast", FAST) for name, rows in ROWS.items()},
    "written": ("pandalm", 40, DEFAULT_MODEL, "written", ("bsm",)),
    "paper": ("pandalm", 40, SMALLER, "paper", FAST),
    "widedeep": ("pandalm", 50, SMALLER, "fast", ("widedeep,layers=1", "widedeep,layers=2")),
}


def bench(data, runs, table):
    name, limit, model, mode, methods = TABLES[table]
    command = [sys.executable, "-m", "langgraph_jury", "bench", *sorted(data.glob(SETS[name][0]))]
    command += ["--part=test", f"--seed={SEED}", f"--limit={limit}", f"--mode={mode}"]
    command += [f"--model={model}", f"--out={runs / table}", *(f"--method={m}" for m in methods)]
    print(f"## {table}\n", flush=True)
    if (status := subprocess.run(command).returncode) not in (0, 3):
        sys.exit(status)


def finished(runs, table):
    """The default judge's rows, or none while its run is unfinished."""
    folder = runs / table / "bsm"
    run = read_run(folder) if folder.exists() else None
    return [row | {"set": table} for row in run.rows] if run and run.finished else []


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
    if pooled := [row for table in ROWS for row in finished(runs, table)]:
        show(f"Together: {', '.join(dict.fromkeys(r['set'] for r in pooled))}", {"bsm": pooled})
    if rows := finished(runs, "written"):
        write_scores("written", rows, {})
    if rows := finished(runs, "pandalm"):
        judges = {"GPT-3.5": "gpt_result", "PandaLM-7B": "pandalm_result"}
        show("Recorded", {"bsm": rows} | {n: recorded(data, rows, c) for n, c in judges.items()})
        shorter_chosen("bsm", rows)
        checking_by_doubt("bsm", rows)


if __name__ == "__main__":
    if len(sys.argv) < 3 or set(sys.argv[3:]) - {*TABLES, "across"}:
        sys.exit(f"{__doc__}Tables: {', '.join(TABLES)}; 'across' runs none.")
    data, runs = map(Path, sys.argv[1:3])
    for table in filter(TABLES.get, sys.argv[3:] or TABLES):
        bench(data, runs, table)
    across(data, runs)
