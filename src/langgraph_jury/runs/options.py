"""The options of a run: keywords in Python, and flags of the same names in the command."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, option, require_choice, require_count

RUN, SYSTEMS, REPORT = "Run", "Systems", "Gate and report"


def described(default: Any, value: str, text: str, group: str | None = RUN, **more: Any) -> Any:
    """A field with its help. `value` stands for its value there, and `group` is its heading."""
    about = {"value": value, "text": text, "group": group, **more}
    return field(default=default, metadata=about)


@dataclass(kw_only=True)
class Options:
    """What `judge_pairs`, `compare`, `grade` and `bench` take as keywords.

    A field with `only` is for runs of pairs or of grades alone. `least` is its lowest value.
    """

    out: Path | None = described(
        None, "RUN", "The run folder. Default: one under ~/.local/state/langgraph-jury."
    )
    resume: bool = described(
        False, "", "Keep the folder's answers and its functions' scores, and get only the missing."
    )
    limit: int | None = described(None, "N", "Take the first N rows.", least=1)
    sample: int | None = described(None, "N", "Take N questions at random.", least=1)
    stop_early: bool = described(
        False, "", "Take questions in a random order, and stop once the result is clear."
    )
    seed: int | None = described(None, "N", "Makes random choices repeatable.")
    columns: dict[str, str] | None = described(
        None, "FIELD=COLUMN", "The column, or dotted path, of a field. FIELD= leaves it out."
    )
    encoding: str = described("utf-8", "NAME", "The encoding of text files.")
    ignore: list[str] | None = described(
        None, "NAME", "Leave this field, such as a timestamp, out of what the systems did."
    )
    dry_run: bool = described(False, "", "Estimate the cost, and stop.")
    max_cost: float | None = described(None, "USD", "Stop when the run has cost this much.")
    max_pairs: int | None = described(
        None,
        "N",
        "Judge at most N pairs, picked where the order is in doubt.",
        only="pairs",
        least=1,
    )
    controls: bool | None = described(
        None, "", "Test the judge on up to 40 more pairs, whose winner is known.", only="pairs"
    )
    reuse: Path | None = described(None, "RUN", "Start with this run's model calls and samples.")
    scheduler: str | None = described(None, "ADDRESS", "Spread the judging over this Dask cluster.")

    repeats: int = described(1, "N", "Answers to each question.", SYSTEMS, least=1)
    concurrency: int | None = described(None, "N", "Answers at once. Default: 8.", SYSTEMS, least=1)
    timeout: float = described(
        300.0, "SECONDS", "The time limit of one answer, or of one turn.", SYSTEMS
    )
    max_calls: int = described(100, "N", "The most model calls for one answer.", SYSTEMS, least=1)
    setup: Any = described(
        None, "FILE.py:NAME", "A generator function that is run around each answer.", SYSTEMS
    )
    user: Any = described(
        None, "SPEC", "The model that plays the user on rows with a goal.", SYSTEMS
    )
    max_turns: int = described(10, "N", "The most turns of that user.", SYSTEMS, least=1)
    on_interrupt: Any = described(
        None, "approve|reject", "The answer to a graph that pauses for a person.", SYSTEMS
    )
    ask_again: list[str] | None = described(
        None, "NAME", "Replace this system's answers in a run that is continued.", SYSTEMS
    )

    gate: str | None = described(
        None,
        "RULE",
        "Exit with 1 unless the candidate passes: better, not-worse or no-regression.",
        REPORT,
        only="pairs",
    )
    min_score: float | None = described(
        None,
        "S",
        "Exit with 1 unless the mean score is shown to be above S.",
        REPORT,
        only="grades",
    )
    min_pass_rate: float | None = described(
        None,
        "P",
        "Exit with 1 unless the share that passes is shown to be above P.",
        REPORT,
        only="grades",
    )
    tolerance: float = described(
        0.05, "SHARE", "How far below 0.5 not-worse lets the win rate be.", REPORT, only="pairs"
    )
    max_failed: float = described(
        0.02, "SHARE", "No gate passes if more is unanswered, failed or judged in part.", REPORT
    )
    max_missed: float = described(
        0.0, "SHARE", "No gate passes if a required criterion is missed more often.", REPORT
    )
    against: Path | None = described(
        None, "RUN", "List the outcomes that have changed since this run.", REPORT, only="pairs"
    )
    markdown: Path | None = described(None, "FILE", "Write a summary for a pull request.", REPORT)

    def __post_init__(self) -> None:
        for name in ("out", "reuse", "against", "markdown"):
            if (path := getattr(self, name)) is not None:
                if not isinstance(path, str | os.PathLike) or path == "":
                    raise InputError(f"{option(name)} is {path!r}. Give a path.")
                setattr(self, name, Path(path).expanduser())

    @property
    def width(self) -> int:
        """How many questions are in progress at once."""
        return self.concurrency or 8

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> "Options":
        for name in keywords:
            require_choice("option", name, [each.name for each in fields(cls)])
        return cls(**keywords)

    @classmethod
    def names(cls, *scopes: str) -> list[str]:
        """The options in any of these groups, or that are `only` for any of these kinds of run."""
        found = ((f.name, {f.metadata["group"], f.metadata.get("only")}) for f in fields(cls))
        return [name for name, own in found if own.intersection(scopes)]

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these options that are not at their defaults."""
        return {n: getattr(self, n) for n in names if getattr(self, n) != getattr(Options, n)}

    def refuse(self, names: Iterable[str], reason: str) -> None:
        for name in self.given(names):
            raise InputError(f"{option(name)} {reason}")

    def check_for_pairs_of(self, systems: int) -> None:
        if self.stop_early and systems > 2:
            raise InputError(
                f"{option('stop_early')} is for two systems, and there are {systems}. To rank them "
                f"with fewer calls, give {option('max_pairs', 'N')}."
            )

    def check(self) -> None:
        """Refuse a mistake now, so that it is not found only after a paid run."""
        from langgraph_jury.runs.store.header import read_header
        from langgraph_jury.runs.store.selection import Selection
        from langgraph_jury.runs.store.writer import require_replaceable
        from langgraph_jury.stats.gate import Gate, GradeGate

        for each in fields(self):
            if "least" in each.metadata and self.given([each.name]):
                require_count(each.name, getattr(self, each.name), each.metadata["least"])
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout < math.inf):
            raise InputError(f"{option('timeout')} is {self.timeout!r}. Give seconds above 0.")
        if not isinstance(self.seed, int | None):
            raise InputError(f"seed is {self.seed!r}. Give a whole number.")
        if not isinstance(self.columns, Mapping | None):
            raise InputError(f"columns is {self.columns!r}. Give a dict from field to column.")
        if not (isinstance(cost := self.max_cost or 0, int | float) and cost >= 0):
            raise InputError(f"{option('max_cost')} is {cost!r}. Give dollars, 0 or more.")
        for name, names in self.given(["ignore", "ask_again"]).items():
            if not isinstance(names, list | tuple | set):
                raise InputError(f"{name} is {names!r}. Give a list of names.")
        if self.on_interrupt is not None and not callable(self.on_interrupt):
            require_choice(option("on_interrupt"), self.on_interrupt, ["approve", "reject"])
        Selection(self.limit, self.sample)
        if self.stop_early:
            self.refuse(
                ["limit", "max_pairs"],
                f"cannot go with {option('stop_early')}, which picks its own questions. For the "
                f"most that it may take, give {option('sample', 'N')}.",
            )
        if self.gate is not None:
            Gate(self.gate, self.tolerance, self.max_failed, self.max_missed)
        GradeGate(self.min_score, self.min_pass_rate, self.max_failed, self.max_missed)
        if self.against is not None:
            read_header(self.against)
        if self.markdown is not None:
            require_replaceable(self.markdown)


ONLY_FOR_SYSTEMS = [name for name in Options.names(SYSTEMS) if name != "concurrency"]
"""In the command, `concurrency` also limits the judge's model."""
