"""Do the papers' methods beat asking once? python -m benchmarks.methods MODEL MODE COUNT DATA

It prints `bench`'s table for the same short pairs, one to a question, from the test halves of
PandaLM, LLMBar and LLMEval2. Each row's outcome is added to benchmarks/scores/ as it comes, and
rows that are there are not judged again. The kept rows of `paper` mode are of the model in
granite.Modelfile, ollama:granite-8b-q4_0.
"""

import sys
from itertools import chain, zip_longest
from pathlib import Path

from benchmarks.head.sample import in_set, pairs_in
from benchmarks.kept import RUNS, about_a_pair, bench_table, kept_scores
from langgraph_jury import (
    create_baseline_judge,
    create_bsm_judge,
    create_widedeep_judge,
    load_model,
)
from langgraph_jury.stats.resampling import question_key

SETS = ("pandalm", "llmeval2", "natural", "adversarial")
LONGEST = 1000
"""Characters in a question and both responses."""
WIDTH = 3
"""Criteria or reviewers."""
AT_ONCE = 4
"""Pairs that each method judges before the next has its turn."""


def short_pairs(data):
    """The sets take turns, so that any start is a mix of them."""

    def of_set(name):
        first = {}
        for pair in pairs_in(data, name, "test"):
            size = len(f"{pair.question}{pair.response_a}{pair.response_b}")
            if size <= LONGEST and pair.response_a != pair.response_b:
                first.setdefault(question_key(pair.question), in_set(name, pair))
        return first.values()

    return [pair for pair in chain(*zip_longest(*map(of_set, SETS))) if pair]


def scores_of(row):
    """Calls are counted from the reviews, since the two panels share a cache."""
    checks = sum(review.get("kind") == "check" for review in row["reviews"])
    has_list = any(review["criterion"] != "Overall" for review in row["reviews"])
    calls = len(row["reviews"]) - checks + has_list + 2 * bool(checks) + ("own_answer" in row)
    return about_a_pair(row) | {
        "consistent": row["consistent"],
        "status": row["status"],
        "calls": calls,
    }


def main(spec, mode, count, data):
    RUNS.mkdir(parents=True, exist_ok=True)
    model = load_model(spec, cache=RUNS / "replies.sqlite", max_concurrency=8, timeout=1800)
    judges = {
        "direct": create_baseline_judge(model, method="direct", mode=mode),
        "bsm": create_bsm_judge(model, mode=mode, max_criteria=WIDTH),
    }
    for layers in (1, 2) if mode == "fast" else ():
        panel = create_widedeep_judge(model, mode=mode, max_reviewers=WIDTH, layers=layers)
        judges[f"widedeep-{layers}"] = panel
    pairs = short_pairs(Path(data))[: int(count)]
    for end in range(AT_ONCE, len(pairs) + AT_ONCE, AT_ONCE):
        lines = {
            name: kept_scores(f"{mode}-{name}", judge, pairs[:end], scores_of)
            for name, judge in judges.items()
        }
    print(bench_table(pairs, lines))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
