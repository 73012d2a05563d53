"""Extracts the story from a reply: whole sentences, without word lists or the model's comments."""

import re
from collections.abc import Sequence

from langgraph_jury.models.calls import BrokenReplyError, Reply
from langgraph_jury.models.replies import without_thoughts
from langgraph_jury.writing.coverage import folded, pattern_of

_CLOSERS = "\"'”’)」』"
_SENTENCE = re.compile(
    rf"\S.*?(?:(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)[.!?…]+[{_CLOSERS}]*(?=$|\s+[^a-z\s])"
    rf"|[。！？][{_CLOSERS}]*)"
)
_NOT_STORY = re.compile(
    r"^(?:#|[-•] |\d+[.)] |(?:title|words?|concepts?|note)\b[^.:]{0,25}:)|:$", re.IGNORECASE
)
_LABEL = re.compile(r"^(?:story|part|passage|paragraph|sentence)[\w ]{0,12}:\s*", re.IGNORECASE)
_ABOUT_THE_TASK = re.compile(
    r"\b(?:(?:this|the above) (?:story|passage|sentence|paragraph) (?:uses|includes|contains)"
    r"|(?:required|given|missing|following) words|as an ai\b"
    r"|(?:rewritten|revised|original) (?:sentence|story|version)|sentence [12]\b"
    r"|i (?:cannot|can't) (?:help|assist|write))",
    re.IGNORECASE,
)
_LIST_OF_CONCEPTS = re.compile(
    r"\0(?:[\s,;/\"'“”、]+(?:(?:and|or) )?(?:(?:an?|the) )?[\"“]?\0){3}"
    r"|^(?:\W|\band\b)*$"
)


def sentences_of(text: str) -> list[str]:
    """The complete sentences of a text."""
    return [sentence for line in text.splitlines() for sentence in _SENTENCE.findall(line.strip())]


def _is_word_list(sentence: str, concepts: Sequence[str]) -> bool:
    marked = folded(sentence)
    for concept in concepts:
        marked = pattern_of(concept).sub("\0", marked)
    return bool(_LIST_OF_CONCEPTS.search(marked) or re.search("\\bthe words? [\"“']?\0", marked))


def read_story(reply: Reply, concepts: Sequence[str]) -> str:
    """One paragraph. An unfinished last sentence and repeated sentences are left out."""
    text = re.sub(r"</?story\w*>|\*+", "", without_thoughts(reply.text))
    lines = [line.strip() for line in text.splitlines()]
    story = "\n".join(_LABEL.sub("", line) for line in lines if not _NOT_STORY.search(line))
    if story.count('"') <= 2 and story.startswith('"') and '"' not in story[1:].rstrip()[:-1]:
        story = story.strip().strip('"')
    for concept in concepts:
        # The prompt quotes each word, and a small model does the same in its story.
        story = re.sub(f'["“]({pattern_of(concept).pattern})["”]', r"\1", story)
    kept = [
        sentence
        for sentence in dict.fromkeys(sentences_of(story))
        if not _ABOUT_THE_TASK.search(sentence) and not _is_word_list(sentence, concepts)
    ]
    if not kept:
        raise BrokenReplyError("held no story in complete sentences")
    return " ".join(kept)
