"""`ollama:`, which is told never to cut a prompt."""

import json
import os
from typing import Any

import httpx
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from langgraph_jury.models.backends.base import (
    DEFAULT_TIMEOUT,
    TO_STOP_THINKING,
    Backend,
    check_options,
    escape_template_tokens,
)
from langgraph_jury.models.calls import Request
from langgraph_jury.models.objects import bound_options, rewrapped, unwrapped


class _WholePrompt(httpx.HTTPTransport):
    """Forbids Ollama to drop the start of a long prompt, which the client has no option for."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.url.path.endswith("/api/chat"):
            body = json.loads(request.read()) | {"truncate": False, "shift": False}
            del request.headers["Content-Length"]
            request = httpx.Request(
                request.method,
                request.url,
                headers=request.headers,
                json=body,
                extensions=request.extensions,
            )
        response = super().handle_request(request)
        if response.is_error:
            response.read()
            # The client's own error would lose the Retry-After header.
            raise _OllamaError(response)
        return response


class _OllamaError(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"HTTP {response.status_code}: {response.text}")
        self.response = response


class OllamaBackend(Backend):
    # Ollama serves one request at a time by default; more would only break up shared prefixes.
    default_concurrency = 1
    is_ollama = True
    shortest_cached_prefix = 800
    sends_schema = True
    to_finish = TO_STOP_THINKING
    to_start = "Start it with `ollama serve`, or give its address as the model's `base_url`."
    to_sign_in = "Set OLLAMA_API_KEY, or pass `api_key`."
    to_find = "Fetch it with `ollama pull`; `ollama list` shows those that it has."
    to_fit = "Raise the model option `num_ctx`, for example to 16384."

    def escape(self, prompt: str) -> str:
        return escape_template_tokens(prompt)

    def chat(self, messages: list[BaseMessage], config: RunnableConfig, **options: Any) -> Any:
        # Other clients take these with a call; this one takes them only as fields.
        names = {"temperature": "temperature", "seed": "seed", "max_tokens": "num_predict"}
        fields = {field: options.pop(name) for name, field in names.items() if name in options}
        model = rewrapped(self.model, unwrapped(self.model).model_copy(update=fields))
        return model.invoke(messages, config, **options)

    def chosen(self, option: str) -> Any:
        return (bound_options(self.model).get("options") or {}).get(option, super().chosen(option))

    def call_options(self, request: Request[Any]) -> dict[str, Any]:
        model, bound = unwrapped(self.model), bound_options(self.model)
        # Options given with a call replace all of the client's, so those are repeated.
        options = {
            name: value
            for name in ("num_ctx", "num_gpu", "num_thread", "repeat_last_n", "repeat_penalty",
                         "mirostat", "mirostat_eta", "mirostat_tau", "stop", "top_k", "top_p")
            if (value := bound.get(name, getattr(model, name))) is not None
        }  # fmt: skip
        options |= bound.get("options") or {}
        options |= self.sampling(request) | {"num_predict": self.token_cap(request, "num_predict")}
        call: dict[str, Any] = {"options": options, "format": request.schema, "stream": False}
        if request.probabilities:
            call |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        return call


def ollama_client(
    name: str, base_url: str | None, api_key: str | None, timeout: float, options: dict[str, Any]
) -> Any:
    from langchain_ollama import ChatOllama

    options = {("num_predict" if k == "max_tokens" else k): v for k, v in options.items()}
    check_options(f"ollama:{name}", options, ChatOllama)
    http: dict[str, Any] = {"timeout": timeout}
    if api_key := api_key or os.environ.get("OLLAMA_API_KEY", "").strip():
        http["headers"] = {"Authorization": f"Bearer {api_key}"}
    options["client_kwargs"] = http | (options.get("client_kwargs") or {})
    return untruncating(ChatOllama, {"model": name, "base_url": base_url, **options})


def untruncating(client_class: Any, fields: dict[str, Any]) -> Any:
    """A `ChatOllama` with a timeout and no repeat penalty, that forbids cutting the prompt."""
    http = {
        "timeout": DEFAULT_TIMEOUT,
        **(fields.get("client_kwargs") or {}),
        **(fields.get("sync_client_kwargs") or {}),
    }
    tls = {name: http[name] for name in ("verify", "cert") if name in http}
    http.setdefault("transport", _WholePrompt(**tls))
    # The server's default penalty makes a model avoid the very words that it was asked for.
    return client_class(**{"repeat_penalty": 1.0, **fields, "sync_client_kwargs": http})
