"""How well the judge agrees with labels, and with itself in the other order.

A row may have several labels (votes), and each counts separately. A failed verdict counts as wrong,
so callers that want failures ignored leave those rows out.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.records.messages import same_response
from langgraph_jury.records.results import outcome_of
from langgraph_jury.records.summary import Summary
from langgraph_jury.stats.logistic import length_gap
from langgraph_jury.stats.resampling import Floats, Numbers, mean_interval, question_numbers


def votes(row: Row) -> list[str]:
    """A row's labels: none, one or several."""
    label = row.get("label") or []
    return [label] if isinstance(label, str) else list(label)


def label_models(rows: Iterable[Row]) -> list[str]:
    """The models that gave any of the rows' labels. Empty when all are people's."""
    named = ((row.get("metadata") or {}).get("label_model") for row in rows if votes(row))
    return sorted({str(name) for name in named if name})


def majority(labels: Sequence[str]) -> str:
    """The label with the most votes; "tie" if two labels share the lead."""
    (first, most), *others = Counter(labels).most_common(2)
    return "tie" if others and others[0][1] == most else first


def vote_hits(rows: Sequence[Row]) -> tuple[Floats, Numbers]:
    """For each vote, 1 where the verdict matches it, and the number of its question."""
    hits = [vote == row["winner"] for row in rows for vote in votes(row)]
    questions = np.repeat(question_numbers(rows), [len(votes(row)) for row in rows])
    return np.array(hits, dtype=float), questions


def agreement(rows: Sequence[Row]) -> float | None:
    """The share of votes that the verdict matches, a tie being a third class."""
    return _share([vote == row["winner"] for row in rows for vote in votes(row)])


def position_bias(rows: Sequence[Row]) -> float | None:
    """The share of judged pairs whose outcome changes with the order."""
    return _share([not row["consistent"] for row in rows if row["consistent"] is not None])


def length_bias(rows: Sequence[Row]) -> float | None:
    """Among votes for the shorter response, the share where the judge chose the longer."""
    chose_longer = []
    for row in rows:
        if gap := length_gap(row):
            shorter, longer = ("a", "b") if gap > 0 else ("b", "a")
            chose_longer += [row["winner"] == longer] * votes(row).count(shorter)
    return _share(chose_longer)


def self_enhancement(rows: Sequence[Row], judge_model: str | None) -> float | None:
    """Agreement on the pairs that hold a response by the judge's own model."""
    own = _spellings(judge_model)
    return agreement(
        [row for row in rows if own & {(row[f"model_{side}"] or "").casefold() for side in "ab"}]
    )


def label_measures(
    rows: Sequence[Row], *, judge_model: str | None = None, seed: int = 0
) -> Summary:
    """Every measure that needs labels. A measure is None where the rows cannot give it."""
    rows = [row for row in rows if votes(row)]
    macro_f1, kappa = _macro_f1_and_kappa(rows)
    return {
        "votes": sum(len(votes(row)) for row in rows),
        "agreement": agreement(rows),
        "agreement_interval": mean_interval(*vote_hits(rows), seed=seed) if rows else None,
        "macro_f1": macro_f1,
        "kappa": kappa,
        "length_bias": length_bias(rows),
        "self_enhancement": self_enhancement(rows, judge_model),
    }


def _macro_f1_and_kappa(rows: Sequence[Row]) -> tuple[float | None, float | None]:
    if not rows:
        return None, None
    from sklearn.metrics import cohen_kappa_score, f1_score

    people = [vote for row in rows for vote in votes(row)]
    judge = [row["winner"] or "failed" for row in rows for _ in votes(row)]
    seen = {*people, *judge}
    # A class that nobody used has no F1, and counting it as 0 would cap a perfect judge at 2/3.
    classes = sorted(seen - {"failed"})
    macro_f1 = float(f1_score(people, judge, labels=classes, average="macro", zero_division=0))
    return macro_f1, float(cohen_kappa_score(people, judge)) if len(seen) > 1 else None


def _spellings(spec: str | None) -> set[str]:
    """How a file may name the model `provider:owner/name`."""
    if not spec:
        return set()
    spec = spec.casefold()
    name = spec.partition(":")[2] or spec
    return {spec, name, name.rpartition("/")[2]} - {""}


def _share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def as_verdicts(rows: Sequence[Row]) -> Sequence[Row]:
    """Judged pairs as they are, and grades as verdicts of "pass" or "fail", for the same measures.

    A grade's margin is its distance from the scores at which the run's grades turn to passes.
    """
    if not rows or "winner" in rows[0]:
        return rows
    kept = [{name: row[name] for name in ("id", "score", "passed", "status")} for row in rows]
    lowest = min((row["score"] for row in kept if row["passed"]), default=1)
    below = (row["score"] for row in kept if row["passed"] is False and row["score"] < lowest)
    turn = (lowest + max(below, default=0)) / 2
    unlike = {"response_a": "a", "response_b": "b", "consistent": None, "label": None}
    return [
        row
        | unlike
        | {"question": f"{question:012}", "margin": (row["score"] or 0) - turn}
        | {"winner": outcome_of(row)}
        for row, question in zip(kept, question_numbers(rows), strict=True)
    ]


def by_doubt(rows: Sequence[Row]) -> list[int]:
    """The rows' positions, least certain first."""
    keys = [
        (certainty(row), _margin_for(row), bool(row["consistent"]), row["status"] == "ok")
        for row in rows
    ]
    return sorted(range(len(rows)), key=keys.__getitem__)


def certainty(row: Row) -> float:
    """The confidence on a margin's scale, or else the margin in favour of the verdict.

    Failures are lowest, and identical responses highest.
    """
    if row["winner"] is None:
        return -2.0
    if same_response(row["response_a"], row["response_b"]):
        return 2.0
    confidence: float | None = row.get("confidence")
    return _margin_for(row) if confidence is None else 2 * confidence - 1


def _margin_for(row: Row) -> float:
    """Below zero where a model merge or a chair overruled the reviews."""
    margin: float = row["margin"] or 0.0
    return {"a": margin, "b": -margin}.get(row["winner"], abs(margin))


def checking_curve(rows: Sequence[Row]) -> tuple[Floats, Floats]:
    """Agreement after checking 0, 1, 2... labelled rows: by doubt, and as expected at random.

    A checked row takes its commonest vote, so where people disagree the curve ends below 1.
    """
    rows = [row for row in rows if votes(row)]
    rows = [rows[index] for index in by_doubt(rows)]
    labels = [votes(row) for row in rows]
    before = np.array([own.count(row["winner"]) for own, row in zip(labels, rows, strict=True)])
    after = np.array([max(map(own.count, own)) for own in labels])
    curve = np.cumsum([before.sum(), *(after - before)]) / sum(map(len, labels))
    return curve, np.linspace(curve[0], curve[-1], len(curve))
