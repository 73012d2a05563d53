"""What a run adds to each model call: one limit for all models, and a stop on a dead server."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from langgraph_jury.errors import ServerGoneError, SetupError
from langgraph_jury.models.calls import CallFailedError, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.connection import ATTEMPTS, Connection, NoReplyError, run_watch
from langgraph_jury.models.faults import Fault
from langgraph_jury.models.scheduler import run_slots

PROBE = "Reply with the word OK."

_WEIGHTS = {Fault.TRANSIENT: 1, Fault.TIMED_OUT: 3}
_WEIGHT_FOR_A_PROBE = 5


class RunWatch:
    """Covers the judge's model, and any other that is called during the run."""

    def __init__(self, client: ModelClient | None) -> None:
        limit = client.given_limit if client else None
        self._slots = threading.Semaphore(limit) if limit else None
        self._servers: dict[Connection, _Server] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        slots, watch = run_slots.set(self._slots), run_watch.set(self._before_attempt)
        try:
            yield
        finally:
            run_slots.reset(slots)
            run_watch.reset(watch)

    def _before_attempt(self, connection: Connection, fault: Fault | None) -> None:
        if fault in _WEIGHTS and not connection.backend.embedded:
            self._servers.setdefault(connection, _Server(connection)).note(fault)
        if (server := self._servers.get(connection)) and server.error:
            raise copy(server.error)


class _Server:
    """Tells a server that fails every call from one that fails a few bad rows.

    When one call keeps failing and no other is answered, that call's thread sends a trivial
    prompt. Other failing calls wait for the outcome instead of using up their attempts.
    """

    def __init__(self, connection: Connection) -> None:
        self.error: SetupError | None = None
        self._connection = connection
        self._replies = connection.replies
        self._faults_by_thread: Counter[int] = Counter()
        self._lock = threading.Lock()

    def note(self, fault: Fault) -> None:
        with self._lock:
            if self._replies != self._connection.replies:
                self._replies = self._connection.replies
                self._faults_by_thread.clear()
            self._faults_by_thread[thread := threading.get_ident()] += _WEIGHTS[fault]
            # A server that has never answered gets one timeout for the call and one for the probe.
            is_silent = fault is Fault.TIMED_OUT and not self._replies
            is_failing = self._faults_by_thread[thread] >= _WEIGHT_FOR_A_PROBE
            if (is_silent or is_failing) and not self.error:
                self.error = self._probe(is_silent)
                self._faults_by_thread.clear()

    def _probe(self, is_silent: bool) -> SetupError | None:
        attempts = ATTEMPTS | {Fault.TIMED_OUT: 1} if is_silent else ATTEMPTS
        unwatched = run_watch.set(None)
        try:
            self._connection.send(Request(PROBE, str, max_tokens=1), {"callbacks": []}, attempts)
        except NoReplyError as error:
            if self._replies == self._connection.replies:
                kind = SetupError if is_silent else ServerGoneError
                return kind(f"The server answers no call, not even a trivial one. {error}")
        except CallFailedError:
            pass  # A rejection is an answer.
        finally:
            run_watch.reset(unwatched)
        return None
