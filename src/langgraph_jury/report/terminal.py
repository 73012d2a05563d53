"""The summary in the terminal, in the order of the page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from langgraph_jury.records import Row, Usage
from langgraph_jury.records.cases import Coverage, coverage_of
from langgraph_jury.records.summary import Summary
from langgraph_jury.report import against, judge_checks, tables, wording
from langgraph_jury.report.opening import is_graded, opening
from langgraph_jury.report.why import Finding, why
from langgraph_jury.report.wording import percent, question_excerpt, side_names, span
from langgraph_jury.stats.agreement import agreement, label_models, votes
from langgraph_jury.stats.labels import Checked
from langgraph_jury.stats.resampling import question_numbers
from langgraph_jury.stats.summary import RunFacts, overview, without_texts
from langgraph_jury.text import one_line, printable, some

_MOST_CHANGES = 10


def short_summary(
    rows: Iterable[Row],
    *,
    coverage: Coverage | None = None,
    baseline: str | None = None,
    seed: int = 0,
    extra: Mapping[str, Any] | None = None,
) -> RenderableType:
    """`closing_summary` from one pass over judged pairs. `extra` adds fields to their summary."""
    brief, labelled, usage = [], [], Usage()
    facts = RunFacts(coverage=coverage or coverage_of(rows), baseline=baseline)
    for row in rows:
        brief.append(without_texts(row, facts.coverage.stop_rule))
        usage += Usage(**row.get("usage", {}))
        if row["winner"] and votes(row):
            labelled.append({name: row.get(name) for name in ("winner", "label", "metadata")})
    summary = overview(brief, question_numbers(brief), Checked(), facts, seed) | {
        "usage": usage.model_dump(),
        "agreement": agreement(labelled),
        "agreement_on": None,
        "votes": sum(len(votes(row)) for row in labelled),
        "label_models": label_models(labelled),
    }
    return closing_summary(summary | dict(extra or {}))


def closing_summary(summary: Summary) -> RenderableType:
    """The decision, any ranking and the warnings: the few lines that end a run."""
    warnings = [line(f"Warning: {warning}", "yellow") for warning in summary["warnings"]]
    return Group(_spaced([_opening(summary), *_ranking(summary)]), *warnings)


def long_summary(summary: Summary) -> RenderableType:
    """All of the summary but its warnings, which belong on standard error."""
    if is_graded(summary):
        return _spaced([_opening(summary), *_why(summary), *_systems(summary), *_grades(summary)])
    parts = (_why, _ranking, _losses, _systems, _changes, _win_rates, _judge)
    return _spaced([_opening(summary), *(each for part in parts for each in part(summary))])


def table(
    header: Sequence[str],
    lines: Iterable[Sequence[str]],
    last_is_text: bool = False,
    all_text: bool = False,
) -> Table:
    """The first column is text, and the others are figures."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(header, 1):
        figure = place > 1 and not all_text and not (last_is_text and place == len(header))
        drawn.add_column(
            line(name), justify="right" if figure else "left", no_wrap=figure, overflow="fold"
        )
    for cells in lines:
        drawn.add_row(*map(line, cells))
    return drawn


def line(text: str, style: str = "") -> Text:
    """On one line, so that a name cannot pass for a line of the summary."""
    return Text(printable(text).replace("\n", " "), style)


def _spaced(sections: Sequence[RenderableType]) -> Group:
    return Group(*[part for section in sections for part in (Text(), section)][1:])


def _opening(summary: Summary) -> Group:
    said = opening(summary)
    parts = [line(said.headline, "bold"), *map(line, said.evidence + said.judge + said.labels)]
    if said.gate and (gate := summary["gate"]):
        parts.append(line(said.gate, "bold green" if gate["passed"] else "bold red"))
    return Group(*parts, *(line(text, "dim") for text in said.run))


def _why(summary: Summary) -> Iterator[RenderableType]:
    if not (found := why(summary)):
        return

    def finding(each: Finding) -> Iterator[RenderableType]:
        yield Text.assemble(line(each.title, "bold"), line(f": {each.counts}."))
        said = [each.description, *(f'"{one["quote"]}"' for one in each.evidence[:1])]
        said += [each.change and f"Try: {each.change}", f"Rows: {some(each.ids, 5, ', ')}"]
        yield from (Padding(line(text), (0, 2), expand=False) for text in said if text)

    facts, themes = (
        [x for each in own for x in finding(each)] for own in (found.facts, found.themes)
    )
    source = [line(found.source, "dim")] if found.source else []
    yield Group(line(found.title, "bold underline"), *facts, *source, *themes)


def _losses(summary: Summary) -> Iterator[RenderableType]:
    if lost := [pair for pair in summary["worst_pairs"] if pair["winner"] == "a"]:
        lines = ([one_line(p["question"], 60), one_line(p["id"], 20), p["reason"]] for p in lost)
        header = [f"{side_names(summary)[1]}'s clearest losses", "Id", "Why"]
        yield table(header, lines, all_text=True)


def _ranking(summary: Summary) -> Iterator[RenderableType]:
    if not (ranking := summary.get("ranking")):
        return
    grouped = ranking[-1]["group"] > 1
    lines = (
        [
            entry["name"] + (f" (group {entry['group']})" if grouped else ""),
            f"{entry['rating']:.0f}",
            "{:.0f} to {:.0f}".format(*entry["interval"]),
            *(f"{entry[count]:,}" for count in ("wins", "ties", "losses", "pairs")),
        ]
        for entry in ranking
    )
    yield table(["System", "Rating", "95% interval", "Won", "Tied", "Lost", "Pairs"], lines)
    if rates := [
        [
            entry["name"] + (" (from the ratings)" if rate.get("from_ratings") else ""),
            percent(rate["win_rate_b"]),
            span(rate["interval"]),
            f"{rate['pairs']:,}",
        ]
        for entry in ranking
        if (rate := entry["against_baseline"])
    ]:
        yield table([f"Against {summary['baseline']}", "Win rate", "95% interval", "Pairs"], rates)


def _systems(summary: Summary) -> Iterator[RenderableType]:
    if systems := summary["by_system"]:
        caption = f"{tables.SYSTEMS_CAPTION} {tables.trade_off(systems)}"
        yield Group(table(*tables.systems_table(summary)), line(caption.strip()))


def _changes(summary: Summary) -> Iterator[RenderableType]:
    if not (changes := summary["against"]):
        return
    parts: list[RenderableType] = [line(against.overview(changes, summary["systems"]))]
    if changes["changed"]:
        parts.append(table(against.HEADER, against.table(changes, _MOST_CHANGES), all_text=True))
    if (more := len(changes["changed"]) - _MOST_CHANGES) > 0:
        parts.append(line(f"And {more:,} more, which the JSON summary lists."))
    yield Group(*parts)


def _win_rates(summary: Summary) -> Iterator[RenderableType]:
    a, b = side_names(summary)
    estimates = tables.rate_estimates(summary)
    if len(estimates) > 1:
        lines = ([e["title"], percent(e["win_rate_b"]), span(e["interval"])] for e in estimates)
        yield table([f"{b}'s win rate", "", "95% interval"], lines)
    for field, groups in tables.by_field(summary).items():
        lines = (
            [
                group["title"],
                "/".join(str(group[count]) for count in ("wins_b", "ties", "wins_a")),
                percent(group["win_rate_b"]),
                span(group["interval"]),
                {"a": a, "b": b, "inconclusive": "?"}[group["decision"]],
            ]
            for group in groups
        )
        header = [f"{b} by {field}", "Won/tied/lost", "Win rate", "95% interval", "Better"]
        yield table(header, lines, last_is_text=True)
    if advice := tables.criteria_advice(summary):
        yield line(advice)


def _judge(summary: Summary) -> Iterator[RenderableType]:
    if stages := judge_checks.stages(summary):
        yield table(judge_checks.STAGES_HEADER, stages)
    if measures := judge_checks.measures(summary):
        yield table(["The judge", "", ""], measures, last_is_text=True)
    if curve := summary["checking_curve"]:
        lines = (
            [f"{point['checked']:.0%}", percent(point["by_doubt"]), percent(point["at_random"])]
            for point in curve[:11:2]
        )
        yield table(["Agreement after checking", "Least certain first", "At random"], lines)


def _grades(summary: Summary) -> Iterator[RenderableType]:
    for field, groups in wording.grade_breakdowns(summary).items():
        lines = (
            [
                group["name"],
                f"{group['responses'] - group['failed']:,}",
                wording.score(group["mean_score"]),
                wording.score_span(group["interval"]),
                percent(group["pass_rate"]),
            ]
            for group in groups
        )
        passed = "Met" if field == "criterion" else "Passed"
        yield table([field.capitalize(), "Graded", "Mean", "95% interval", passed], lines)
    title, rows = wording.worst_grades(summary)
    if worst := [
        [
            one_line(question_excerpt(row["question"]), 60),
            one_line(row["id"], 20),
            wording.score(row["score"]),
            one_line(wording.shortcoming(row["explanation"]), 160),
        ]
        for row in rows
    ]:
        yield table([title, "Id", "Score", "Why"], worst, all_text=True)
