"""Reasons why a run cannot pass any gate, whatever its win rate.

Each function takes the summary and the gate's `max_failed`. It returns the cause and the remedy, or
None if that obstacle is absent.
"""

from langgraph_jury.errors import option
from langgraph_jury.records.kinds import GRADES, KINDS, PAIRS, Kind
from langgraph_jury.records.summary import Summary
from langgraph_jury.stats.answers import NEARLY_ALL
from langgraph_jury.stats.controls import MIN_CONTROLS, judge_fails_controls, passed_controls
from langgraph_jury.stats.win_rate import MIN_QUESTIONS

MIN_DECISIVE_LABELS = 20
MIN_FALSE_PASSES = 5

_ROUNDING = 1e-12


def first_obstacle(summary: Summary, max_failed: float) -> str | None:
    own = (grader_is_unsound,) if _kind(summary) is GRADES else _FOR_PAIRS
    obstacles = (*_FOR_ANY_RUN, *own, one_answer)
    return next(filter(None, (each(summary, max_failed) for each in obstacles)), None)


def _kind(summary: Summary) -> Kind:
    return KINDS[summary.get("kind", PAIRS.name)]


def _size(summary: Summary) -> int:
    return summary["responses"] if _kind(summary) is GRADES else summary["pairs"]


def unfinished(summary: Summary, max_failed: float) -> str | None:
    if not summary["finished"]:
        flag = f" If it asks systems, add {option('resume', True)}."
        return f"The run is unfinished. Repeat the command that began it.{flag}"
    if not summary["last_command_finished"]:
        return (
            "The last command on this folder did not finish, so these results are from before it. "
            "Mend what stopped it, and repeat it."
        )
    return None


def empty(summary: Summary, max_failed: float) -> str | None:
    kind = _kind(summary)
    if _size(summary) or summary["unanswered"] or summary["void"]:
        return None
    return f"The run is empty. {kind.command.capitalize()} some {kind.items} first."


def too_many_failures(summary: Summary, max_failed: float) -> str | None:
    if summary["failed_share"] <= max_failed + _ROUNDING:
        return None
    causes, remedies = [], []
    if summary["unanswered"]:
        causes.append(unanswered_questions(summary))
        remedies.append("supply the missing answers")
    if summary["void"]:
        causes.append(void_questions(summary))
        remedies.append(f"give {option('user')} a stronger model")
    kind, partial = _kind(summary), summary.get("partial_unchecked", summary["partial"])
    for count, fate in [(summary["failed"], "failed"), (partial, "lost a review")]:
        if count:
            causes.append(f"{count:,} of {_size(summary):,} {kind.items} {fate}")
    if summary["failed"] or partial:
        remedies.append(f"{kind.command} those {kind.items} again by repeating the command")
    resume = (
        f" With {option('resume', True)}, the answers so far are kept."
        if summary.get("by_system")
        else ""
    )
    return (
        f"{'; '.join(causes)}. That is {summary['failed_share']:.1%} of the run, and "
        f"{option('max_failed')} allows {max_failed:.1%}. {' and '.join(remedies).capitalize()}, "
        f"or raise {option('max_failed')}.{resume}"
    )


def outdated_sample(summary: Summary, max_failed: float) -> str | None:
    if not summary.get("sample_outdated"):
        return None
    return (
        "The run has changed since its random sample was drawn. "
        f"Label a new one from `review`, or take the old out with {option('drop_labels', 'NAME')}."
    )


def too_few_questions(summary: Summary, max_failed: float) -> str | None:
    asked = (summary.get("correction") or summary)["questions"]
    if asked >= MIN_QUESTIONS:
        return None
    verb = _kind(summary).command.capitalize()
    source, remedy = (
        ("labelled random sample", "Label a larger random sample from `review`.")
        if summary.get("correction")
        else ("run", f"{verb} more questions; repeats of one count once.")
    )
    return f"The {source} covers only {asked} of the {MIN_QUESTIONS} questions needed. {remedy}"


def one_answer(summary: Summary, max_failed: float) -> str | None:
    if not (names := summary["one_answer"]):
        return None
    return (
        f"Nearly every question got the same answer from {' and from '.join(names)}, as happens "
        "when a system is down. Read that answer in the report. If it is right, add references or "
        "a function criterion that show so."
    )


def judge_ties_everything(summary: Summary, max_failed: float) -> str | None:
    pairs, ties = summary["orders"]["pairs"], summary["orders"]["all_ties"]
    if passed_controls(summary["controls"]) or summary["correction"]:
        return None
    if pairs < MIN_CONTROLS or ties < NEARLY_ALL * pairs:
        return None
    return (
        f"The judge ties {ties:,} of {pairs:,} pairs with different responses, and has passed no "
        "controls, so it may be unable to tell any two apart. Test it with "
        f"{option('controls', True)}, or use a stronger judge."
    )


def judge_follows_position(summary: Summary, max_failed: float) -> str | None:
    if passed_controls(summary["controls"]):
        return None  # A sound judge's two orders also disagree when the systems are equal.
    pairs, disagree, ties = (summary["orders"][key] for key in ("pairs", "disagree", "ties"))
    of = f"of {pairs:,} pairs with different responses"
    if ties > pairs / 2:
        finding = f"{ties:,} {of} tie because the two orders of reading disagree"
    # Averaged probabilities seldom tie exactly: there, following position gives random winners.
    elif (
        disagree > pairs / 2 and summary["decision"] == "inconclusive" and not summary["correction"]
    ):
        finding = f"the two orders of reading disagree on {disagree:,} {of}, and neither side leads"
    else:
        return None
    test = (
        f", or test this one with {option('controls', True)}" if summary["controls"] is None else ""
    )
    return (
        f"The judge follows position: {finding}. That does not show that the systems are equal. "
        f"Use a stronger judge{test}."
    )


def labels_decide(summary: Summary) -> bool:
    """Whether the result holds however bad the judge is."""
    return bool(summary["correction"]) or summary["checked"] == summary["pairs"]


def judge_contradicts_labels(summary: Summary, max_failed: float) -> str | None:
    return None if labels_decide(summary) else contradiction(summary)


def grader_is_unsound(summary: Summary, max_failed: float) -> str | None:
    if not (fault := summary["grader_fault"]):
        return None
    return (
        f"The grader {fault}. Use a stronger model or other criteria, or fit its threshold with "
        "`calibrate`."
    )


def grader_fault(summary: Summary) -> str | None:
    """What the labels show to be wrong with a grader on whose grades the result still rests."""
    count, of = summary["false_passes"]["count"], summary["false_passes"]["of"]
    labels, right = summary["decisive_labels"]["labels"], summary["decisive_labels"]["right"]
    if summary["checked"] == summary["responses"]:
        return None
    if count >= MIN_FALSE_PASSES and count > of / 2:
        return f"passes {count:,} of the {of:,} responses that people fail"
    return f"agrees with only {right:,} of {labels:,} labels" if contradiction(summary) else None


_FOR_ANY_RUN = (unfinished, empty, too_many_failures, outdated_sample, too_few_questions)
_FOR_PAIRS = (
    judge_fails_controls,
    judge_follows_position,
    judge_contradicts_labels,
    judge_ties_everything,
)


def contradiction(summary: Summary) -> str | None:
    """A sentence on it, if the judge does worse on the labels than a coin would."""
    labels, right = summary["decisive_labels"]["labels"], summary["decisive_labels"]["right"]
    if labels < MIN_DECISIVE_LABELS or right >= labels / 2:
        return None
    return (
        f"The judge agrees with only {right:,} of {labels:,} labels that choose a side, which is "
        "no better than chance. Use a stronger judge, or correct its win rate by labelling a "
        "random sample from `review`."
    )


def unanswered_questions(summary: Summary) -> str:
    """How many questions lack an answer, and whose."""
    whose = ", ".join(f"{count:,} by {name}" for name, count in summary["unanswered_by"].items())
    return (
        f"{summary['unanswered']:,} of {summary['input_questions']:,} questions went unanswered"
        + (f" ({whose})" if whose else "")
    )


def void_questions(summary: Summary) -> str:
    return (
        f"{summary['void']:,} of {summary['input_questions']:,} questions lost a conversation to "
        "a fault of the simulated user"
    )
