"""What a run shows about its own judge: from labels, controls and the two orders of reading."""

from langgraph_jury.records.summary import Summary
from langgraph_jury.report.wording import dollars, percent, span, votes_by
from langgraph_jury.stats import obstacles
from langgraph_jury.stats.controls import (
    MIN_CONTROLS,
    control_sentences,
    failed_controls,
    passed_controls,
)
from langgraph_jury.stats.obstacles import labels_decide
from langgraph_jury.text import counted, listed, some

STAGES_HEADER = ("Stage", "Pairs decided", "Share", "Failed", "Calls", "Cost")


def fault(summary: Summary) -> str | None:
    """If the judge is known to be unsound, what follows "the judge" in a sentence that says so."""
    if failed_controls(summary.get("controls")):
        return "failed its controls"
    if contradicted(summary):
        return "disagrees with most labels"
    if obstacles.judge_follows_position(summary, 0):
        return "follows position"
    return None


def contradicted(summary: Summary) -> bool:
    return obstacles.contradiction(summary) is not None


def swayed_by_order(summary: Summary) -> bool:
    """Whether the two orders disagree on most pairs, and nothing makes up for it."""
    mostly = summary["orders"]["disagree"] > summary["orders"]["pairs"] / 2
    return mostly and not labels_decide(summary) and not passed_controls(summary.get("controls"))


def swayed_by_length(summary: Summary) -> bool:
    """Whether the judge prefers padding, and the winner's lead is not shown at equal length."""
    controls, at_equal_length = summary.get("controls"), summary.get("length_controlled")
    if not controls or not at_equal_length or summary["decision"] == "inconclusive":
        return False
    padded = controls["padded"]
    likes_padding = padded["pairs"] >= MIN_CONTROLS and padded["wrong"] > padded["pairs"] / 2
    lead_is_gone = at_equal_length["decision"] != summary["decision"]
    return likes_padding and lead_is_gone and not labels_decide(summary)


def on_the_labels(summary: Summary) -> list[str]:
    """Whose they are, and what they changed."""
    if not (labellers := summary["labellers"]):
        return []
    names = some([f"{name} ({count:,})" for name, count in labellers.items()], 10, ", ")
    lines = [f"Labelled by {names}. A label is final on {counted(summary['checked'], 'row')}."]
    if overruled := summary["overruled"]:
        lines.append(f"Labels change the outcome of {counted(len(overruled), 'row')}.")
    if alone := summary.get("without_labels"):
        lines.append(f"Without them, {alone}.")
    if splits := summary["splits"]:
        lines.append(f"People are split on {counted(len(splits), 'row')}: {listed(splits, 3)}.")
    return lines


def findings(summary: Summary) -> list[str]:
    """The sentences under the headline."""
    lines, graded = [], summary.get("kind") == "grades"
    judge = "The grader" if graded else "The judge"
    if summary["agreement"] is not None:
        of = votes_by(summary["votes"], summary["label_models"])
        lines.append(f"{judge} agrees with {percent(summary['agreement'])} of {of}{_on(summary)}.")
    elif contradicted(summary):
        right, labels = (summary["decisive_labels"][key] for key in ("right", "labels"))
        lines.append(f"{judge} agrees with {right:,} of {labels:,} labels that choose a side.")
    elif summary["labellers"]:
        lines.append(f"{judge} is not checked: these labels are not a fair sample.")
    else:
        lines.append(f"{judge} is not checked against labels.")
    if graded and summary["votes"]:
        lines.append(
            "False passes: {count:,} of the {of:,} votes to fail.".format(**summary["false_passes"])
            + " False fails: {count:,} of the {of:,} votes to pass.".format(
                **summary["false_fails"]
            )
        )
    if summary["labelled_twice"]:
        lines.append(
            f"Labellers agree with each other on {percent(summary['people_agreement'])} of the "
            f"{counted(summary['labelled_twice'], 'row')} with several labels."
        )
    if graded:
        return lines
    if summary["reads_alone"]:
        lines.append("It reads each response alone, so their order cannot matter.")
    elif (bias := summary["position_bias"]) is not None:
        lines.append(f"Its two orders of reading disagree on {bias:.0%} of pairs.")
    if (summary.get("run") or {}).get("calibrated"):
        lines.append("It is calibrated.")
    lines += control_sentences(summary.get("controls"))
    if swayed_by_length(summary) and (rate := summary["length_controlled"]):
        figure = f"{percent(rate['win_rate_b'])} ({span(rate['interval'])})"
        lines.append(f"At equal length, the win rate is {figure}.")
    return lines


def measures(summary: Summary) -> list[tuple[str, str, str]]:
    """The name, value and meaning of each measure of the judge that the run allows."""
    votes = (
        f"of {votes_by(summary['votes'], summary['label_models'])}{_on(summary)} match the verdict"
    )
    if summary["agreement_interval"]:
        votes += f" ({span(summary['agreement_interval'])})"
    shorter = "of votes for the shorter response where the judge chose the longer"
    own = "agreement where one response is by the judge's model"
    known = [
        ("Agreement", "agreement", votes),
        ("Macro-F1", "macro_f1", "over wins, losses and ties"),
        ("Kappa", "kappa", "agreement beyond chance; 1 is perfect"),
        ("Length bias", "length_bias", shorter),
        ("Self-enhancement", "self_enhancement", own),
    ]
    if not summary["reads_alone"]:
        order = "of outcomes change with the order of the responses"
        known.insert(0, ("Position bias", "position_bias", order))
    return [
        (name, f"{value:.3f}" if key in ("macro_f1", "kappa") else percent(value), meaning)
        for name, key, meaning in known
        if isinstance(value := summary.get(key), int | float)
    ]


def stages(summary: Summary) -> list[list[str]]:
    """For a cascade, the cells under `STAGES_HEADER`."""
    return [
        [
            f"{number}. {stage['name']}",
            f"{stage['pairs']:,}",
            percent(stage["share"]),
            *(f"{stage[count]:,}" for count in ("failed", "calls")),
            dollars(stage["cost"]),
        ]
        for number, stage in enumerate(summary.get("stages") or [], 1)
    ]


def _on(summary: Summary) -> str:
    return " on a random sample" if summary["agreement_on"] == "random sample" else ""
