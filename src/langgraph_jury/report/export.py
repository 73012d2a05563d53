"""Writes a run's decided pairs as preference data: `prompt`, `chosen` and `rejected`."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, option
from langgraph_jury.files.reading import FilePath
from langgraph_jury.labels.votes import NO_SAMPLE, Labels, checked_by_people
from langgraph_jury.records import Message, Row, as_messages
from langgraph_jury.records.cases import context_texts
from langgraph_jury.records.messages import same_response, tool_calls_of
from langgraph_jury.runs.store.header import EXPORTS_FILE, read_run
from langgraph_jury.runs.store.writer import replace_in_run, write_output
from langgraph_jury.stats.agreement import label_models, majority, votes
from langgraph_jury.stats.logistic import length_gap

_TEXTS = ("question", "response_a", "response_b")
_NEARLY_ALWAYS, _ENOUGH_PAIRS = 0.9, 10
_SPLIT = "on which people are split"


@dataclass
class Exported:
    written: int = 0
    by_people: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    chosen_is: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Preference:
    row: Row
    chosen: str
    margin: float
    by_people: bool


def export(
    run: FilePath,
    out: FilePath,
    *,
    labels: Labels | None = None,
    min_margin: float = 0.0,
    encoding: str = "utf-8",
) -> Exported:
    """Write a run's decided pairs as JSON Lines to train on. Its labels overrule the judge."""
    run, out = Path(run).expanduser(), Path(out).expanduser()
    if not 0 <= min_margin <= 1:
        raise InputError(f"{option('min_margin')} is {min_margin}. Give a number from 0 to 1.")
    if out.suffix.lower() != ".jsonl":
        raise InputError(f"The export is JSON Lines, so end {out.name} in .jsonl.")
    result = Exported()
    stored = read_run(run)
    if not stored.finished:
        result.warnings.append("The run is unfinished, so some pairs are missing.")
    checked = checked_by_people(run, stored.rows, labels, encoding)
    result.warnings += [each for each in checked.warnings if each != NO_SAMPLE]
    split = checked.given.keys() - checked.labels.keys()

    def preferences() -> Iterator[_Preference | str]:
        for row in stored.rows:
            label = checked.labels.get(row["id"])
            yield _SPLIT if row["id"] in split else _preference(row, label, min_margin)

    # A trainer needs one shape for the whole file, so a first pass chooses it.
    as_text = True
    for each in preferences():
        _count(each, result)
        as_text &= isinstance(each, str) or _is_plain_text(each.row)
    lines = (_line(each, as_text) for each in preferences() if isinstance(each, _Preference))
    _write(out, lines, run / EXPORTS_FILE)

    longer, differing = result.chosen_is["longer"], result.chosen_is.total()
    if differing >= _ENOUGH_PAIRS and longer >= _NEARLY_ALWAYS * differing:
        result.warnings.append(
            f"The chosen response is the longer one in {longer:,} of {differing:,} pairs. A model "
            "trained on them may only learn to write more."
        )
    return result


def _preference(row: Row, label: str | None, min_margin: float) -> _Preference | str:
    """The preference in a row, or the reason why it is left out."""
    if label is None and votes(row) and not label_models([row]):
        label = majority(votes(row))
    if label is None and row["status"] != "ok":
        return str(row["status"])
    winner = label or row["winner"]
    if winner == "tie" or same_response(row["response_a"], row["response_b"]):
        return "ties"
    if any(isinstance(row[name], dict) for name in _TEXTS):
        if not all(as_messages(row[name]) for name in _TEXTS[1:]):
            return "with no message"
        if same_response(as_messages(row["response_a"]), as_messages(row["response_b"])):
            return "that differ only outside their messages"
    calls = (call for name in _TEXTS for call in tool_calls_of(row[name]))
    if any(isinstance(call["args"], str) for call in calls):
        return "with malformed tool arguments"  # No chat template can show those.
    # A chair may overrule the tally, whose margin then points at the other side.
    margin = 1.0 if label else max(0.0, (row["margin"] or 0) * (1 if winner == "a" else -1))
    if margin < min_margin:
        return "under the lowest margin"
    return _Preference(row, winner, margin, by_people=label is not None)


def _count(preference: _Preference | str, result: Exported) -> None:
    if isinstance(preference, str):
        result.left_out[preference] += 1
        return
    result.written += 1
    result.by_people += preference.by_people
    if gap := length_gap(preference.row):
        result.chosen_is["longer" if (gap > 0) == (preference.chosen == "b") else "shorter"] += 1


def _is_plain_text(row: Row) -> bool:
    texts = (row[name] for name in _TEXTS)
    return all(isinstance(text, str) for text in texts) and not row.get("context")


def _line(preference: _Preference, as_text: bool) -> bytes:
    row, chosen = preference.row, preference.chosen
    rejected = "a" if chosen == "b" else "b"
    line = {
        "prompt": row["question"],
        "chosen": row[f"response_{chosen}"],
        "rejected": row[f"response_{rejected}"],
    }
    if not as_text:
        line["prompt"] = as_messages(row["question"], "user")
        if context := "\n\n".join(context_texts(row.get("context"))):
            line["prompt"] = [{"role": "system", "content": context}, *line["prompt"]]
        line = {name: _chat_messages(as_messages(each)) for name, each in line.items()}
    line |= {
        "margin": preference.margin,
        "decided_by": "people" if preference.by_people else "judge",
        "id": row["id"],
        "category": row["category"],
        "chosen_model": row[f"model_{chosen}"],
        "rejected_model": row[f"model_{rejected}"],
        "metadata": row.get("metadata"),
    }
    # Half of a surrogate pair is not UTF-8, and trainers' readers refuse it even when escaped.
    return json.dumps(line, ensure_ascii=False).encode(errors="replace") + b"\n"


def _chat_messages(messages: list[Message]) -> list[dict[str, Any]]:
    """As TRL's dataset formats have them: arguments are objects, and a result names its tool."""
    names: dict[str | None, str] = {}
    chat = []
    for message in messages:
        shown = {key: value for key, value in message.items() if key != "status"}
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["name"] for call in calls}
            shown["tool_calls"] = [
                {
                    "id": call["id"],
                    "type": "function",
                    "function": {"name": call["name"], "arguments": call["args"]},
                }
                for call in calls
            ]
        elif name := names.get(message.get("tool_call_id")):
            shown["name"] = name
        chat.append(shown)
    return chat


def _write(out: Path, lines: Iterable[bytes], record: Path) -> None:
    """`record` has the hash of each file exported from the run, which may therefore be replaced."""
    earlier = record.read_text("ascii", "replace").split() if record.is_file() else []

    def recorded() -> Iterator[bytes]:
        digest = hashlib.sha256()
        for line in lines:
            digest.update(line)
            yield line
        replace_in_run(record, "\n".join([*earlier, digest.hexdigest(), ""]).encode())

    write_output(out, recorded(), earlier)
