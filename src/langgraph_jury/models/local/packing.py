"""Linear layers on a CPU, with weights laid out once instead of at every call."""

from typing import Any

import torch

_USUAL_ROWS = 256
_FEATURE_NEEDED = {torch.bfloat16: "avx512_bf16", torch.float32: "avx512_f"}
"""The processors on which packing was measured to pay."""


class _Packed(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self.bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def pack_weights(model: Any) -> None:
    """Other families' code may read a layer's `weight`, which a packed layer lacks."""
    if (
        model.config.model_type in ("llama", "mistral", "qwen2", "qwen3", "smollm3")
        and model.device.type == "cpu"
        and model.dtype in _FEATURE_NEEDED
        and torch.cpu.get_capabilities().get(_FEATURE_NEEDED[model.dtype])
        and torch.backends.mkldnn.is_available()
    ):
        for module in list(model.get_decoder().modules()):
            for name, layer in list(module.named_children()):
                if type(layer) is torch.nn.Linear:
                    setattr(module, name, _Packed(layer))
