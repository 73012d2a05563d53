"""The one limit on calls in flight, and the order in which they are sent.

Calls run on threads of the model's own. So the limit holds across nested graphs, threads and
event loops, and no HTTP client is ever tied to a loop that has been closed.
"""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 5


@dataclass
class _Family:
    """Calls whose prompts start alike."""

    cold: bool
    """The server has yet to read the prefix, so siblings wait for the first call."""
    waiting: deque[tuple[Future[Any], Callable[[], Any]]] = field(default_factory=deque)
    running: int = 0


class Scheduler:
    """Runs at most `limit` calls at once, keeping those with one prefix together."""

    def __init__(self, limit: int, *, batching: bool = False) -> None:
        """With `batching`, the model reads siblings as one batch, so they all go at once."""
        self.limit = limit
        self._batching = batching
        self._families: dict[Hashable, _Family] = {}
        self._changed = threading.Condition()
        self._threads = 0
        self._unfinished = 0

    def submit(self, call: Callable[[], T], prefix: str = "", *, lead: bool = False) -> Future[T]:
        """Queue a call. With `lead`, the first of a prefix is finished before its siblings go."""
        future: Future[T] = Future()
        with self._changed:
            family = self._families.setdefault(prefix or object(), _Family(cold=lead))
            family.waiting.append((future, partial(copy_context().run, call)))
            self._unfinished += 1
            if self._threads < min(self.limit, self._unfinished):
                self._threads += 1
                threading.Thread(target=self._work, name="jury-call", daemon=True).start()
            self._changed.notify()
        return future

    def _next(self) -> Hashable | None:
        """The oldest family with nothing in flight, else the oldest that can take one more.

        One call at a time a family keeps it in the server slot that holds its prefix; doubling
        up only when there is nothing else to send keeps a large server busy.
        """
        second_best = None
        for key, family in self._families.items():
            if family.waiting and (self._batching or not family.running):
                return key
            if family.waiting and not family.cold and second_best is None:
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
                family = self._families[key]
                future, call = family.waiting.popleft()
                family.running += 1
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
            with self._changed:
                family.running -= 1
                self._unfinished -= 1
                if family.cold:
                    family.cold = False
                    self._changed.notify(len(family.waiting))
                if not family.waiting and not family.running:
                    del self._families[key]
