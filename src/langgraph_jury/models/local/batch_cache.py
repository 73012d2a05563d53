"""The key-value cache of a batch, whose rows come from different prompts and leave one by one."""

from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer

from langgraph_jury.models.local.memory import return_freed_memory
from langgraph_jury.models.local.prefixes import States


class _Layer(DynamicLayer):
    """Has a fixed size. Copying the cache to append each token costs more than the model does."""

    def __init__(self, rows: States, room: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.used = max(keys.shape[2] for keys, _ in rows)
        self.stores = []
        for parts in zip(*rows, strict=True):
            _, heads, _, width = parts[0].shape
            store = parts[0].new_zeros(len(rows), heads, self.used + room, width)
            for row, part in enumerate(parts):
                store[row, :, self.used - part.shape[2] : self.used] = part[0]
            self.stores.append(store)
        self.is_initialized = True

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = self.stores
        new = slice(self.used, self.used + key_states.shape[2])
        keys[:, :, new], values[:, :, new], self.used = key_states, value_states, new.stop
        return keys, values

    def get_seq_length(self) -> int:
        return self.used

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return self.stores[0].shape[2], 0

    def batch_select_indices(self, indices: torch.Tensor) -> None:
        for store in self.stores:
            for row, source in enumerate(indices.tolist()):
                if row != source:
                    store[row] = store[source]
        self.stores = [store[: len(indices)] for store in self.stores]


def batch_cache(rows: list[States], room: int) -> DynamicCache:
    """The rows' states, padded on the left, with room for so many more tokens.

    The rows are emptied a layer at a time, so that the old states and the new are never both whole.
    """
    cache = DynamicCache()
    while rows[0]:
        cache.layers.append(layer := _Layer([states.pop(0) for states in rows], room))
        if layer.stores[0].is_cpu:
            return_freed_memory()
    return cache


def split_rows(cache: Any, lengths: list[int]) -> list[States]:
    """Each row's last tokens, copied so that the memory of padding and finished rows is freed.

    The cache is emptied a layer at a time, so that it and the copies are never both whole.
    """
    rows: list[States] = [[] for _ in lengths]
    while cache.layers:
        layer = cache.layers.pop(0)
        keys, values = layer.stores
        for row, length in enumerate(lengths):
            own = (slice(row, row + 1), slice(None), slice(layer.used - length, layer.used))
            rows[row].append((keys[own].clone(), values[own].clone()))
    return rows
