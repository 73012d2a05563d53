"""Resuming a run: its folder supplies what the user left unsaid, and refuses what differs."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from langgraph_jury.errors import InputError, option
from langgraph_jury.graph.builder import Graph, builder_of
from langgraph_jury.judges.method import Judge, JudgeSource, require_source
from langgraph_jury.judges.spec import (
    SPEC_VERSION,
    JudgeSpec,
    prompt_differences,
    setting_differences,
    shown,
)
from langgraph_jury.models.cache import FileCache
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records.kinds import KINDS
from langgraph_jury.records.secrets import without_secrets
from langgraph_jury.runs.pool import kind_of
from langgraph_jury.runs.store import migrations
from langgraph_jury.runs.store.folder import Run, existing_header, locked, using
from langgraph_jury.runs.store.header import (
    ANSWERS_FILE,
    CACHE_FILE,
    DRAWS_FILE,
    LABELS_FILE,
    RUN_FILE,
    SYSTEMS_FILE,
    RunHeader,
    read_header,
)
from langgraph_jury.runs.store.ledger import holds_results
from langgraph_jury.runs.store.lines import write_whole
from langgraph_jury.runs.store.selection import Items, Selection

_WRAPPERS = ("RunnableRetry", "LoadedModel")
"""Format 1 named a wrapped model after its wrapper, so such a run does not know its model."""


@dataclass(frozen=True)
class Resumed:
    """The judge that a folder's run goes on with."""

    folder: Path
    judge: Judge
    supplied: str = ""
    """In words, the settings that the folder put in place of today's defaults."""

    was_finished: bool = False

    def judges_again(self, resume: bool) -> bool:
        """Nothing shows whether users' code has changed, so it runs again unless they say not to.

        An agent's reviews are paid for and are not cached, so a stopped run keeps those.
        """
        models = require_source(self.judge).models()
        code = [each for each in models if not isinstance(each, ModelClient)]
        return not resume and any(callable(each) or self.was_finished for each in code)

    def run(self, items: Items, selection: Selection, **header: Any) -> Run:
        source = require_source(self.judge)
        reloader = source.client.backend.reload
        given = reloader.keywords if reloader else {}
        header |= {"base_url_given": bool(given.get("base_url")), "price": given.get("price")}
        return Run(self.folder, source.spec, items, selection, kind_of(self.judge), **header)


def begun_header(folder: Path) -> RunHeader | None:
    """The folder's header, or None if no model has replied yet, so the settings may change."""
    header = existing_header(folder)
    if header is None or _holds_results(folder, header):
        return header
    if not (folder / CACHE_FILE).exists():
        return None
    with closing(FileCache(folder / CACHE_FILE)) as cache:
        return None if cache.is_empty() else header


def _holds_results(folder: Path, header: RunHeader) -> bool:
    with using(folder):
        return holds_results(folder, KINDS[header.kind])


def resume(folder: Path, judge: Judge) -> Resumed:
    """Check the judge against the folder, and fill in what was left unsaid. Writes nothing."""
    source = require_source(judge)
    if (header := begun_header(folder)) is None:
        return Resumed(folder, judge)
    stored = stored_spec(folder, header, source.explicit.get("prompts", {}))
    if stored.model in _WRAPPERS:
        model = source.spec.model_dump(include={"model", "model_options"})
        stored = stored.model_copy(update=model)
    if stored == source.spec:
        return Resumed(folder, judge, was_finished=header.finished)
    if conflicts := list(_conflicts(stored, source)):
        if not _holds_results(folder, header):
            return Resumed(folder, judge)
        raise InputError(
            f"{folder} holds a run with other settings: {'; '.join(conflicts)}. "
            f"Use the run's settings to resume it, or give {option('out')} another folder. With "
            f"{option('reuse', str(folder))}, that one takes over this run's replies, wherever "
            "the model, its options and the prompt are the same."
        )
    then, now = stored.flat_settings(), source.spec.flat_settings()
    supplied = [f"{name} {shown(name, then[name])}" for name in then if then[name] != now.get(name)]
    if stored.prompts != source.spec.prompts:
        supplied.append("its prompts")
    builder = builder_of(judge)
    rebuilt = _restored(source, stored).build(
        name=judge.get_name(), checkpointer=False, output_key=builder and builder.output_key
    )
    configured = rebuilt.with_config(cast(Graph, judge).config)
    return Resumed(folder, configured, ", ".join(supplied), header.finished)


def stored_spec(folder: Path, header: RunHeader, own_prompts: Mapping[str, str]) -> JudgeSpec:
    """The run's judge. A format 1 run can recognise the user's `own_prompts`, but lacks them."""
    if header.spec_version > SPEC_VERSION:
        raise InputError(f"{folder} was begun by a newer langgraph-jury. Upgrade to resume it.")
    try:
        if header.format_version == 1:
            spec = migrations.format_1_spec(header.settings, header.prompts, own_prompts)
            # That format could hold a key that was given in `default_query`.
            return spec.model_copy(update={"model_options": without_secrets(spec.model_options)})
        return JudgeSpec.from_flat_settings(
            header.settings, prompts=header.prompts, version=header.spec_version
        )
    except (KeyError, ValidationError):
        raise InputError(
            f"{folder / RUN_FILE} lacks the judge's settings. Restore it, or judge again into "
            "another folder."
        ) from None


def _conflicts(stored: JudgeSpec, source: JudgeSource) -> Iterator[str]:
    """What the user gave differently, and what the folder can name but not supply."""
    spec = source.spec
    then, now = stored.flat_settings(), spec.flat_settings()
    if stored.method != spec.method:
        yield from setting_differences(then, now, ["method"])
        return
    names = ["model", *source.explicit]
    if stored.model == spec.model:
        given = stored.model_options | spec.model_options
        # A model object cannot be loaded again with other options.
        now["model_options"] = given if source.client.backend.reload else spec.model_options
        names.append("model_options")
    names += [name for name in ("reviewers", "criteria") if _names_objects(then.get(name))]
    if shown("escalate", then.get("escalate")) != shown("escalate", now.get("escalate")):
        names.append("escalate")
    else:
        for number, stage in enumerate(zip(stored.later_stages(), source.later, strict=True), 2):
            yield from (f"in stage {number}, {conflict}" for conflict in _conflicts(*stage))
    yield from setting_differences(then, now, names)
    known = {
        name: text for name, text in stored.prompts.items() if text != migrations.UNKNOWN_PROMPT
    }
    yield from prompt_differences(known, source.explicit.get("prompts", {}))
    for name in sorted(stored.prompts.keys() - known.keys()):
        yield f"the prompt {name!r} differs from the run's own, of which it has only a hash"


def _names_objects(entries: list[Any] | None) -> bool:
    """Whether any has a model, agent or function of its own, which the user must give again."""
    tables = [each for each in entries or () if isinstance(each, dict)]
    return any({"model", "agent", "function"} & each.keys() for each in tables)


def _restored(source: JudgeSource, stored: JudgeSpec) -> JudgeSource:
    """The stored judge, on the models that the user gives now."""
    client = source.client
    if stored.model_options != source.spec.model_options and (reload := client.backend.reload):
        unsaid = {k: v for k, v in stored.model_options.items() if k not in reload.keywords}
        client = reload(max_concurrency=client.scheduler.limit, **unsaid).client
    later = list(map(_restored, source.later, stored.later_stages()))
    return replace(source, spec=stored, client=client, later=later)


def reuse(earlier: Path, folder: Path, command: str, *, answers: bool = False) -> None:
    """Copy the model's replies, people's labels with their samples and, if asked, systems' answers.

    A run that has begun is left as it is, so that the same command resumes it.
    """
    if begun_header(folder):
        return
    read_header(earlier)
    with locked(folder, command), using(folder):
        for name in [DRAWS_FILE, LABELS_FILE, *([SYSTEMS_FILE, ANSWERS_FILE] if answers else [])]:
            if (earlier / name).exists() and not (folder / name).exists():
                with (earlier / name).open("rb") as lines:
                    write_whole(folder / name, lines)
        if (earlier / CACHE_FILE).exists():
            with closing(FileCache(earlier / CACHE_FILE)) as cache:
                replies = cache.snapshot()
            write_whole(folder / CACHE_FILE, [replies])
