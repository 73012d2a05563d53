"""Runs the user's own checks on a text."""

from collections.abc import Callable, Sequence

from langgraph_jury.errors import InputError
from langgraph_jury.models.faults import describe

Check = Callable[[str], str | bool | None]
"""Passes with None or True. Fails with False, or with a complaint that the model is shown."""


def complaints(text: str, checks: Sequence[Check]) -> list[str]:
    """One message for each check that the text fails."""
    found = []
    for check in checks:
        name = getattr(check, "__name__", "a check")
        try:
            outcome = check(text)
        except Exception as error:
            raise InputError(f"The check {name} raised {describe(error)}. Fix it.") from error
        if isinstance(outcome, str):
            found += [outcome] if outcome else []
        elif outcome is not None and not outcome:
            found.append(f"It fails the check {name}.")
    return found
