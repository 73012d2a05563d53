"""Adds missing concepts to a text and fixes failed checks. No repair may lose coverage."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

from langgraph_jury.bsm.graph import Task
from langgraph_jury.graph.budget import CallBudget
from langgraph_jury.graph.steps import Steps
from langgraph_jury.writing.checks import complaints
from langgraph_jury.writing.coverage import missing_from
from langgraph_jury.writing.program import WritingProgram, quoted
from langgraph_jury.writing.prompts import LEFT_OUT
from langgraph_jury.writing.prose import sentences_of

_WORDS_PER_SENTENCE = 2
_TRIES_PER_WORD = 3
_REVISIONS = 3
_SENTENCE_TOKENS = 60


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, one.split(), other.split()).ratio()


@dataclass
class Repairer:
    """Writes and repairs the text of one task. `error` is that of the last failed call."""

    program: WritingProgram
    task: Task
    budget: CallBudget
    error: str | None = None

    def missing(self, text: str | None) -> list[str]:
        return missing_from(text, self.task["concepts"])

    def write(self, prompt: str, task: Task, max_tokens: int, sample: int = 0) -> Steps[str | None]:
        request = self.program.story_request(prompt, task, max_tokens, sample)
        [answer] = yield from self.budget.ask_all(self.program.client, [request])
        self.error = answer.error or self.error
        return answer.value

    def draft(self, prompt: str, max_tokens: int, may_miss: float) -> Steps[str | None]:
        """Write a text, and once more if it lacks more than the share `may_miss` of concepts."""
        text = yield from self.write(prompt, self.task, max_tokens)
        left_out = self.missing(text)
        if len(left_out) > may_miss * len(self.task["concepts"]) and self.budget.affords(1):
            prompt += LEFT_OUT.format(missing=quoted(left_out))
            again = yield from self.write(prompt, self.task, max_tokens, sample=1)
            if not text or len(self.missing(again)) < len(left_out):
                return again
        return text

    def join(self, passages: list[str]) -> Steps[str]:
        """Concatenate passages, rewriting the first sentence of each to follow from the last."""
        text = passages[0]
        for passage in passages[1:]:
            before, (first, *rest) = sentences_of(text)[-1], sentences_of(passage)
            prompt = self.program.fill("follow_on", self.task, before=before, after=first)
            written = yield from self.write(prompt, self.task, 40 + len(first) // 3)
            # The reply may also repeat the sentence before, or explain itself.
            opening = max(sentences_of(written or first), key=partial(_similarity, first))
            plain, smooth = (" ".join([text, start, *rest]) for start in (first, opening))
            covers = len(self.missing(smooth)) <= len(self.missing(plain))
            text = smooth if covers and opening not in text else plain
        return text

    def extend(self, text: str) -> Steps[str]:
        """Add sentences that use the missing concepts. The story's ending stays last."""
        tried = dict.fromkeys(self.task["concepts"], 0)
        while self.budget.affords(1):
            to_add = [word for word in self.missing(text) if tried[word] < _TRIES_PER_WORD]
            if not to_add:
                break
            tries = tried[to_add[0]]
            words = to_add[: 1 if tries else _WORDS_PER_SENTENCE]
            tried |= {word: tried[word] + 1 for word in words}
            sentences = sentences_of(text)
            place = max(1, len(sentences) - self.task["closes"])
            subtask = self.task | {"concepts": words}
            prompt = self.program.fill("extend", subtask)
            written = yield from self.write(prompt, subtask, _SENTENCE_TOKENS, tries)
            useful = [s for s in sentences_of(written or "") if missing_from(s, words) != words]
            longer = " ".join([*sentences[:place], *useful[:1], *sentences[place:]])
            if len(self.missing(longer)) < len(self.missing(text)):
                text = longer
        return text

    def revise(self, text: str) -> Steps[str]:
        """Rewrite to pass the user's checks. A rewrite that covers fewer concepts is dropped."""
        checks = self.program.checks
        for attempt in range(_REVISIONS):
            if not (faults := complaints(text, checks)) or not self.budget.affords(1):
                break
            prompt = self.program.fill("revise", self.task, [text], faults=" ".join(faults))
            if draft := (yield from self.write(prompt, self.task, 200 + len(text) // 3, attempt)):
                draft = yield from self.extend(draft)
                covers = len(self.missing(draft)) <= len(self.missing(text))
                if covers and len(complaints(draft, checks)) < len(faults):
                    text = draft
        return text
