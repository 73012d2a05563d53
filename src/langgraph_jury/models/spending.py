"""A limit on the dollars that a run may spend on model calls."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langgraph_jury.errors import CostLimitError, InputError, option
from langgraph_jury.records import Usage


class SpendingLimit:
    """Adds up what calls cost, and lets none start once the sum reaches `dollars`."""

    def __init__(self, dollars: float) -> None:
        if not (isinstance(dollars, int | float) and dollars >= 0):
            raise InputError(f"The cost limit is {dollars!r}. Give dollars, 0 or more.")
        self.dollars = dollars
        self.usage = Usage()
        """All that has been charged, including calls for pairs that were not finished."""
        self._in_flight = 0
        self._changed = threading.Condition()

    def charge(self, usage: Usage) -> None:
        with self._changed:
            self.usage += usage

    def check(self) -> None:
        """Raise `CostLimitError` if no more may be spent."""
        if error := self._refusal():
            raise error

    @contextmanager
    def call(self) -> Iterator[None]:
        """Surrounds one call. A refusal waits for those in flight, so that no reply is lost."""
        with self._changed:
            if self._refusal():
                self._changed.wait_for(lambda: not self._in_flight)
                self.check()
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def _refusal(self) -> CostLimitError | None:
        usage = self.usage
        if usage.cost is None and self.dollars < math.inf:
            unknown = [name for name, used in usage.by_model.items() if used.cost is None]
            return CostLimitError(
                f"The cost limit cannot be kept: the cost of {', '.join(unknown)} is unknown, as "
                f"it has no price or token counts. Give {option('price')}, or drop "
                f"{option('max_cost')}."
            )
        if usage.cost is not None and usage.cost >= self.dollars:
            return CostLimitError(
                f"${usage.cost:.4g} is spent, and the cost limit is ${self.dollars:g} "
                f"({option('max_cost')})."
            )
        return None


class Share(SpendingLimit):
    """One stage's part of a limit: it is held to the whole, and has a `usage` of its own."""

    def __init__(self, whole: SpendingLimit, before: Usage | None = None) -> None:
        super().__init__(whole.dollars)
        self._whole, self.usage = whole, before or Usage()

    def charge(self, usage: Usage) -> None:
        super().charge(usage)
        self._whole.charge(usage)

    def check(self) -> None:
        self._whole.check()

    @contextmanager
    def call(self) -> Iterator[None]:
        with self._whole.call():
            yield


run_limit: ContextVar[SpendingLimit | None] = ContextVar("run_limit", default=None)


@contextmanager
def spending_within(limit: SpendingLimit | None) -> Iterator[None]:
    """Every loaded model that is called inside this block is held to `limit`."""
    token = run_limit.set(limit)
    try:
        yield
    finally:
        run_limit.reset(token)


@contextmanager
def paid_call() -> Iterator[Callable[[Usage], None]]:
    """Surrounds one call, which the run's limit may refuse. Yields the function that charges it."""
    if limit := run_limit.get():
        # A model may wrap a loaded model, whose call must not be charged again.
        with limit.call(), spending_within(None):
            yield limit.charge
    else:
        yield lambda usage: None
