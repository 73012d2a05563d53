"""What every report begins with: the decision, how sure it is, the judge, the gate and the run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph_jury.records import Usage
from langgraph_jury.records.messages import ENDINGS
from langgraph_jury.records.summary import Summary
from langgraph_jury.report import judge_checks, wording
from langgraph_jury.report.wording import gate_line, percent, side_names, span, usage
from langgraph_jury.stats.obstacles import labels_decide, unanswered_questions, void_questions
from langgraph_jury.stats.ranking import open_neighbours
from langgraph_jury.stats.win_rate import MIN_QUESTIONS
from langgraph_jury.text import counted, listed, some

# Above this share of unanswered, failed or partly judged pairs, the headline says so.
_MUCH_MISSING = 0.1


@dataclass(frozen=True)
class Opening:
    """Sentences, in the order in which they are shown."""

    headline: str
    evidence: list[str]
    judge: list[str]
    labels: list[str]
    gate: str | None
    run: list[str]


def opening(summary: Summary) -> Opening:
    """For a summary of any kind: two systems, a ranking or grades."""
    if is_graded(summary):
        headline = wording.grade_headline(summary, _caveat(summary))
        evidence = wording.grade_evidence(summary)
    else:
        headline, evidence = _headline(summary), list(_evidence(summary))
    evidence += [*_reliability(summary), *_conversations(summary)]
    if summary["truncated"]:
        evidence.append(f"Answers cut short by a limit or a filter: {summary['truncated']:,}.")
    if summary["subset"]:
        evidence.append(f"This covers only {summary['subset']}.")
    if (stopped := summary["stopped_early"]) is not None and summary["questions"]:
        # The gate `not-worse` can be settled while neither side is shown to be better.
        is_open = summary.get("decision") == "inconclusive"
        why = "it had enough questions for its own gate" if is_open else "the result was clear"
        what = f"stopped early, as {why}" if stopped else "was free to stop early"
        evidence.append(f"The run {what}. Its main interval allows for that.")
    gate = summary.get("gate")
    judge, labels = judge_checks.findings(summary), judge_checks.on_the_labels(summary)
    return Opening(
        headline, evidence, judge, labels, gate_line(gate) if gate else None, _run(summary)
    )


def _reliability(summary: Summary) -> Iterator[str]:
    named: Sequence[Any] | None = summary.get("by_model") or summary.get("by_system")
    groups, graded = named or [summary], is_graded(summary)
    for each in groups:
        whose = ""
        if groups[1:] or not graded:
            # Without a list of systems, a comparison's summary has only the candidate's rates.
            whose = f" by {each['name'] if named else side_names(summary)[1]}"
        if len(rates := each.get("pass_k", ())) > 1:
            shares = ", ".join(f"{percent(rate)} for {k}" for k, rate in enumerate(rates, 1))
            yield f"The chance that k attempts{whose} at a question all pass is {shares}."
        elif rates and not graded:
            yield f"Of the answers{whose}, {percent(rates[0])} pass every check."


def _conversations(summary: Summary) -> Iterator[str]:
    for each in summary.get("by_system", ()):
        if set(ended := each.get("ended", {})) - {"script"}:
            counts = (
                f"{words.lower()} in {ended[k]:,}" for k, words in ENDINGS.items() if k in ended
            )
            yield f"In the conversations with {each['name']}, {', '.join(counts)}."
        if retried := each.get("retried"):
            yield f"Conversations with {each['name']} that were void at the first try: {retried:,}."
    if summary["void"]:
        yield f"{void_questions(summary)}. Those are in no figure."


def is_graded(summary: Summary) -> bool:
    return summary.get("kind") == "grades"


def _headline(summary: Summary) -> str:
    ranked = summary["ranking"] is not None
    if ranked and not summary["ranking"]:
        return "No ranking could be made."
    if not ranked and summary["win_rate_b"] is None:
        return "Inconclusive: no pair has been judged."
    a, b = side_names(summary)
    if summary["systems"] and summary["baseline"]:
        a += " (the baseline)"
    fault = judge_checks.fault(summary)
    if fault and not labels_decide(summary):
        subject = f"ranking of {len(summary['ranking'] or ())} systems" if ranked else None
        return f"No reliable {subject or f'result for {b} against {a}'}: the judge {fault}."

    caveat = _caveat(summary)
    if ranked:
        finding = _ranking_headline(summary)
        return f"{finding}. But {caveat}." if caveat else f"{finding}."
    if summary["decision"] == "inconclusive":
        unfinished = "" if summary["finished"] else " The run is unfinished."
        return f"Inconclusive: neither {b} nor {a} is shown to be better.{unfinished}"
    better, worse = (b, a) if summary["decision"] == "b" else (a, b)
    if caveat:
        return f"{better} leads {worse}, but {caveat}."
    if judge_checks.swayed_by_length(summary):
        return f"By this judge {better} is better than {worse}, but length alone may explain it."
    source = f" Only the labels show it: the judge {fault}." if fault else ""
    return f"{better} is better than {worse}.{source}"


def _caveat(summary: Summary) -> str | None:
    """What a reader of the headline alone must not miss."""
    if not summary["finished"]:
        return "the run is unfinished"
    if not summary["last_command_finished"]:
        return "a later command did not finish"
    if summary["failed_share"] > _MUCH_MISSING:
        return f"{summary['failed_share']:.0%} of the run is unanswered or not fully judged"
    if summary["one_answer"] and summary["questions"] >= MIN_QUESTIONS:
        return f"{summary['one_answer'][-1]} gave one answer to nearly every question"
    if not is_graded(summary) and judge_checks.swayed_by_order(summary):
        return "the judge is easily swayed by order"
    return None


def _evidence(summary: Summary) -> Iterator[str]:
    a, b = side_names(summary)
    won = f"{b} won {summary['wins_b']:,}, {a} won {summary['wins_a']:,}, "
    if summary["ranking"] is not None:
        won = ""
        yield from _ranking_evidence(summary)
    elif summary["win_rate_b"] is not None:
        rate = f"{percent(summary['win_rate_b'])} (95% interval {span(summary['interval'])})"
        how = "with ties counting half"
        if correction := summary["correction"]:
            how = f"corrected by labels on a random sample of {correction['pairs']:,}"
        yield f"{b}'s win rate is {rate}, {how}."
        yield _meaning(summary)
    total = f"{counted(summary['pairs'], 'pair')} on {counted(summary['questions'], 'question')}"
    yield f"Of {total}: {won}{summary['ties']:,} tied, {summary['failed']:,} failed."
    if summary["identical"]:
        yield f"The responses are identical in {counted(summary['identical'], 'pair')}."
    if missed := summary["missed_required"]:
        names = listed(summary["missed_criteria"], 5)
        yield f"In {counted(missed, 'pair')}, only {b} misses a required criterion: {names}."
    if not summary["systems"] and summary["pairs"]:
        yield "A is the baseline."
    if summary["partial"]:
        yield f"Some reviews failed on {counted(summary['partial'], 'pair')}."
    if summary["unanswered"]:
        yield f"{unanswered_questions(summary)}."


def _meaning(summary: Summary) -> str:
    """The interval in plain words."""
    asked = (summary["correction"] or summary)["questions"]
    if asked < MIN_QUESTIONS:
        source = "the labelled sample" if summary["correction"] else "this run"
        return f"A decision takes {MIN_QUESTIONS} questions, and {source} has {asked}."
    if summary["decision"] == "inconclusive":
        return "The interval includes 50%, so any lead could be chance."
    side = "above" if summary["decision"] == "b" else "below"
    return f"The whole interval is {side} 50%, so the gap is unlikely to be chance."


def _run(summary: Summary) -> list[str]:
    run: dict[str, Any] = summary.get("run") or {}
    role = "grader" if is_graded(summary) else "judge"
    lines = []
    if run:
        began = f", begun on {run['created'][:10]}" if run["created"] else ""
        lines.append(f"Run '{run['name']}'{began}.")
    if run.get("ignored"):
        lines.append(
            f"Fields with these names are left out of the responses: {listed(run['ignored'])}."
        )
    who = f"The {role}, {run['judge']}," if run.get("judge") else f"The {role}"
    if summary.get("stages") and run.get("judge"):
        who = f"The cascade that starts with {run['judge']}"
    if summary["usage"]["calls"]:
        lines.append(f"{who} used {usage(summary['usage'])}.")
    elif run.get("judge") == "none":
        lines.append("Every criterion is a function, so no model judged.")
    elif run.get("judge"):
        lines.append(f"The {role} is {run['judge']}.")
    spent = (Usage(**each.get("user_usage") or {}) for each in summary.get("by_system", ()))
    if (of_the_user := sum(spent, Usage())).calls:
        lines.append(f"The simulated user used {usage(of_the_user.model_dump())}.")
    return lines


def _ranking_headline(summary: Summary) -> str:
    """Without its full stop."""
    ranking = summary["ranking"] or []
    if ranking[-1]["group"] > 1:
        return f"The {len(ranking)} systems fall into {ranking[-1]['group']} groups that never met"
    first, second = ranking[0]["name"], ranking[1]["name"]
    if [first, second] in open_neighbours(ranking):
        return f"{first} ranks first of {len(ranking)} systems, too close to {second} to call"
    return f"{first} ranks first of {len(ranking)} systems"


def _ranking_evidence(summary: Summary) -> Iterator[str]:
    if not summary["ranking"]:
        return
    if close := [" and ".join(names) for names in open_neighbours(summary["ranking"])]:
        yield f"These neighbours cannot be told apart: {some(close, most=5)}."
    else:
        yield "Each system is shown to be better than the next."
    if summary["baseline"]:
        yield f"The baseline is {summary['baseline']}."
