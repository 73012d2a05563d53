"""Picks the next round of pairs for a ranking on a budget, from the verdicts so far.

It fits Bradley-Terry strengths with a normal prior, and takes their posterior as normal. It then
adds one match at a time: the one that most lowers the variance of the gaps whose sign is in doubt.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy import special

from langgraph_jury.stats.matches import Matches
from langgraph_jury.stats.ranking import ranking
from langgraph_jury.stats.resampling import Floats, Numbers

SMALLEST_ROUND = 32

_GROWTH = 0.25
_PRIOR_VARIANCE = 4.0
_NEWTON_STEPS = 50
# Every second match ignores the ratings. With fewer such matches, the ratings came out too far
# apart and their intervals too narrow.
_BALANCED_EVERY = 2
# Stricter than the report's 95%, because a run looks again after every round.
_SEPARATED_AT = 3.0


class Standings:
    """What is known of the systems. `scores` has B's score by index, NaN for a failed pair."""

    def __init__(self, matches: Matches, scores: Mapping[int, float]) -> None:
        self._matches, self._scores, self._judged = matches, scores, sorted(scores)
        known = {i: match for i in self._judged if (match := matches.describe(i))}
        self._a, self._b, self._questions = np.array([*known.values()], np.intp).reshape(-1, 3).T
        size = len(matches.systems)
        self._played, wins = np.zeros((2, size, size))
        outcomes = np.array([scores[index] for index in known])
        for one, other, won in [(self._a, self._b, 1 - outcomes), (self._b, self._a, outcomes)]:
            np.add.at(self._played, (one, other), 1)
            np.add.at(wins, (one, other), np.nan_to_num(won))
        self._strengths = fit_strengths(wins)
        # Failed pairs count here, or a system that always fails would draw the whole budget.
        self._covariance = np.linalg.inv(_precision(self._played, self._strengths)).astype(float)

    def are_settled(self, questions: Mapping[int, int]) -> bool:
        """Whether all neighbours are separated. `questions` is equal for pairs on one question."""
        if not self._look_separated():
            return False
        names = self._matches.systems
        used = {
            index: (names[match[0]], names[match[1]])
            for index in self._judged
            if (match := self._matches.describe(index)) and not np.isnan(self._scores[index])
        }
        scores, asked = (np.array([of[i] for i in used]) for of in (self._scores, questions))
        entries = ranking(list(used.values()), scores, asked)
        # Only the report's own test allows for pairs that share a question.
        separated = sum(entry["above_next"] is True for entry in entries)
        return separated == len(names) - self._matches.groups()[0]

    def _look_separated(self) -> bool:
        """Whether each system is clearly above the next in its group, if pairs are independent."""
        groups = self._matches.groups()[1]
        order = np.lexsort((self._strengths, groups))
        z = _gaps(self._strengths) / np.sqrt(_gap_variances(self._covariance) + np.eye(len(order)))
        is_clear = z[order[1:], order[:-1]] >= _SEPARATED_AT
        return bool((is_clear | (np.diff(groups[order]) > 0)).all())

    def next_round(self, seed: int, balanced_every: int = _BALANCED_EVERY) -> list[int]:
        """The pairs to judge next, the most useful first. Empty when all are judged.

        The size does not depend on the budget, so that a larger budget continues a smaller one.
        """
        random = np.random.default_rng([seed, len(self._judged)])
        systems = len(self._strengths)
        size = max(SMALLEST_ROUND, 2 * systems, int(_GROWTH * len(self._judged)))
        links = self._matches.links_needed(self._judged, random.permutation(systems))
        pairings = self._pairings(links, size, balanced_every, random)
        return self._with_questions(pairings, seed, random)

    def _pairings(
        self,
        links: list[tuple[int, int]],
        size: int,
        balanced_every: int,
        random: np.random.Generator,
    ) -> list[tuple[int, int]]:
        covariance, played = self._covariance.copy(), self._played.copy()
        gaps, information = _gaps(self._strengths), _information(self._strengths)
        # Breaks ties, which are exact in the first round.
        jitter = 1 + 1e-6 * random.random(played.shape)
        chosen: list[tuple[int, int]] = []
        while len(chosen) < size and (is_open := played < self._matches.counts).any():
            variances = _gap_variances(covariance)
            if len(chosen) < len(links):
                a, b = links[len(chosen)]
            else:
                if len(chosen) % balanced_every:
                    spread = np.sqrt(variances + np.eye(len(gaps)))
                    # The logarithm of the normal density of each gap at zero.
                    doubt = -0.5 * (gaps / spread) ** 2 - np.log(spread)
                    np.fill_diagonal(doubt, -np.inf)
                    weights = _laplacian(np.exp(doubt - doubt.max()))
                    gain = _gap_variances(covariance @ weights @ covariance)
                    value = gain * information / (1 + information * variances)
                else:
                    # The two that have met least, and of those the two that have played least.
                    games = played.sum(axis=1)
                    value = 1 / (1 + played + (games[:, None] + games) / (1 + games.sum()))
                best = np.where(is_open, value * jitter, -np.inf).argmax()
                a, b = divmod(int(best), len(gaps))
            chosen.append((a, b))
            played[a, b] = played[b, a] = played[a, b] + 1
            change = covariance[a] - covariance[b]
            covariance -= np.outer(change, change) / (1 / information[a, b] + variances[a, b])
        return chosen

    def _with_questions(
        self, pairings: list[tuple[int, int]], seed: int, random: np.random.Generator
    ) -> list[int]:
        """Each match takes the question on which its two systems have been judged least."""
        uses = np.zeros((len(self._strengths), self._questions.max(initial=0) + 1), np.int32)
        np.add.at(uses, (np.append(self._a, self._b), np.tile(self._questions, 2)), 1)
        judged, taken = np.array(self._judged, np.intp), {}
        for (a, b), count in Counter(pairings).items():
            indices, questions = self._matches.between(a, b)
            free = random.permutation(np.flatnonzero(~np.isin(indices, judged)))
            indices, questions = indices[free], questions[free]
            uses = np.pad(uses, [(0, 0), (0, max(0, questions.max() + 1 - uses.shape[1]))])
            # Ties go the same way in every round, so an edited answer's pair is picked again.
            ties = np.random.default_rng([seed, a, b, 1]).random(uses.shape[1])
            cost = (uses[a] + uses[b] + ties)[questions] + 2 * _earlier_copies(questions)
            best = cost.argsort()[:count]
            uses[np.ix_([a, b], questions[best])] += 1
            taken[a, b] = iter(indices[best].tolist())
        return [next(taken[pairing]) for pairing in pairings]


def _earlier_copies(values: Numbers) -> Numbers:
    """For each value, how often it has occurred before."""
    order = values.argsort(kind="stable")
    copies = np.empty_like(values)
    copies[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return copies


def fit_strengths(wins: Floats) -> Floats:
    """The most probable strengths, by Newton's method. `wins[a, b]` is a's score against b."""
    games, strengths = wins + wins.T, np.zeros(len(wins))
    for _ in range(_NEWTON_STEPS):
        slope = (wins - games * special.expit(_gaps(strengths))).sum(axis=1)
        step = np.linalg.solve(_precision(games, strengths), slope - strengths / _PRIOR_VARIANCE)
        strengths += step / max(1, abs(step).max())
        if abs(step).max() < 1e-6:
            break
    return strengths


def _precision(games: Floats, strengths: Floats) -> Floats:
    return _laplacian(games * _information(strengths)) + np.eye(len(games)) / _PRIOR_VARIANCE


def _information(strengths: Floats) -> Floats:
    """What one match tells of each gap: most between equals."""
    chance: Floats = special.expit(_gaps(strengths))
    return chance * chance.T


def _gaps(strengths: Floats) -> Floats:
    return strengths[:, None] - strengths


def _gap_variances(covariance: Floats) -> Floats:
    own = covariance.diagonal()
    variances: Floats = own[:, None] + own - 2 * covariance
    return variances


def _laplacian(weights: Floats) -> Floats:
    laplacian: Floats = np.diag(weights.sum(axis=1)) - weights
    return laplacian
