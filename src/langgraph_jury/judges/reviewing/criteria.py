"""Asks a model to list criteria or reviewers' roles, and reads its list."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from langgraph_jury.judges.criterion import CriterionData, parse_criterion
from langgraph_jury.models.calls import BrokenReplyError, Reply, Request
from langgraph_jury.models.replies import list_schema, listed_items, object_schema, text_schema
from langgraph_jury.records import fingerprint

# The format is described, not shown: a small model would copy an example.
_FORM = '\n\nReply in JSON: an object with a list "criteria", each with "name" and "description".'


def criteria_request(
    prompt: str, pair: Mapping[str, Any], most: int, *, least: int = 1
) -> Request[list[CriterionData]]:
    """Ask for a list. Pairs with the same prompt share one call."""
    item = object_schema(name=text_schema(40), description=text_schema(160))
    return Request(
        prompt + _FORM,
        partial(_read, least=least, most=most),
        object_schema(criteria=list_schema(item, least, most)),
        max_tokens=100 + 80 * most,
        asker=fingerprint(pair),
    )


def _read(reply: Reply, least: int, most: int) -> list[CriterionData]:
    items = listed_items(reply.text, "criteria")
    unique: dict[str, CriterionData] = {}
    for criterion in map(_cleaned, items or []):
        if key := re.sub(r"\W", "", criterion["name"]).casefold():
            unique.setdefault(key, criterion)
    if items is None or len(unique) < least:
        raise BrokenReplyError("listed no criteria")
    return list(unique.values())[:most]


def _cleaned(item: Any) -> CriterionData:
    if isinstance(item, dict):
        texts = [item.get("name"), item.get("description")] if "name" in item else item.values()
        item = ": ".join(text for text in texts if isinstance(text, str))
    text = " ".join(item.replace("**", "").split()) if isinstance(item, str) else ""
    criterion = parse_criterion(re.sub(r"^\d+[.)]\s+", "", text))
    return {**criterion, "name": criterion["name"].rstrip(":")}
