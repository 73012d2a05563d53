"""Looks inside a LangChain model object: what tells it from another, and its retry settings."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableSerializable
from langchain_core.runnables.base import RunnableBindingBase


def unwrapped(model: Any) -> Any:
    """The model inside `bind`, `with_config` and `with_retry`."""
    return unwrapped(model.bound) if isinstance(model, RunnableBindingBase) else model


def rewrapped(model: Any, inner: Any) -> Any:
    """`inner`, in the wrappers that `model` has."""
    if isinstance(model, RunnableBindingBase):
        return model.model_copy(update={"bound": rewrapped(model.bound, inner)})
    return inner


def bound_options(model: Any) -> dict[str, Any]:
    """What was given to `bind`."""
    if isinstance(model, RunnableBindingBase):
        return bound_options(model.bound) | dict(model.kwargs)
    return {}


def parts_of(model: Any) -> Iterator[Any]:
    """`model`, and all that it is composed of, such as its fallbacks."""
    if isinstance(model, RunnableSerializable):
        yield model
        for field in vars(model).values():
            for part in field if isinstance(field, list | tuple) else [field]:
                yield from parts_of(part)


def class_names(model: Any) -> set[str]:
    """Classes are told by name, so that no client library is imported only to be ruled out."""
    return {kind.__name__ for kind in type(model).__mro__}


def provider_of(model: Any) -> str:
    """The provider is in the name of the package, such as `langchain_openai`."""
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next(p.removeprefix("langchain_") for p in packages if p.startswith("langchain_"))


def timeout_of(model: Any) -> float | None:
    """The seconds that a model object waits for a reply, if it says."""
    found = [
        getattr(model, n, None) for n in ("timeout", "request_timeout", "default_request_timeout")
    ]
    found.append((getattr(model, "client_kwargs", None) or {}).get("timeout"))
    return next((each for each in found if isinstance(each, int | float)), None)


def retry_settings(model: Any, timeout: float) -> dict[str, Any]:
    """A timeout, and none of the client's own retries, which would multiply ours.

    Only for fields that the client has and the user has not set.
    """
    wanted = {"max_retries": 0, "timeout": timeout}
    return {
        name: wanted[known]
        for name, field in getattr(type(model), "model_fields", {}).items()
        for known in wanted.keys() & {name, field.alias}
        if name not in model.model_fields_set or getattr(model, name) is None
    }


def with_retry_settings(model: Any, timeout: float) -> Any:
    """A copy of a provider's model with `retry_settings`. A user's own class is left alone."""
    changes = retry_settings(model, timeout)
    if not changes or not type(model).__module__.startswith("langchain_"):
        return model
    sdk: Any = getattr(model, "root_client", None)
    if "max_retries" in changes and hasattr(sdk, "chat") and model.client is sdk.chat.completions:
        # OpenAI's client is made with the model, and does not read the field again.
        sdk = sdk.with_options(max_retries=0)
        changes |= {"root_client": sdk, "client": sdk.chat.completions}
    copy = model.model_copy(update=changes)
    # A model that has been used keeps a client with the old settings in a cached property.
    for name in vars(copy).keys() - type(copy).model_fields.keys():
        if isinstance(getattr(type(copy), name, None), cached_property):
            del vars(copy)[name]
    return copy


_NO_EFFECT_ON_ANSWERS = re.compile(
    r"key|secret|password|credential|(^|_)token$|auth|header|client|proxy|url|base$|endpoint"
    r"|timeout|retries|stream|verbose|^(tags|metadata|cache|profile|keep_alive)$",
    re.IGNORECASE,
)
"""Stored cache keys depend on this pattern, so it must not change."""


def answer_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that can change a model's answers. Where and how it is reached cannot."""
    return {
        name: answer_settings(value) if isinstance(value, Mapping) else value
        for name, value in options.items()
        if not _NO_EFFECT_ON_ANSWERS.search(str(name))
        and (isinstance(value, Mapping) or _is_plain(value))
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float)


def object_name(wrapped: Any) -> str:
    model = unwrapped(wrapped)
    return ":".join(filter(None, [type(model).__name__, model_name(model)]))


def object_settings(wrapped: Any) -> dict[str, Any]:
    """The `answer_settings` of a LangChain model object, and of its `bind`."""
    model = unwrapped(wrapped)
    given = {field: getattr(model, field) for field in getattr(model, "model_fields_set", ())}
    # A private name, but one that LangChain has every model define. A test pins its results.
    settings = answer_settings(getattr(model, "_identifying_params", None) or given)
    settings.pop("model", None)
    return settings | answer_settings(bound_options(wrapped))


def model_name(model: Any) -> str:
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), "")
