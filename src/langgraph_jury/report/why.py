"""Why a system lost, in words that the terminal, the page and Markdown share."""

from dataclasses import dataclass, field

from langgraph_jury.records.summary import Evidence, Explained, Summary, Theme
from langgraph_jury.report.opening import is_graded
from langgraph_jury.report.wording import side_names
from langgraph_jury.stats.themes import LEAST_CASES
from langgraph_jury.text import counted

MOST_FACTS = 6


@dataclass(frozen=True)
class Finding:
    title: str
    counts: str
    ids: list[str]
    description: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    change: str = ""


@dataclass(frozen=True)
class Why:
    title: str
    facts: list[Finding]
    source: str
    """Where the themes come from, or how to get some."""
    themes: list[Finding]
    """The last may be the losses that are in no theme."""


def why(summary: Summary) -> Why | None:
    """None if there is nothing to say."""
    explained, graded = summary.get("explained"), is_graded(summary)
    ranked = not graded and summary["ranking"] is not None
    who = "it" if graded or ranked else side_names(summary)[1]
    facts = []
    for fact in summary["facts"][:MOST_FACTS]:
        rows, lost = counted(fact["count"], "response" if graded else "pair"), f"{fact['lost']:,}"
        outcome = f"{lost} did not pass" if graded else f"{who} lost {lost}"
        facts.append(Finding(fact["name"], f"{rows}, of which {outcome}", fact["ids"]))
    if more := summary["facts"][MOST_FACTS:]:
        ids = list(dict.fromkeys(name for fact in more for name in fact["ids"]))
        facts.append(Finding("Other facts", f"{len(more):,}, which the JSON summary lists", ids))
    losses = (
        summary["responses"] - summary["failed"] - summary["passed"]
        if graded
        else summary["wins_a"]
    )
    if explained:
        who, losses = explained["system"] or who, explained["losses"]
    title = f"Why {who} lost {counted(losses, 'pair')}"
    title = f"Why {counted(losses, 'response')} did not pass" if graded else title
    none_lost = summary["facts"] and not any(fact["lost"] for fact in summary["facts"])
    is_about_losses = losses and (explained or not (ranked or none_lost))
    title = title if is_about_losses else "What the answers show"
    if explained:
        return Why(title, facts, _source(explained, graded), _themes(summary, explained, graded))
    has_more = summary.get("run") and not ranked and losses >= LEAST_CASES
    source = (
        "For the themes in these, run `langgraph-jury explain` on this run." if has_more else ""
    )
    return Why(title, facts, source, []) if facts or source else None


def _source(explained: Explained, graded: bool) -> str:
    losses, read = explained["losses"], explained["losses_read"]
    what = "responses that did not pass" if graded else "losses"
    if losses < LEAST_CASES:
        return f"A theme takes {LEAST_CASES} {what}, and this run has {losses}."
    if not read:
        return "The run has changed since its themes were found. Run `explain` again."
    share = f"the {losses:,}" if read == losses else f"{read:,} of the {losses:,}"
    return f"{explained['model']} read {share} {what} for themes. It can be wrong."


def _themes(summary: Summary, explained: Explained, graded: bool) -> list[Finding]:
    def counts(theme: Theme) -> str:
        losses, wins = explained["losses_read"], explained["wins_read"]
        lost, won = ("that did not pass", "that passed") if graded else ("losses", "wins")
        text = (
            f"{theme['count']:,} of {losses:,} {lost}, and {theme['in_wins']:,} of {wins:,} {won}"
        )
        if graded:
            return text
        shown = "is" if theme["particular"] else "is not shown to be"
        return (
            f"{text}. The other side has it in {theme['in_others']:,} of those pairs, so it "
            f"{shown} particular to {explained['system']}"
        )

    themes = [
        Finding(t["name"], counts(t), t["ids"], t["description"], t["evidence"], t["change"])
        for t in summary["themes"]
    ]
    if rest := explained["unexplained"]:
        themes.append(
            Finding("Unexplained", f"{len(rest):,} of {explained['losses_read']:,}", rest)
        )
    return themes
