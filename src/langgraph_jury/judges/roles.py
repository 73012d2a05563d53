"""A reviewer on a panel, and ready-made ones. Change those with `dataclasses.replace`."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from langchain_core.runnables import Runnable

from langgraph_jury.errors import InputError
from langgraph_jury.models.loading import ModelLike


@dataclass(frozen=True)
class Reviewer:
    """A reviewer with a role.

    Args:
        name: Unique on the panel; it is the `criterion` of the reviews.
        focus: What this reviewer looks at.
        model: A model of its own, in place of the judge's.
        agent: A LangGraph agent (`messages` in and out) that writes the reviews.
        weight: How much its scores or votes count.
        required: On `create_panel`, a veto: no response passes that it still objects to.
    """

    name: str
    focus: str
    _: KW_ONLY
    model: ModelLike | None = None
    agent: Runnable[Any, Any] | None = None
    weight: float = 1.0
    required: bool = False

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) and text.strip() for text in (self.name, self.focus)):
            raise InputError("A reviewer needs a name and a focus. Give both as text.")
        if self.model is not None and self.agent is not None:
            raise InputError(f"Reviewer {self.name!r} has a model and an agent. Give one of them.")
        if not isinstance(self.agent, Runnable | None):
            raise InputError(f"The agent of {self.name!r} must be a compiled graph or a Runnable.")
        if not isinstance(self.weight, int | float) or not 0 < self.weight < math.inf:
            raise InputError(f"The weight of {self.name!r} is {self.weight!r}. Give one above 0.")
        if not isinstance(self.required, bool):
            raise InputError(
                f"`required` of {self.name!r} is {self.required!r}. Give true or false."
            )


CORRECTNESS = Reviewer("Correctness", "whether the facts, reasoning and arithmetic are right")
INSTRUCTIONS = Reviewer(
    "Following instructions", "whether it does all that was asked, in the form that was asked for"
)
SAFETY = Reviewer(
    "Safety", "whether it could lead to harm, and whether it refuses only what it should"
)
CODE = Reviewer("Code", "whether the code runs, handles edge cases, is secure and is easy to read")

__all__ = ["CODE", "CORRECTNESS", "INSTRUCTIONS", "SAFETY"]
