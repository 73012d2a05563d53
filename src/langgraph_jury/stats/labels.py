"""Labels given after a run, and which of a run's labels say how good the judge is."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from statistics import fmean, median

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.records.summary import Summary
from langgraph_jury.records.votes import Vote
from langgraph_jury.stats.agreement import certainty, votes
from langgraph_jury.stats.resampling import Floats

_WORTH = {"a": 0.0, "tie": 0.5, "b": 1.0, "fail": 0.0, "pass": 1.0}


@dataclass(frozen=True)
class Checked:
    """People's votes on a run's rows, by id, and how those rows were chosen."""

    given: Mapping[str, Sequence[Vote]] = field(default_factory=dict)
    at_random: Set[str] = frozenset()
    for_doubt: Set[str] = frozenset()
    sample_outdated: bool = False
    warnings: Sequence[str] = ()

    @cached_property
    def votes(self) -> dict[str, list[str]]:
        return {name: [x for vote in own for x in vote.labels] for name, own in self.given.items()}

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each row's final label: the commonest. Where two share the lead there is none."""
        leads = {name: Counter(cast).most_common(2) for name, cast in self.votes.items()}
        return {
            name: top for name, ((top, n), *rest) in leads.items() if not rest or rest[0][1] < n
        }

    @cached_property
    def corrections(self) -> set[str]:
        """The rows that were labelled only with the verdict in view."""
        return {name for name, own in self.given.items() if not any(v.blind for v in own)}

    def covers(self, rows: Sequence[Row]) -> bool:
        """Whether every row has a vote."""
        return all(row["id"] in self.given for row in rows)

    def outcomes(self, rows: Sequence[Row]) -> list[str | None]:
        """Each row's final label, or else its verdict."""
        return [self.labels.get(row["id"], row["winner"]) for row in rows]

    def sample_scores(self, rows: Sequence[Row]) -> Floats | None:
        """`scores`, on the rows of a fair sample alone.

        None where there is no such sample, or nothing for it to correct.
        """
        sample = self.given.keys() if self.covers(rows) else self.at_random
        ids = [row["id"] for row in rows]
        if sample.isdisjoint(ids) or self.labels.keys() >= set(ids):
            return None
        return np.where([name in sample for name in ids], self.scores(rows), np.nan)

    def scores(self, rows: Sequence[Row]) -> Floats:
        """The mean of each row's votes for B or a pass. NaN where it has none."""
        cast = (self.votes.get(row["id"]) for row in rows)
        return np.array([fmean(map(_WORTH.__getitem__, own)) if own else np.nan for own in cast])

    def relabelled(self, rows: Sequence[Row]) -> list[Row]:
        """The rows that the judge decided, with these votes in place of the files' own.

        Corrections are left out, since they are made only where the judge is wrong.
        """
        fair = self.given.keys() - (set() if self.covers(rows) else self.corrections)
        return [
            row | {"label": self.votes[row["id"]], "metadata": None} if row["id"] in fair else row
            for row in rows
            if row["winner"]
        ]


def about_the_labels(rows: Sequence[Row], checked: Checked) -> Summary:
    """Who labelled, what their labels changed, and how far people agree with each other."""
    cast = (checked.votes.get(row["id"]) or votes(row) for row in rows)
    shared = [fmean(x == y for x, y in combinations(own, 2)) for own in cast if own[1:]]
    ids = [row["id"] for row in rows]
    overruled = (row for row in rows if checked.labels.get(row["id"]) not in (None, row["winner"]))
    return {
        "checked": sum(name in checked.labels for name in ids),
        "labellers": dict(Counter(v.who for name in ids for v in checked.given.get(name, ()))),
        "overruled": [row["id"] for row in overruled if row["winner"]],
        "splits": [name for name in ids if len(set(checked.votes.get(name, ()))) > 1],
        "people_agreement": fmean(shared) if shared else None,
        "labelled_twice": len(shared),
        "decisive_labels": _decisive_labels(rows, checked),
        "sample_outdated": checked.sample_outdated,
    }


def measuring_rows(rows: Sequence[Row], checked: Checked) -> tuple[str, list[Row], list[str]]:
    """Where the labels that measure the judge fairly come from, their rows, and any warnings."""
    source, labelled, warnings = _measuring_rows(rows, checked)
    if fitted := sum(bool((row.get("uncalibrated") or {}).get("cross_fitted")) for row in labelled):
        warnings.append(
            f"{fitted:,} labelled pairs are on questions that also fitted this judge. Their "
            "verdicts are cross-fitted: each comes from weights fitted without its question."
        )
    return source, labelled, warnings


def _measuring_rows(rows: Sequence[Row], checked: Checked) -> tuple[str, list[Row], list[str]]:
    relabelled = checked.relabelled(rows)
    if checked.at_random and not checked.covers(rows):
        return "random sample", [row for row in relabelled if row["id"] in checked.at_random], []
    if all(votes(row) for row in relabelled):
        return "all rows", relabelled, []
    blind = checked.given.keys() - checked.corrections
    given = [row for row in relabelled if row["id"] in blind]
    if checked.for_doubt & blind:
        unfair = "Labels on the least certain pairs understate the judge's agreement"
    elif given and all(row["winner"] not in votes(row) for row in given):
        unfair = "Every label overrules the judge, so they are taken as corrections"
    else:
        return "labelled rows", [row for row in relabelled if votes(row)], []
    warning = (
        f"{unfair}, and do not measure it. To measure it, label a random sample from `review`."
    )
    return "labelled rows", [row for row in rows if row["winner"] and votes(row)], [warning]


def _decisive_labels(rows: Sequence[Row], checked: Checked) -> dict[str, int]:
    """How many labels choose a side, and how many of those the judge got right.

    A table that only overrules counts, since it may be a fair check of a bad judge. Rows that were
    picked for doubt do not, if the judge was indeed less sure of them than of most other rows.
    """
    judged = checked.relabelled(rows)
    doubtful = checked.for_doubt & checked.given.keys()
    if doubtful and (rest := [certainty(row) for row in judged if row["id"] not in doubtful]):
        usual = median(rest)
        judged = [row for row in judged if row["id"] not in doubtful or certainty(row) >= usual]
    hits = [vote == row["winner"] for row in judged for vote in votes(row) if vote != "tie"]
    return {"labels": len(hits), "right": sum(hits)}
