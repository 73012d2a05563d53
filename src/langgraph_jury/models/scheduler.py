"""A model's limit on calls in flight, and the order in which they are sent.

Each model has its own threads for its calls. So the limit holds across nested graphs, threads and
event loops, and no HTTP client is ever tied to a loop that has been closed.
"""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 5

run_slots: ContextVar[threading.Semaphore | None] = ContextVar("run_slots", default=None)
"""A run's limit on the calls in flight to all of its models together."""


@dataclass
class _Group:
    """Calls whose prompts start alike."""

    cold: bool
    """The server has not cached the prefix yet, so the other calls wait for the first."""
    waiting: deque[tuple[Future[Any], Callable[[], Any]]] = field(default_factory=deque)
    running: int = 0


class Scheduler:
    """Runs at most `limit` calls at once, keeping those with one prefix together."""

    def __init__(self, limit: int, *, batching: bool = False) -> None:
        """With `batching`, the model reads a group as one batch, so its calls all go at once."""
        self.limit = limit
        self._batching = batching
        self._groups: dict[Hashable, _Group] = {}
        self._changed = threading.Condition()
        self._threads = 0
        self._unfinished = 0

    def submit(self, call: Callable[[], T], prefix: str = "", *, lead: bool = False) -> Future[T]:
        """Queue a call. With `lead`, the first call with a prefix ends before the others go."""
        future: Future[T] = Future()
        with self._changed:
            group = self._groups.setdefault(prefix or object(), _Group(cold=lead))
            group.waiting.append((future, partial(copy_context().run, call)))
            self._unfinished += 1
            if self._threads < min(self.limit, self._unfinished):
                self._threads += 1
                threading.Thread(target=self._work, name="jury-call", daemon=True).start()
            self._changed.notify()
        return future

    def _next(self) -> Hashable | None:
        """The oldest group with nothing in flight, else the oldest that can take one more.

        Calls with the same prefix go one after another, to reuse the server's cache. They go
        together only when there is nothing else to send, to keep a large server busy.
        """
        second_best = None
        for key, group in self._groups.items():
            if group.waiting and (self._batching or not group.running):
                return key
            if group.waiting and not group.cold and second_best is None:
                second_best = key
        return second_best

    def _work(self) -> None:
        while True:
            with self._changed:
                key = self._changed.wait_for(self._next, _IDLE_SECONDS)
                if key is None:
                    if self._threads <= self._unfinished:
                        continue
                    self._threads -= 1
                    return
                group = self._groups[key]
                future, call = group.waiting.popleft()
                group.running += 1
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
            with self._changed:
                group.running -= 1
                self._unfinished -= 1
                if group.cold:
                    group.cold = False
                    self._changed.notify(len(group.waiting))
                if not group.waiting and not group.running:
                    del self._groups[key]
