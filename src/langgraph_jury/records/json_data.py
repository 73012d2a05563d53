"""Any value as plain JSON data, which a run folder and a checkpoint can hold."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel


def _fallback(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping | BaseModel) else str(value)


def plain_json(value: Any) -> Any:
    """What JSON has no type for, such as a date or NaN, becomes text."""
    try:
        return json.loads(json.dumps(value, default=_fallback), parse_constant=str)
    except (TypeError, RecursionError) as error:
        raise ValueError(f"this cannot be written as JSON ({error})") from None


def json_text(value: Any) -> str:
    """Text as it is; other data as JSON with sorted keys, so that their order never matters."""
    if isinstance(value, str):
        return value
    return json.dumps(plain_json(value), ensure_ascii=False, sort_keys=True)
