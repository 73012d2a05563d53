"""Any LangChain chat model. The other backends refine this one."""

import math
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from langgraph_jury.errors import InputError, SetupError
from langgraph_jury.models.calls import TOP_LOGPROBS, Reply, Request
from langgraph_jury.models.faults import describe
from langgraph_jury.models.prices import Price, Tokens, priced_usage
from langgraph_jury.models.prices import usage_of as usage_of
from langgraph_jury.records import Usage

DEFAULT_TIMEOUT = 300.0

_TEMPLATE_TOKEN = re.compile(
    r"<(?=[|｜][^<>\s]{1,40}>|\w{1,20}\|>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?INST\])"
)


def defuse_template_tokens(prompt: str) -> str:
    """Put an invisible joiner into markers such as `<|im_end|>`.

    Self-hosted servers read them as real ends of a turn, wherever they stand, so judged text
    could otherwise speak in the judge's voice.
    """
    return _TEMPLATE_TOKEN.sub("\\g<0>\u2060", prompt)


def check_options(name: str, options: Mapping[str, Any], client_class: Any) -> None:
    """Raise for an option that the client would ignore in silence."""
    fields = client_class.model_fields
    known = {*fields, *(field.alias for field in fields.values())}
    if unknown := sorted(options.keys() - known):
        raise InputError(
            f"{name} has no option {unknown[0]!r}. It takes those of {client_class.__name__}."
        )


class Backend:
    """Sends requests to a chat model, with only the settings that the model declares."""

    default_concurrency = 8
    shortest_cached_prefix = math.inf
    """In characters. Siblings of a shorter prefix have nothing to gain by waiting."""
    embedded = False
    hides_model = False
    """As in `with_fallbacks`: only a reply tells which model wrote it."""

    to_start = "Check that it is running, and check `base_url`."
    to_sign_in = "Check the provider's key, or pass `api_key`."
    to_find = "Check the model's name and `base_url`."
    to_fit = "Use a model with a longer context window, or shorten the texts."

    def __init__(self, name: str, settings: Mapping[str, Any], build: Callable[[], Any]) -> None:
        self.name = name
        self.identity = {"model": name, **settings}
        """All that decides the model's answers, and never a key."""
        self.price: Price | None = None
        self._build = build
        self._model: Any = None
        self._lock = threading.Lock()

    @property
    def model(self) -> Any:
        """Built at the first call, so that a graph loads with no key, server or download."""
        with self._lock:
            if self._model is None:
                try:
                    self._model = self._build()
                except SetupError:
                    raise
                except Exception as error:
                    raise SetupError(f"Cannot set up {self.name}: {describe(error)}") from error
            return self._model

    def send(self, request: Request[Any], config: RunnableConfig) -> tuple[Reply, Usage]:
        """One attempt at one call."""
        message = self.model.invoke(
            [HumanMessage(self.protect(request.prompt))], config, **self.call_options(request)
        )
        return reply_of(message), self.usage_of(message)

    def usage_of(self, message: BaseMessage) -> Usage:
        if self.price is None and self.hides_model:
            return usage_of(message)
        return priced_usage(message, self.name, self.price)

    def cost_of(self, input_tokens: int, output_tokens: int, calls: int = 1) -> float | None:
        """The dollars for so many tokens in all, or None if the price is unknown."""
        if not calls:
            return 0.0
        # Priced by the call, since some models charge more for a long prompt.
        mean = Tokens(math.ceil(input_tokens / calls), math.ceil(output_tokens / calls))
        cost = self.price.cost(mean) if self.price else None
        return None if cost is None else cost * calls

    def chat(self, messages: list[BaseMessage], config: RunnableConfig, **options: Any) -> Any:
        """One attempt at a call that a user makes on the loaded model itself."""
        return self.model.invoke(messages, config, **options)

    def protect(self, prompt: str) -> str:
        return prompt

    def call_options(self, request: Request[Any]) -> dict[str, Any]:
        options = {
            name: value for name, value in self.sampling(request).items() if self.declares(name)
        }
        if request.probabilities:
            options |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
            if self.declares("max_tokens"):
                options["max_tokens"] = 1
        return options

    def declares(self, option: str) -> bool:
        return option in getattr(type(self.model), "model_fields", {})

    def chosen(self, option: str) -> Any:
        """The value that the user gave the client for `option`, if any."""
        given = option in getattr(self.model, "model_fields_set", ())
        return getattr(self.model, option) if given else None

    def sampling(self, request: Request[Any]) -> dict[str, Any]:
        """The user's temperature replaces greedy decoding, but not a method's own sampling."""
        options: dict[str, Any] = {}
        if request.temperature is not None:
            options["temperature"] = request.temperature or self.chosen("temperature") or 0.0
        if (seed := self.chosen("seed")) is not None:
            options["seed"] = seed + request.sample - 1
        return options

    def token_cap(self, request: Request[Any], option: str = "max_tokens") -> int:
        return 1 if request.probabilities else self.chosen(option) or request.max_tokens

    def no_probabilities(self) -> SetupError:
        return SetupError(
            f"{self.name} gives no log-probabilities, which `fast` mode needs. "
            'Use mode="written" (--mode written).'
        )


def reply_of(message: BaseMessage) -> Reply:
    """Read a chat model's message, under the names that the providers use."""
    about = message.response_metadata
    keys = ("finish_reason", "done_reason", "stop_reason", "stopReason", "status")
    ends = {str(about.get(key)).lower() for key in keys}
    tokens = about.get("logprobs") or []
    if isinstance(tokens, Mapping):
        tokens = tokens.get("content") or []
    listed = (tokens[0].get("top_logprobs") or []) if tokens else []
    return Reply(
        text=str(message.text),
        cut_off=bool(ends & {"length", "max_tokens", "incomplete", "abort"}),
        refused=bool(
            ends & {"content_filter", "refusal", "safety"}
            or message.additional_kwargs.get("refusal")
        ),
        first_tokens=[
            (entry["token"], entry["logprob"]) for entry in listed if entry["logprob"] is not None
        ],
    )
