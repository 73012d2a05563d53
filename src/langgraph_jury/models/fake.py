"""A stand-in model for tests of code that uses the judges. It knows nothing about quality."""

import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field


def _fenced(tag: str, prompt: str) -> str | None:
    """The text inside a tag of the prompt, which may have a suffix."""
    found = re.search(rf"<({tag}(?:_[0-9a-f]+)?)>\n(.*?)\n</\1>", prompt, re.DOTALL)
    return found[2] if found else None


def _shown_alone(prompt: str) -> str:
    return _fenced("response(?:_a)?", prompt) or ""


def _top_score(prompt: str) -> int:
    return int(re.findall(r"to (\d+) \(best\)", prompt)[-1])


class FakeJudgeModel(BaseChatModel):
    """Works out from each prompt what reply it needs, so it suits every graph and mode.

    Asked to compare, it prefers the response that `quality` rates higher: by default the longer.
    Asked to grade one response, it gives `quality`, limited to between 0 and 1.
    `quality` gets the response as the prompt shows it, so for an agent its numbered steps.
    """

    quality: Callable[[str], float] = len
    criteria: Sequence[str] = ("Accuracy", "Relevance", "Clarity")
    """What it lists when asked for criteria or reviewers."""
    answer: str | None = None
    """What it works out for any question. With None, no question has an answer to work out."""
    prompts: list[str] = Field(default_factory=list, exclude=True, repr=False)
    """Every prompt that it was given."""

    @property
    def _llm_type(self) -> str:
        return "fake-judge"

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        prompt = str(messages[-1].text)
        self.prompts.append(prompt)
        metadata: dict[str, Any] = {"finish_reason": "stop"}
        if options.get("logprobs"):
            listed = self._first_tokens(prompt)
            text, metadata["logprobs"] = (
                listed[0]["token"],
                {"content": [listed[0] | {"top_logprobs": listed}]},
            )
        else:
            text = self._reply(prompt)
        read, written = len(prompt.split()), len(str(text).split())
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        message = AIMessage(str(text), response_metadata=metadata, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _first_tokens(self, prompt: str) -> list[dict[str, Any]]:
        if re.search(r"this (criterion|answer)\? Reply Yes or No", prompt.rpartition("</")[2]):
            yes = min(max(self._grade(prompt), 0.001), 0.999)
            chances = {"Yes": yes, "No": 1 - yes}
        elif _fenced("response_b", prompt) is None:
            rating = math.asinh(self.quality(_shown_alone(prompt)))
            chances = {"Yes": 1 / (1 + math.exp(-rating)), "No": 1 / (1 + math.exp(rating))}
        else:
            lead = 0.4 * self._preference(prompt)
            chances = {"A": 0.5 + lead, "B": 0.5 - lead}
        likeliest_first = sorted(chances, key=lambda token: -chances[token])
        return [{"token": token, "logprob": math.log(chances[token])} for token in likeliest_first]

    def _grade(self, prompt: str) -> float:
        return min(max(float(self.quality(_shown_alone(prompt))), 0.0), 1.0)

    def _preference(self, prompt: str) -> int:
        """1 for the response shown first, -1 for the second, 0 for a tie."""
        first, second = (self.quality(_fenced(f"response_{side}", prompt) or "") for side in "ab")
        return (first > second) - (first < second)

    def _reply(self, prompt: str) -> str:
        wording, asks_json, form = prompt.rpartition("Reply in JSON:")
        if asks_json and "</" not in form:
            return json.dumps(self._fields(wording, form))
        if prompt.endswith('"Final answer: unknown".'):
            return f"Final answer: {self.answer}"
        if words := re.findall(r"^Words to use: (.*)$", prompt, re.MULTILINE):
            return " ".join(f"Then came the {word}." for word in words[-1].split(", "))
        subject = _fenced("part", prompt) if "<answer" not in prompt else None
        return f"A made-up answer to: {(subject or _fenced('task', prompt) or prompt)[:80]}."

    def _fields(self, wording: str, form: str) -> dict[str, Any]:
        if '"criteria"' in form:
            kind = {"kind": "open" if self.answer is None else "calculation"}
            return (kind if '"kind"' in form else {}) | {
                "criteria": [{"name": name, "description": ""} for name in self.criteria]
            }
        if '"themes"' in form:
            return {"themes": [{"name": "Too short", "description": "Made up.", "change": "None."}]}
        if '"quote"' in form:
            key = "fault" if '"fault"' in form else "theme"
            return {key: "Too short", "quote": _shown_alone(wording)[:40]}
        if '"parts"' in form:
            task = _fenced("task", wording)
            return {"parts": [f"{half} half of: {task}" for half in ("First", "Second")]}
        if '"topic"' in form:
            words = re.findall(r"Words to use: (.*)", wording)[-1].split(", ")
            return {"topic": "A day out", "first": words[::2], "second": words[1::2]}
        if '"user_says"' in form:  # A simulated user who asks once.
            goal = wording.partition("The user's goal:\n")[2].partition("\n")[0]
            is_answered = _fenced("agent", wording) is not None
            return {
                "user_says": "" if is_answered else goal,
                "last_message": "fulfils the goal" if is_answered else "other",
            }
        if '"best"' in form:
            return {"best": 1}
        if '"score".' in form:
            grade = 1 + round(self._grade(wording) * (_top_score(wording) - 1))
            return {"reason": "A made-up grade.", "score": grade}
        preference = self._preference(wording)
        reason = ["They are as good.", "Response A is better.", "Response B is better."][preference]
        if '"winner"' in form:
            return {"reason": reason, "winner": ["tie", "A", "B"][preference]}
        top = _top_score(wording)
        return {
            "reason": reason,
            "score_a": 1 if preference < 0 else top,
            "score_b": 1 if preference > 0 else top,
        }
