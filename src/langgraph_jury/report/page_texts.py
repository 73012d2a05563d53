"""A row's texts as the page shows them: as steps, with Markdown set and two runs side by side."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from html import escape, unescape
from itertools import takewhile, zip_longest
from operator import eq
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from langgraph_jury.records import Message, Row
from langgraph_jury.records.cases import context_texts
from langgraph_jury.records.messages import (
    Response,
    as_messages,
    calls_tools,
    ending_of,
    holds_thinking,
    judged_messages,
    output_steps,
    steps_of,
)
from langgraph_jury.report.wording import question_excerpt

_LONGEST_MARKDOWN = 100_000
_MARKUP = re.compile(r"<(?!/?p>)")
_SIGNS = re.compile(r"[\s*•`~|:#\\-]")
# Only stars around words. Those in 2*3*4, count(*) or src/*/*.py are part of the text.
_STRESS = re.compile(r"(?<![!#-&)-~])(\*{1,3})(?![\s/,.)])([^*\n]+)(?<!\s)\1(?![A-Za-z0-9(*])")
# A gap that no indented line follows, a list, a fence or a table.
_ENDS_BLOCK = re.compile(r"\n[ \t]*(?:\n\S|(?:[-*+]|\d+[.)])\s|```|~~~|\|)")
_CODE = re.compile(
    r"^(?:  |\t)[ \t]*[!-~]|(?:\);|[{}])[ \t]*$|^(?:def \w+\(|import \w|#include|>>> )",
    re.MULTILINE,
)


def _unfenced_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps the indentation and comments of code that has no fence."""
    after = _ENDS_BLOCK.search(state.src, state.bMarks[start])
    block = state.src[state.bMarks[start] : after.start() if after else None].rstrip()
    if state.level or not _CODE.search(block):
        return False
    state.push("code_block", "code", 0).content = block
    state.line = start + block.count("\n") + 1
    return True


@cache
def _markdown() -> MarkdownIt:
    """Links, images and HTML stay text. So does all that Markdown would hide or rewrite."""
    parser = MarkdownIt("zero").enable(["table", "code", "fence", "list", "heading", "backticks"])
    parser.block.ruler.before("heading", "unfenced_code", _unfenced_code)
    return parser


def _html(token: Token) -> str:
    text = escape(token.content, quote=False)
    match token.type:
        case "inline":
            html = "".join(map(_html, token.children or ()))
            return _STRESS.sub(lambda m: "<{0}>{1}</{0}>".format("bi"[m[1] == "*"], m[2]), html)
        case "text":
            return text
        case "code_inline":
            return f"<code>{text.replace('*', '&#42;')}</code>"
        case "fence" | "code_block":
            return f"<pre>{token.info and f'<small>{escape(token.info)}</small>'}{text}</pre>"
        case "list_item_open":  # With its own number or sign, which a browser would replace.
            return f"<li><span>{token.info}{token.markup.replace('*', '•')} </span><div>"
        case "list_item_close":
            return "</div></li>"
        case "heading_open":  # A single # may begin a comment.
            return "<h5># " if token.markup == "#" else "<h5>"
        case "heading_close":
            return "</h5>"
    return f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>"


def prose(text: str) -> dict[str, str]:
    """The `text`, and its `html` if it has Markdown that can be set without a loss."""
    html = "".join(map(_html, _markdown().parse(text))) if len(text) <= _LONGEST_MARKDOWN else ""
    # Markdown drops a table's surplus cells, for one.
    is_whole = _SIGNS.sub("", unescape(re.sub("<[^>]*>", "", html))) == _SIGNS.sub("", text)
    return {"text": text} | ({"html": html} if is_whole and _MARKUP.search(html) else {})


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that hold nothing, to keep the page small."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def asked(row: Row, response: Response) -> dict[str, Any]:
    """All but the responses. A conversation's title is its last question, wherever that is."""
    follow_ups = [message for message in as_messages(response) if message["role"] == "user"]
    title = row["question"] if ending_of(response) else follow_ups or row["question"]
    return {
        "id": row["id"],
        "title": question_excerpt(title) or "(no question)",
        "question": _steps(row["question"]),
        "context": list(map(prose, context_texts(row.get("context")))),
        "reference": row["reference"] and prose(row["reference"]),
    }


def response(value: Response) -> dict[str, Any]:
    """The steps that the judge read, and any thinking that it did not."""
    judged = judged_messages(value)
    thinking = ""
    if holds_thinking(value):
        both = zip(as_messages(value), judged, strict=True)
        thinking = "".join(whole["content"].removesuffix(read["content"]) for whole, read in both)
    steps = _steps(judged[0]["content"] if len(judged) == 1 and not calls_tools(judged) else judged)
    output = [
        {"kind": "tool_result", "title": s.title, "text": s.text, "output": "yes"}
        for s in output_steps(value)
    ]
    if ending_of(value):
        turns = (step for step in steps if step.get("kind") == "user")
        for number, step in enumerate(turns, 1):
            step["turn"] = f"Turn {number}"
    return present({"steps": steps + output, "thinking": thinking})


def _steps(value: str | list[Message]) -> list[dict[str, str]]:
    if isinstance(value, str):
        return [prose(value)]
    return [
        {"kind": s.kind, "title": s.title if calls_tools(value) else s.kind}
        | ({"text": s.text} if s.kind.startswith("tool") else prose(s.text))
        for s in steps_of(value)
    ]


def aligned(a: Sequence[Mapping[str, str]], b: Sequence[Mapping[str, str]]) -> list[list[Any]]:
    """Two agents' steps as lines: the place of each side's step or None, and if they are equal."""
    texts = [
        [(s.get("kind", "assistant"), s["text"], "error" in s.get("title", "")) for s in own]
        for own in (a, b)
    ]
    if not all(any(kind == "tool_use" for kind, *_ in own) for own in texts):
        return []
    # A shared start lines up with itself, and calls of one tool even where their arguments differ.
    same = len(list(takewhile(bool, map(eq, *texts))))
    x, y = (
        [*range(same), *(t.partition("(")[0] if k == "tool_use" else k for k, t, _ in own[same:])]
        for own in texts
    )
    return [
        [i, j, i is not None and j is not None and texts[0][i] == texts[1][j]]
        for _, *ends in SequenceMatcher(None, x, y, autojunk=False).get_opcodes()
        for i, j in zip_longest(range(*ends[:2]), range(*ends[2:]))
    ]
