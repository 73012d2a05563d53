"""Writes several replies at once.

transformers' `generate` and its continuous batching give a batch one grammar at most, and the
latter no rival tokens' probabilities, so the loop over its model and cache is ours.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import DynamicCache, DynamicLayer

from langgraph_jury.models.local.job import Job
from langgraph_jury.models.local.prefixes import Prefixes, States, shared_length

_SPARE_TOKENS = 32
_SMALL_BATCH = 8
_STEPS_TOGETHER = 16
"""A new batch copies the cache, so newcomers wait at least this many tokens."""


class _RoomyLayer(DynamicLayer):
    """Appends in place. Copying the whole cache for each token costs more than the model does."""

    def __init__(self, rows: States, room: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._used = max(keys.shape[2] for keys, _ in rows)
        self._stores = []
        for parts in zip(*rows, strict=True):
            _, heads, _, width = parts[0].shape
            store = parts[0].new_zeros(len(rows), heads, self._used + room, width)
            for row, part in enumerate(parts):
                store[row, :, self._used - part.shape[2] : self._used] = part[0]
            self._stores.append(store)
        self.is_initialized = True

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start, self._used = self._used, self._used + key_states.shape[2]
        if (short := self._used - self._stores[0].shape[2]) > 0:
            self._stores = [pad(store, (0, 0, 0, short + _SPARE_TOKENS)) for store in self._stores]
        keys, values = (store[:, :, : self._used] for store in self._stores)
        keys[:, :, start:], values[:, :, start:] = key_states, value_states
        return keys, values

    def last(self, row: int, length: int) -> tuple[torch.Tensor, torch.Tensor]:
        """One row's keys and values, without its padding."""
        span = slice(self._used - length, self._used)
        keys, values = (store[row : row + 1, :, span] for store in self._stores)
        return keys, values

    def get_seq_length(self) -> int:
        return self._used

    def batch_select_indices(self, indices: torch.Tensor) -> None:
        for store in self._stores:
            for row, source in enumerate(indices.tolist()):
                if row != source:
                    store[row] = store[source]
        self._stores = [store[: len(indices)] for store in self._stores]


def _left_padded(rows: list[list[int]], device: Any) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[0] * (width - len(row)) + row for row in rows], device=device)


def _read_ahead(prefixes: Prefixes, jobs: list[Job]) -> list[States]:
    """Each job's states so far. What they leave unread is read by the batch's first step."""
    shared = shared_length([job.prompt[:-1] for job in jobs])
    for job in jobs:
        if job.states is None:
            # One-token jobs come as a family, and read their short tails together.
            length = shared if job.max_tokens == 1 else len(job.prompt) - 1
            job.states, job.cached = prefixes.read(job.prompt[: max(1, length)])
    stems = [job.states or [] for job in jobs]
    for job in jobs:
        job.states = None
    return stems


@torch.inference_mode()
def write(model: Any, prefixes: Prefixes, jobs: list[Job], others_wait: Callable[[], bool]) -> None:
    """Advance jobs until all are finished, or enough of them to make room for those waiting.

    Without usable prefixes there is one job, and the model's own cache.
    """
    cache: Any = None
    read, started = [0] * len(jobs), len(jobs)
    if prefixes.usable:
        stems = _read_ahead(prefixes, jobs)
        read = [stem[0][0].shape[2] for stem in stems]
    tails = [(job.prompt + job.written)[done:] for job, done in zip(jobs, read, strict=True)]
    tokens = _left_padded(tails, model.device)
    if prefixes.usable:
        room = tokens.shape[1] + min(jobs[0].max_tokens - 1, _SPARE_TOKENS)
        cache = DynamicCache()
        cache.layers = [_RoomyLayer(list(rows), room) for rows in zip(*stems, strict=True)]
        del stems
    seen = (read, [len(tail) for tail in tails])
    mask = torch.cat([_left_padded([[1] * n for n in part], model.device) for part in seen], 1)
    for step in count(1):
        output = model(
            tokens,
            attention_mask=mask.long(),
            position_ids=(mask.long().cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        cache = output.cache
        for job, logits in zip(jobs, output.logits[:, -1].float().cpu(), strict=True):
            job.advance(logits)
        if not (going := _rows_to_keep(jobs)):
            return
        if len(going) < len(jobs):
            cache.batch_select_indices(torch.tensor(going))
            jobs, mask = [jobs[row] for row in going], mask[going]
        has_room = len(jobs) < started or started < _SMALL_BATCH
        if prefixes.usable and has_room and step >= _STEPS_TOGETHER and others_wait():
            for row, job in enumerate(jobs):
                job.states = [layer.last(row, int(mask[row].sum())) for layer in cache.layers]
            return
        tokens = torch.tensor([job.written[-1:] for job in jobs], device=model.device)
        mask = pad(mask, (0, 1), value=1)


def _rows_to_keep(jobs: list[Job]) -> list[int]:
    """The unfinished rows, with the last ones filling the gaps, so that few have to move."""
    going = [row for row, job in enumerate(jobs) if not job.finish_reason]
    movers = [row for row in going if row >= len(going)]
    return [movers.pop() if jobs[row].finish_reason else row for row in range(len(going))]
