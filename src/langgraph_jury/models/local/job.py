"""One reply in the making: its prompt, its rules, and its tokens so far."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import torch

from langgraph_jury.errors import SetupError, setting
from langgraph_jury.models.local.prefixes import States


@dataclass(eq=False)
class Job:
    prompt: list[int]
    family: object
    """Jobs of one family start alike."""
    max_tokens: int
    temperature: float
    generator: torch.Generator
    top_logprobs: int
    grammar: Any
    end_tokens: set[int]
    wants_hidden: bool = False
    grammar_is_due: Callable[[list[int]], bool] = lambda written: True

    grammar_start: int | None = None
    """How many tokens were written before the grammar came to hold."""
    written: list[int] = field(default_factory=list)
    first_tokens: list[tuple[int, float]] = field(default_factory=list)
    hidden: Any = None
    """If wanted, each layer's output at the prompt's last token. Only for a reply of one token."""
    cached: int = 0
    states: States | None = None
    """Its key-value cache, while it is between two batches."""
    finish_reason: str | None = None
    done: Future[None] = field(default_factory=Future)

    def advance(self, logits: torch.Tensor) -> None:
        """Choose the next token, and finish if it is the last."""
        if not logits.max().isfinite():
            raise SetupError(
                "The embedded model's numbers overflowed, as some do in float16. Load it with "
                f"{setting('dtype', 'float32')}, or bfloat16."
            )
        if self.top_logprobs and not self.written:
            top = logits.log_softmax(-1).topk(self.top_logprobs)
            self.first_tokens = list(zip(top.indices.tolist(), top.values.tolist(), strict=True))
        if self.grammar and self.grammar_start is None and self.grammar_is_due(self.written):
            self.grammar_start = len(self.written)
        if grammar := self.grammar_start is not None and self.grammar:
            allowed = torch.frombuffer(bytearray(grammar.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        if self.temperature:
            odds = (logits / self.temperature).softmax(-1)
            token = int(torch.multinomial(odds, 1, generator=self.generator))
        else:
            token = int(logits.argmax())
        self.written.append(token)
        if grammar:
            grammar.consume_token(token)
        if token in self.end_tokens or (grammar and grammar.is_stopped()):
            self.finish_reason = "stop"
        elif len(self.written) >= self.max_tokens:
            self.finish_reason = "length"
        if self.finish_reason:
            self.done.set_result(None)
