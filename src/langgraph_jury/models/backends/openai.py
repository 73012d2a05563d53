"""`openai:` and `vllm:`: OpenAI's API, and self-hosted servers that speak it."""

import os
from typing import Any

from langgraph_jury.errors import SetupError
from langgraph_jury.models.backends.base import (
    DEFAULT_TIMEOUT,
    Backend,
    check_options,
    defuse_template_tokens,
)
from langgraph_jury.models.calls import Request

VLLM_URL = "http://localhost:8000/v1"


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "strict": True, "schema": schema},
    }


def _without_lengths(schema: Any) -> Any:
    """Limits on length keep a small model from rambling, and OpenAI does not take them all."""
    if not isinstance(schema, dict):
        return schema
    return {k: _without_lengths(v) for k, v in schema.items() if k != "maxLength"}


class OpenAIBackend(Backend):
    """Sets no token cap of its own: a reasoning model would spend it on thinking."""

    default_concurrency = 16
    shortest_cached_prefix = 4096
    to_sign_in = "Set OPENAI_API_KEY to a valid key, or pass `api_key`."

    def call_options(self, request: Request[Any]) -> dict[str, Any]:
        options = super().call_options(request)
        options |= {"stream": False, "timeout": self.chosen("request_timeout") or DEFAULT_TIMEOUT}
        if request.temperature is None:
            options.pop("temperature", None)
        # In `extra_body`, the format leaves the reply as raw text for us to read.
        if body := self.extra_body(request):
            options["extra_body"] = (self.model.extra_body or {}) | body
        return options

    def extra_body(self, request: Request[Any]) -> dict[str, Any]:
        if request.schema is None or self.model.use_responses_api:
            return {}
        return {"response_format": response_format(_without_lengths(request.schema))}


class CompatibleBackend(OpenAIBackend):
    default_concurrency = 8
    shortest_cached_prefix = 800
    to_start = f"Start it, or give its address with `base_url` (--base-url; default {VLLM_URL})."
    to_sign_in = "Set VLLM_API_KEY to the server's key, or pass `api_key`."
    to_find = "Use a name that it lists at /v1/models, and check that `base_url` ends in /v1."
    to_fit = "Raise the server's context size: --max-model-len in vLLM, --ctx-size in llama.cpp."

    def protect(self, prompt: str) -> str:
        return defuse_template_tokens(prompt)

    def extra_body(self, request: Request[Any]) -> dict[str, Any]:
        # The older name is the one that every such server honours.
        body: dict[str, Any] = {"max_tokens": self.token_cap(request)}
        if request.schema is not None:
            body["response_format"] = response_format(request.schema)
        return body


def _chat_openai(name: str, options: dict[str, Any], **connection: Any) -> Any:
    from langchain_openai import ChatOpenAI

    check_options(name, options, ChatOpenAI)
    defaults: dict[str, Any] = {"max_retries": 0, "use_responses_api": False}
    return ChatOpenAI(model=name, **defaults | connection | options)


def openai_client(
    name: str, base_url: str | None, api_key: str | None, timeout: float, options: dict[str, Any]
) -> Any:
    if not (api_key := api_key or os.environ.get("OPENAI_API_KEY")):
        raise SetupError(
            f"openai:{name} needs a key. Set OPENAI_API_KEY, or pass `api_key`. "
            f"For a server of your own, use vllm:{name}."
        )
    return _chat_openai(name, options, base_url=base_url, api_key=api_key, timeout=timeout)


def compatible_client(
    name: str, base_url: str | None, api_key: str | None, timeout: float, options: dict[str, Any]
) -> Any:
    from openai import DefaultHttpxClient

    def drop_openai_account(request: Any) -> None:
        for header in ("OpenAI-Organization", "OpenAI-Project"):
            request.headers.pop(header, None)

    return _chat_openai(
        name,
        options,
        base_url=base_url or VLLM_URL,
        # Without a key of its own, the client would send OPENAI_API_KEY.
        api_key=api_key or os.environ.get("VLLM_API_KEY") or "none",
        timeout=timeout,
        http_client=DefaultHttpxClient(event_hooks={"request": [drop_openai_account]}),
    )
