"""Pauses a graph so that a person can decide a pair."""

from collections.abc import Sequence
from typing import Any

from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import interrupt

from langgraph_jury.errors import SetupError
from langgraph_jury.judges.reviewing.showing import PairData
from langgraph_jury.judges.reviewing.verdicts import NAMES
from langgraph_jury.records import Label


def require_checkpointer(needed_by: str) -> None:
    """Raise unless the running graph has a checkpointer, its own or a parent's."""
    if not get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER):
        raise SetupError(
            f"{needed_by} pauses the graph, which needs a checkpointer. Pass `checkpointer` "
            "to this judge or to its parent graph, and run it with a thread_id."
        )


def ask_a_person(pair: PairData, reviews: Sequence[dict[str, Any]]) -> Label:
    """An invalid label pauses again. Raising would replay the same label at every resume."""
    shown: dict[str, Any] = {"pair": pair, "reviews": reviews}
    answer: Any
    while (answer := str(interrupt(shown)).strip().lower()) not in NAMES:
        shown = shown | {"error": f'{answer!r} is not a label. Resume with "a", "b" or "tie".'}
    label: Label = answer
    return label
