"""Figures and names as the terminal, the page and Markdown all write them."""

from collections.abc import Sequence
from typing import Any

from langgraph_jury.files.remarks import counted
from langgraph_jury.stats.summary import Summary


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def span(interval: Sequence[float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def dollars(cost: float | None) -> str:
    """A cost, with enough digits that a small one does not look free."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def usage(used: dict[str, Any]) -> str:
    """Calls, tokens and cost, as part of a sentence."""
    tokens = f"{used['input_tokens']:,} tokens in and {used['output_tokens']:,} out"
    return f"{counted(used['calls'], 'call')}, {tokens}; cost {dollars(used.get('cost'))}"


def side_names(summary: Summary) -> tuple[str, str]:
    """The two systems, the baseline first. They are A and B only if the pairs name none."""
    a, b = summary["systems"] if len(summary["systems"]) == 2 else ("A", "B")
    return a, b


def votes_by(count: int, models: Sequence[str]) -> str:
    """So many labels, called human only if no model gave any."""
    if models:
        return f"{counted(count, 'label')} (model-labelled: {', '.join(models)})"
    return counted(count, "human vote")


def gate_line(gate: dict[str, Any]) -> str:
    return f"Gate '{gate['rule']}' {'passed' if gate['passed'] else 'not passed'}. {gate['reason']}"
