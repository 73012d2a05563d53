"""The key-value cache of recent prompts, so that a shared start is read once."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer

States = list[tuple[torch.Tensor, torch.Tensor]]
"""Keys and values for each layer, shaped (1, heads, tokens, width)."""

KEPT_BYTES = 2**30


def shared_length(prompts: Sequence[Sequence[int]]) -> int:
    """How many tokens all of `prompts` start with."""
    columns = zip(*prompts, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def _size(states: States) -> int:
    return sum(keys.nbytes + values.nbytes for keys, values in states)


class Prefixes:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._kept: dict[tuple[int, ...], States] = {}
        # Sliding windows and recurrent layers cannot be cut back to an earlier token.
        layers = DynamicCache(config=model.config).layers
        self.usable = all(type(layer) is DynamicLayer for layer in layers)

    def read(self, tokens: list[int]) -> tuple[States, int]:
        """The states after `tokens`, and how many of them had been read before."""
        nearest = max(self._kept, key=lambda kept: shared_length([kept, tokens]), default=())
        known = shared_length([nearest, tokens])
        states = [(k[:, :, :known], v[:, :, :known]) for k, v in self._kept.get(nearest, [])]
        if known == len(tokens):
            return states, known
        cache = DynamicCache(states if known else None)
        unread = torch.tensor([tokens[known:]], device=self._model.device)
        self._model(unread, cache=cache, use_cache=True, logits_to_keep=1)
        states = [(keys, values) for keys, values, *_ in cache]
        self._kept[tuple(tokens)] = states
        while len(self._kept) > 1 and sum(map(_size, self._kept.values())) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        return states, known
