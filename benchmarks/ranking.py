"""How near a ranking on a budget comes to the full tournament's.

    python -m benchmarks.ranking [--trials N] [8|30|mt-bench ...]

The verdicts are simulated or replayed; the choice of pairs, the early stop and the ratings are the
product's. Every design reads the same verdicts. MT-Bench needs LANGGRAPH_JURY_DATA.
"""

import argparse
import json
import os
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import optimize, special, stats

from langgraph_jury.stats.matches import RoundRobin
from langgraph_jury.stats.matchmaking import Standings, fit_strengths
from langgraph_jury.stats.ranking import AVERAGE_RATING, ranking

SHARES = np.array([0.01, 0.02, 0.035, 0.05, 0.07, 0.1, 0.14, 0.175, 0.25])
SHOWN = (0.05, 0.25)
TRIALS = {"8": 300, "30": 30, "mt-bench": 100}
QUESTIONS = {8: 200, 30: 50}
TIE_BAND = 0.25


@dataclass
class Tournament:
    """Every pair's systems, question and B's score, in the order of `matches`."""

    matches: RoundRobin
    sides: np.ndarray
    questions: np.ndarray
    scores: np.ndarray
    truth: np.ndarray | None = None

    @classmethod
    def of(cls, scores, systems, questions):
        """`scores` has a line for each two systems, and a column for each of `questions`."""
        matches = RoundRobin([f"{n:02}" for n in range(systems)], lambda *_: range(len(questions)))
        sides = np.repeat(list(combinations(range(systems), 2)), len(questions), axis=0)
        return cls(matches, sides, np.tile(questions, len(scores)), scores.ravel())

    def strengths(self, picked):
        wins = np.zeros((len(self.matches.systems),) * 2)
        (a, b), scores = self.sides[picked].T, self.scores[picked]
        np.add.at(wins, (a, b), 1 - scores)
        np.add.at(wins, (b, a), scores)
        return fit_strengths(wins).round(6)

    def report(self, picked):
        names = np.array(self.matches.systems)[self.sides[picked]].tolist()
        return ranking(names, self.scores[picked], self.questions[picked])


def simulated(systems, random, spread=0.5):
    """An answer's quality is its system's level plus noise, and the judge adds noise of its own.

    So a poor answer loses all its pairs, as real ones do. A small difference is a tie.
    """
    count, levels = QUESTIONS[systems], random.normal(0, spread, systems)
    quality = levels[:, None] + random.normal(0, 0.7, (systems, count))
    a, b = np.triu_indices(systems, 1)
    lead = quality[b] - quality[a] + random.normal(0, 0.7, (len(a), count))
    scores = (np.sign(lead) * (abs(lead) > TIE_BAND) + 1) / 2
    tournament = Tournament.of(scores, systems, np.arange(count))
    # The true ratings are those that endless questions would give.
    gaps, noise = levels[:, None] - levels, 0.7 * np.sqrt(3)
    expected = sum(special.ndtr((gaps + band) / noise) for band in (-TIE_BAND, TIE_BAND)) / 2
    tournament.truth = exact_ratings(expected)
    return tournament


def exact_ratings(expected):
    def excess(strengths):
        return (special.expit(strengths[:, None] - strengths) - expected).sum(1) + strengths.sum()

    return AVERAGE_RATING + 400 / np.log(10) * optimize.fsolve(excess, np.zeros(len(expected)))


def mt_bench():
    """GPT-4's recorded verdicts: six systems, 80 questions of two turns."""
    path = Path(os.environ["LANGGRAPH_JURY_DATA"], "mt_bench", "votes", "gpt4_pair.jsonl")
    scores = defaultdict(dict)
    for vote in map(json.loads, path.read_text().splitlines()):
        a, b = sorted([vote["model_a"], vote["model_b"]])
        score = 0.5 if "tie" in vote["winner"] else float(vote[vote["winner"]] == b)
        scores[a, b][vote["question_id"], vote["turn"]] = score
    table = np.array([[own[key] for key in sorted(own)] for _, own in sorted(scores.items())])
    tournament = Tournament.of(table, 6, np.arange(table.shape[1]) // 2)
    full = sorted(tournament.report(slice(None)), key=lambda entry: entry["name"])
    tournament.truth = np.array([entry["rating"] for entry in full])
    return tournament


def picked_in_rounds(tournament, seed, most, balanced=False):
    """The pairs in the order picked, and the count at which a run would have stopped early."""
    scores, stop = {}, None
    while len(scores) < most:
        standings = Standings(tournament.matches, scores)
        if scores and not (stop or balanced) and standings.are_settled(tournament.questions):
            stop = len(scores)
        picked = standings.next_round(seed, **({"balanced_every": 1} if balanced else {}))
        scores |= {index: tournament.scores[index] for index in picked}
    return np.array(list(scores)), stop


def trial(tournament, seed):
    """Each design's correlation at each budget, and the coverage of the adaptive one."""
    total = len(tournament.scores)
    budgets = (SHARES * total).round().astype(int)
    adaptive, stop = picked_in_rounds(tournament, seed, budgets[-1])
    designs = {
        "adaptive": [adaptive[: min(budget, stop or total)] for budget in budgets],
        "balanced": picked_in_rounds(tournament, seed, budgets[-1], balanced=True)[0],
        "random": np.random.default_rng(seed).permutation(total),
    }
    for name in ("balanced", "random"):
        designs[name] = [designs[name][:budget] for budget in budgets]
    full = tournament.strengths(slice(None))
    result = {
        name: [stats.spearmanr(tournament.strengths(each), full)[0] for each in picks]
        for name, picks in designs.items()
    }
    result["covered"] = []
    for share in SHOWN:
        entries = tournament.report(designs["adaptive"][SHARES.tolist().index(share)])
        truths = tournament.truth[[int(entry["name"]) for entry in entries]]
        low, high = np.array([entry["interval"] for entry in entries]).T
        result["covered"].append(np.mean((low <= truths) & (truths <= high)))
    return result


def measure(name, trials):
    replay = mt_bench() if name == "mt-bench" else None
    results = [
        trial(replay or simulated(int(name), np.random.default_rng([int(name), seed])), seed)
        for seed in range(trials)
    ]
    mean = {key: np.mean([each[key] for each in results], axis=0) for key in results[0]}
    lead = np.array([np.subtract(each["adaptive"], each["balanced"]) for each in results])
    for share, covered in zip(SHOWN, mean["covered"], strict=True):
        at = SHARES.tolist().index(share)
        rising = np.maximum.accumulate(mean["adaptive"])
        needed = np.exp(np.interp(mean["random"][at], rising, np.log(SHARES))) / share
        cells = [f"{mean[design][at]:.3f}" for design in ("adaptive", "balanced", "random")]
        cells.append(f"{lead[:, at].mean():+.4f} ± {2 * stats.sem(lead[:, at]):.4f}")
        # Where random matches are already all but perfect, the ratio says nothing.
        cells.append(
            "n/a" if mean["random"][at] > 0.999 else f"{needed:.2f}" if needed < 1 else "1+"
        )
        cells.append(f"{covered:.1%}")
        print(f"| {name} | {trials} | {share:.0%} |", " | ".join(cells), "|", flush=True)


def false_stops(trials, questions=2000):
    """Two equal systems: how often looking after every round stops the run on a wrong result."""
    stops = 0
    for seed in range(trials):
        scores = np.random.default_rng([2, seed]).integers(2, size=(1, questions)).astype(float)
        tournament = Tournament.of(scores, 2, np.arange(questions))
        stops += picked_in_rounds(tournament, seed, questions // 2)[1] is not None
    print(f"\nTwo equal systems stopped early in {stops} of {trials} runs.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*TRIALS, "stops"]))
    parser.add_argument("--trials", type=int)
    arguments = parser.parse_args()
    columns = ["Systems", "Trials", "Budget", "Adaptive", "Balanced", "Random"]
    columns += ["Adaptive less balanced", "Pairs to match random", "Intervals cover"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for part in arguments.parts or [*TRIALS, "stops"]:
        if part == "stops":
            false_stops(arguments.trials or 200)
        else:
            measure(part, arguments.trials or TRIALS[part])
