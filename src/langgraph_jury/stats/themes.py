"""Counts the cases in each theme, and tests whether a theme is particular to one system."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy import special

from langgraph_jury.records.summary import Evidence, Summary, Theme
from langgraph_jury.records.themes import StoredThemes

MOST_THEMES = 5
LEAST_CASES = 2

_SIGNIFICANCE = 0.05
_MOST_QUOTES = 3


class Decided(NamedTuple):
    """A row that the system won or lost, and the keys of its response and of the other side's."""

    id: str
    question: str
    is_loss: bool
    own: str
    other: str | None


def count_themes(stored: StoredThemes, rows: Sequence[Decided]) -> Summary:
    """`rows` are in the random order in which `explain` reads them."""
    found = {key: each.theme for key, each in stored.assigned.items()}
    every = [[row for row in rows if row.is_loss == is_loss] for is_loss in (True, False)]
    losses, wins = read = [[row for row in own if row.own in found] for own in every]
    # The test takes the same share of losses and of wins, or it would find faults in losing.
    share = min((len(r) / len(own) for r, own in zip(read, every, strict=True) if own), default=0)
    fair = [row for r, own in zip(read, every, strict=True) for row in r[: round(share * len(own))]]

    def is_particular(name: str) -> bool:
        """A sign test on the questions where one side has it more often, for each of the themes."""
        leads: dict[str, int] = {}
        for row in (row for row in fair if row.other in found):
            lead = (found[row.own] == name) - (found[row.other or ""] == name)
            leads[row.question] = leads.get(row.question, 0) + lead
        more, differ = sum(n > 0 for n in leads.values()), sum(n != 0 for n in leads.values())
        return bool(more and special.bdtrc(more - 1, differ, 0.5) <= _SIGNIFICANCE / MOST_THEMES)

    themes, are_pairs = [], any(row.other for row in rows)
    for proposal in stored.themes:
        name = proposal.name
        cases = [row for row in losses if found[row.own] == name]
        quotes = {stored.assigned[row.own].quote: row.id for row in reversed(cases)}
        if len(cases) >= LEAST_CASES:
            others = sum(found.get(row.other or "") == name for row in losses + wins)
            theme = Theme(
                name=name,
                description=proposal.description,
                change=proposal.change,
                count=len(cases),
                ids=sorted(row.id for row in cases),
                evidence=[Evidence(id=i, quote=q) for q, i in quotes.items() if q][:_MOST_QUOTES],
                in_wins=sum(found[row.own] == name for row in wins),
                in_others=others if are_pairs else None,
                particular=is_particular(name) if are_pairs else None,
            )
            themes.append(theme)
    explained = {row_id for theme in themes for row_id in theme["ids"]}
    return {
        "themes": sorted(themes, key=lambda theme: (not theme["particular"], -theme["count"])),
        "explained": {
            "model": stored.model,
            "system": stored.system,
            "losses": len(every[0]),
            "losses_read": len(losses),
            "wins_read": len(wins),
            "unexplained": sorted(row.id for row in losses if row.id not in explained),
        },
    }
