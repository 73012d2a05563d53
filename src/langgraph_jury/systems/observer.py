"""Watches a system while it runs: its model calls and its tool calls, at any depth."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, messages_from_dict
from langchain_core.outputs import LLMResult
from langgraph.callbacks import GraphCallbackHandler
from langgraph.errors import GraphInterrupt

from langgraph_jury.errors import CostLimitError, InputError, option
from langgraph_jury.models.addresses import address_of
from langgraph_jury.models.faults import describe
from langgraph_jury.models.prices import USAGE_KEY, usage_of
from langgraph_jury.models.replies import early_stop
from langgraph_jury.models.spending import SpendingLimit
from langgraph_jury.records import Usage

MAX_CALLS = 100

_in_loaded_model: ContextVar[bool] = ContextVar("in_loaded_model", default=False)


class CallLimitError(Exception):
    """An attempt has made all the model calls that it may."""


@dataclass
class SeenCall:
    """A call of a tool. `began` and `ended` order it among the others."""

    name: str
    args: Any
    id: str | None
    began: int
    ran: bool = False
    ended: int | None = None
    result: Any = None
    failed: bool = False


class Observer(SpendingLimit, GraphCallbackHandler):
    """Counts loaded models' calls by acting as their spending limit, and all else as a callback.

    It passes every charge on to the run's limit, and refuses a call when that limit does.
    """

    run_inline = True
    raise_error = True

    def __init__(self, limit: SpendingLimit | None, max_calls: int = MAX_CALLS) -> None:
        super().__init__(float("inf"))
        self._limit, self._max_calls, self._started = limit, max_calls, 0
        self._clock, self._given, self.calls_before = count(), 0, 0
        self._requests: dict[UUID, tuple[str | None, str | None]] = {}
        """Each call's address and speed, which set its price and which its reply may not give."""
        self._tools: dict[UUID, SeenCall] = {}
        self._last_request: UUID | None = None
        self._remote_replies: set[str | None] = set()
        self._calls: list[SeenCall] = []
        self.written: set[str] = set()
        self.failure: str | None = None
        self.truncated: str | None = None
        """These two are of the last model call."""
        self.tokens_unknown = self.is_paused = False
        self.abandoned = False
        """Set once nobody waits for the answer, so that a system left running spends no more."""
        self.refusal: CostLimitError | CallLimitError | None = None
        """Kept because the system may catch it, and give a poorer answer that must not count."""
        logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_not_a_refusal)

    def add(self, usage: Usage) -> None:
        super().charge(usage)
        self.tokens_unknown |= not (usage.input_tokens or usage.output_tokens)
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
            if self._started > self._max_calls:
                raise CallLimitError(
                    f"went over the limit of {self._max_calls} model calls, which "
                    f"{option('max_calls')} sets for a system under test"
                )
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
        except (CostLimitError, CallLimitError) as error:
            self.refusal = error
            raise

    def on_chat_model_start(self, serialized: Any, *_: Any, run_id: UUID, **about: Any) -> None:
        self._started += 1
        self.check()
        self._last_request, self.failure, self.truncated = run_id, None, None
        provider = (about.get("metadata") or {}).get("ls_provider") or ""
        sent = about.get("invocation_params") or {}
        speed = sent.get("speed") or (sent.get("model_kwargs") or {}).get("speed")
        with suppress(InputError):  # The call then fails with the client's own error.
            address = address_of(provider, (serialized or {}).get("kwargs") or {})
            self._requests[run_id] = address, speed

    on_llm_start = on_chat_model_start

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        request = self._requests.pop(run_id, (None, None))
        for choices in filter(None, response.generations):
            reply = getattr(choices[0], "message", None) or AIMessage("")
            if run_id == self._last_request:
                self.truncated = early_stop(reply)
            # LangChain's cache marks its replies with a cost of 0.
            is_cached = (getattr(reply, "usage_metadata", None) or {}).get("total_cost") == 0
            if not (_in_loaded_model.get() or USAGE_KEY in reply.response_metadata or is_cached):
                self.add(usage_of(reply, *request))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if run_id == self._last_request and isinstance(error, Exception):
            self.failure = describe(error)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **about: Any) -> None:
        name, call_id = (serialized or {}).get("name") or "", about.get("tool_call_id")
        args = {"input": input_str} if about.get("inputs") is None else about["inputs"]
        waiting = (c for c in self._calls if c.name == name and not c.ran and c.ended is None)
        call = next((each for each in waiting if call_id in (None, each.id)), None)
        if call is None:
            self._calls.append(call := SeenCall(name, args, call_id, next(self._clock)))
        call.args, call.ran, self._tools[run_id] = args, True, call

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if call := self._tools.pop(run_id, None):
            results = [each for each in messages_in(output) if isinstance(each, ToolMessage)]
            self._end(call, results[-1] if results else output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if (call := self._tools.pop(run_id, None)) and isinstance(error, GraphInterrupt):
            call.ran = False  # It runs again from its start once it is resumed.
        elif call and not self.is_paused:
            self._end(call, ToolMessage(describe(error), tool_call_id="", status="error"))

    def on_chain_end(self, outputs: Any, **about: Any) -> None:
        if any(tag.startswith("graph:step:") for tag in about.get("tags") or ()):
            self.see_update(outputs)
        self.see(messages_in(outputs))

    def on_interrupt(self, event: Any) -> None:
        self.is_paused = True

    def on_resume(self, event: Any) -> None:
        self.is_paused = False

    def see_update(self, returned: Any) -> None:
        """Note the keys in what a node returned."""
        update = returned if isinstance(returned, Mapping) else getattr(returned, "update", None)
        self.written.update(update if isinstance(update, Mapping) else ())

    def see(self, messages: list[Any], *, is_remote: bool = False) -> None:
        """Note the calls in a node's messages, since not every tool is LangChain's or is local."""
        for message in messages:
            if isinstance(message, ToolMessage):
                calls = (c for c in self._calls if c.id == message.tool_call_id)
                if call := next((each for each in calls if each.ended is None), None):
                    self._end(call, message)
            elif isinstance(message, AIMessage):
                for made in message.tool_calls:
                    name, args, call_id = made["name"], made["args"], made["id"]
                    if not any((c.id, c.name) == (call_id, name) for c in self._calls):
                        self._calls.append(SeenCall(name, args, call_id, next(self._clock)))
                if is_remote and message.id not in self._remote_replies:
                    self._count_remote(message)

    def leave_out(self, history: list[BaseMessage]) -> None:
        """The conversation that a system is given is none of its work."""
        self.see(history)
        self._remote_replies.update(message.id for message in history)
        self._given, self.calls_before = len(self._calls), self.usage.calls

    @property
    def made_calls(self) -> list[SeenCall]:
        return self._calls[self._given :]

    def _count_remote(self, reply: AIMessage) -> None:
        self._remote_replies.add(reply.id)
        self._started += 1
        self.check()
        if reply.usage_metadata or reply.response_metadata:  # Else a node wrote it.
            self.add(usage_of(reply))

    def _end(self, call: SeenCall, result: Any) -> None:
        call.ended, call.failed = next(self._clock), getattr(result, "status", None) == "error"
        call.result = result.content if isinstance(result, ToolMessage) else result


def messages_in(output: Any) -> list[Any]:
    """The messages in a state, an update or a `Command`. A server sends them as dicts."""
    if isinstance(output, list | tuple):
        return [message for each in output for message in messages_in(each)]
    if isinstance(output, Mapping) and output.get("type") in ("ai", "tool", "human", "system"):
        with suppress(ValueError, TypeError, KeyError):
            return list(messages_from_dict([{"type": output["type"], "data": dict(output)}]))
    if isinstance(output, Mapping):
        return messages_in(output.get("messages"))
    if isinstance(update := getattr(output, "update", None), Mapping):
        return messages_in(update)
    return [output] if isinstance(output, BaseMessage) else []


def _is_not_a_refusal(record: logging.LogRecord) -> bool:
    """LangChain logs whatever a callback raises as a fault, before it raises it again."""
    return "LimitError(" not in record.getMessage()
