"""The labelled pairs that the head is fitted on: the shorter ones of each set's tuning half."""

from collections import Counter, defaultdict

from langgraph_jury import read_pairs
from langgraph_jury.judges.prompts import HEAD_QUESTIONS, READ
from langgraph_jury.judges.reviewing.showing import show_alone
from langgraph_jury.records import fingerprint
from langgraph_jury.stats.bench import part_of, shuffled
from langgraph_jury.stats.resampling import question_key

SEED = 4
"""The first whose test half holds enough pairs of every set."""
MODEL = "HuggingFaceTB/SmolLM3-3B"
SETS = {
    # The files, the most characters in a question with one response, and a share of the reading.
    "pandalm": ("pandalm/testset-v1.json", 2000, 3),
    "adversarial": ("llmbar/adversarial-*.json", 1800, 3),
    "natural": ("llmbar/natural.json", 1800, 1),
    "llmeval2": ("llmeval2/LLMEval2_benchmark.json", 1000, 3),
    "mt-bench": ("mt_bench/human_judgments.jsonl.gz", 1400, 1.5),
}
FIRST_QUESTIONS = {"llmeval2": 36, "mt-bench": 3}
"""The shipped head saw only so many questions of these sets. Remove the limit to fit on more."""


def pairs_in(data, name, part="tuning"):
    """In the order in which `bench` takes them."""
    pairs = [pair for file in sorted(data.glob(SETS[name][0])) for pair in read_pairs(file)]
    labelled = shuffled([pair for pair in pairs if pair.label], SEED)
    return [pair for pair in labelled if part_of(pair, SEED) == part]


def in_set(name, pair):
    """A pair as a row, whose id differs from those of the other sets."""
    return pair.model_dump() | {"id": f"{name}-{pair.id}", "category": name}


def prompts_of(pair, side):
    shown = show_alone(pair.model_dump(), side)
    return tuple(READ.format(**shown, criterion=asked) for asked in HEAD_QUESTIONS.values())


def key_of(prompts):
    return fingerprint(prompts)[:16]


def to_read(data):
    seen = Counter()
    for name, pairs in questions(data):
        seen[name] += 1
        if seen[name] <= FIRST_QUESTIONS.get(name, seen[name]):
            yield from (prompts_of(pair, side) for pair in pairs for side in "ab")


def questions(data):
    """(set, pairs) for each question, with the sets interleaved, so that any start is balanced."""
    placed = []
    for name, (_, longest, share) in SETS.items():
        groups = defaultdict(list)
        for pair in pairs_in(data, name):
            if max(len(prompts_of(pair, side)[0]) for side in "ab") <= longest + len(READ):
                groups[question_key(pair.question)].append(pair)
        read = 0
        for pairs in groups.values():
            placed.append((read / share, name, pairs))
            distinct = {prompts_of(pair, side)[0] for pair in pairs for side in "ab"}
            read += sum(len(prompt) - len(READ) + 200 for prompt in distinct)
    return [(name, pairs) for _, name, pairs in sorted(placed, key=lambda each: each[0])]
