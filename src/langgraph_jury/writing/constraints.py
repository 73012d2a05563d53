"""The user's own checks, and the record in which the writer reports."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel, Field

from langgraph_jury.bsm.tree import Tree
from langgraph_jury.errors import InputError
from langgraph_jury.models.faults import describe
from langgraph_jury.records import Status, Usage

Check = Callable[[str], str | bool | None]
"""Passes with None or True. Fails with False, or with a complaint that the model is shown."""


class Writing(BaseModel):
    text: str | None
    missing: list[str] = Field(description="Concepts left out, then complaints of failed checks.")
    tree: Tree
    status: Status
    error: str | None
    usage: Usage


def complaints(text: str, checks: Sequence[Check]) -> list[str]:
    """What the user's checks hold against a text."""
    found = []
    for check in checks:
        name = getattr(check, "__name__", "a check")
        try:
            outcome = check(text)
        except Exception as error:
            raise InputError(f"The check {name} raised {describe(error)}. Mend it.") from error
        if isinstance(outcome, str):
            found += [outcome] if outcome else []
        elif outcome is not None and not outcome:
            found.append(f"It fails the check {name}.")
    return found
