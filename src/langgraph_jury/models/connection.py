"""Gets one reply from a server that may be busy, fussy or gone."""

import random
import re
import threading
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import sleep
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from langgraph_jury.errors import ServerGoneError, SetupError
from langgraph_jury.models.backends.base import Backend
from langgraph_jury.models.calls import CallFailedError, Reply, Request
from langgraph_jury.models.faults import Fault, classify, describe, retry_after
from langgraph_jury.records import Usage

T = TypeVar("T")

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120
ATTEMPTS = {Fault.PASSING: 7, Fault.TIMED_OUT: 3, Fault.UNREACHABLE: 4}

_FEATURE_NAMES = {"temperature": "temperature", "schema": "a JSON schema"}


class NoReplyError(CallFailedError):
    """The server was still busy, broken or silent after every attempt."""


class _RejectedError(CallFailedError):
    """The server did not accept the request as it stood."""


class Connection:
    """Backs off and retries, drops what the server rejects, and raises faults of set-up."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._dropped: dict[str, None] = {}
        self._lock = threading.Lock()
        self._has_answered = False
        self._is_gone = False

    def send(self, request: Request[Any], config: RunnableConfig) -> tuple[Reply, Usage]:
        """One reply to a request of a graph's."""
        reply, usage = self._negotiate(
            lambda without: self.backend.send(replace(request, **without), config),
            {feature for feature in _FEATURE_NAMES if getattr(request, feature) is not None},
            request.probabilities,
        )
        if request.probabilities and reply.text and not (reply.first_tokens or reply.refused):
            raise self.backend.no_probabilities()
        return reply, usage

    def chat(self, messages: list[BaseMessage], **options: Any) -> Any:
        """One reply to a user's own messages."""

        def call(without: dict[str, Any]) -> Any:
            kept = {name: value for name, value in options.items() if name not in without}
            # The loaded model has told the callbacks; the client's would count the call twice.
            return self.backend.chat(messages, {"callbacks": []}, **kept)

        return self._negotiate(call, options.keys() & {"temperature"})

    def _negotiate(
        self, call: Callable[[dict[str, Any]], T], features: set[str], probabilities: bool = False
    ) -> T:
        """A feature is given up for good only once a call without it has worked."""
        without = dict(self._dropped)
        while True:
            try:
                result = self.persist(partial(call, without))
            except _RejectedError as error:
                without[self._blame(error, features - without.keys(), probabilities)] = None
            else:
                self._remember(without)
                return result

    def _blame(self, error: _RejectedError, features: set[str], probabilities: bool) -> str:
        """The feature to try without, after a rejection."""
        text = str(error.__cause__).lower()
        if probabilities and re.search("logprob|log.prob", text):
            raise self.backend.no_probabilities() from error
        if "temperature" in features and "temperature" in text:
            return "temperature"
        # Servers word this one in too many ways to match.
        if "schema" in features:
            return "schema"
        raise error

    def _remember(self, without: dict[str, Any]) -> None:
        with self._lock:
            new = without.keys() - self._dropped.keys()
            self._dropped = self._dropped | without
        for feature in new:
            warnings.warn(
                f"{self.backend.name} rejects {_FEATURE_NAMES[feature]}; carrying on without it.",
                stacklevel=1,
            )

    def persist(self, call: Callable[[], T]) -> T:
        """Make a call, again after each fault that may pass."""
        seen: Counter[Fault] = Counter()
        while True:
            try:
                result = call()
            except (SetupError, CallFailedError):
                raise
            except Exception as error:
                fault = classify(error)
                seen[fault] += 1
                down = fault is Fault.UNREACHABLE and (self._is_gone or not self._has_answered)
                if down or seen[fault] >= ATTEMPTS.get(fault, 1):
                    raise self._final(fault, error) from error
                backoff = FIRST_PAUSE * 2 ** (seen[fault] - 1) * random.uniform(0.5, 1)
                sleep(min(max(backoff, retry_after(error)), LONGEST_PAUSE))
            else:
                self._has_answered, self._is_gone = True, False
                return result

    def _final(self, fault: Fault, error: Exception) -> Exception:
        backend, name = self.backend, self.backend.name
        match fault:
            case Fault.UNREACHABLE if self._has_answered:
                self._is_gone = True
                return ServerGoneError(f"The server of {name} has gone away. {backend.to_start}")
            case Fault.UNREACHABLE:
                return SetupError(f"Cannot reach the server of {name}. {backend.to_start}")
            case Fault.BAD_KEY:
                # The server's own words are left out: they can quote the key.
                return SetupError(f"The server of {name} refused the key. {backend.to_sign_in}")
            case Fault.NO_CREDIT:
                return SetupError(f"The account behind {name} is out of credit. Add some.")
            case Fault.UNKNOWN_MODEL:
                return SetupError(f"The server does not know the model {name}. {backend.to_find}")
            case Fault.TOO_LONG:
                return CallFailedError(
                    f"The prompt does not fit the context of {name}. {backend.to_fit}"
                )
            case Fault.TIMED_OUT:
                return NoReplyError(f"{name} timed out {ATTEMPTS[fault]} times. Raise `timeout`.")
            case Fault.PASSING:
                return NoReplyError(f"{name} failed {ATTEMPTS[fault]} times: {describe(error)}")
            case Fault.REJECTED:
                return _RejectedError(f"{name} rejected the request: {describe(error)}")
            case Fault.OTHER:
                return CallFailedError(f"{name} raised {describe(error)}")
