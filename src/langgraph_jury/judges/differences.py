"""Says how a judge differs from a stored one: a run folder's, or a calibration's."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

from langgraph_jury.records import fingerprint


def setting_differences(
    then: Mapping[str, Any], now: Mapping[str, Any], names: Iterable[str]
) -> Iterator[str]:
    for name in dict.fromkeys(names):
        if (was := then.get(name)) != now.get(name):
            yield f"{name} was {shown(name, was)} and is now {shown(name, now.get(name))}"


def prompt_differences(stored: Mapping[str, str], own: Mapping[str, str]) -> Iterator[str]:
    """`own` are the prompts that the user gives now."""
    for name, text in stored.items():
        if own.get(name, text) != text:
            same = takewhile(lambda both: both[0] == both[1], zip(text, own[name], strict=False))
            start = max(0, len(list(same)) - 20)
            was, is_now = (shown("prompt", each[start : start + 60]) for each in (text, own[name]))
            yield f"the prompt {name!r} differs: it had {was} and now has {is_now}"


def shown(name: str, value: Any) -> str:
    """A setting's value for a message. The two that hold whole specs are only named."""
    if value and name == "calibration":
        return f"{fingerprint(value)[:8]} (fitted to {value['figures'].get('labels')} labels)"
    if value and name == "escalate":
        value = [stage if isinstance(stage, str) else stage["model"] for stage in value]
    return json.dumps(value, ensure_ascii=False)
