"""`explain`: has a model find the themes of a run's losses, and stores them in its folder."""

from contextlib import closing
from pathlib import Path

from langgraph_jury.errors import InputError, SetupError, option, require_choice, require_count
from langgraph_jury.files.reading import FilePath
from langgraph_jury.judges.themes import Case, Found, create_theme_finder
from langgraph_jury.labels.votes import checked_by_people
from langgraph_jury.models.cache import FileCache, caching_in
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.records import Row
from langgraph_jury.records.messages import Response, judged_steps, readable_text
from langgraph_jury.records.summary import Summary
from langgraph_jury.records.themes import StoredThemes
from langgraph_jury.report.summarize import summarize
from langgraph_jury.report.themes import decided_rows
from langgraph_jury.report.wording import reason_against
from langgraph_jury.runs.store.header import CACHE_FILE, THEMES_FILE, StoredRun, read_run
from langgraph_jury.runs.store.writer import replace_in_run
from langgraph_jury.stats.systems import Systems
from langgraph_jury.stats.themes import LEAST_CASES, Decided

MOST_IN_THE_SAMPLE = 16
LEAST_CALLS = 20


def explain(
    run: FilePath, model: ModelLike, *, system: str | None = None, max_calls: int = 200
) -> Summary:
    """Find the themes of a run's losses or failed responses, and store them for every report.

    It returns the run's summary, and writes its page. After a stop, it repeats no call.

    Args:
        run: A run folder.
        model: A spec such as "ollama:NAME", a loaded model, or any LangChain model.
        system: Whose losses to explain. Default: the candidate's, or those of all graded rows.
        max_calls: The most that it asks the model, not counting second tries. A larger run is
            sampled.
    """
    require_count("max_calls", max_calls, least=LEAST_CALLS)
    stored, client = read_run(Path(run).expanduser(), kind=None), client_for(model)
    system = _system(stored, system)
    checked = checked_by_people(stored.folder, stored.rows)
    decided = decided_rows(stored.rows, checked, system, stored.header.baseline)
    losses, wins = ([row for row in decided if row.is_loss == lost] for lost in (True, False))
    found = Found(themes=[], assigned={}, errors=[])
    if len(losses) >= LEAST_CASES:
        sample = min(MOST_IN_THE_SAMPLE, len(losses), max_calls // 4)
        room = (max_calls - sample - 1) // (2 if losses[0].other else 1)
        losses = losses[: max(room - len(wins), room * 2 // 3)]
        read = {row.id: row for row in losses + wins[: room - len(losses)]}
        rows = {row["id"]: row for row in stored.rows if row["id"] in read}
        cases = [case for name, each in read.items() for case in _cases(each, rows[name])]
        with closing(FileCache(stored.folder / CACHE_FILE)) as cache, caching_in(cache):
            found = Found(**create_theme_finder(client).invoke({"cases": cases, "sample": sample}))
        if not found.assigned:
            remedy = "If its replies were unusable, name a stronger model."
            raise SetupError(f"No themes could be found. {found.errors[0]} {remedy}")
    kept = StoredThemes(
        model=client.backend.name, system=system, themes=found.themes, assigned=found.assigned
    )
    replace_in_run(stored.folder / THEMES_FILE, kept.model_dump_json(indent=1).encode())
    summary = summarize(stored.folder, page=stored.folder)
    if found.errors:
        summary["warnings"].append(
            f"Responses that could not be read for themes: {len(found.errors):,}. The first: "
            f"{found.errors[0]} Run `explain` again to try those."
        )
    summary["explain_usage"] = found.usage.model_dump()
    return summary


def _system(run: StoredRun, given: str | None) -> str | None:
    if run.header.kind == "grades":
        if given is not None:
            require_choice("system", given, sorted({row["model"] or "" for row in run.rows}))
        return given
    systems = Systems.of(run.rows, run.header.baseline)
    if given is None and systems.ranked:
        raise InputError(
            f"This run ranks {len(systems.names)} systems. Say whose losses to explain, with "
            f"{option('system', 'NAME')}."
        )
    names = systems.names or ["A", "B"]
    require_choice("system", given := names[1] if given is None else given, names)
    return given


def _cases(decided: Decided, row: Row) -> list[Case]:
    """The system's response, and in a pair the other one, which is read in just the same way."""
    question, reference = _clipped(readable_text(row["question"]), 1500), row["reference"]
    cases = []
    for key, other in [(decided.own, decided.other), (decided.other, decided.own)]:
        if key:
            side, is_loss = key[-1] if other else "", decided.is_loss and key == decided.own
            beside = _text(row[f"response_{other[-1]}"]) if other and not reference else ""
            case = Case(
                key=key,
                is_loss=is_loss,
                question=question,
                response=_clipped(_text(row[f"response_{side}" if side else "response"]), 6000),
                reference=_clipped(reference or "", 2000),
                other=_clipped(beside, 2000),
                reviews=_clipped(reason_against(row, side, "the response", "the other"), 600),
            )
            cases.append(case)
    return cases


def _text(response: Response) -> str:
    steps = judged_steps(response)
    return "\n".join(f"[{s.title}] {s.text}" if steps[1:] else s.text for s in steps)


def _clipped(text: str, most: int) -> str:
    """A run's outcome is at its end, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-most // 2 :]}"
