"""Keeps keys and passwords out of every error that is stored, printed or chained.

Servers and clients quote them in their errors, so all such text goes through `redact`.
"""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

HIDDEN = "[redacted]"

SECRET_NAME = re.compile(
    r"key|secret|passw|passphrase|credential|(^|[-_])token$|auth|bearer|cookie|jwt|signature",
    re.IGNORECASE,
)
URL_WITH_PASSWORD = re.compile(r"(?<=://)([^\s:/@]*:\S*(?<!/)|[^\s:/@]+)@")

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD)S?(_?\d+)?$", re.IGNORECASE)
_USUAL_KEY = re.compile(r"\b(sk-|AIza|hf_|gsk_|xai-)[\w-]{16,}|(?<=Bearer )[\w.~+/=-]{12,}")
_PLACEHOLDERS = {"none", "empty", "test", "fake", "dummy", "ollama"}
"""Keys for servers that want none. These words stay readable."""
_LONG = 8
"""A shorter secret is hidden only as a whole word, since it may be part of an ordinary one."""

_known: set[str] = set()


def remember(value: Any, name: str = "") -> None:
    """Note the secrets in a setting called `name`, or in a mapping of settings."""
    _known.update(_secrets_in(value, name))


def redact(text: str) -> str:
    """`text` without the secrets of loaded models and the environment, or what looks like one."""
    secrets = set(_known)
    for name, value in os.environ.copy().items():
        secrets.update(_passwords_in(value))
        if _SECRET_VARIABLE.search(name) and len(value) >= _LONG:
            secrets.add(value.strip())
    forms = {
        form
        for secret in secrets
        if len(secret) >= _LONG // 2 and secret.lower() not in _PLACEHOLDERS
        for form in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], repr(secret)[1:-1])
    }
    for form in sorted(forms, key=len, reverse=True):
        edge = "" if len(form) >= _LONG else r"\b"
        if form in text:
            text = re.sub(edge + re.escape(form) + edge, HIDDEN, text)
    return _USUAL_KEY.sub(HIDDEN, URL_WITH_PASSWORD.sub(f"{HIDDEN}@", text))


def is_secret_parameter(name: str, value: Any) -> bool:
    """Gateways take a key in the query under any name, so only what cannot be one is public."""
    if SECRET_NAME.search(name) or name.lower() in ("code", "sig"):
        return True
    return len(str(value)) >= _LONG and "version" not in name.lower()


def _secrets_in(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, part in value.items():
            in_query = "query" in name and is_secret_parameter(str(key), part)
            in_header = "header" in name and is_secret_parameter(str(key), part)
            yield from _secrets_in(part, "key" if in_query or in_header else str(key))
    elif hasattr(value, "get_secret_value"):
        yield from _secrets_in(value.get_secret_value(), "key")
    elif isinstance(value, str) and SECRET_NAME.search(name):
        yield re.sub(r"^(Bearer|Basic) ", "", value.strip())
    elif isinstance(value, str) and "://" in value:
        yield from _passwords_in(value)
        yield from _secrets_in(dict(parse_qsl(value.partition("?")[2])), "query")


def _passwords_in(text: str) -> Iterator[str]:
    for login in URL_WITH_PASSWORD.findall(text):
        password = login.split(":", 1)[-1]
        yield from (password, unquote(password), base64.b64encode(unquote(login).encode()).decode())
        # A parser ends the host at one of these, and then quotes what it took for the port.
        yield re.split("[/?#]", password)[0]
