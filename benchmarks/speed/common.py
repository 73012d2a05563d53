"""Seeded pairs on distinct questions, and a record of what a model was sent."""

import os
import random
import sys
import time
from pathlib import Path

from langgraph_jury import judge_pairs, read_pairs

PANDALM, MT_BENCH = "pandalm/testset-v1.json", "mt_bench/human_judgments.jsonl.gz"
MIDDLE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""It has no fitted head, so every engine is sent the same calls."""
CRITERIA = [
    "Instructions: it does what was asked",
    "Accuracy: its facts and reasoning are right",
    "Completeness: nothing important is left out",
    "Clarity: it is easy to follow",
    "Concision: it has no padding",
]


def sample(file, count):
    data = os.environ.get("LANGGRAPH_JURY_DATA") or sys.exit("Set LANGGRAPH_JURY_DATA.")
    pairs = [pair for pair in read_pairs(Path(data) / file) if pair.response_a != pair.response_b]
    random.Random(0).shuffle(pairs)
    return list({str(pair.question): pair for pair in pairs}.values())[:count]


def timed(work, *arguments, **keywords):
    start = time.perf_counter()
    result = work(*arguments, **keywords)
    return time.perf_counter() - start, result


def timed_run(judge, pairs, **options):
    """The seconds that a run took, and its rows. A failed pair would flatter the time."""
    seconds, rows = timed(judge_pairs, judge, pairs, **options)
    if failed := [row["error"] for row in rows if row["status"] == "failed"]:
        sys.exit(f"{len(failed)} pairs failed: {failed[0]}")
    return seconds, rows


def total(rows, cost):
    return sum(row["usage"][cost] for row in rows)


def recording(model):
    """The list to which each request sent to `model` is added from now on."""
    backend, sent = model.client.backend, []
    send = backend.send

    def record(request, config):
        sent.append(request)
        return send(request, config)

    backend.send = record
    return sent
