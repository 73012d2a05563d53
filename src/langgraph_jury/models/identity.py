"""What tells one model from another in a cache or a run folder, without any secret."""

import re
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableBinding

_NOT_IDENTITY = re.compile(
    r"key|secret|password|credential|(^|_)token$|auth|header|client|proxy|url|base$|endpoint"
    r"|timeout|retries|stream|verbose|^(tags|metadata|cache|profile|keep_alive)$",
    re.IGNORECASE,
)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | bool)


def public_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that can change a model's answers. Where and how it is reached cannot."""
    return {
        name: public_settings(value) if isinstance(value, Mapping) else value
        for name, value in options.items()
        if not _NOT_IDENTITY.search(str(name)) and (isinstance(value, Mapping) or _is_plain(value))
    }


def identity_of(model: Any) -> tuple[str, dict[str, Any]]:
    """The name and the settings of a LangChain model object."""
    if isinstance(model, RunnableBinding):
        name, settings = identity_of(model.bound)
        return name, settings | public_settings(model.kwargs)
    given = {field: getattr(model, field) for field in getattr(model, "model_fields_set", ())}
    settings = public_settings(getattr(model, "_identifying_params", None) or given)
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    name = next((name for name in names if isinstance(name, str)), "")
    settings.pop("model", None)
    return type(model).__name__ + (f":{name}" if name else ""), settings
