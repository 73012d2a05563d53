"""Turns messages into tokens with the model's chat template, so that their text stays text."""

import re
from datetime import datetime
from typing import Any

from langgraph_jury.records import fingerprint

_TODAY = datetime(2024, 7, 26)
"""Some templates write the date. The real one would give one cache key a new prompt each day."""

_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_TURN_MARKER = re.compile(r"<[|｜].*>|<.*[|｜]>|</?tool_(call|response)>")


class Markup(str):
    """Our own part of a message, in which a marker does become its token."""


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._source = _DATE_CALL.sub(
            lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template()
        )
        added = tokenizer.added_tokens_decoder.values()
        self._special = {token.content for token in added if token.special}
        # Not every marker is flagged as special, and other added tokens are ordinary text.
        markers = self._special | {
            text
            for token in added
            if (text := token.content)[:1] in "<["
            and len(text) > 1
            and (text in self._source or _TURN_MARKER.fullmatch(text))
        }
        longest_first = sorted(markers, key=len, reverse=True)
        self._markers = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def tokens_of(
        self, messages: list[dict[str, Any]], reasoning: bool = False, start: str = ""
    ) -> list[int]:
        """The template's markers become their tokens. The same letters in a message do not.

        `start` is how the reply is made to begin.
        """
        placeholder = fingerprint(messages)
        found: list[str] = []

        def hide(marker: re.Match[str]) -> str:
            found.append(marker[0])
            return f"{placeholder}{len(found) - 1}{placeholder}"

        def text_of(content: str | list[str]) -> str:
            parts = [content] if isinstance(content, str) else content
            return "".join(
                p if isinstance(p, Markup) else self._markers.sub(hide, p) for p in parts
            )

        chat = self._tokenizer.apply_chat_template(
            [m | {"content": text_of(m["content"])} for m in messages],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=reasoning,
            chat_template=self._source,
        )
        tokens: list[int] = []
        for place, piece in enumerate((chat + start).split(placeholder)):
            tokens += self._as_text(found[int(piece)]) if place % 2 else self._encode(piece)
        return tokens

    def _as_text(self, marker: str) -> list[int]:
        # The tokenizer splits only special tokens on request. Others must reach it in two parts.
        parts = [marker] if marker in self._special else [marker[0], marker[1:]]
        return [token for part in parts for token in self._encode(part, split_special_tokens=True)]

    def _encode(self, text: str, split_special_tokens: bool = False) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=split_special_tokens, verbose=False
        )
        return tokens
