"""Criteria as users give them, as a model lists them, and as plain data."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, NotRequired, TypedDict

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.models.calls import BrokenReplyError, Reply, Request
from langgraph_jury.models.replies import (
    json_values,
    list_schema,
    listed_items,
    object_schema,
    text_schema,
    without_thoughts,
)
from langgraph_jury.records import fingerprint

RowFunction = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Criterion:
    """One thing that a response is judged on.

    Args:
        name: Unique among the criteria; it is the `criterion` of the reviews.
        description: What a good response does. Or a function, in place of the model: it gets a
            dict of `question`, `response` (always text), `messages`, `tool_calls`, `state`,
            `environment`, `reference`, `context` and `metadata`. It returns True, False or a
            number from 0 to 1, alone or in a tuple with a reason.
        weight: How much it counts.
        required: A response that fails it cannot pass, nor beat one that meets it.
    """

    name: str
    description: str | RowFunction = ""
    _: KW_ONLY
    weight: float = 1
    required: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError("A criterion is empty or is not text. Give each one a name.")
        about = f"of the criterion {self.name!r} is"
        if not isinstance(self.description, str) and not callable(self.description):
            raise InputError(
                f"The description {about} {self.description!r}. Give text or a function."
            )
        if not _is_number(self.weight) or not 0 < self.weight < math.inf:
            remedy = "Give a number above 0" + ", without quotes" * isinstance(self.weight, str)
            raise InputError(f"The weight {about} {self.weight!r}. {remedy}.")
        if not isinstance(self.required, bool):
            raise InputError(f"`required` {about} {self.required!r}. Give true or false.")


Criteria = Sequence[str | Criterion | RowFunction] | Mapping[str, str | float | RowFunction]


class CriterionData(TypedDict):
    name: str
    description: str
    weight: NotRequired[float]
    required: NotRequired[bool]
    function: NotRequired[bool]
    answer: NotRequired[str]
    """The reference or the judge's own, for the criterion that checks responses against it."""


def criterion_line(criterion: CriterionData) -> str:
    """A criterion as a prompt shows it."""
    return ": ".join(filter(None, (criterion["name"], criterion["description"])))


def parse_criterion(text: str) -> CriterionData:
    """The reverse of `criterion_line`."""
    name, *description = re.split(r":\s+|：", text.strip(), maxsplit=1)
    return {"name": name.strip(), "description": "".join(description).strip()}


def listed_criteria(criteria: Criteria | None) -> list[Criterion]:
    """The user's criteria, checked."""
    if criteria is None:
        return []
    given: Any = criteria
    if isinstance(criteria, Mapping):
        given = [_from_entry(name, value) for name, value in criteria.items()]
    if not isinstance(given, list | tuple) or not given:
        raise InputError(
            'criteria must be a list of one or more texts, such as ["Accuracy: facts are right"]. '
            "Leave it out to have the model write them."
        )
    return [_checked(each) for each in given]


def to_setting(checked: list[Criterion]) -> tuple[list[Any] | None, dict[str, RowFunction]]:
    """The criteria as a spec holds them, and the functions by name."""
    require_unique("criteria", [each.name.strip() for each in checked])
    functions = {c.name.strip(): c.description for c in checked if callable(c.description)}
    return [_stored(each) for each in checked] or None, functions


def from_setting(stored: Sequence[Any] | None) -> list[CriterionData]:
    return [parse_criterion(each) if isinstance(each, str) else each for each in stored or ()]


def with_case_criteria(
    criteria: list[CriterionData], texts: Mapping[str, Any]
) -> list[CriterionData]:
    """A judge's criteria and then the case's own, each under a name that no other has."""
    joined = list(criteria)
    for own in map(parse_criterion, texts.get("case_criteria", ())):
        while own not in joined:
            if all(own["name"].casefold() != each["name"].casefold() for each in joined):
                joined.append(own)
            else:
                own["name"] += " (this row's)"
    return joined


def without_case_criteria(texts: Mapping[str, Any]) -> dict[str, Any]:
    """For reviews of one criterion each, whose prompts need not list those."""
    return {name: value for name, value in texts.items() if name != "case_criteria"}


def require_unique(what: str, names: Sequence[str]) -> None:
    folded = [name.casefold() for name in names]
    if twice := [name for name in names if folded.count(name.casefold()) > 1]:
        raise InputError(f"Two {what} are named {twice[0]!r}. Give each a name of its own.")


def criterion_from_fields(given: Mapping[str, Any]) -> Criterion:
    """From a table of TOML or an object of JSON."""
    for key in given:
        require_choice("key of a criterion", key, [field.name for field in fields(Criterion)])
    return Criterion(**{"name": "", **given})


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _from_entry(name: Any, value: Any) -> Any:
    if isinstance(value, str):
        return f"{name}: {value}" if value.strip() else str(name)
    if _is_number(value):
        return replace(_checked(name), weight=value)
    return Criterion(name, "" if value is None else value)


def _checked(given: Any) -> Criterion:
    if isinstance(given, str):
        parsed = parse_criterion(given)
        return Criterion(parsed["name"], parsed["description"])
    if isinstance(given, Mapping):
        return criterion_from_fields(given)
    if callable(given):
        if not (name := getattr(given, "__name__", "")).isidentifier():
            raise InputError("A function among the criteria has no name. Use Criterion(NAME, it).")
        return Criterion(name, given)
    return given if isinstance(given, Criterion) else Criterion(given)


def _stored(criterion: Criterion) -> str | CriterionData:
    """One line of text where that says everything, since earlier run folders hold such lines."""
    data: CriterionData = {"name": criterion.name.strip(), "description": ""}
    if callable(criterion.description):
        data["function"] = True
    else:
        data["description"] = criterion.description.strip()
    if criterion.weight != 1:
        data["weight"] = float(criterion.weight)
    if criterion.required:
        data["required"] = True
    return criterion_line(data) if parse_criterion(criterion_line(data)) == data else data


# The format is described, not shown: a small model would copy an example.
_FORM = '\n\nReply in JSON: an object with a list "criteria", each with "name" and "description".'


_KINDS = {
    "calculation": "a number, a date or another result that can be worked out",
    "code output": "what some code prints or returns",
    "fact": "something to look up or remember",
    "open": "writing, advice, an explanation or anything else",
}
_KIND_FORM = (
    ' Before that list give "kind", for what the question asks: '
    + "; ".join(f'"{kind}" for {meaning}' for kind, meaning in _KINDS.items())
    + "."
)


class Listed(NamedTuple):
    criteria: list[CriterionData]
    kind: str | None = None
    """What the model says that the question asks for, if it was asked that."""


def criteria_request(
    prompt: str, pair: Mapping[str, Any], most: int, *, least: int = 1, asks_kind: bool = False
) -> Request[Listed]:
    """Ask for a list. Pairs with the same prompt share one call."""
    item = object_schema(name=text_schema(40), description=text_schema(160))
    kind = {"kind": {"type": "string", "enum": list(_KINDS)}} if asks_kind else {}
    return Request(
        prompt + _FORM + _KIND_FORM * asks_kind,
        partial(_read, least=least, most=most),
        object_schema(**kind, criteria=list_schema(item, least, most)),
        max_tokens=100 + 80 * most,
        asker=fingerprint(pair),
    )


def _read(reply: Reply, least: int, most: int) -> Listed:
    items = listed_items(reply.text, "criteria")
    unique: dict[str, CriterionData] = {}
    for criterion in map(_cleaned, items or []):
        if key := re.sub(r"\W", "", criterion["name"]).casefold():
            unique.setdefault(key, criterion)
    if items is None or len(unique) < least:
        raise BrokenReplyError("listed no criteria")
    objects = (v for v, _, _ in json_values(without_thoughts(reply.text)) if isinstance(v, dict))
    kinds = (str(each["kind"]).lower() for each in objects if "kind" in each)
    return Listed(list(unique.values())[:most], next(kinds, None))


def _cleaned(item: Any) -> CriterionData:
    if isinstance(item, dict):
        texts = [item.get("name"), item.get("description")] if "name" in item else item.values()
        item = ": ".join(text for text in texts if isinstance(text, str))
    text = " ".join(item.replace("**", "").split()) if isinstance(item, str) else ""
    criterion = parse_criterion(re.sub(r"^\d+[.)]\s+", "", text))
    return {**criterion, "name": criterion["name"].rstrip(":")}
