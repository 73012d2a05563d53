"""`langgraph-jury judge FILE...`: reads, runs, and prints as the verdicts come."""

import asyncio
import os
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langgraph_jury.cli.console import Exit, err, note, out, print_json
from langgraph_jury.cli.progress import RunProgress
from langgraph_jury.files.pairs import load_pairs
from langgraph_jury.records import Pair, Row, fingerprint
from langgraph_jury.store.header import REPORT_FILE
from langgraph_jury.store.spool import Pairs, Spool

if TYPE_CHECKING:
    from langgraph_jury.judges.checks import Judge
    from langgraph_jury.store.folder import Run

MOST_SHOWN_IN_FULL = 10

_SUMMARIZED = ("id", "model_a", "model_b", "label", "winner", "status", "consistent")


def read_and_tell(
    files: list[str], columns: dict[str, str], encoding: str, *, strict_labels: bool = False
) -> list[Pair]:
    loaded = load_pairs(files, columns=columns, encoding=encoding, strict_labels=strict_labels)
    for remark in [*loaded.notes, *(f"Warning: {warning}" for warning in loaded.warnings)]:
        note(remark)
    return loaded.pairs


def read_input(files: list[str], columns: dict[str, str], encoding: str) -> Spool:
    return Spool(read_and_tell(files, columns, encoding))


def default_folder(judge: "Judge", files: list[str], pairs: Pairs, flags: Any) -> Path:
    """One folder for each command, outside the user's own folders."""
    from langgraph_jury.judges.recipes import signature_of

    paths = [Path(file).expanduser().resolve() for file in files]
    sources = list(map(str, paths))
    if "-" in files or not all(path.is_file() or path.is_dir() for path in paths):
        # A pipe has no lasting name, so it is known by what came through it.
        paths, sources = [Path("input")], [fingerprint(pair.model_dump()) for pair in pairs]
    # Two servers may well give one name to different models.
    servers = [os.environ.get(name) for name in ("OPENAI_BASE_URL", "OLLAMA_HOST")]
    command = fingerprint([sources, flags, servers, vars(signature_of(judge))])
    name = re.sub(r"\W+", "_", paths[0].name.partition(".")[0])[:40]
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state) / "langgraph-jury" / f"{name}-{command[:12]}"


def print_estimate(
    folder: Path, judge: "Judge", pairs: Pairs, *, limit: int | None, as_json: bool
) -> None:
    from langgraph_jury.judges.recipes import signature_of
    from langgraph_jury.runs.estimate import CHARACTERS_PER_TOKEN, estimate
    from langgraph_jury.store.folder import Run

    run = Run(folder, signature_of(judge), pairs, limit)
    cost = estimate(judge, pairs, run.pending)
    if as_json:
        print_json({"pairs": run.size, "to_judge": len(run.pending), **vars(cost)})
    else:
        out.print(
            f"Pairs to judge: {len(run.pending):,} of {run.size:,}\n"
            f"Model calls: about {cost.calls:,}\n"
            f"Input tokens: about {cost.input_tokens:,}\n"
            f"Output tokens: up to {cost.output_tokens:,}, and any that the model spends thinking"
        )
    note(
        "No model was called. This assumes the most criteria or reviewers allowed, no retries, "
        f"and {CHARACTERS_PER_TOKEN} characters a token."
    )


def judge_into(
    folder: Path,
    judge: "Judge",
    pairs: Pairs,
    *,
    limit: int | None,
    scheduler: str | None,
    as_json: bool,
) -> Exit:
    from langgraph_jury.judges.recipes import signature_of
    from langgraph_jury.runs.batch import complete
    from langgraph_jury.store.folder import open_run

    with open_run(folder, signature_of(judge), pairs, limit) as run:
        _say_what_is_there(run)
        with RunProgress(run.size, run.size - len(run.pending)) as progress:
            printer = _Printer(run, progress, as_json)
            printer.catch_up()
            asyncio.run(complete(run, judge, printer.done, scheduler))
        return _close(run, as_json)


class _Printer:
    """Prints each row as soon as all before it in the input are done."""

    def __init__(self, run: "Run", progress: RunProgress, as_json: bool) -> None:
        self._run, self._progress, self._as_json = run, progress, as_json
        self._awaited = set(run.pending)
        self._next = 0 if as_json or run.size <= MOST_SHOWN_IN_FULL else run.size

    def done(self, index: int, row: Row) -> None:
        self._progress.add(row)
        self._awaited.remove(index)
        self.catch_up()

    def catch_up(self) -> None:
        from langgraph_jury.report.verdict import show_verdict

        while self._next < self._run.size and self._next not in self._awaited:
            row = self._run.row(self._next)
            self._next += 1
            with self._progress.aside():
                if self._as_json:
                    print_json(row)
                else:
                    out.print(show_verdict(row))
                    out.rule(style="dim")
                out.file.flush()


def _say_what_is_there(run: "Run") -> None:
    if kept := run.size - len(run.pending):
        note(f"Resuming: {kept:,} of {run.size:,} pairs are already judged in {run.folder}")
    else:
        note(f"Pairs to judge: {run.size:,}. Run folder: {run.folder}")
    if run.ledger.outdated:
        note(
            f"Verdicts dropped because their pairs were edited or removed: {run.ledger.outdated:,}."
            " Their model calls stay in the cache."
        )
    if run.ledger.damaged:
        note(f"Warning: damaged lines were dropped from the verdicts: {run.ledger.damaged:,}.")


def _close(run: "Run", as_json: bool) -> Exit:
    from langgraph_jury.report.terminal import short_summary

    brief = []
    first_error: dict[str, str] = {}
    for row in run.rows():
        # The summary only groups by question, so a hash stands in for the text.
        fields = {name: row[name] for name in _SUMMARIZED}
        brief.append(fields | {"question": fingerprint(row["question"])})
        first_error.setdefault(row["status"], f"The first is {row['id']}: {row['error']}")
    (err if as_json else out).print(short_summary(brief))

    counts = Counter(row["status"] for row in brief)
    for status in ("partial", "failed"):
        if counts[status]:
            note(
                f"Warning: {status} verdicts: {counts[status]:,}. The same command tries them "
                f"again. {first_error[status]}"
            )
    if run.beyond_limit:
        note(f"The folder also keeps verdicts beyond --limit: {run.beyond_limit:,}.")
    changed = run.pending or run.ledger.outdated
    stale = changed and (run.folder / REPORT_FILE).exists()
    purpose = f"Its {REPORT_FILE} is now out of date. To renew it" if stale else "For the report"
    command = shlex.join(["langgraph-jury", "report", str(run.folder)])
    note(f"The verdicts are in the run folder. {purpose}: {command}")
    return Exit.INCOMPLETE if counts["failed"] else Exit.DONE
