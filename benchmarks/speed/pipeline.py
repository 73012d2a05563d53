"""What `compare` saves by stopping early, and by keeping every server busy."""

from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.client import stand_in
from benchmarks.speed.common import timed
from langgraph_jury import compare, create_baseline_judge, judge_pairs, load_model
from langgraph_jury.runs.early_stop import block_size
from langgraph_jury.stats.sequential import is_shown_above
from langgraph_jury.stats.win_rate import MIN_QUESTIONS

BUDGET, RUNS, TIES = 500, 2000, 0.2
QUESTIONS = [f"Question {number}?" for number in range(240)]


def _stop(scores):
    """The questions that were asked, and whether a winner was named."""
    count = 0
    while count < BUDGET:
        seen = scores[: (count := min(count + block_size(count), BUDGET))]
        leader = seen if seen.mean() > 0.5 else 1 - seen
        if count >= MIN_QUESTIONS and is_shown_above(leader, np.ones(count), 0.5, BUDGET):
            return count, True
    return BUDGET, False


def stopping_early():
    random = np.random.default_rng(0)
    for rate in (0.5, 0.55, 0.6, 0.7):
        chances = [1 - rate - TIES / 2, TIES, rate - TIES / 2]
        runs = random.choice([0, 0.5, 1], (RUNS, BUDGET), p=chances)
        asked, named = np.mean(list(map(_stop, runs)), axis=0)
        yield f"at {rate}: {asked:.0f} of {BUDGET} questions, and a winner in {named:.1%} of {RUNS}"


def flowing():
    """Each server takes 8 calls at once. The judge makes two for a pair."""
    for answering, judging in [(0.5, 0.25), (0.5, 0.1), (0.2, 0.25)]:
        with (
            stand_in(answering, "Yes.") as (old, _),
            stand_in(answering, "Yes, it is.") as (new, _),
            stand_in(judging) as (url, _),
            TemporaryDirectory() as folder,
        ):
            systems = {"old": _model(old), "new": _model(new)}
            judge = create_baseline_judge(_model(url), method="direct")
            pairs = [{"question": q, "response_a": "Yes.", "response_b": "No."} for q in QUESTIONS]
            compare(systems, ["Ready?"], judge=judge, out=f"{folder}/warm")
            asking, _ = timed(systems["old"].batch, QUESTIONS, {"max_concurrency": 8})
            alone, _ = timed(judge_pairs, judge, pairs)
            options = {"judge": judge, "out": f"{folder}/run", "controls": False}
            whole, summary = timed(compare, systems, QUESTIONS, **options)
        assert summary["wins_b"] == len(QUESTIONS)
        yield (
            f"a system alone {asking:.1f} s, the judge alone {alone:.1f} s, `compare` {whole:.1f} "
            f"s: {whole / max(asking, alone):.2f} times the slowest"
        )


def _model(url):
    return load_model("vllm:stand-in", base_url=url, max_concurrency=8)
