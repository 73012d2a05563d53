"""A run's progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, Self

from rich import progress

from langgraph_jury.cli.console import err, note, out, print_json
from langgraph_jury.records import Row, Usage
from langgraph_jury.records.cases import Attempt
from langgraph_jury.runs.progress import OnAttempt, OnRow, Progress

if TYPE_CHECKING:
    from langgraph_jury.runs.attempts import Attempts
    from langgraph_jury.runs.store.folder import Run

_MOST_SHOWN_IN_FULL = 10
_SECONDS_BETWEEN_LINES = 30
_ENOUGH_FOR_AN_ESTIMATE = 10


class ShownProgress(Progress):
    """With `rows`, results are printed too: "json" for all of them, "text" if there are few."""

    def __init__(self, rows: Literal["json", "text"] | None = None) -> None:
        self._rows = rows

    def warn(self, message: str) -> None:
        note(f"Warning: {message}")

    def has_read(self, notes: Iterable[str], doubts: Iterable[str]) -> None:
        for message in notes:
            note(message)
        super().has_read((), doubts)

    @contextmanager
    def asking(self, attempts: "Attempts") -> Iterator[OnAttempt]:
        if damaged := attempts.store.damaged:
            self.warn(f"damaged lines were dropped from the answers: {damaged:,}.")
        if kept := attempts.total - attempts.missing:
            note(f"Keeping {kept:,} of {attempts.total:,} answers in {attempts.folder}")
        else:
            most = "at most " * attempts.options.stop_early
            note(f"Answers to collect: {most}{attempts.total:,}. Run folder: {attempts.folder}")
        failing = set[tuple[str, str]]()

        def done(name: str, made: Attempt) -> None:
            bar.add(made.usage + (made.user_usage or Usage()), failed=bool(made.error))
            what = "had a void conversation" if made.void else "gave no answer to a question"
            if made.error and (name, what) not in failing:  # Early enough to stop a long run.
                failing.add((name, what))
                self.warn(f"{name} {what}. {made.error}")

        with _Bar(attempts.total, kept, "answers", "Asked") as bar:
            yield done

    @contextmanager
    def judging(self, run: "Run", supplied: str) -> Iterator[OnRow]:
        _note_start(run, supplied)
        is_shown = self._rows == "json" or (self._rows and run.size <= _MOST_SHOWN_IN_FULL)
        awaited = set(run.pending)
        # On a budget or with an early stop, only the end shows which pairs were picked.
        picks = run.matches or run.header.coverage.stop_rule
        unprinted = deque(run.selected if is_shown and not picks else ())

        def catch_up() -> None:
            """Print each row as soon as all before it in the input are done."""
            while unprinted and unprinted[0] not in awaited:
                with bar.aside():
                    self._print(run.row(unprinted.popleft()))

        def done(index: int | None, row: Row) -> None:
            bar.add(Usage(**row["usage"]), failed=row["status"] == "failed")
            awaited.difference_update([index])
            catch_up()

        total, kept = run.size + len(run.pending_controls), run.size - run.to_judge
        with _Bar(total, kept, run.kind.items, run.kind.done.capitalize()) as bar:
            catch_up()
            yield done
            unprinted.extend(run.selected if is_shown and picks else ())
            catch_up()
        if len(run.selected) < run.size:
            note(f"Stopped at {len(run.selected):,} pairs: they are enough to show the order.")
        if failed := len(run.pending_controls):
            self.warn(f"failed or partial controls: {failed}. A resumed run tries them again.")

    def _print(self, row: Row) -> None:
        from langgraph_jury.report.results import show_grade, show_verdict

        if self._rows == "json":
            print_json(row)
        else:
            out.print(show_verdict(row) if "winner" in row else show_grade(row))
            out.rule(style="dim")
        out.file.flush()


def _note_start(run: "Run", supplied: str) -> None:
    """Say what the folder already holds."""
    kind, size = run.kind, f"{run.size:,}"
    if run.tried:
        usage = sum((Usage(**each) for each in run.tried.values()), Usage())
        note(f"{kind.done.capitalize()} {len(run.tried):,} between the answers. {_used(usage)}")
    elif kept := run.size - run.to_judge:
        note(f"Resuming: {kept:,} of {size} {kind.items} are already {kind.done} in {run.folder}")
    else:
        size = f"at most {size} ({len(run.pairs):,} possible)" if run.matches else size
        size = f"at most {size}" if run.header.coverage.stop_rule else size
        note(f"{kind.items.capitalize()} to {kind.command}: {size}. Run folder: {run.folder}")
    if run.pending_controls:
        note(f"Control pairs to judge: {len(run.pending_controls)}.")
    if supplied:
        note(f"From the run folder: {supplied}.")
    if run.ledger.outdated:
        note(
            f"{kind.results.capitalize()} dropped because their {kind.items} were edited, "
            f"removed or left out: {run.ledger.outdated:,}. Their model calls stay in the cache."
        )
    if run.ledger.damaged:
        note(
            f"Warning: damaged lines were dropped from the {kind.results}: {run.ledger.damaged:,}."
        )


class _Bar:
    """Counts what this command judges and spends, on top of `kept` pairs from before."""

    def __init__(self, total: int, kept: int, noun: str, verb: str) -> None:
        self._total, self._kept, self._noun, self._verb = total, kept, noun, verb
        self._judged = self._failed = 0
        self._usage = Usage()
        self._started = self._last_line = time.monotonic()
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(bar_width=12),
            progress.TextColumn("{task.description}", markup=False),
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
            elapsed = _clock(time.monotonic() - self._started)
            note(
                f"{self._verb} {self._judged:,} in {elapsed}, of which {self._failed:,} failed. "
                + _used(self._usage)
            )

    def add(self, usage: Usage, *, failed: bool) -> None:
        self._judged += 1
        self._failed += failed
        self._usage += usage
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
        # The first results also waited for the model to load, and for others begun with them.
        if self._judged >= min(_ENOUGH_FOR_AN_ESTIMATE, (self._total - self._kept + 1) / 2):
            seconds_each = (time.monotonic() - self._started) / self._judged
            parts.append(f"{_clock(seconds_each * (self._total - done))} left")
        tokens = self._usage.input_tokens + self._usage.output_tokens
        return ", ".join([*parts, f"{self._failed:,} failed", f"{tokens:,} tokens"])


def _used(usage: Usage) -> str:
    cost = f" Cost: ${usage.cost:,.4g}." if usage.cost else ""
    return (
        f"Calls: {usage.calls:,}. Tokens: {usage.input_tokens:,} in ({usage.cached_tokens:,} "
        f"cached), {usage.output_tokens:,} out.{cost}"
    )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
