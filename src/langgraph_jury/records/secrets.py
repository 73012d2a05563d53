"""Keeps keys and passwords out of all that is stored, shown or sent to a judge.

An error goes through `redact`, which removes whatever may be a secret. An answer goes through
`without_keys`, which must also leave ordinary words and numbers as they are.
"""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

HIDDEN = "[redacted]"

HIDDEN_IN_AN_ANSWER = "[redacted secret]"
"""Unlike the other, it is nothing that a system would write itself."""

_SECRET_NAME = re.compile(
    r"key|secret|passw|passphrase|credential|(^|[-_])token$|auth|bearer|cookie|jwt|signature",
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"(?<=://)([^\s:/@]*:\S*(?<!/)|[^\s:/@]+)@")

_SECRET_VARIABLE = re.compile(
    r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(?![A-Z])"
    r"|(?:(?<![A-Z])PASS|_PWD|_PW|_PAT|_AUTH)(?:_?\d+)?$",
    re.IGNORECASE,
)
_ABOUT_A_SECRET = re.compile(
    r"_(FILE|PATH|DIR|URL|URI|HOST|NAME|TYPE|MODE|MODEL|REGION|EMAIL|HEADER|FIELD|LIMIT|TTL)$",
    re.IGNORECASE,
)
_PASSWORD_VARIABLE = re.compile("PASS|PW|SECRET", re.IGNORECASE)
_KEY_VARIABLE = re.compile("PASS|PW|SECRET|API|ACCESS|AUTH|PRIVATE|TOKEN", re.IGNORECASE)
_USUAL_KEY = re.compile(
    r"\b(?:sk-|AIza|hf_|gsk_|xai-|gh[pousr]_|github_pat_|xox[abp]-|lsv2_|[sr]k_live_)[\w-]{16,}"
    r"|(?<=Bearer )[\w.~+/=-]{11,}[\w=]",
    re.ASCII,
)
_IN_A_QUERY = re.compile(
    r"([?&;](?!\w*page)[\w-]{0,30}(?:key|token|secret|password|passwd|pwd|signature)=|[?&]sig=)"
    r"([\w%~+/=-]+(?:\.[\w%~+/=-]+)*)",
    re.IGNORECASE | re.ASCII,
)
_IN_AN_ADDRESS = re.compile(r"""(://[^\s:/@"']{0,100}:)([^\s/@"'<{$]{1,200})(?=@)""")
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|[\d.,]{1,11}|.{1,5}")
"""A word, a number, or too short to tell from one."""
_WORDS = re.compile(r"[a-z]{1,14}(?:[_ -][a-z]{1,14})*|[A-Z]{1,14}(?:[_ -][A-Z]{1,14})*")
_NAMED = re.compile(
    r"""(?i)((?:pass\w{0,6}|pwd|secret|key|token)["']?(?: ?[=:] ?| is )["']?)(\w+)"""
)
_PLACEHOLDERS = {"none", "empty", "test", "fake", "dummy", "ollama"}
"""Keys for servers that want none. These words stay readable."""
_LONG = 8
"""A shorter secret is hidden only as a whole word, since it may be part of an ordinary one."""

_Spellings = tuple[str, ...]

_known: set[str] = set()


def remember(value: Any, name: str = "") -> None:
    """Note the secrets in a setting called `name`, or in a mapping of settings."""
    _known.update(_secrets_in(value, name))


def redact(text: str) -> str:
    """An error's text without any known secret, or what looks like one."""
    text = _without(text, _secrets_now()[0], HIDDEN)
    text = _IN_A_QUERY.sub(rf"\1{HIDDEN}", _URL_WITH_PASSWORD.sub(f"{HIDDEN}@", text))
    return _USUAL_KEY.sub(HIDDEN, text)


def without_keys(data: Any) -> Any:
    """An answer, as text, messages or JSON data, without the secrets that are no ordinary text."""
    every, secrets = _secrets_now()

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            value = _text_without_keys(value, every, secrets)
        elif isinstance(value, list):
            value = list(map(clean, value))
        elif isinstance(value, dict):
            value = {clean(name): clean(part) for name, part in value.items()}
            if value.get("status") == "error" and isinstance(value.get("content"), str):
                value["content"] = redact(value["content"])
        elif isinstance(value, int) and str(value) in secrets:
            value = HIDDEN_IN_AN_ANSWER
        return value

    return clean(data)


@lru_cache(256)  # Every review of a pair shows the same texts.
def _text_without_keys(text: str, every: _Spellings, secrets: _Spellings) -> str:
    def hidden(found: re.Match[str]) -> str:
        start, value = found.groups() or ("", found[0])
        is_plain = found.re is _NAMED or _ORDINARY.fullmatch(value) or _WORDS.fullmatch(value)
        # A password that is an ordinary word is removed only where it stands as a password.
        return found[0] if is_plain and value not in every else start + HIDDEN_IN_AN_ANSWER

    text = _without(text, secrets, HIDDEN_IN_AN_ANSWER)
    for pattern in (_USUAL_KEY, _IN_A_QUERY, _IN_AN_ADDRESS, _NAMED):
        text = pattern.sub(hidden, text)
    return text


def _without(text: str, secrets: _Spellings, mark: str) -> str:
    for secret in secrets:
        if secret in text:
            edge = "" if len(secret) >= _LONG else r"\b"
            text = re.sub(edge + re.escape(secret) + edge, mark, text)
    return text


def _secrets_now() -> tuple[_Spellings, _Spellings]:
    return _secrets(frozenset(os.environ.copy().items()), frozenset(_known))


@lru_cache(1)
def _secrets(
    environment: frozenset[tuple[str, str]], known: frozenset[str]
) -> tuple[_Spellings, _Spellings]:
    """Every spelling of the secrets to remove from errors, and of those to remove from answers."""
    secrets = set(known)
    for name, value in environment:
        secrets.update(_passwords_in(value := value.strip()))
        if _is_secret_variable(name, value):
            secrets.add(value)
    secrets = {s for s in secrets if len(s) >= _LONG // 2 and s.lower() not in _PLACEHOLDERS}
    unusual = {secret for secret in secrets if not _ORDINARY.fullmatch(secret)}
    return _spellings(secrets), _spellings(unusual)


def _is_secret_variable(name: str, value: str) -> bool:
    if not _SECRET_VARIABLE.search(name) or _ABOUT_A_SECRET.search(name):
        return False
    if _PASSWORD_VARIABLE.search(name):
        return True
    # Such as SORT_KEY=created_at.
    is_a_name = _WORDS.fullmatch(value) and ("_" in value or len(re.findall("[ -]", value)) == 1)
    return len(value) >= _LONG and not (is_a_name and not _KEY_VARIABLE.search(name))


def _spellings(secrets: set[str]) -> _Spellings:
    """The longest first, since one may hold another."""
    forms = {form for s in secrets for form in (s, json.dumps(s)[1:-1], repr(s)[1:-1])}
    for raw in (secret.encode(errors="replace") for secret in secrets):
        forms |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    return tuple(sorted(forms, key=len, reverse=True))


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
