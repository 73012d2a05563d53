"""The next token of several prompts that start alike, in one pass over one copy of the start."""

from itertools import accumulate
from typing import Any

import torch
from transformers import DynamicCache

from langgraph_jury.models.local.job import Job
from langgraph_jury.models.local.prefixes import Prefixes, States, shared_length


@torch.inference_mode()
def answer_together(model: Any, prefixes: Prefixes, jobs: list[Job]) -> None:
    """Finish jobs that write one token each."""
    shared = shared_length([job.prompt[:-1] for job in jobs])
    states, cached = prefixes.read(jobs[0].prompt[:shared]) if shared else ([], 0)
    rows = next_logits(model, states, [job.prompt[shared:] for job in jobs])
    for job, row in zip(jobs, rows, strict=True):
        job.cached = cached if job is jobs[0] else shared
        job.advance(row)


def next_logits(model: Any, states: States, tails: list[list[int]]) -> torch.Tensor:
    """The tails stand in one row, masked so that each sees only `states` and itself."""
    start = states[0][0].shape[2] if states else 0

    def row(values: list[int]) -> torch.Tensor:
        return torch.tensor([values], device=model.device)

    owners = row([number for number, tail in enumerate(tails) for _ in tail])
    sees = torch.nn.functional.pad((owners == owners.T).tril(), (start, 0), value=True)
    mask = torch.zeros_like(sees, dtype=model.dtype).masked_fill(~sees, -torch.inf)
    output = model(
        row([token for tail in tails for token in tail]),
        attention_mask=mask[None, None],
        position_ids=row([start + place for tail in tails for place in range(len(tail))]),
        cache=DynamicCache(states or None),
        use_cache=True,
        logits_to_keep=row(list(accumulate(map(len, tails))))[0] - 1,
    )
    logits: torch.Tensor = output.logits[0].float().cpu()
    return logits
