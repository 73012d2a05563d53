"""The next token of several prompts in one pass, which reads what they have in common once."""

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
    rows, _ = read_tails(model, states, [job.prompt[shared:] for job in jobs])
    for job, row in zip(jobs, rows, strict=True):
        job.cached = cached if job is jobs[0] else shared
        job.advance(row)


def read_tails(model: Any, states: States, tails: list[list[int]]) -> tuple[Any, Any]:
    """At the end of each tail: the logits, and each layer's output as (tail, layer, width).

    The tails form a prefix tree, laid out in one row. A token sees `states` and its ancestors.
    """
    start = states[0][0].shape[2] if states else 0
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
    sees = torch.nn.functional.pad(sees, (start, 0), value=True).to(model.device)
    mask = torch.zeros_like(sees, dtype=model.dtype).masked_fill(~sees, -torch.inf)
    hidden = []
    hooks = [
        layer.register_forward_hook(lambda _, __, output: hidden.append(output[0, ends]))
        for layer in model.get_decoder().layers
    ]
    try:
        output = model(
            torch.tensor([[token for _, token in nodes]], device=model.device),
            attention_mask=mask[None, None],
            position_ids=sees.sum(1)[None] - 1,
            cache=DynamicCache(states or None),
            use_cache=True,
            logits_to_keep=torch.tensor(ends, device=model.device),
        )
    finally:
        for hook in hooks:
            hook.remove()
    return output.logits[0].float().cpu(), torch.stack(hidden, 1).float().cpu()
