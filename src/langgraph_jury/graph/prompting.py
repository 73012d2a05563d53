"""Prompt templates, and the tags that set users' text apart from our instructions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from string import Formatter

from langgraph_jury.errors import InputError
from langgraph_jury.records import fingerprint


@dataclass(frozen=True)
class Prompt:
    """The template of one step's prompt, with `{placeholders}`."""

    text: str
    optional: tuple[str, ...] = ()
    """The placeholders that a user's own version of this prompt may leave out."""

    def fill(self, **values: object) -> str:
        return self.text.format(**values)

    def fill_before(self, placeholder: str, **values: object) -> str:
        """The filled prompt up to `placeholder`: the prefix that a server can cache."""
        return self.fill(**values | {placeholder: _CUT}).partition(_CUT)[0]


_CUT = "\0cut here\0"


def _placeholders(text: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def choose_prompts(
    defaults: Mapping[str, Prompt], own: Mapping[str, str] | None
) -> dict[str, Prompt]:
    """The default prompts, replaced by the user's where given. Checks their placeholders."""
    chosen = dict(defaults)
    if not isinstance(own, Mapping | None):
        raise InputError(f"prompts must map node names to text: {', '.join(defaults)}.")
    for name, text in (own or {}).items():
        if name not in defaults:
            raise InputError(f"There is no prompt {name!r}. Use one of: {', '.join(defaults)}.")
        known = _placeholders(defaults[name].text)
        remedy = (
            f"Its placeholders are {', '.join(f'{{{each}}}' for each in sorted(known))}; "
            "write a literal brace twice."
        )
        try:
            used = _placeholders(text)
            if not used - known:
                text.format(**dict.fromkeys(known, ""))
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise InputError(f"The {name!r} prompt cannot be read: {error}. {remedy}") from None
        if unknown := sorted(used - known):
            raise InputError(
                f"The {name!r} prompt has the unknown placeholder {{{unknown[0]}}}. {remedy}"
            )
        if absent := sorted(known - used - set(defaults[name].optional)):
            raise InputError(f"The {name!r} prompt must use {{{absent[0]}}}. {remedy}")
        chosen[name] = Prompt(text)
    return chosen


_TAGS = "question|response_[ab]|reference|review|system|user|assistant|tool|task|part|answer|story"
"""How every tag starts: "tool" also covers `tool_use` and `tool_result`."""


class Fence:
    """Wraps texts, unchanged, in tags that none of them can close or imitate.

    When a text holds anything like one of our tags, all tags get a suffix hashed from the texts,
    which no text can contain without changing it.
    """

    def __init__(self, texts: Iterable[str], tags: str = _TAGS) -> None:
        self._texts = sorted(texts)
        clash = any(map(re.compile(rf"<\s*/?\s*(?:{tags})", re.IGNORECASE).search, self._texts))
        self._suffix = f"_{fingerprint(self._texts)[:12]}" if clash else ""

    def with_tag(self, tag: str) -> "Fence":
        """A fence for a prompt that also uses `tag`. Other prompts keep their cache keys."""
        return Fence(self._texts, f"{_TAGS}|{tag}")

    def __call__(self, tag: str, text: str) -> str:
        return f"<{tag}{self._suffix}>\n{text}\n</{tag}{self._suffix}>"
