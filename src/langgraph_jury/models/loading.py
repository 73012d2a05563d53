"""`load_model`: turns a spec or a LangChain model into a model that graphs share."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field

from langgraph_jury.errors import InputError, missing_extra, require_count
from langgraph_jury.models.backends.base import Backend
from langgraph_jury.models.backends.choosing import backend_for_object, backend_for_spec
from langgraph_jury.models.cache import FileCache
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.objects import answer_settings, bound_options, rewrapped, unwrapped
from langgraph_jury.models.prices import FREE, given_price

ModelLike = str | Runnable[Any, Any]

NO_MODEL = "none"
"""The spec of a judge whose criteria are all functions."""

_LOCAL_EXTRA = ("torch", "transformers", "llguidance")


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
    if spec == NO_MODEL:
        backend = Backend(NO_MODEL, {}, object)
        backend.price = FREE
    elif isinstance(spec, str):
        if spec.startswith("local:") and not all(map(find_spec, _LOCAL_EXTRA)):
            raise missing_extra("The embedded model (local:)", "local")
        backend = backend_for_spec(spec, base_url, api_key, timeout, client_options)
        backend.reload = partial(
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
    elif isinstance(unwrapped(spec), LoadedModel):
        backend = _around_loaded(spec)
    else:
        backend = backend_for_object(spec)
    if price is not None:
        backend = _priced(backend, price)
    client = ModelClient(backend, max_concurrency, FileCache(cache) if cache else None)
    # With bound options, the call passes through the inner model's queue anyway.
    if isinstance(inner := unwrapped(spec), LoadedModel) and not bound_options(spec):
        client.cache = client.cache or inner.client.cache
        if max_concurrency is None:
            client.scheduler = inner.client.scheduler
    return LoadedModel(client=client)


def client_for(model: ModelLike) -> ModelClient:
    """The client of a loaded model, or a new one to anything else."""
    return (model if isinstance(model, LoadedModel) else load_model(model)).client


def _priced(backend: Backend, price: tuple[float, float]) -> Backend:
    """A copy at the user's price, since another loaded model may share `backend`."""
    priced = copy(backend)
    priced.price = given_price(price)
    priced.reload = backend.reload and partial(backend.reload, price=price)
    return priced


def _around_loaded(wrapper: Any) -> Backend:
    """The backend for a loaded model inside `bind`, `with_config` or `with_retry`."""
    inner: Backend = unwrapped(wrapper).client.backend
    name, settings = inner.name, inner.cache_identity
    if options := bound_options(wrapper):
        # Only the loaded model knows how to pass these on, so calls go through it.
        backend = Backend(name, settings | answer_settings(options), lambda: wrapper)
    else:
        backend = type(inner)(name, settings, lambda: rewrapped(wrapper, inner.model))
    backend.price, backend.timeout = inner.price, inner.timeout
    return backend
