"""The next token of several prompts in one pass, which reads what they have in common once."""

from typing import Any

import torch
from transformers import DynamicCache

from langgraph_jury.models.local.job import Job
from langgraph_jury.models.local.prefixes import CHUNK, Prefixes, shared_length


@torch.inference_mode()
def answer_together(model: Any, prefixes: Prefixes, jobs: list[Job]) -> None:
    """Finish jobs that write one token each."""
    shared = jobs[0].prompt[: shared_length([job.prompt[:-1] for job in jobs])]
    states, cached = prefixes.read(shared, leave=CHUNK)
    cache = DynamicCache(states or None)
    start = cache.get_seq_length()
    tokens, sees, ends = _prefix_tree([job.prompt[start:] for job in jobs])
    sees = torch.nn.functional.pad(sees, (start, 0), value=True).to(model.device)
    mask = torch.zeros_like(sees, dtype=model.dtype).masked_fill(~sees, -torch.inf)
    hidden: list[torch.Tensor] = []
    hooks = [
        layer.register_forward_hook(lambda _, __, output: hidden.append(output[0, ends]))
        for layer in (model.get_decoder().layers if any(job.wants_hidden for job in jobs) else ())
    ]
    try:
        logits = model(
            torch.tensor([tokens], device=model.device),
            attention_mask=mask[None, None],
            position_ids=sees.sum(1)[None] - 1,
            cache=cache,
            use_cache=True,
            logits_to_keep=torch.tensor(ends, device=model.device),
        ).logits
    finally:
        for hook in hooks:
            hook.remove()
    prefixes.keep(shared, cache)
    for row, job in enumerate(jobs):
        job.cached = len(shared) if row else cached
        if job.wants_hidden:
            job.hidden = torch.stack([layer[row] for layer in hidden]).float().cpu().numpy()
        job.advance(logits[0, row].float().cpu())


def _prefix_tree(tails: list[list[int]]) -> tuple[list[int], torch.Tensor, list[int]]:
    """The tails in one row: its tokens, which of them each token sees, and where each tail ends."""
    nodes: dict[tuple[int, int], int] = {}
    ends = []
    for tail in tails:
        node = -1
        for token in tail:
            node = nodes.setdefault((node, token), len(nodes))
        ends.append(node)
    sees = torch.eye(len(nodes), dtype=torch.bool)
    for (parent, _), node in nodes.items():
        if parent >= 0:
            sees[node] |= sees[parent]
    return [token for _, token in nodes], sees, ends
