"""The file of `--panel`."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.judges import roles
from langgraph_jury.judges.reviewer import Reviewer
from langgraph_jury.models.loading import LoadedModel, load_model

_SEAT_KEYS = ("role", "name", "focus", "weight", "model", "base_url")


def read_panel(path: Path) -> list[Reviewer]:
    """The `[[reviewers]]` of a TOML file."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the panel {path} as TOML in UTF-8: {error}") from error
    seats = document.get("reviewers")
    tables = isinstance(seats, list) and seats and all(isinstance(seat, dict) for seat in seats)
    if not tables or len(document) > 1:
        raise InputError(
            f"{path} must hold one [[reviewers]] table for each seat, and nothing else. "
            "Give each a name and a focus, or a role."
        )
    models: dict[tuple[str, str | None], LoadedModel] = {}
    reviewers = []
    for number, seat in enumerate(document["reviewers"], 1):
        try:
            reviewers.append(_reviewer(seat, models))
        except InputError as error:
            raise InputError(f"{path}, reviewer {number}: {error}") from None
    return reviewers


def _reviewer(seat: dict[str, Any], models: dict[Any, LoadedModel]) -> Reviewer:
    for key, value in seat.items():
        require_choice("key", key, _SEAT_KEYS)
        if key != "weight" and not isinstance(value, str):
            raise InputError(f"{key} is {value!r}. Give text in quotes.")
    fields: dict[str, Any] = {key: seat[key] for key in ("name", "focus", "weight") if key in seat}
    if "model" in seat:
        spec, url = seat["model"], seat.get("base_url")
        fields["model"] = models.setdefault((spec, url), load_model(spec, base_url=url))
    elif "base_url" in seat:
        raise InputError("base_url needs a model beside it.")
    if "role" not in seat:
        return Reviewer(fields.pop("name", ""), fields.pop("focus", ""), **fields)
    require_choice("role", seat["role"].lower(), [name.lower() for name in roles.__all__])
    ready: Reviewer = getattr(roles, seat["role"].upper())
    return replace(ready, **fields)
