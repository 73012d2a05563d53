"""What tells one model from another in a cache or a run folder, without any secret."""

import re
from collections.abc import Mapping
from typing import Any

from langgraph_jury.models.objects import bound_options, unwrapped
from langgraph_jury.models.secrets import SECRET_NAME, URL_WITH_PASSWORD, is_secret_parameter

_CONNECTION = re.compile(
    r"header|client|proxy|url|base$|endpoint|timeout|retries|stream|verbose"
    r"|^(tags|metadata|cache|profile|keep_alive)$",
    re.IGNORECASE,
)


def public_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that can change a model's answers. Where and how it is reached cannot."""
    kept = {}
    for name, value in options.items():
        if _CONNECTION.search(str(name)) or SECRET_NAME.search(str(name)):
            continue
        if isinstance(value, Mapping) and "query" in str(name):
            value = {key: part for key, part in value.items() if not is_secret_parameter(key, part)}
        if isinstance(value, Mapping):
            kept[name] = public_settings(value)
        elif _is_public(value):
            kept[name] = value
    return kept


def _is_public(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_public, value))
    if isinstance(value, str):
        return not URL_WITH_PASSWORD.search(value)
    return isinstance(value, int | float)


def identity_of(wrapped: Any) -> tuple[str, dict[str, Any]]:
    """The name and the settings of a LangChain model object."""
    model = unwrapped(wrapped)
    given = {field: getattr(model, field) for field in getattr(model, "model_fields_set", ())}
    # LangChain has every model define this, and wrappers pass it on. A test pins its results.
    settings = public_settings(getattr(model, "_identifying_params", None) or given)
    settings.pop("model", None)
    name = ":".join(filter(None, [type(model).__name__, model_name(model)]))
    return name, settings | public_settings(bound_options(wrapped))


def model_name(model: Any) -> str:
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), "")
