"""What is raised. A fault of one pair is not here: that is a failed verdict."""

from collections.abc import Iterable
from typing import Any


class SetupError(RuntimeError):
    """Nothing can be judged until the set-up changes: no server, a bad key, an unknown model."""


class ServerGoneError(SetupError):
    """A server that had answered has stopped. A run can be resumed once it is back."""


class CostLimitError(SetupError):
    """A run has spent what it was allowed to. It can be resumed."""


class InputError(ValueError):
    """An argument, a pair or a file is wrong. The message names the cause and the remedy."""


def missing_extra(feature: str, extra: str) -> SetupError:
    """The error for a feature whose optional packages are not installed."""
    return SetupError(
        f"{feature} needs the '{extra}' extra. In a clone of langgraph-jury, run: "
        f'pip install ".[{extra}]" (as a requirement, it is langgraph-jury[{extra}]).'
    )


def require_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    """Raise unless `value` is one of `choices`."""
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"Unknown {name} {value!r}. Use one of: {', '.join(allowed)}.")


def require_count(name: str, value: Any, least: int = 1, most: int | None = None) -> None:
    """Raise unless `value` is a whole number in range."""
    whole = isinstance(value, int) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}. Give a whole number {bounds}.")
