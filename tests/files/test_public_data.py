from collections import Counter

import pytest

from langgraph_jury.errors import InputError
from langgraph_jury.files.labels import votes_of
from langgraph_jury.files.pairs import load_pairs


def load(data, pattern):
    return load_pairs(sorted(data.glob(pattern)), strict_labels=True).pairs


@pytest.mark.parametrize(
    ("pattern", "pairs", "votes"),
    [
        ("pandalm/testset-v1.json", 500, 500),
        ("llmbar/*.json", 196, 196),
        ("llmeval2/*.json", 1005, 1014),
        ("faireval", 80, 80),
        ("mt_bench/human_judgments.jsonl.gz", 892, 1668),
        ("mt_bench", 15 * 40 * 2, 0),
        ("samples/alpaca_eval/*", 3 * 40, 0),
        ("samples/dpo_flat.json", 40, 40),
        ("samples/dpo_sharegpt.json", 30, 30),
    ],
)
def test_every_row_loads_with_its_vote_and_a_unique_id(data, pattern, pairs, votes):
    loaded = load(data, pattern)
    assert len(loaded) == len({pair.id for pair in loaded}) == pairs
    assert sum(len(votes_of(pair.label)) for pair in loaded) == votes


def test_pandalm_keeps_its_ids_models_and_odd_responses(data):
    pairs = load(data, "pandalm/testset-v1.json")
    first = pairs[0]
    assert (first.id, first.model_a, first.model_b, first.label) == (
        "0",
        "bloom-7b",
        "llama-7b",
        "b",
    )
    assert len({pair.question for pair in pairs}) == 82
    assert sum([pair.response_a, pair.response_b].count("true") for pair in pairs) == 6


def test_faireval_has_its_published_split(data):
    assert Counter(pair.label for pair in load(data, "faireval")) == {"a": 41, "b": 25, "tie": 14}


def test_mt_bench_votes_and_answer_files_give_the_same_pairs(data):
    def sides(pair):
        return pair.question, {pair.model_a: pair.response_a, pair.model_b: pair.response_b}

    answered = {pair.id: sides(pair) for pair in load(data, "mt_bench")}
    for pair in load(data, "mt_bench/human_judgments.jsonl.gz"):
        assert sides(pair) == answered[pair.id]


@pytest.mark.parametrize("name", ["mt_bench/votes/human.jsonl", "pandalm/recorded-verdicts.csv"])
def test_votes_without_texts_are_refused(data, name):
    with pytest.raises(InputError, match="votes without the texts"):
        load(data, name)
