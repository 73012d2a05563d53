"""A run's rows as the page lists them: their outcomes, labels, filters and orders."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from langgraph_jury.labels.sheets import row_key
from langgraph_jury.records import Review, Row
from langgraph_jury.records.cases import responses_in
from langgraph_jury.records.messages import truncation_of
from langgraph_jury.records.results import REVERSED, is_read_alone, last_reviews_in, outcome_of
from langgraph_jury.records.summary import Summary
from langgraph_jury.report.page_texts import aligned, asked, present, response
from langgraph_jury.report.why import Why
from langgraph_jury.report.wording import score, side_names
from langgraph_jury.stats.agreement import by_doubt, label_models, votes
from langgraph_jury.stats.breakdown import criterion_outcomes
from langgraph_jury.stats.grades import relabelled, worst_first
from langgraph_jury.stats.labels import Checked
from langgraph_jury.stats.systems import Systems, match_of
from langgraph_jury.stats.tally import favoured


def is_truncated(row: Row) -> bool:
    return any(map(truncation_of, responses_in(row)))


class Marks:
    """What both kinds of run add to their rows: labels, the draw to label, facts and themes."""

    def __init__(
        self,
        summary: Summary,
        checked: Checked,
        to_label: Mapping[int, dict[str, str]],
        why: Why | None,
    ) -> None:
        self.checked = checked
        self.to_label = {i: (place, line) for place, (i, line) in enumerate(to_label.items())}
        self.drawn = Counter(line["drawn"] for line in to_label.values())
        self._flags = {"overruled": {*summary["overruled"]}, "split": {*summary["splits"]}}
        findings = why.facts + why.themes if why else []
        self._findings = [(each.title, {*each.ids}) for each in findings]
        self.linked = {one["id"] for each in findings for one in each.evidence}
        self.linked |= {each.ids[0] for each in findings}
        self.wanted = [checked.given.keys(), *(ids for _, ids in self._findings)]
        """The ids of rows that a page which cannot hold all should prefer."""

    def added_to(self, entry: dict[str, Any], row: Row, index: int) -> dict[str, Any]:
        name, given = row["id"], self.checked.given.get(row["id"], ())
        entry["filters"]["outcome"] += [flag for flag, ids in self._flags.items() if name in ids]
        entry["filters"]["why"] = [title for title, ids in self._findings if name in ids]
        entry["filters"] = present(entry["filters"])
        entry |= {"key": row_key(row), "label": self.checked.labels.get(name)}
        entry["labels"] = [
            {"who": vote.who, "label": label, "when": vote.when.isoformat(), "blind": vote.blind}
            for vote in given
            for label in vote.labels
        ]
        if index in self.to_label:
            entry["places"]["label"], entry["line"] = self.to_label[index]
        return present(entry)


_LABEL_TITLES = {"overruled": "A label changes the outcome", "split": "People are split"}
_BRIEF = ("id", "model_a", "model_b", "winner", "margin")
_REVIEW_FIELDS = ("criterion", "parent", "layer", "order", "choice", "score_a", "score_b", "error")


class PairListing:
    """Holds a few fields of each row, and reads a row's texts only for `entry`."""

    noun, file = "pair", "verdicts.jsonl"
    most_changes = 10

    def __init__(self, summary: Summary, rows: Sequence[Row], marks: Marks) -> None:
        self._summary, self._rows, self._marks = summary, rows, marks
        self._labels = marks.checked.labels
        self._brief = [{name: row[name] for name in _BRIEF} for row in rows]
        self._systems = Systems.of(self._brief, summary["baseline"])
        self._ranks = {entry["name"]: rank for rank, entry in enumerate(summary["ranking"] or [])}
        changed = [change["id"] for change in (summary["against"] or {}).get("changed", [])]
        self._changed = set(changed)
        self._criteria = {_folded(each["name"]): each["name"] for each in summary["by_criterion"]}

        positions = range(len(rows))
        self.outcomes = [self._outcome(index)[1] for index in positions]
        self.orders = {"doubt": "Least certain first", "certainty": "Most certain first"}
        doubtful = by_doubt(rows)
        self._places = {"doubt": np.argsort(doubtful), "certainty": np.argsort(doubtful[::-1])}
        linked = {*changed[: self.most_changes], *(pair["id"] for pair in summary["worst_pairs"])}
        self.required = [*marks.to_label, *_with_ids(self._brief, linked | marks.linked)]
        wanted = [self._changed, *marks.wanted]
        self.priorities = [doubtful, *(_with_ids(self._brief, ids) for ids in wanted)]
        self.kept = "those to label, the failed, the least certain, and "
        if self._systems.ranked:
            self.kept += "some for each two systems"
            self.priorities += self._by_match().values()
        else:
            self.kept += "the clearest losses and wins"
            worst = sorted(positions, key=self._lead_of_b)
            self._places["worst"] = np.argsort(worst)
            self.orders["worst"] = f"Worst for {side_names(summary)[1]} first"
            self.priorities += [worst, worst[::-1]]

    def outcome_titles(self) -> dict[str, str]:
        """The outcome filter's values, and what its menu calls them."""
        a, b = side_names(self._summary)
        wins = {f"won:{name}": f"{name} won" for name in self._ranks}
        return (wins or {"b": f"{b} won", "a": f"{a} won"}) | {
            "tie": "Tied",
            "failed": "Failed",
            "required": f"Only {b} misses a required criterion",
            "inconsistent": "The orders disagree",
            "partial": "Some reviews failed",
            "changed-mind": "A reviewer changed their mind",
            "disputed": "A label disagrees",
            **_LABEL_TITLES,
            "truncated": "An answer was cut short",
            "changed": "Changed since the earlier run",
        }

    def head_to_head(self) -> dict[tuple[str, str], Counter[str]]:
        """For each system and opponent, how often it "won", "tied" and "lost"."""
        results: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for brief in self._brief:
            if (match := match_of(brief)) and (final := self._final(brief)):
                for side, pairing in zip("ab", (match, match[::-1]), strict=True):
                    results[pairing][{side: "won", "tie": "tied"}.get(final, "lost")] += 1
        return dict(results)

    def entry(self, index: int) -> dict[str, Any]:
        row = self._rows[index]
        outcome, words = self._outcome(index)
        responses = {side: response(row[f"response_{side}"]) for side in "ab"}
        entry: dict[str, Any] = asked(row, row["response_a"]) | {
            "sides": self._sides(index),
            "names": self._names(index),
            "responses": responses,
            "aligned": aligned(responses["a"].get("steps", ()), responses["b"].get("steps", ())),
            "badge": {"tone": outcome.partition(":")[0], "text": words},
            "facts": self._facts(row),
            "winner": row["winner"],
            "explanation": _explanation(row),
            "error": row["error"],
            "votes": votes(row),
            "voters": ", ".join(label_models([row])),
            "reviews": [_review(review, row.get("reworded")) for review in row["reviews"]],
            "filters": self._filters(row, index),
            "places": {"file": index} | {name: int(p[index]) for name, p in self._places.items()},
        }
        return self._marks.added_to(entry, row, index)

    def _by_match(self) -> dict[frozenset[str], list[int]]:
        matches = defaultdict(list)
        for index, brief in enumerate(self._brief):
            matches[frozenset(match_of(brief) or ())].append(index)
        return matches

    def _final(self, row: Row) -> str | None:
        final: str | None = self._labels.get(row["id"], row["winner"])
        return final

    def _sides(self, index: int) -> str:
        """The row's sides from left to right: the baseline, or the higher ranked, comes first."""
        a, b = (self._ranks.get(self._brief[index][f"model_{side}"], 0) for side in "ab")
        return "ba" if self._systems.swapped[index] or a > b else "ab"

    def _names(self, index: int) -> dict[str, str]:
        brief = self._brief[index]
        named = brief["model_a"] != brief["model_b"]
        unnamed = dict(zip(self._sides(index), "AB", strict=True))
        if not self._systems.ranked and not brief["model_a"] and not brief["model_b"]:
            # The summary counts such a pair by position.
            unnamed = dict(zip(self._sides(index), side_names(self._summary), strict=True))
        return {side: (named and brief[f"model_{side}"]) or unnamed[side] for side in "ab"}

    def _outcome(self, index: int) -> tuple[str, str]:
        """The outcome filter's value for the row, counted as the summary does, and its words."""
        final = self._final(self._brief[index])
        if final not in ("a", "b"):
            return ("tie", "Tied") if final else ("failed", "Failed")
        name = self._names(index)[final]
        value = f"won:{name}" if self._systems.ranked else "ab"[self._sides(index).index(final)]
        return value, f"{name} won"

    def _lead_of_b(self, index: int) -> tuple[int, float]:
        margin = self._brief[index]["margin"] or 0
        outcome = {"a": -2, "failed": -1, "tie": 0, "b": 1}[self._outcome(index)[0]]
        return outcome, margin if self._systems.swapped[index] else -margin

    def _facts(self, row: Row) -> list[str]:
        match = sorted(match_of(row) or (), key=lambda name: self._ranks.get(name, 0))
        confidence, margin = row.get("confidence"), row["margin"]
        facts = [
            row["id"],
            row["category"],
            row["turn"] and f"turn {row['turn']}",
            self._systems.ranked and " against ".join(match),
            margin is not None and f"margin {abs(margin):.2f}",
            confidence is not None and f"confidence {confidence:.0%}",
            self._summary.get("stages") and row.get("decided_by") and f"by {row['decided_by']}",
            row["consistent"] is False and "the orders disagree",
            row["status"] == "partial" and "some reviews failed",
            is_truncated(row) and "cut short",
            row["id"] in self._labels and "decided by a label",
        ]
        return [fact for fact in facts if fact]

    def _filters(self, row: Row, index: int) -> dict[str, list[str]]:
        labels = self._marks.checked.votes.get(row["id"]) or votes(row)
        missed = [{*row["missed_required"][side]} for side in self._sides(index)]
        flags = {
            self._outcome(index)[0]: True,
            "required": not self._systems.ranked and missed[1] - missed[0],
            "inconsistent": row["consistent"] is False,
            "partial": row["status"] == "partial",
            "changed-mind": _changed_mind(row),
            "disputed": row["winner"] and any(label != row["winner"] for label in labels),
            "truncated": is_truncated(row),
            "changed": row["id"] in self._changed,
        }
        by_criterion = criterion_outcomes(row) if self._criteria and row["winner"] else {}
        lost = [_folded(name) for name, to in by_criterion.items() if to == self._sides(index)[0]]
        return {
            "outcome": [value for value, holds in flags.items() if holds],
            "category": [row["category"] or "(none)"],
            "turn": ["(none)" if row["turn"] is None else f"Turn {row['turn']}"],
            "criterion": [self._criteria[name] for name in lost if name in self._criteria],
            "system": list(match_of(row) or ()) if self._systems.ranked else [],
        }


def _with_ids(rows: Sequence[Row], ids: Collection[str]) -> list[int]:
    return [index for index, row in enumerate(rows) if row["id"] in ids]


def _folded(criterion: str) -> str:
    return " ".join(criterion.casefold().split())


def _changed_mind(row: Row) -> bool:
    """Whether a panel's reviewer came to another view in a later layer."""
    if all(review.get("layer", 1) == 1 for review in row["reviews"]):
        return False
    layers: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for review in row["reviews"]:
        layers[review["criterion"], review["layer"]].append(review)
    views = {
        (name, favoured([Review(**each) for each in own]) if "winner" in row else own[0]["met"])
        for (name, _), own in layers.items()
    }
    return max(Counter(name for name, view in views if view is not None).values(), default=0) > 1


def _explanation(row: Row) -> str:
    """Without the margin, whose sign refers to the row's own A, and without any quoted review.

    The page shows a review beside its order of reading, which words such as "the former" need.
    """
    text: str = re.sub(r" \(margin [-+][\d.]+\)", "", row["explanation"], count=1)
    for review in row["reviews"]:
        if review["reason"]:
            quote = f"\n{review['criterion']}: {review['reason']}\n"
            text = f"{text}\n".replace(f"{quote}{REVERSED}\n", "\n").replace(quote, "\n")[:-1]
    return text


def _review(review: Mapping[str, Any], reworded: bool | None) -> dict[str, Any]:
    fields = {name: review[name] for name in _REVIEW_FIELDS}
    fields |= {name: review[name] for name in ("weight", "sample") if review[name] != 1}
    fields["alone"] = is_read_alone(review) or None
    rounded = {name: round(v, 4) if isinstance(v, float) else v for name, v in fields.items()}
    reason, letters = Review(**review).as_written(reworded)
    return present(rounded | {"reason": reason, "letters": reason and letters})


_OUTCOMES = {True: "passed", False: "not-passed", None: "failed"}
_TITLES = {
    "passed": "Passed",
    "not-passed": "Did not pass",
    "required": "Missed a required criterion",
    "failed": "Could not be graded",
    "partial": "Some reviews failed",
    "truncated": "Cut short",
    "changed-mind": "A reviewer changed their mind",
    **_LABEL_TITLES,
}
_GRADE_BRIEF = ("id", "score", "passed")


class GradeListing:
    """Holds a few fields of each row, and reads a row's texts only for `entry`."""

    noun, file = "response", "grades.jsonl"
    kept = "those to label, and the worst"

    def __init__(self, summary: Summary, rows: Sequence[Row], marks: Marks) -> None:
        self._rows, self._marks = rows, marks
        self._criteria = {each["name"].casefold(): each["name"] for each in summary["by_criterion"]}
        brief = [{name: row[name] for name in _GRADE_BRIEF} for row in map(self._final, rows)]
        worst = sorted(range(len(brief)), key=lambda index: worst_first(brief[index]))
        linked = {row["id"] for row in summary["worst"]}
        self._places = np.argsort(worst)
        self.orders = {"worst": "Worst first", "best": "Best first"}
        self.outcomes = [_TITLES[_OUTCOMES[row["passed"]]] for row in brief]
        self.required = [*marks.to_label, *_with_ids(brief, linked | marks.linked)]
        self.priorities = [worst, [index for index in worst if brief[index]["score"] is not None]]
        self.priorities += (_with_ids(brief, ids) for ids in marks.wanted)

    def _final(self, row: Row) -> Row:
        return relabelled(row, self._marks.checked.labels.get(row["id"]))

    def outcome_titles(self) -> dict[str, str]:
        """The outcome filter's values, and what its menu calls them."""
        return _TITLES

    def entry(self, index: int) -> dict[str, Any]:
        row, place = self._rows[index], int(self._places[index])
        outcome = _OUTCOMES[self._final(row)["passed"]]
        by_a_label = outcome != _OUTCOMES[row["passed"]]
        missed = [review for review in last_reviews_in(row) if review.met is False]
        flags = {
            outcome: True,
            "required": any(review.required for review in missed),
            "partial": row["status"] == "partial",
            "truncated": is_truncated(row),
            "changed-mind": _changed_mind(row),
        }
        names = (review.criterion.casefold() for review in missed)
        filters = {
            "outcome": [value for value, holds in flags.items() if holds],
            "category": [row["category"] or "(none)"],
            "criterion": [self._criteria[name] for name in names if name in self._criteria],
            "system": [row["model"]] if row["model"] else [],
        }
        facts = [row["id"], row["category"], row["model"]]
        facts += [
            _TITLES[flag].lower() for flag in ("required", "partial", "truncated") if flags[flag]
        ]
        facts += ["decided by a label"] * by_a_label
        has_score = outcome != "failed" and not by_a_label
        words = _TITLES[outcome] + (f": {score(row['score'])}" if has_score else "")
        entry = asked(row, row["response"]) | {
            "sides": "a",
            "names": {"a": row["model"] or "Response"},
            "responses": {"a": response(row["response"])},
            "badge": {"tone": outcome, "text": words},
            "facts": [fact for fact in facts if fact],
            "explanation": row["explanation"].partition("\n")[0],
            "error": row["error"],
            "grades": [present(review) for review in row["reviews"]],
            "winner": outcome_of(row),
            "filters": filters,
            "places": {"file": index, "worst": place, "best": -place},
        }
        return self._marks.added_to(entry, row, index)
