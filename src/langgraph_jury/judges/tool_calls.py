"""Compares the calls that an agent made with those that its row expects."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import parsed
from langgraph_jury.records.cases import responses_in
from langgraph_jury.records.json_data import Data, json_text
from langgraph_jury.records.messages import tool_calls_of
from langgraph_jury.text import listed, one_line, some

CallOrder = Literal["any", "exact", "contains"]

_TO_ALLOW = (
    'If such a call is harmless, give `only=` the tools that matter, or use `order="contains"`.'
)


def tool_name(tool: Any) -> str:
    """A tool may be given as a LangChain tool, a function or a name."""
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", tool))


@dataclass(frozen=True)
class ToolCalls:
    """A criterion's function. `checks.tool_calls` explains the fields."""

    expected: str
    order: CallOrder
    only: frozenset[str] | None
    args: bool

    def __call__(self, row: Data) -> tuple[bool, str | None]:
        wanted = self._counted(self._expected_in(row["metadata"]))
        made = self._counted(call for call in row["tool_calls"] if not _has_failed(call))
        missing, extra = [], list(made)
        # Calls whose arguments are free go last, so that they take none that another needs.
        for call in sorted(wanted, key=lambda call: call["args"] is None):
            if found := next((each for each in extra if self._fits(each, call)), None):
                extra.remove(found)
            else:
                missing.append(call)
        faults = list(self._faults(missing, extra))
        if self.order == "exact" and not faults and not all(map(self._fits, made, wanted)):
            faults = [f"Out of order: expected {_calls(wanted)}, and got {_calls(made)}."]
        return not faults, " ".join(faults) or None

    def _counted(self, calls: Iterable[Data]) -> list[Data]:
        return [call for call in calls if self.only is None or call["name"] in self.only]

    def _fits(self, made: Data, wanted: Data) -> bool:
        is_free = not self.args or wanted["args"] is None
        return bool(made["name"] == wanted["name"] and (is_free or made["args"] == wanted["args"]))

    def _faults(self, missing: list[Data], extra: list[Data]) -> Iterator[str]:
        absent = []
        for call in missing:
            if near := [each for each in extra if each["name"] == call["name"]]:
                closest = min(near, key=lambda each: len(_differences(each["args"], call["args"])))
                extra.remove(closest)
                yield f"In {call['name']}, {some(_differences(closest['args'], call['args']))}."
            else:
                absent.append(call)
        if absent:
            yield f"Missing: {_calls(absent)}."
        if extra and self.order != "contains":
            yield f"Extra: {_calls(extra)}."
            if not (missing or self.only):
                yield _TO_ALLOW

    def _expected_in(self, metadata: Mapping[str, Any]) -> list[Data]:
        cell: Any = metadata
        for name in [self.expected] if self.expected in metadata else self.expected.split("."):
            cell = parsed(cell.get(name)) if isinstance(cell, Mapping) else None
        if not isinstance(cell, list):
            raise InputError(
                f"{self.expected!r} {'is missing' if cell is None else 'is not a list'}. Give "
                '[{"name": ..., "args": {...}}], or [] where no call is expected'
            )
        calls = [{"name": each} if isinstance(each, str) else each for each in cell]
        if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
            raise InputError(f'Each call in {self.expected!r} needs a "name"')
        for call in calls:
            if unknown := call.keys() - {"name", "id", "type", *_ARGUMENTS}:
                raise InputError(f'{self.expected!r} has the key {min(unknown)!r}. Use "args"')
        return [{"name": call["name"], "args": _arguments(call)} for call in calls]

    def check(self, rows: Iterable[Any], tools: Set[str] | None) -> None:
        """Refuse a row with no expected calls, and a name in `only` that would match nothing."""
        seen = set[str]()
        for row in rows:
            try:
                seen.update(call["name"] for call in self._expected_in(row.metadata))
            except InputError as error:
                raise InputError(f"In the row {row.id!r}, {error}.") from None
            seen.update(c["name"] for each in responses_in(vars(row)) for c in tool_calls_of(each))
        known = seen | set(tools or ())
        for name in sorted((self.only or set()) - known):
            is_idle = seen and not seen & (self.only or set())
            if tools or is_idle or get_close_matches(name, known, cutoff=0.85):
                raise InputError(
                    f"`only` names {name!r}, and no such tool is known. Correct it. The known "
                    f"ones are {listed(sorted(known))}."
                )
            warnings.warn(f"No row has a call of {name!r}, which `only` names.", stacklevel=1)


_ARGUMENTS = ("args", "kwargs", "arguments")


def _arguments(call: Data) -> Any:
    return next((parsed(call[key]) for key in _ARGUMENTS if call.get(key) is not None), None)


def _has_failed(call: Data) -> bool:
    """Many tools, and every format with no status, tell of a failure only in the result."""
    return call["error"] is not None or (call["result"] or "").startswith("Error:")


def _differences(made: Any, wanted: Any, path: str = "") -> list[str]:
    """Each innermost value that differs, so that a long argument does not hide it."""
    if made == wanted:
        return []
    if isinstance(made, list) and isinstance(wanted, list) and len(made) == len(wanted):
        made, wanted = dict(enumerate(made)), dict(enumerate(wanted))
    if not (isinstance(made, dict) and isinstance(wanted, dict)):
        return [f"{path or 'the input'} is {_shown(made)} and should be {_shown(wanted)}"]
    both = (
        (made.get(k, ...), wanted.get(k, ...), f"{path}.{k}".lstrip(".")) for k in wanted | made
    )
    return [difference for each in both for difference in _differences(*each)]


def _shown(value: Any) -> str:
    if value is ...:
        return "absent"
    return one_line(repr(value) if isinstance(value, str) else json_text(value), 120)


def _calls(calls: Sequence[Data]) -> str:
    shown = [f"{c['name']}({'' if c['args'] is None else _shown(c['args'])})" for c in calls]
    return some(shown, 5, ", ")
