"""Runs of each kind on public answers and trajectories, with a stand-in for the judge's model."""

import json
from concurrent.futures import ThreadPoolExecutor
from zlib import crc32

from langgraph_jury import (
    create_bsm_judge,
    create_grader,
    create_widedeep_judge,
    judge_pairs,
    read_pairs,
)
from langgraph_jury.testing import FakeJudgeModel

OLD, NEW = (f"acme/support-agent-instruct-2026-03-{day}" for day in ("01", "15"))
NAMES = {"model_a": OLD, "model_b": NEW}
CRITERIA = ["Accuracy", "Clarity"]


def apart(function, *arguments, **options):
    """Playwright's event loop holds this thread."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments, **options).result()


def _answers(data, *models):
    pairs = read_pairs([data / "mt_bench/human_judgments.jsonl.gz"])
    own = (pair for pair in pairs if {pair.model_a, pair.model_b} <= {*models})
    return [pair.model_copy(update={"label": None, "metadata": None}) for pair in own]


def _judge():
    return create_bsm_judge(FakeJudgeModel(), criteria=CRITERIA)


def agents(data):
    pairs = read_pairs(data / "plan_rewardbench/planning_single_easy.jsonl")[:24]
    return _judge(), [pair.model_copy(update=NAMES | {"label": None}) for pair in pairs]


def ranking(data):
    return _judge(), _answers(data, "gpt-4", "claude-v1", "alpaca-13b")[::3]


def panel(data):
    return create_widedeep_judge(FakeJudgeModel()), _answers(data, "gpt-4", "claude-v1")[::2]


def graded(data):
    model = FakeJudgeModel(quality=lambda text: crc32(text.encode()) % 100 / 99)
    rows = [
        {"question": pair.question, "response": pair.response_a, "category": pair.category}
        for pair in read_pairs(data / "mt_bench")
        if (pair.turn, pair.model_a, pair.model_b) == (1, "claude-v1", "gpt-4")
    ]
    return create_grader(model, criteria=CRITERIA), rows


def conversations(data):
    runs = json.loads((data / "tau_bench/gpt-4o-airline.json").read_bytes())
    old, new = ([run for run in runs if run["trial"] == trial][:8] for trial in (0, 1))
    return _judge(), [
        {"question": a["info"]["task"]["instruction"], "context": a["traj"][0]["content"], **NAMES}
        | {f"response_{side}": {"messages": run["traj"][1:], "ended": "done"} for side, run in two}
        for a, b in zip(old, new, strict=True)
        for two in [[("a", a), ("b", b)]]
    ]


KINDS = (agents, ranking, panel, graded, conversations)


def real_run(kind, data, folder):
    apart(judge_pairs, *kind(data), out=folder)
    return folder
