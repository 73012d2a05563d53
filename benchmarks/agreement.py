"""The default judge on public pairs: python -m benchmarks.agreement people|plans DATA

`people` takes five sets that people labelled, and `plans` takes agents' runs. Both print `bench`'s
table for the test half, with the judge's head alone first. Rows whose scores are in
benchmarks/scores/ are not judged again.
"""

import csv
import sys
from pathlib import Path

from benchmarks.head.sample import SEED, in_set, pairs_in
from benchmarks.kept import bench_table, kept_scores, pair_scores
from langgraph_jury import create_bsm_judge, load_model, read_pairs
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.stats.bench import part_of, shuffled
from langgraph_jury.stats.tally import side_of

PAIRS = {"pandalm": 250, "adversarial": 60, "natural": 24, "llmeval2": 40, "mt-bench": 24}
PLANS = 50


def judged(name, pairs, at_once=100):
    """The lines of the head alone, of the generated criteria alone, and of the whole judge."""
    # Many pairs share a question, so it takes many of them to fill a batch of written replies.
    judge = create_bsm_judge(load_model(DEFAULT_MODEL, max_concurrency=128))
    lines = kept_scores(name, judge, pairs, pair_scores, at_once)
    alone = {
        title: [{"winner": side_of(float(line[column]))} for line in lines]
        for title, column in [("the head alone", "overall"), ("the criteria alone", "generated")]
    }
    return alone | {"the default judge": lines}


def recorded(data, pairs, column):
    """The verdicts of another judge, as PandaLM's authors published them."""
    with (data / "pandalm/recorded-verdicts.csv").open(encoding="utf-8", newline="") as file:
        said = {f"pandalm-{line['idx']}": line[column] for line in csv.DictReader(file)}
    return [{"winner": {"1": "a", "2": "b"}.get(said[pair["id"]], "tie")} for pair in pairs]


def people(data):
    sets = {
        name: [in_set(name, pair) for pair in pairs_in(data, name, "test")[:count]]
        for name, count in PAIRS.items()
    }
    together = [pair for pairs in sets.values() for pair in pairs]
    for name, pairs in {"all": together, **sets}.items():
        lines = judged("people-test", pairs)
        if name == "pandalm":
            lines["GPT-3.5"] = recorded(data, pairs, "gpt_result")
            lines["PandaLM-7B"] = recorded(data, pairs, "pandalm_result")
        print(f"## {name}\n\n{bench_table(pairs, lines)}")


def plans(data):
    found = [
        pair.model_copy(update={"id": f"{file.stem}-{pair.id}", "category": file.stem})
        for file in sorted(data.glob("plan_rewardbench/*.jsonl"))
        for pair in read_pairs(file)
    ]
    pairs = [p.model_dump() for p in shuffled(found, SEED) if part_of(p, SEED) == "test"][:PLANS]
    print(bench_table(pairs, judged("plans-test", pairs, at_once=10)))


if __name__ == "__main__":
    measures = {"people": people, "plans": plans}
    if len(sys.argv) != 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    measures[sys.argv[1]](Path(sys.argv[2]))
