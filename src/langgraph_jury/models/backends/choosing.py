"""The backend for a spec or for a LangChain model object."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from langchain_core.language_models import BaseLanguageModel, BaseLLM
from langchain_core.runnables import Runnable

from langgraph_jury.errors import InputError
from langgraph_jury.models import objects
from langgraph_jury.models.addresses import address_of, host_of
from langgraph_jury.models.backends.base import DEFAULT_TIMEOUT, Backend
from langgraph_jury.models.backends.completion import CompletionBackend, CompletionServerBackend
from langgraph_jury.models.backends.embedded import EmbeddedBackend, embedded_client
from langgraph_jury.models.backends.ollama import OllamaBackend, ollama_client, untruncating
from langgraph_jury.models.backends.openai import (
    CompatibleBackend,
    OpenAIBackend,
    azure_client,
    compatible_client,
    openai_client,
)
from langgraph_jury.models.objects import answer_settings, model_name, object_name, object_settings
from langgraph_jury.models.prices import FREE, listed_price
from langgraph_jury.records.secrets import remember

_PREFIXES = {
    "local": (EmbeddedBackend, embedded_client),
    "ollama": (OllamaBackend, ollama_client),
    "openai": (OpenAIBackend, openai_client),
    "azure_openai": (OpenAIBackend, azure_client),
    "vllm": (CompatibleBackend, compatible_client),
}
_SPECS = "Use local:NAME, ollama:NAME, openai:NAME or vllm:NAME"


def backend_for_spec(
    spec: str,
    base_url: str | None,
    api_key: str | None,
    timeout: float | None,
    options: dict[str, Any],
) -> Backend:
    prefix, _, name = spec.partition(":")
    if not name:
        raise InputError(f"{spec!r} is not a model spec. {_SPECS}.")
    if prefix == "local" and base_url:
        raise InputError(f"{spec} runs in this process. For a server, use vllm: or ollama:.")
    # A key that was read from a file often ends in a line break.
    api_key = api_key.strip() if isinstance(api_key, str) else api_key
    connection = {"base_url": base_url, "api_key": api_key, "timeout": timeout}
    given = options | {key: value for key, value in connection.items() if value}
    remember(given)
    address = address_of(prefix, given)
    settings = answer_settings(options)
    if prefix in _PREFIXES:
        kind, client = _PREFIXES[prefix]
        build = partial(client, name, base_url, api_key, timeout or DEFAULT_TIMEOUT, options)
        backend: Backend = kind(spec, settings, build)
    else:
        backend = Backend(spec, settings, partial(_provider_client, prefix, name, given))
    backend.server = host_of(address) if address else prefix
    backend.timeout = timeout or (math.inf if backend.embedded else DEFAULT_TIMEOUT)
    backend.price = FREE if backend.embedded else listed_price(prefix, name, address)
    return backend


def _provider_client(provider: str, name: str, options: Mapping[str, Any]) -> Any:
    from langchain.chat_models import init_chat_model

    build = partial(init_chat_model, name, model_provider=provider, **options)
    try:
        model = build()
    except ValueError as error:
        if "Unsupported" not in str(error):
            raise
        raise InputError(f"{_SPECS}, or a provider that LangChain knows. {error}") from error
    # Only a built client shows which of these settings its class takes.
    settings = objects.retry_settings(model, DEFAULT_TIMEOUT)
    return build(**settings) if settings else model


def backend_for_object(model: Any) -> Backend:
    if not isinstance(model, Runnable):
        raise InputError(
            f"{type(model).__name__} is not a model. Give a LangChain model or a spec. {_SPECS}."
        )
    for part in objects.parts_of(model):
        remember(vars(part))
    inner = objects.unwrapped(model)
    provider, classes = objects.provider_of(inner), objects.class_names(inner)
    address = address_of(provider, vars(inner))
    kind, prepare = Backend, partial(objects.with_retry_settings, inner, DEFAULT_TIMEOUT)
    if "ChatOllama" in classes:
        fields = {field: getattr(inner, field) for field in inner.model_fields_set}
        kind, prepare = OllamaBackend, partial(untruncating, type(inner), fields)
    elif "BaseChatOpenAI" in classes:
        kind = OpenAIBackend
    elif "VLLMOpenAI" in classes:
        kind = CompletionServerBackend
    elif isinstance(inner, BaseLLM):
        kind = CompletionBackend
    name, settings = object_name(model), object_settings(model)
    backend = kind(name, settings, lambda: objects.rewrapped(model, prepare()))
    backend.price = listed_price(provider, model_name(inner), address)
    backend.server = host_of(address) if address else provider
    backend.timeout = objects.timeout_of(inner) or DEFAULT_TIMEOUT
    backend.hides_model = not isinstance(inner, BaseLanguageModel)
    return backend
