"""python -m benchmarks.head.fit DATA STATES [FILE.safetensors]

Compares ways to judge on the states that `extract` kept, by ten-fold cross-validation by question
and by leaving one set out. Writes benchmarks/scores/tuning.csv, and the head if FILE is given.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.head.sample import MODEL, SETS, key_of, prompts_of, questions
from benchmarks.head.scores import write_scores
from langgraph_jury.judges.head import EMPTY_LOG_ODDS, is_empty
from langgraph_jury.judges.prompts import HEAD_QUESTIONS, READ
from langgraph_jury.models.local.heads import REVISIONS
from langgraph_jury.records import fingerprint, judged_text
from langgraph_jury.stats.agreement import votes
from langgraph_jury.stats.tally import side_of

LAYERS = [19, 20]
"""Counted from 0, of 36."""
PENALTY = 2
CREDIT = (
    "Fitted to the labels of the annotators of PandaLM (Apache-2.0), LLMBar (MIT), LLMEval2 (MIT) "
    "and MT-Bench (CC-BY-4.0)."
)


class Sample:
    """Each array has a row for each pair. `hidden` and `yes` then have A's and B's."""

    def __init__(self, data, folder):
        self.rows, states, numbers = [], [], []
        for number, (name, pairs) in enumerate(questions(data)):
            for pair in pairs:
                files = [folder / f"{key_of(prompts_of(pair, side))}.npz" for side in "ab"]
                if all(file.exists() for file in files):
                    self.rows.append(pair.model_dump() | {"set": name})
                    states.append([dict(np.load(file)) for file in files])
                    for each in states[-1]:
                        each["hidden"] = each["hidden"][:, LAYERS]
                    numbers.append(number)
        self.questions, self.sets = np.array(numbers), np.array([r["set"] for r in self.rows])
        self.hidden = np.array([[each["hidden"] for each in both] for both in states])
        self.yes = np.array([[each["log_odds"] for each in both] for both in states])
        responses = [(row["response_a"], row["response_b"]) for row in self.rows]
        self.empty = np.array([list(map(is_empty, both)) for both in responses])
        self.length = np.log([[20 + len(judged_text(r)) for r in both] for both in responses])
        self.votes = list(map(votes, self.rows))
        self.target = np.array([(v.count("a") - v.count("b")) / len(v) for v in self.votes])
        # Pairs on one question share responses, so each tells less.
        self.weight = np.bincount(numbers)[numbers] ** -0.5 * ~self.empty.any(1)

    def lead(self, scores):
        """A's log-odds less B's, for each criterion."""
        scores = np.where(self.empty[:, :, None], EMPTY_LOG_ODDS, scores)
        return scores[:, 0] - scores[:, 1]

    def agreement(self, lead, tie_band=0.0):
        winners = [side_of(margin, tie_band) for margin in np.tanh(lead.mean(1) / 2)]
        hits = np.array([v.count(winner) for v, winner in zip(self.votes, winners, strict=True)])
        counts = np.array(list(map(len, self.votes)))
        return [hits[self.sets == name].sum() / counts[self.sets == name].sum() for name in SETS]


def fit(sample, train, keep_length=False):
    """Weights as (criterion, layer, width): a ridge regression on A's states less B's.

    People prefer the longer response in some sets and the shorter in others. So the part of the
    states that length explains is taken out, and the weights are made orthogonal to it.
    """
    weight, gap = sample.weight[train], -np.diff(sample.length[train])[:, 0]
    heads = []
    for criterion in range(len(HEAD_QUESTIONS)):
        x = -np.diff(sample.hidden[train, :, criterion], axis=1).reshape(len(gap), -1)
        scale = np.sqrt(np.average(x**2, 0, weight) * x.shape[1])
        x = x / scale
        if not keep_length:
            x -= np.outer(gap, slope := (weight * gap) @ x / ((weight * gap) @ gap))
        ridge = Ridge(PENALTY, fit_intercept=False).fit(x, sample.target[train], weight)
        found = ridge.coef_
        if not keep_length:
            found = found - slope * (found @ slope) / (slope @ slope)
        heads.append((found / scale).reshape(len(LAYERS), -1))
    return np.array(heads)


def scores_of(sample, weights):
    """The scores and the bias that centres them, since only differences were fitted."""
    scores = np.einsum("psclw,clw->psc", sample.hidden, weights)
    return scores - scores.mean((0, 1)), -scores.mean((0, 1))


def held_out(sample, groups, fitter=fit):
    scores = np.zeros_like(sample.yes)
    for group in np.unique(groups):
        held = groups == group
        scores[held] = scores_of(sample, fitter(sample, ~held))[0][held]
    return scores


def log_odds_scale(sample, scores):
    """The factor that turns held-out scores into the log-odds that people prefer A."""
    decided = (sample.target != 0) & (sample.weight > 0)
    lead = sample.lead(scores).mean(1, keepdims=True)[decided]
    logistic = LogisticRegression(C=np.inf, fit_intercept=False)
    return logistic.fit(lead, sample.target[decided] > 0, sample.weight[decided]).coef_.item()


def compare(sample, folds, scale):
    def show(name, lead, left_out=None, tie_band=0.0):
        figures = sample.agreement(lead, tie_band)
        other = sample.agreement(lead if left_out is None else left_out, tie_band)
        cells = [f"{figure:.3f}" for figure in (*figures, np.mean(figures), np.mean(other))]
        print(f"| {name} | {' | '.join(cells)} |")

    sizes = [f"{name}, {(sample.sets == name).sum()}" for name in SETS]
    print(f"| | {' | '.join(sizes)} | Mean | Mean, set left out |")
    gap, yes = -np.diff(sample.length), sample.lead(sample.yes)
    show("Longer wins", gap)
    show("Yes or No, first criterion", yes[:, :1])
    show("Yes or No", yes)
    show("Yes or No, plus log length", yes + gap)
    plain = partial(fit, keep_length=True)
    show("Head", *(sample.lead(held_out(sample, by, plain)) for by in (folds, sample.sets)))
    leads = [sample.lead(held_out(sample, by) * scale) for by in (folds, sample.sets)]
    show("Head, length taken out", *leads)
    show("The same, plus Yes or No", *(lead + yes / 2 for lead in leads))
    for band in (0.02, 0.05, 0.1):
        show(f"The same, with a tie band of {band}", *leads, band)


def main(data, folder, file=None):
    sample = Sample(Path(data), Path(folder))
    folds = sample.questions % 10
    scale = log_odds_scale(sample, scores := held_out(sample, folds))
    compare(sample, folds, scale)
    lead = sample.lead(scores * scale)
    margins = np.tanh(lead.mean(1) / 2)
    rows = [
        r | {"margin": m, "winner": side_of(m)} for r, m in zip(sample.rows, margins, strict=True)
    ]
    names = [*HEAD_QUESTIONS, *(f"yes-no: {name}" for name in HEAD_QUESTIONS)]
    columns = np.hstack([lead, sample.lead(sample.yes)]).T
    write_scores("tuning", rows, dict(zip(names, columns, strict=True)))
    if file:
        weights = fit(sample, folds >= 0) * scale
        tensors = {"layers": np.array(LAYERS)}
        for name, own, bias in zip(
            HEAD_QUESTIONS, weights, scores_of(sample, weights)[1], strict=True
        ):
            tensors |= {f"{name}.weight": own.astype("f"), f"{name}.bias": np.array(bias, "f")}
        about = {"model": MODEL, "revision": REVISIONS[MODEL], "credit": CREDIT}
        save_file(tensors, file, about | {"prompts": fingerprint([READ, HEAD_QUESTIONS])})


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
