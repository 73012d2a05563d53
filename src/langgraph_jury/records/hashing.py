"""The hash used for ids and cache keys."""

import hashlib
import json
from typing import Any


def fingerprint(value: Any) -> str:
    """A short, stable hash of JSON data. Stored ids and cache keys depend on it."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
