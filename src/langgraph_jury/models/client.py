"""The one client to a model: every request is cached, queued, sent and read here."""

import threading
from concurrent.futures import Future
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from langgraph_jury.models.backends.base import Backend
from langgraph_jury.models.cache import Cache, run_cache
from langgraph_jury.models.calls import Answer, BrokenReplyError, CallFailedError, Reply, Request
from langgraph_jury.models.connection import Connection
from langgraph_jury.models.prices import USAGE_KEY
from langgraph_jury.models.scheduler import Scheduler
from langgraph_jury.models.spending import paid_call
from langgraph_jury.records import Usage, fingerprint

T = TypeVar("T")

_SHARED_CALLS = 1024

SECOND_TRY = "\n\nYour last reply could not be used: it {fault}. Reply again, as asked above."


class ModelClient:
    """A backend with its limit, its retries and its cache."""

    def __init__(self, backend: Backend, limit: int | None, cache: Cache | None = None) -> None:
        self.backend = backend
        self.connection = Connection(backend)
        self.scheduler = Scheduler(limit or backend.default_concurrency, batching=backend.embedded)
        self._cache = cache
        self._shared: dict[tuple[str, int], tuple[Future[Answer[Any]], str]] = {}
        self._lock = threading.RLock()

    def ask(self, request: Request[T], config: RunnableConfig) -> Future[Answer[T]]:
        """Queue a request. The future raises only for a fault of set-up."""
        if request.asker is None:
            return self._queue(request, config)
        cache = run_cache.get()
        key = (self._key(request), id(cache))
        with self._lock:
            call, payer = self._shared.get(key, (None, None))
            if call and not (call.done() and payer == request.asker):
                return _follow(call, pays=False)
            call = self._queue(request, config)
            self._shared[key] = (call, request.asker)
            if len(self._shared) > _SHARED_CALLS:
                del self._shared[next(iter(self._shared))]
            call.add_done_callback(partial(self._settle, key, cached=cache is not None))
            return _follow(call, pays=True)

    def chat(self, messages: list[BaseMessage], **options: Any) -> BaseMessage:
        """The reply to a user's own messages, with its usage in its metadata."""

        def call() -> BaseMessage:
            with paid_call() as charge:
                message: BaseMessage = self.connection.chat(messages, **options)
                usage = self.backend.usage_of(message)
                charge(usage)
            about = message.response_metadata | {USAGE_KEY: usage.model_dump()}
            return message.model_copy(update={"response_metadata": about})

        return self.scheduler.submit(call).result()

    def _settle(self, key: tuple[str, int], call: Future[Answer[Any]], cached: bool) -> None:
        """A failure is not shared with those who ask later, and a run's cache shares the rest."""
        if cached or call.exception() or call.result().error:
            with self._lock:
                self._shared.pop(key, None)

    def _queue(self, request: Request[T], config: RunnableConfig) -> Future[Answer[T]]:
        lead = len(request.prefix) >= self.backend.shortest_cached_prefix
        return self.scheduler.submit(
            lambda: self._answer(request, config), request.prefix, lead=lead
        )

    def _key(self, request: Request[Any]) -> str:
        sampling = [request.max_tokens, request.temperature, request.sample, request.probabilities]
        return fingerprint([self.backend.identity, request.prompt, request.schema, sampling])

    def _answer(self, request: Request[T], config: RunnableConfig) -> Answer[T]:
        key = self._key(request)
        caches = [cache for cache in (run_cache.get(), self._cache) if cache]
        for cache in caches:
            if (kept := cache.get(key)) and kept["tries"] <= request.tries:
                try:
                    return Answer(read(request, Reply(**kept["reply"])), tries=kept["tries"])
                except BrokenReplyError:
                    pass  # Kept under a looser contract than this request's.
        spent, attempt = Usage(), request
        for tries in range(1, request.tries + 1):
            with paid_call() as charge:
                try:
                    reply, usage = self.connection.send(attempt, config)
                    charge(usage)
                    spent += usage
                    value = read(request, reply)
                except CallFailedError as error:
                    return Answer(error=str(error), usage=spent, tries=tries)
                except BrokenReplyError as fault:
                    failure = f"The reply {fault}."
                    prompt = request.prompt + SECOND_TRY.format(fault=fault)
                    attempt = replace(request, prompt=prompt)
                    if reply.cut_off and not request.probabilities:
                        failure += " Raise `max_tokens`, or turn the model's reasoning off."
                        attempt = replace(attempt, max_tokens=3 * request.max_tokens)
                else:
                    for cache in caches:
                        cache.put(key, {"reply": asdict(reply), "tries": tries})
                    return Answer(value, usage=spent, tries=tries)
        return Answer(error=failure, usage=spent, tries=request.tries)


def read(request: Request[T], reply: Reply) -> T:
    """The value in a reply. One that was cut off is never read, however complete it looks."""
    if reply.refused:
        raise BrokenReplyError("was a refusal")
    if reply.cut_off and not (request.probabilities or request.may_be_cut):
        raise BrokenReplyError("was cut off before its end")
    if not reply.text.strip() and not reply.first_tokens:
        raise BrokenReplyError("was empty")
    return request.read(reply)


def _follow(call: Future[Answer[T]], *, pays: bool) -> Future[Answer[T]]:
    """One caller's view of a shared call: cancelling it leaves the others their answer."""
    view: Future[Answer[T]] = Future()

    def deliver(done: Future[Answer[T]]) -> None:
        if not view.set_running_or_notify_cancel():
            return
        if error := done.exception():
            view.set_exception(error)
        else:
            view.set_result(done.result() if pays else replace(done.result(), usage=Usage()))

    call.add_done_callback(deliver)
    return view
