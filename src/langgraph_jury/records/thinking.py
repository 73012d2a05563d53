"""The `<think>` text that a reasoning model writes before its answer."""

import re

_TAGGED = re.compile(r"(?:\s*<(think|thinking)>.*?</\1>)+\s*", re.DOTALL | re.IGNORECASE)
# Cut off before the answer. "<think> is a tag" is an answer.
_UNFINISHED = re.compile(r"\s*<(?i:think|thinking)>(?! [a-z])")
# Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
_CLOSING_LINE = re.compile(r"^</think>\s*$\s*", re.MULTILINE)


def without_thinking(text: str) -> str:
    """What follows the thinking that opens `text`. A tag in code or mid-answer is content."""
    if tagged := _TAGGED.match(text):
        return text[tagged.end() :]
    if _UNFINISHED.match(text):
        return ""
    if closing := _CLOSING_LINE.search(text):
        before = text[: closing.start()]
        if "<think>" not in before and before.count("```") % 2 == 0:
            return text[closing.end() :]
    return text
