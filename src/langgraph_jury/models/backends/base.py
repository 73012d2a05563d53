"""Any LangChain chat model. The other backends refine this one."""

import math
import re
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from langgraph_jury.errors import InputError, SetupError, option
from langgraph_jury.models.calls import Reply, Request
from langgraph_jury.models.faults import describe
from langgraph_jury.models.objects import bound_options, unwrapped
from langgraph_jury.models.prices import Price, Tokens, priced_usage, usage_of
from langgraph_jury.models.replies import reply_of
from langgraph_jury.records import Usage
from langgraph_jury.records.secrets import without_secrets

DEFAULT_TIMEOUT = 300.0

TO_STOP_THINKING = (
    "Raise `max_tokens`, or turn the model's thinking off with the model option `reasoning=False`."
)

_HIGHEST_RAISED_CAP = 16_384
"""Providers refuse a cap beyond the model's own limit."""

_TEMPLATE_TOKEN = re.compile(
    r"<(?=[|｜][^<>\s]{1,40}>|\w{1,20}\|>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?INST\])"
)


def escape_template_tokens(prompt: str) -> str:
    """Put an invisible joiner into markers such as `<|im_end|>`.

    Self-hosted servers read them as real ends of a turn, wherever they stand, so judged text
    could otherwise pose as the judge's own reply.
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
    timeout = DEFAULT_TIMEOUT
    shortest_cached_prefix = math.inf
    """The shortest start of a prompt, in characters, that the server caches."""
    embedded = is_ollama = False
    hides_model = False
    """True for a wrapper such as `with_fallbacks`, where only a reply names its model."""
    sends_schema = False
    may_cut = False
    """Whether the server may drop the start of a long prompt without a word."""

    # The remedies that error messages give.
    to_start = "Check that it is running, and check `base_url`."
    to_find = "Check the model's name and `base_url`."
    to_fit = "Use a model with a longer context window, or shorten the texts."
    to_finish = "Raise `max_tokens`, or turn the model's reasoning off."

    def __init__(self, name: str, settings: Mapping[str, Any], build: Callable[[], Any]) -> None:
        self.name = name
        self.cache_identity = {"model": name, **settings}
        """All that decides the model's answers. It may hold a secret, so it is only ever hashed."""
        self.identity = without_secrets(self.cache_identity)
        self.price: Price | None = None
        self.server = name
        """The host that answers, or else the provider."""
        self.reload: partial[Any] | None = None
        """Loads the same model again, and can be pickled. Only a model from a spec has it."""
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
                    cause = describe(error)
            if self._model is None:
                # Outside the handler, since the client's error may quote a key.
                raise SetupError(f"Cannot set up {self.name}: {cause}")
            return self._model

    @property
    def to_sign_in(self) -> str:
        variables = getattr(unwrapped(self.model), "lc_secrets", {}).values()
        variable = next(iter(variables), "the provider's API key variable")
        return f"Set {variable} to a valid key, or pass `api_key`."

    def send(self, request: Request[Any], config: RunnableConfig) -> tuple[Reply, Usage]:
        """One attempt at one call."""
        message = self.model.invoke(
            [HumanMessage(self.escape(request.prompt))], config, **self.call_options(request)
        )
        if message.response_metadata.get("system_fingerprint") == "fp_ollama":
            self.may_cut = True  # Ollama's address for OpenAI's clients does.
        return reply_of(message), self.usage_of(message)

    def chat(self, messages: list[BaseMessage], config: RunnableConfig, **options: Any) -> Any:
        """One attempt at a call that a user makes on the loaded model itself."""
        return self.model.invoke(messages, config, **options)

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

    def escape(self, prompt: str) -> str:
        return prompt

    def optional_parts(self, request: Request[Any]) -> set[str]:
        """What can be left out if the server rejects `request`: keys of `faults.CHANGES`."""
        sent = {
            "temperature": request.temperature is not None,
            "schema": self.sends_schema and request.schema is not None,
            "top_logprobs": request.probabilities,
            "one_token": request.probabilities,
        }
        return {part for part in sent if sent[part]}

    def without_reasoning(self) -> dict[str, Any]:
        """The options of a call that leave out the user's `reasoning`, which a server rejects."""
        return {}

    def call_options(self, request: Request[Any]) -> dict[str, Any]:
        options = {
            name: value for name, value in self.sampling(request).items() if self.declares(name)
        }
        if "temperature" in request.without:
            # Else the client would send the user's temperature, or a default of its own.
            default = getattr(unwrapped(self.model), "temperature", None)
            if (default, self.chosen("temperature")) != (None, None):
                options["temperature"] = None
        if request.probabilities:
            options |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        for cap in filter(self.declares, ("max_tokens", "max_output_tokens")):
            if request.probabilities or (request.cap_factor > 1 and self.chosen(cap)):
                options[cap] = self.token_cap(request, cap)
        return options

    def declares(self, option: str) -> bool:
        return option in getattr(type(unwrapped(self.model)), "model_fields", {})

    def chosen(self, option: str) -> Any:
        """The value that the user gave for `option`, to the client or to `bind`, if any."""
        model = unwrapped(self.model)
        given = option in getattr(model, "model_fields_set", ())
        return bound_options(self.model).get(option, getattr(model, option) if given else None)

    def sampling(self, request: Request[Any]) -> dict[str, Any]:
        """The user's temperature replaces greedy decoding, but not a method's own sampling."""
        options: dict[str, Any] = {}
        if request.temperature is not None and "temperature" not in request.without:
            options["temperature"] = request.temperature or self.chosen("temperature") or 0.0
        if (seed := self.chosen("seed")) is not None:
            options["seed"] = seed + request.sample - 1
        return options

    def token_cap(self, request: Request[Any], option: str = "max_tokens") -> int:
        if request.probabilities:
            return 16 if "one_token" in request.without else 1
        cap: int = self.chosen(option) or request.max_tokens
        return max(cap, min(cap * request.cap_factor, _HIGHEST_RAISED_CAP))

    def no_probabilities(self) -> SetupError:
        return SetupError(
            f"{self.name} gives no log-probabilities, which `fast` mode needs. "
            f"Use {option('mode', 'written')}."
        )
