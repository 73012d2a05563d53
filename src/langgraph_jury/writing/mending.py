"""Brings a text that misses something up to its constraints, and never makes it worse."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

from langgraph_jury.bsm.graph import Task
from langgraph_jury.graph.budget import CallBudget
from langgraph_jury.graph.steps import Steps
from langgraph_jury.models.calls import Request
from langgraph_jury.writing.constraints import complaints
from langgraph_jury.writing.coverage import missing_from
from langgraph_jury.writing.program import WritingProgram, quoted
from langgraph_jury.writing.prompts import LEFT_OUT
from langgraph_jury.writing.prose import sentences_of

_WORDS_A_SENTENCE = 2
_TRIES_A_WORD = 3
_REVISIONS = 3
_SENTENCE_TOKENS = 60


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.split(), other.split()).ratio()


@dataclass
class Mender:
    """The checked steps of one task. `error` is the cause of the last call that failed."""

    program: WritingProgram
    task: Task
    budget: CallBudget
    error: str | None = None

    def missing(self, text: str | None) -> list[str]:
        return missing_from(text, self.task["concepts"])

    def write(self, request: Request[str]) -> Steps[str | None]:
        [answer] = yield from self.budget.ask_all(self.program.client, [request])
        self.error = answer.error or self.error
        return answer.value

    def draft(self, prompt: str, max_tokens: int, may_miss: float) -> Steps[str | None]:
        """Write; and if more than a share of the concepts is missing, write again."""
        text = yield from self.write(self.program.story(prompt, self.task, max_tokens))
        left_out = self.missing(text)
        if len(left_out) > may_miss * len(self.task["concepts"]) and self.budget.affords(1):
            prompt += LEFT_OUT.format(missing=quoted(left_out))
            again = yield from self.write(self.program.story(prompt, self.task, max_tokens, 1))
            if not text or len(self.missing(again)) < len(left_out):
                return again
        return text

    def join(self, passages: list[str]) -> Steps[str]:
        """Put passages in a row, each with its first sentence rewritten to follow on."""
        text = passages[0]
        for passage in passages[1:]:
            before, (first, *rest) = sentences_of(text)[-1], sentences_of(passage)
            prompt = self.program.fill("follow_on", self.task, before=before, after=first)
            written = yield from self.write(
                self.program.story(prompt, self.task, 40 + len(first) // 3)
            )
            # The reply may also repeat the sentence before, or explain itself.
            opening = max(sentences_of(written or first), key=partial(_likeness, first))
            plain, smooth = (" ".join([text, start, *rest]) for start in (first, opening))
            covers = len(self.missing(smooth)) <= len(self.missing(plain))
            text = smooth if covers and opening not in text else plain
        return text

    def extend(self, text: str, *, keep_ending: bool) -> Steps[str]:
        """Split what is missing off into sentences of its own."""
        tried = dict.fromkeys(self.task["concepts"], 0)
        while self.budget.affords(1):
            open_words = [word for word in self.missing(text) if tried[word] < _TRIES_A_WORD]
            if not open_words:
                break
            tries = tried[open_words[0]]
            words = open_words[: 1 if tries else _WORDS_A_SENTENCE]
            tried |= {word: tried[word] + 1 for word in words}
            sentences = sentences_of(text)
            place = max(1, len(sentences) - keep_ending)
            small = self.task | {"concepts": words}
            prompt = self.program.fill("extend", small)
            written = yield from self.write(
                self.program.story(prompt, small, _SENTENCE_TOKENS, tries)
            )
            useful = [s for s in sentences_of(written or "") if missing_from(s, words) != words]
            longer = " ".join([*sentences[:place], *useful[:1], *sentences[place:]])
            if len(self.missing(longer)) < len(self.missing(text)):
                text = longer
        return text

    def revise(self, text: str) -> Steps[str]:
        """Rewrite against the user's checks. Passing them never makes up for a lost concept."""
        checks = self.program.checks
        for attempt in range(_REVISIONS):
            if not (faults := complaints(text, checks)) or not self.budget.affords(1):
                break
            prompt = self.program.fill("revise", self.task, [text], faults=" ".join(faults))
            request = self.program.story(prompt, self.task, 200 + len(text) // 3, attempt)
            if draft := (yield from self.write(request)):
                draft = yield from self.extend(draft, keep_ending=True)
                covers = len(self.missing(draft)) <= len(self.missing(text))
                if covers and len(complaints(draft, checks)) < len(faults):
                    text = draft
        return text
