"""Sorts the errors of many clients into the few kinds that call for different action."""

import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from langchain_core.exceptions import ContextOverflowError


class Fault(Enum):
    UNREACHABLE = auto()
    BAD_KEY = auto()
    NO_CREDIT = auto()
    UNKNOWN_MODEL = auto()
    TOO_LONG = auto()
    TIMED_OUT = auto()
    PASSING = auto()
    REJECTED = auto()
    OTHER = auto()


_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum context|max_model_len|(prompt|input) (is )?too long",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"(invalid|unknown) model|model_not_found|model \S+ (not found|does not exist)", re.IGNORECASE
)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _response(error: BaseException) -> Any:
    return getattr(error, "response", None)


def classify(error: Exception) -> Fault:
    """The kind of an error. Classes go by name: clients use different HTTP libraries."""
    status = getattr(error, "status_code", None) or getattr(_response(error), "status_code", 0)
    classes = {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}
    text = f"{error} {getattr(error, 'code', '')}"
    if status == 401 or (status == 403 and "logprobs" not in text):
        return Fault.BAD_KEY
    if status == 402 or (status == 429 and "insufficient_quota" in text):
        return Fault.NO_CREDIT
    if status in (404, 405) or (status == 400 and _UNKNOWN_MODEL.search(text)):
        return Fault.UNKNOWN_MODEL
    if isinstance(error, ContextOverflowError) or status == 413:
        return Fault.TOO_LONG
    if status != 429 and _TOO_LONG.search(text):
        return Fault.TOO_LONG
    if status in (408, 409, 429) or (status >= 500 and status != 501):
        return Fault.PASSING
    if status >= 400:
        return Fault.REJECTED
    if classes & {"ConnectError", "ConnectTimeout", "ConnectionRefusedError"}:
        return Fault.UNREACHABLE
    if any("Timeout" in name for name in classes):
        return Fault.TIMED_OUT
    if classes & {"TransportError", "ConnectionError", "JSONDecodeError"}:
        return Fault.PASSING
    return Fault.PASSING if getattr(error, "is_retryable", False) else Fault.OTHER


def retry_after(error: Exception) -> float:
    """The seconds that the server asked us to wait, or 0."""
    asked = getattr(_response(error), "headers", {}).get("retry-after", "0")
    try:
        if asked[:1].isdigit():
            return float(asked)
        return float(parsedate_to_datetime(asked).timestamp() - time.time())
    except ValueError:
        return 0


def describe(error: BaseException) -> str:
    """An error in one short line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
