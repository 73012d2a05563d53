"""Criteria and reviewers' roles: those that users give, and those that a model lists."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypedDict

from langgraph_jury.errors import InputError
from langgraph_jury.models.calls import BrokenReplyError, Reply, Request
from langgraph_jury.models.replies import list_schema, listed_items, object_schema, text_schema
from langgraph_jury.records import fingerprint

# The format is described, not shown: a small model would copy an example.
_FORM = '\n\nReply in JSON: an object with a list "criteria", each with "name" and "description".'


class Criterion(TypedDict):
    name: str
    description: str


def brief_of(criterion: Criterion) -> str:
    """A criterion in one line, as a prompt shows it."""
    return ": ".join(filter(None, (criterion["name"], criterion["description"])))


def _from_text(text: str) -> Criterion:
    name, *description = re.split(r":\s+|：", text.strip(), maxsplit=1)
    return {"name": name.strip(), "description": "".join(description).strip()}


def given_criteria(criteria: Sequence[str] | Mapping[str, str]) -> list[Criterion]:
    """Check the user's criteria: texts such as "Name: description", or a mapping of the two."""
    if isinstance(criteria, Mapping):
        criteria = [f"{name}: {description}" for name, description in criteria.items()]
    if not isinstance(criteria, list | tuple) or not criteria:
        raise InputError(
            'criteria must be a list of one or more texts, such as ["Accuracy: facts are right"]. '
            "Leave it out to have the model write them."
        )
    if not all(isinstance(text, str) and _from_text(text)["name"] for text in criteria):
        raise InputError("A criterion is empty or is not text. Give each one a name.")
    parsed = [_from_text(text) for text in criteria]
    require_unique("criteria", [criterion["name"] for criterion in parsed])
    return parsed


def require_unique(what: str, names: Sequence[str]) -> None:
    folded = [name.casefold() for name in names]
    if twice := [name for name in names if folded.count(name.casefold()) > 1]:
        raise InputError(f"Two {what} are named {twice[0]!r}. Give each a name of its own.")


def criteria_request(
    prompt: str, pair: Mapping[str, Any], most: int, *, least: int = 1
) -> Request[list[Criterion]]:
    """Ask for a list. Pairs with the same prompt share one call."""
    item = object_schema(name=text_schema(40), description=text_schema(160))
    return Request(
        prompt + _FORM,
        partial(_read, least=least, most=most),
        object_schema(criteria=list_schema(item, least, most)),
        max_tokens=100 + 80 * most,
        asker=fingerprint(pair),
    )


def _read(reply: Reply, least: int, most: int) -> list[Criterion]:
    items = listed_items(reply.text, "criteria")
    unique: dict[str, Criterion] = {}
    for criterion in map(_cleaned, items or []):
        if key := re.sub(r"\W", "", criterion["name"]).casefold():
            unique.setdefault(key, criterion)
    if items is None or len(unique) < least:
        raise BrokenReplyError("listed no criteria")
    return list(unique.values())[:most]


def _cleaned(item: Any) -> Criterion:
    if isinstance(item, dict):
        texts = [item.get("name"), item.get("description")] if "name" in item else item.values()
        item = ": ".join(text for text in texts if isinstance(text, str))
    text = " ".join(item.replace("**", "").split()) if isinstance(item, str) else ""
    criterion = _from_text(re.sub(r"^\d+[.)]\s+", "", text))
    return {**criterion, "name": criterion["name"].rstrip(":")}
