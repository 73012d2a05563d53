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

_HIDDEN = "[redacted]"

_SECRET_NAME = re.compile(
    r"key|secret|passw|passphrase|credential|(^|[-_])token$|auth|bearer|cookie|jwt|signature",
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"(?<=://)([^\s:/@]*:\S*(?<!/)|[^\s:/@]+)@")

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
            text = re.sub(edge + re.escape(form) + edge, _HIDDEN, text)
    return _USUAL_KEY.sub(_HIDDEN, _URL_WITH_PASSWORD.sub(f"{_HIDDEN}@", text))


def without_secrets(settings: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """The settings that may be stored. `within` names the setting that holds them."""
    return {
        name: without_secrets(value, str(name)) if isinstance(value, Mapping) else value
        for name, value in settings.items()
        if not _is_secret(str(name), value, within)
        and (isinstance(value, Mapping) or not _URL_WITH_PASSWORD.search(str(value)))
    }


def _is_secret(name: str, value: Any, within: str) -> bool:
    if _SECRET_NAME.search(name) or _SECRET_NAME.search(within):
        return True
    if "query" not in within and "header" not in within:
        return False
    # Gateways take a key here under any name, so only what cannot be one is public.
    name = name.lower()
    return name in ("code", "sig") or (len(str(value)) >= _LONG and "version" not in name)


def _secrets_in(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _secrets_in(part, "key" if _is_secret(str(key), part, name) else str(key))
    elif hasattr(value, "get_secret_value"):
        yield from _secrets_in(value.get_secret_value(), "key")
    elif isinstance(value, str) and _SECRET_NAME.search(name):
        yield re.sub(r"^(Bearer|Basic) ", "", value.strip())
    elif isinstance(value, str) and "://" in value:
        yield from _passwords_in(value)
        yield from _secrets_in(dict(parse_qsl(value.partition("?")[2])), "query")


def _passwords_in(text: str) -> Iterator[str]:
    for login in _URL_WITH_PASSWORD.findall(text):
        password = login.split(":", 1)[-1]
        yield from (password, unquote(password), base64.b64encode(unquote(login).encode()).decode())
        # A parser ends the host at one of these, and then quotes what it took for the port.
        yield re.split("[/?#]", password)[0]
