"""From a spec or a LangChain model to a model that graphs share."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.language_models import BaseChatModel, BaseLanguageModel, BaseLLM
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.runnables.base import RunnableBindingBase
from pydantic import Field

from langgraph_jury.errors import InputError, missing_extra, require_count
from langgraph_jury.models.backends.base import DEFAULT_TIMEOUT, Backend
from langgraph_jury.models.backends.completion import CompletionBackend, CompletionServerBackend
from langgraph_jury.models.backends.embedded import EmbeddedBackend, embedded_client
from langgraph_jury.models.backends.ollama import OllamaBackend, guarded, ollama_client
from langgraph_jury.models.backends.openai import (
    CompatibleBackend,
    OpenAIBackend,
    compatible_client,
    openai_client,
)
from langgraph_jury.models.cache import FileCache
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.identity import identity_of, public_settings
from langgraph_jury.models.prices import FREE, Price, given_price, listed_price

ModelLike = str | Runnable[Any, Any]

_PREFIXES = {
    "local": (EmbeddedBackend, embedded_client),
    "ollama": (OllamaBackend, ollama_client),
    "openai": (OpenAIBackend, openai_client),
    "vllm": (CompatibleBackend, compatible_client),
}
_SPECS = "Use local:NAME, ollama:NAME, openai:NAME or vllm:NAME"

_reloaders: "WeakKeyDictionary[Backend, partial[LoadedModel]]" = WeakKeyDictionary()


class LoadedModel(BaseChatModel):
    """A chat model whose calls, from any graph or made directly, share one limit."""

    client: ModelClient = Field(exclude=True, repr=False)

    @property
    def _llm_type(self) -> str:
        return self.client.backend.name

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        message = self.client.chat(messages, stop=stop, **options)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, Any]:
        bound = self.client.backend.model.bind_tools(tools, **options)
        return self.bind(**getattr(bound, "kwargs", {}))


def load_model(
    spec: ModelLike,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    max_concurrency: int | None = None,
    timeout: float | None = None,
    cache: str | Path | None = None,
    price: tuple[float, float] | None = None,
    **client_options: Any,
) -> LoadedModel:
    """Prepare a model for graphs to share. Nothing is downloaded or contacted until a call.

    Args:
        spec: `local:NAME`, `ollama:NAME`, `openai:NAME`, `vllm:NAME`, another provider's spec
            for LangChain's `init_chat_model`, or a LangChain chat model or LLM.
        base_url: The server's address.
        api_key: The server's key.
        max_concurrency: The most calls in flight, over all graphs that use this model.
        timeout: Seconds to wait for a server's reply.
        cache: A file in which usable replies are kept and looked up.
        price: US dollars for a million input tokens and for a million output tokens.
            By default, the price that genai-prices lists for a provider's own model.
        **client_options: Settings of the client, such as `num_ctx` or `max_tokens`.
    """
    if max_concurrency is not None:
        require_count("max_concurrency", max_concurrency)
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise InputError(f"timeout is {timeout!r}. Give a number of seconds above 0.")
    if cache is not None and not isinstance(cache, str | Path):
        raise InputError(f"cache is {cache!r}. Give the path of a file, or leave it out.")
    if base_url and not base_url.startswith(("http://", "https://")):
        raise InputError("base_url must begin with http:// or https://.")
    if isinstance(spec, str):
        backend = _backend_for_spec(spec, base_url, api_key, timeout, client_options)
        provider, _, name = spec.partition(":")
        where = {"base_url": base_url, **client_options}
        backend.price = FREE if backend.embedded else listed_price(provider, name, where)
        _reloaders[backend] = partial(
            load_model, spec, base_url=base_url, api_key=api_key, timeout=timeout, **client_options
        )
    elif base_url or api_key or timeout or client_options:
        raise InputError(
            "A model object keeps its own address, key, timeout and options. "
            "Set them on the object, or give a spec."
        )
    elif isinstance(spec, LoadedModel) and (max_concurrency, cache, price) == (None, None, None):
        return spec
    elif isinstance(spec, LoadedModel):
        backend = spec.client.backend
        max_concurrency = max_concurrency or spec.client.scheduler.limit
    else:
        backend = _backend_for_object(spec)
        backend.price = _price_of_object(spec)
        backend.hides_model = not isinstance(_unwrapped(spec), BaseLanguageModel)
    if price is not None:
        backend = _priced(backend, price)
    return LoadedModel(
        client=ModelClient(backend, max_concurrency, FileCache(cache) if cache else None)
    )


def client_for(model: ModelLike) -> ModelClient:
    """The client of a loaded model, or a new one to anything else."""
    return (model if isinstance(model, LoadedModel) else load_model(model)).client


def reloader_of(client: ModelClient) -> "partial[LoadedModel] | None":
    """A call that pickles and loads the same model elsewhere. None for a model object."""
    return _reloaders.get(client.backend)


def _priced(backend: Backend, price: tuple[float, float]) -> Backend:
    """A copy at the user's price, since another loaded model may share `backend`."""
    priced = copy(backend)
    priced.price = given_price(price)
    if backend in _reloaders:
        _reloaders[priced] = partial(_reloaders[backend], price=price)
    return priced


def _unwrapped(model: Any) -> Any:
    """The model inside `bind`, `with_config` and `with_retry`."""
    return _unwrapped(model.bound) if isinstance(model, RunnableBindingBase) else model


def _price_of_object(model: Any) -> Price | None:
    """A LangChain model's provider is in the name of its package, such as `langchain_openai`."""
    model = _unwrapped(model)
    if isinstance(model, LoadedModel):
        return model.client.backend.price
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    provider = next(name for name in packages if name.startswith("langchain_"))
    name = identity_of(model)[0].partition(":")[2]
    return listed_price(provider.removeprefix("langchain_"), name, vars(model))


def _backend_for_spec(
    spec: str,
    base_url: str | None,
    api_key: str | None,
    timeout: float | None,
    options: dict[str, Any],
) -> Backend:
    prefix, _, name = spec.partition(":")
    if not name:
        raise InputError(f"{spec!r} is not a model spec. {_SPECS}.")
    if prefix == "local" and not all(map(find_spec, ("torch", "transformers", "llguidance"))):
        raise missing_extra("The embedded model (local:)", "local")
    if prefix == "local" and base_url:
        raise InputError(f"{spec} runs in this process. For a server, use vllm: or ollama:.")
    settings = public_settings(options)
    if prefix in _PREFIXES:
        kind, client = _PREFIXES[prefix]
        build = partial(client, name, base_url, api_key, timeout or DEFAULT_TIMEOUT, options)
        return kind(spec, settings, build)
    if not find_spec("langchain"):
        raise InputError(
            f"Unknown model prefix {prefix!r}. {_SPECS}; for another provider, "
            "install `langchain` and the provider's package."
        )
    connection = {"base_url": base_url, "api_key": api_key, "timeout": timeout}
    options = options | {key: value for key, value in connection.items() if value}
    return Backend(spec, settings, partial(_provider_client, spec, options))


def _provider_client(spec: str, options: dict[str, Any]) -> Any:
    from langchain.chat_models import init_chat_model

    provider, _, name = spec.partition(":")
    try:
        return init_chat_model(name, model_provider=provider, **options)
    except ValueError as error:
        raise InputError(f"{_SPECS}, or a provider that LangChain knows. {error}") from error


def _backend_for_object(model: Any) -> Backend:
    inner = model.bound if isinstance(model, RunnableBinding) else model
    if not isinstance(inner, BaseLanguageModel | Runnable):
        raise InputError(f"{model!r} is not a model. Give a LangChain model or a spec. {_SPECS}.")
    name, settings = identity_of(model)
    # By name, so that no client library is imported only to be ruled out.
    classes = {kind.__name__ for kind in type(model).__mro__}
    if "ChatOllama" in classes:
        fields = {field: getattr(model, field) for field in model.model_fields_set}
        return OllamaBackend(name, settings, partial(guarded, type(model), fields))
    kind = Backend
    if "BaseChatOpenAI" in classes:
        kind = OpenAIBackend
    elif "VLLMOpenAI" in classes:
        kind = CompletionServerBackend
    elif isinstance(model, BaseLLM):
        kind = CompletionBackend
    return kind(name, settings, lambda: model)
