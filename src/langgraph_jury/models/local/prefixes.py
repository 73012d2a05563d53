"""The key-value cache of recent prompts, so that a shared start is read once."""

import inspect
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer

from langgraph_jury.models.local.memory import cached_tokens

States = list[tuple[torch.Tensor, torch.Tensor]]
"""Keys and values for each layer, shaped (1, heads, tokens, width)."""

CHUNK = 512
"""Tokens read in one pass. It bounds the memory of a long prompt."""
_MOST_KEPT = 4096
"""Older prompts are seldom read again, so keeping more tokens would only fill the memory."""


def shared_length(prompts: Sequence[Sequence[int]]) -> int:
    """How many tokens all of `prompts` start with."""
    columns = zip(*prompts, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def cut(layers: Any, length: int) -> States:
    """The states of the first tokens, from states or from a cache."""
    return [(keys[:, :, :length], values[:, :, :length]) for keys, values, *_ in layers]


def rope_switches(config: Any) -> set[int]:
    """The lengths past which LongRoPE encodes every position anew, which outdates any cache."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    kinds = [each for each in (rope, *rope.values()) if isinstance(each, dict)]
    return {
        k["original_max_position_embeddings"] for k in kinds if k.get("rope_type") == "longrope"
    }


def _takes_positions(model: Any) -> bool:
    """Models with ALiBi, such as BLOOM, go by a token's place in its row."""
    is_declared = "position_ids" in inspect.signature(model.forward).parameters
    return is_declared and not getattr(model.config, "alibi", False)


class Prefixes:
    def __init__(self, model: Any, spare_bytes: int) -> None:
        self._model = model
        self._kept: dict[tuple[int, ...], States] = {}
        # Sliding windows and recurrent layers cannot be cut back to an earlier token.
        layers = DynamicCache(config=model.config).layers
        can_be_cut = all(type(layer) is DynamicLayer for layer in layers)
        self.usable = can_be_cut and _takes_positions(model) and not rope_switches(model.config)
        self.room = cached_tokens(model, spare_bytes) if self.usable else 0
        """The tokens that a batch may hold. At most a quarter as many are kept here."""

    def read(self, tokens: list[int], leave: int = 0) -> tuple[States, int]:
        """The states after `tokens`, and how many of them had been read before.

        Up to `leave` tokens at the end may stay unread, for the caller to read.
        """
        nearest = max(self._kept, key=lambda kept: shared_length([kept, tokens]), default=())
        known = shared_length([nearest, tokens])
        states = cut(self._kept[nearest], known) if known else []
        if not (starts := range(known, len(tokens) - leave, CHUNK)):
            return states, known
        cache = DynamicCache(states or None)
        for start in starts:
            unread = torch.tensor([tokens[start : start + CHUNK]], device=self._model.device)
            self._model(unread, cache=cache, use_cache=True, logits_to_keep=1)
        return self.keep(tokens[: starts[-1] + CHUNK], cache), known

    def keep(self, tokens: list[int], cache: Any) -> States:
        """Remember the states of `tokens`, with which the cache starts."""
        self._kept.pop(tuple(tokens), None)
        states = self._kept[tuple(tokens)] = cut(cache, len(tokens))
        most = min(self.room // 4, _MOST_KEPT)
        while len(self._kept) > 1 and sum(map(len, self._kept)) > most:
            del self._kept[next(iter(self._kept))]
        return states
