"""Counts the model calls made for one answer, wherever in the system they are made."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult

from langgraph_jury.errors import CostLimitError
from langgraph_jury.models.prices import USAGE_KEY, usage_of
from langgraph_jury.models.spending import SpendingLimit
from langgraph_jury.records import Usage

_in_loaded_model: ContextVar[bool] = ContextVar("in_loaded_model", default=False)


class Meter(SpendingLimit, BaseCallbackHandler):
    """Counts loaded models' calls by acting as their spending limit, and others' as a callback.

    It passes every charge on to the run's limit, and refuses a call when that limit does.
    """

    run_inline = True
    raise_error = True

    def __init__(self, limit: SpendingLimit | None) -> None:
        super().__init__(float("inf"))
        self._limit = limit
        self.abandoned = False
        """Set once nobody waits for the answer, so that a system left running spends no more."""
        self.refusal: CostLimitError | None = None
        """Kept because the system may catch it, and give a poorer answer that must not count."""

    def add(self, usage: Usage) -> None:
        super().charge(usage)
        if self._limit:
            self._limit.charge(usage)

    def charge(self, usage: Usage) -> None:
        # Any other charge is for a reply that `on_llm_end` has already counted.
        if _in_loaded_model.get():
            self.add(usage)

    def check(self) -> None:
        if self.abandoned:
            raise CostLimitError("This answer is no longer awaited.")
        with self._noting_refusal():
            if self._limit:
                self._limit.check()

    @contextmanager
    def call(self) -> Iterator[None]:
        self.check()
        token = _in_loaded_model.set(True)
        try:
            with self._noting_refusal(), self._limit.call() if self._limit else nullcontext():
                yield
        finally:
            _in_loaded_model.reset(token)

    @contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except CostLimitError as error:
            self.refusal = error
            raise

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        self.check()

    def on_llm_start(self, *_: Any, **__: Any) -> None:
        self.check()

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        if _in_loaded_model.get():
            return
        for choices in filter(None, response.generations):
            reply = getattr(choices[0], "message", None) or AIMessage("")
            if USAGE_KEY not in reply.response_metadata:
                self.add(usage_of(reply))
