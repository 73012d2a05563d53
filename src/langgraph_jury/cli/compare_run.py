"""Runs the `compare` command's two stages, answering and judging, and says how they go."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langgraph_jury.cli.console import Exit, note, out, print_json
from langgraph_jury.cli.judge_files import RunFlags, note_start
from langgraph_jury.cli.progress import RunProgress
from langgraph_jury.cli.stopping import stoppable
from langgraph_jury.errors import CostLimitError, InputError
from langgraph_jury.experiments.answering import Answers
from langgraph_jury.experiments.compare import Comparison, Plan, pairs_of
from langgraph_jury.experiments.systems.loading import System
from langgraph_jury.files.questions import Question
from langgraph_jury.judges.checks import Judge
from langgraph_jury.judges.method import require_source
from langgraph_jury.records.answers import Answer
from langgraph_jury.report.wording import dollars
from langgraph_jury.runs import estimate as estimating
from langgraph_jury.runs.batch import complete, require_prices
from langgraph_jury.stats.summary import Summary
from langgraph_jury.store.folder import existing_header, locked
from langgraph_jury.store.spool import Spool

_ASSUMED_TOKENS = 250
_SYSTEM_PRICE = "--system-option NAME.price=IN,OUT, or in a file, load_model(..., price=(IN, OUT))"


@contextmanager
def completed(
    folder: Path,
    systems: list[System],
    questions: Sequence[Question],
    judge: Judge,
    plan: Plan,
    flags: RunFlags,
    subset: dict[str, int | None],
) -> Iterator[None]:
    """Ask and judge. The block then runs with the folder still locked."""
    if flags.max_cost is not None:
        _require_prices(systems, judge)
    most = math.inf if flags.max_cost is None else flags.max_cost
    embedded = [s.model for s in systems if s.model and s.model.client.backend.embedded]
    with stoppable(embedded[0] if embedded else require_source(judge), folder), locked(folder):
        comparison = Comparison(folder, systems, questions, judge, plan)
        answers, header = comparison.answers, existing_header(folder)
        judge_spent = header.usage.cost or 0 if header and header.usage else 0
        _note_start(answers, folder)
        comparison.begin()
        try:
            _ask(answers, plan, max(0, most - judge_spent - answers.spent))
        except CostLimitError as error:
            spent = judge_spent + answers.spent
            raise _at_limit(spent, most, f"{error} For a system, give {_SYSTEM_PRICE}.") from None
        with comparison.judging(**subset) as run:
            note_start(run, comparison.resumed.supplied)
            left = max(0, most - answers.spent)
            try:
                with RunProgress(run.size, run.size - len(run.pending)) as progress:
                    judge, done = comparison.resumed.judge, lambda _, row: progress.add(row)
                    asyncio.run(complete(run, judge, done, flags.scheduler, left))
            except CostLimitError as error:
                raise _at_limit(answers.spent + (run.spent().cost or 0), most, str(error)) from None
        yield


def _ask(answers: Answers, plan: Plan, budget: float) -> None:
    with RunProgress(
        answers.total, answers.total - answers.missing, "answers", "Asked"
    ) as progress:

        def done(answer: Answer) -> None:
            status = "failed" if answer.error else "ok"
            progress.add({"status": status, "usage": answer.usage.model_dump()})

        asyncio.run(answers.collect(plan.concurrency, plan.timeout, done, budget=budget))


def _at_limit(spent: float, most: float, otherwise: str) -> CostLimitError:
    """A stage knows only what was left for it. It also stops where a price proves unknown."""
    if spent < most and not math.isclose(spent, most):
        return CostLimitError(otherwise)
    return CostLimitError(
        f"The systems and the judge have cost ${spent:.4g}; the limit is ${most:g} (--max-cost)."
    )


def _require_prices(systems: list[System], judge: Judge) -> None:
    require_prices(judge)
    for system in systems:
        if system.model and system.model.client.backend.cost_of(1, 1) is None:
            raise InputError(
                f"--max-cost needs the price of the system {system.name!r}, which is not known. "
                f"Give {_SYSTEM_PRICE}."
            )


def _note_start(answers: Answers, folder: Path) -> None:
    for name, parts in answers.changed.items():
        what = f" ({', '.join(parts[:3])})" if parts else ""
        note(f"{name} has changed{what}, so it is asked again.")
    if answers.damaged:
        note(f"Warning: damaged lines were dropped from the answers: {answers.damaged:,}.")
    if kept := answers.total - answers.missing:
        note(
            f"Reusing {kept:,} of {answers.total:,} answers in {folder}. "
            "For new ones: --ask-again NAME"
        )
    else:
        note(f"Answers to collect: {answers.total:,}. Run folder: {folder}")


def status_of(summary: Summary) -> Exit:
    """The exit status where no gate decides it."""
    return Exit.INCOMPLETE if summary["unanswered"] or summary["failed"] else Exit.DONE


def estimate(
    folder: Path, systems: list[System], questions: Sequence[Question], judge: Judge, plan: Plan
) -> dict[str, Any]:
    """What is left to do, and what judging it would cost. Writes nothing."""
    comparison = Comparison(folder, systems, questions, judge, plan)
    answers = comparison.answers
    length = _ASSUMED_TOKENS * estimating.CHARACTERS_PER_TOKEN

    def assumed(system: System) -> str:
        return system.name.ljust(length, ".")

    with closing(Spool(pairs_of(answers, assumed))) as pairs:
        pending = comparison.resumed.run(pairs).pending
        cost = estimating.estimate(comparison.resumed.judge, pairs, pending)
        counts = {"pairs": len(pairs), "to_judge": len(pending)}
    return {"answers": answers.total, "to_ask": answers.missing, **counts, **vars(cost)}


def print_estimate(figures: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(figures)
    else:
        out.print(
            f"Answers to collect: {figures['to_ask']:,} of {figures['answers']:,}\n"
            f"Pairs to judge: {figures['to_judge']:,} of {figures['pairs']:,}\n"
            f"The judge's calls: about {figures['calls']:,}\n"
            f"The judge's cost: {dollars(figures['cost'])}"
        )
    note(
        f"No system or model was called. This assumes answers of {_ASSUMED_TOKENS} tokens, and "
        "leaves out what the systems cost: --limit 5 measures that."
    )
