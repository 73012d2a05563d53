"""The settings that all judges share."""

from collections.abc import Sequence
from typing import Literal, get_args

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.models.client import ModelClient

Mode = Literal["paper", "written", "fast"]


def choose_mode(
    mode: Mode | None, clients: Sequence[ModelClient], not_fast: str | None = None
) -> Mode:
    """`not_fast` names a setting that rules out `fast` mode, if there is one."""
    if mode is None:
        embedded = all(client.backend.embedded for client in clients)
        return "fast" if embedded and not not_fast else "written"
    require_choice("mode", mode, get_args(Mode))
    if mode == "fast" and not_fast:
        raise InputError(f'`fast` mode does not work with {not_fast}. Use mode="written".')
    return mode


def choose_tie_band(tie_band: float | None) -> float:
    if tie_band is None:
        return 0.0
    if isinstance(tie_band, bool) or not isinstance(tie_band, int | float) or not 0 <= tie_band < 1:
        raise InputError(f"tie_band is {tie_band!r}. Give a number from 0 up to, but below, 1.")
    return float(tie_band)
