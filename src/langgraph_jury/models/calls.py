"""What goes through the client to a model, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from langgraph_jury.records import Usage

T = TypeVar("T")

TOP_LOGPROBS = 20
"""The most that Ollama, vLLM and OpenAI all list. Azure lists 5."""
SAMPLING_TEMPERATURE = 0.7
"""For a step that needs other replies than the likeliest one."""


class BrokenReplyError(Exception):
    """A reply cannot be used. The message completes "The reply ...", and the model is told it."""


class CallFailedError(Exception):
    """One call failed. Other calls may well succeed."""


@dataclass(frozen=True)
class Reply:
    """What a model said, whichever backend it came from."""

    text: str
    cut_off: bool = False
    refused: bool = False
    first_tokens: list[tuple[str, float]] = field(default_factory=list)
    """The likeliest first tokens with their log-probabilities, when they were asked for."""
    bad_stop: str | None = None
    """The reason that the server gave for ending it, if that is not known to be a good one."""


@dataclass(frozen=True)
class Request(Generic[T]):
    """A prompt, and how to read its reply."""

    prompt: str
    read: Callable[[Reply], T]
    """Turns a reply into a value, or raises `BrokenReplyError`."""
    schema: dict[str, Any] | None = None
    max_tokens: int = 400
    temperature: float | None = 0.0
    sample: int = 1
    probabilities: bool = False
    """Ask for one token, with the log-probabilities of the likeliest ones."""
    head: str | None = None
    """Names a linear head of the embedded model, whose Yes and No replace the model's own."""
    prefix: str = ""
    """The start of the prompt that other requests share. They are sent together."""
    asker: str | None = None
    """Set where pairs may share one call: the pair that asks. Asking twice makes a new call."""
    may_be_cut: bool = False
    """`read` can make use of a reply that ran into `max_tokens`."""
    tries: int = 2
    cap_factor: int = 1
    """Multiplies the token cap, whether it is `max_tokens` or the user's."""
    without: frozenset[str] = frozenset()
    """The parts that the server rejects, by their names in `faults.CHANGES`."""

    @property
    def top_logprobs(self) -> int:
        return 5 if "top_logprobs" in self.without else TOP_LOGPROBS


@dataclass(frozen=True)
class Answer(Generic[T]):
    """The outcome of a request: a value or an error, and what it cost."""

    value: T | None = None
    error: str | None = None
    usage: Usage = field(default_factory=Usage)
    tries: int = 1
    """Counted the same from a cache, so that a resumed run spends its budget the same way."""
