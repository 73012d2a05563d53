"""A run's progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from langgraph_jury.cli.console import err, note, out
from langgraph_jury.records import Row, Usage

_SECONDS_BETWEEN_LINES = 30


class RunProgress:
    """Counts what this command judges and spends, on top of `kept` pairs from before."""

    def __init__(
        self, total: int, kept: int = 0, noun: str = "pairs", verb: str = "Judged"
    ) -> None:
        self._total, self._kept, self._noun, self._verb = total, kept, noun, verb
        self._judged = self._failed = 0
        self._usage = Usage()
        self._started = self._last_line = time.monotonic()
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=12),
            TextColumn("{task.description}", markup=False),
            console=err,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not err.is_interactive,
        )
        self._task = self._bar.add_task(self._line(), total=total, completed=kept)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if err.is_interactive:
            self._bar.stop()
        if self._judged:
            usage, elapsed = self._usage, _clock(time.monotonic() - self._started)
            note(
                f"{self._verb} {self._judged:,} in {elapsed}, of which "
                f"{self._failed:,} failed. Calls: {usage.calls:,}. Tokens: {usage.input_tokens:,} "
                f"in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out."
                + (f" Cost: ${usage.cost:,.4g}." if usage.cost else "")
            )

    def add(self, row: Row) -> None:
        self._judged += 1
        self._failed += row["status"] == "failed"
        self._usage += Usage(**row["usage"])
        if err.is_interactive:
            self._bar.update(self._task, advance=1, description=self._line())
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            note(self._line())

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Take the bar away while results are printed on the same screen."""
        is_showing = self._bar.live.is_started and out.is_terminal
        if is_showing:
            self._bar.stop()
        yield
        if is_showing:
            self._bar.start()

    def _line(self) -> str:
        done = self._kept + self._judged
        parts = [f"{done:,}/{self._total:,} {self._noun}"]
        if self._judged:
            seconds_each = (time.monotonic() - self._started) / self._judged
            parts.append(f"{_clock(seconds_each * (self._total - done))} left")
        tokens = self._usage.input_tokens + self._usage.output_tokens
        return ", ".join([*parts, f"{self._failed:,} failed", f"{tokens:,} tokens"])


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
