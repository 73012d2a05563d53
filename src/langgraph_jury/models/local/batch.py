"""Writes several replies at once.

transformers' `generate` and its continuous batching give a batch one grammar at most, and the
latter no rival tokens' probabilities, so the loop over its model and cache is ours.
"""

from typing import Any

import torch
from torch.nn.functional import pad
from transformers import DynamicCache, DynamicLayer

from langgraph_jury.models.local.job import Job
from langgraph_jury.models.local.prefixes import Prefixes, States, shared_length

_SPARE_TOKENS = 64


class _RoomyLayer(DynamicLayer):
    """Appends in place. Copying the whole cache for each token costs more than the model does."""

    def __init__(self, rows: States, room: int) -> None:
        super().__init__()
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


def _read_stems(prefixes: Prefixes, jobs: list[Job]) -> list[States]:
    """For each job, the states after all that its family shares but its last token."""
    stems: dict[Job, States] = {}
    for family in dict.fromkeys(job.family for job in jobs):
        members = [job for job in jobs if job.family == family]
        length = max(1, shared_length([job.prompt[:-1] for job in members]))
        states, known = prefixes.read(members[0].prompt[:length])
        for job in members:
            stems[job] = states
            job.cached = known if job is members[0] else length
    return [stems[job] for job in jobs]


@torch.inference_mode()
def write(model: Any, prefixes: Prefixes, jobs: list[Job]) -> None:
    """Finish every job. Without usable prefixes there is one job, and the model's own cache."""
    cache, read = None, [0] * len(jobs)
    if prefixes.usable:
        stems = _read_stems(prefixes, jobs)
        read = [stem[0][0].shape[2] for stem in stems]
        room = max(len(job.prompt) - done for job, done in zip(jobs, read, strict=True))
        cache = DynamicCache()
        cache.layers = [_RoomyLayer(list(rows), room) for rows in zip(*stems, strict=True)]
    tails = [job.prompt[done:] for job, done in zip(jobs, read, strict=True)]
    tokens = _left_padded(tails, model.device)
    seen = (read, [len(tail) for tail in tails])
    mask = torch.cat([_left_padded([[1] * n for n in part], model.device) for part in seen], 1)
    while True:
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
        tokens = torch.tensor([job.written[-1:] for job in jobs], device=model.device)
        mask = pad(mask, (0, 1), value=1)


def _rows_to_keep(jobs: list[Job]) -> list[int]:
    """The unfinished rows, with the last ones filling the gaps, so that few have to move."""
    going = [row for row, job in enumerate(jobs) if not job.finish_reason]
    movers = [row for row in going if row >= len(going)]
    return [movers.pop() if jobs[row].finish_reason else row for row in range(len(going))]
