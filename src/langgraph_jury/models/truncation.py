"""Notices a server that cuts a long prompt and answers as if it had read it all.

The sign is a token count too low for the text. But some servers count only what was not in
their cache, and some text has many characters a token, so a second call settles it.
"""

import re
import uuid
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig

from langgraph_jury.models.calls import CallFailedError, Request
from langgraph_jury.models.connection import Connection, NoReplyError
from langgraph_jury.records import Usage

_SMALLEST_CONTEXT = 500
"""No server cuts a prompt shorter than this, so a lower count has another cause."""
_MOST_CHARACTERS_A_TOKEN = 8
_EXTRA_WORDS = 100

_RUN = re.compile(r"(.)\1\1+", re.DOTALL)
_EAST_ASIAN = re.compile("[\u2e80-\ud7ff]")


def _fewest_tokens(prompt: str) -> int:
    """About half of the usual count. A run of one character can be one token."""
    text = _RUN.sub(r"\1", prompt)
    return (len(text) + 2 * len(_EAST_ASIAN.findall(text))) // _MOST_CHARACTERS_A_TOKEN


class TruncationCheck:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._read_whole = 0
        """The size of the longest prompt with a low count that proved to be read whole."""

    def __call__(
        self, request: Request[Any], usage: Usage, config: RunnableConfig
    ) -> tuple[str | None, Usage]:
        """An error if `usage` shows that the prompt was cut, and the usage of finding out."""
        backend = self._connection.backend
        read = max(usage.input_tokens, usage.cached_tokens)
        if backend.embedded or read < _SMALLEST_CONTEXT:
            return None, Usage()
        # Context sizes are multiples of 1,024, so near one a smaller shortfall is suspect too.
        plausible = max(read / 1.7 if (read + 8) % 1024 <= 16 else read, self._read_whole)
        # The size in bytes is an upper bound that settles most prompts far more quickly.
        at_most = len(request.prompt.encode(errors="replace")) // _MOST_CHARACTERS_A_TOKEN
        if at_most <= plausible or (fewest := _fewest_tokens(request.prompt)) <= plausible:
            return None, Usage()
        # No cache holds a prompt with a new start, so the count must grow unless the server cuts.
        longer = f"{uuid.uuid4().hex}{' ignore' * _EXTRA_WORDS}\n\n{request.prompt}"
        try:
            probe = replace(request, prompt=longer, schema=None, max_tokens=1, cap_factor=1)
            _, spent = self._connection.send(probe, config)
        except NoReplyError as error:
            return str(error), Usage()
        except CallFailedError:
            return None, Usage()  # A server that refuses the longer prompt does not cut.
        count = spent.input_tokens
        if count < read + _EXTRA_WORDS / 2 or count < min(fewest, len(request.prompt.split()) / 2):
            cause = f"it read {read:,} tokens of about {2 * fewest:,}"
            return f"The server of {backend.name} cut the prompt: {cause}. {backend.to_fit}", spent
        self._read_whole = max(self._read_whole, fewest * 11 // 10)
        return None, spent
