"""Attention for one new token on a CPU, where torch's fused kernel is several times slower."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface

_NAME = "jury_cpu"


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    **options: Any,
) -> Any:
    rows, heads, tokens, width = query.shape
    biased = attention_mask is not None and attention_mask.is_floating_point()
    if tokens > 1 or biased or options.get("position_bias") is not None:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **options)
    # The heads that share keys stand in for a sequence, so that no keys are copied.
    grouped = query.reshape(rows, key.shape[1], -1, width)
    scores = (grouped @ key.transpose(2, 3)).float() * (options.get("scaling") or width**-0.5)
    if attention_mask is not None:
        scores = scores.masked_fill(~attention_mask, -torch.inf)
    return (scores.softmax(-1).to(value.dtype) @ value).reshape(rows, 1, heads, -1), None


def speed_up(model: Any) -> None:
    if model.device.type == "cpu" and model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_NAME, _attend)
        AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(_NAME)
