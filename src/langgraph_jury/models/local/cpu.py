"""Faster layers for a CPU, which take no more memory than the weights' file."""

import ctypes
import mmap
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface

FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")
"""Other families' code may read a layer's `weight` itself, so their layers are left as they are."""

_USUAL_ROWS = 256
_MOST_PACKERS = 4
"""Each thread that packs weights holds one layer in float32."""
_BUFFER_NUMBERS = 2**21
"""8 MB of float32, which stays in the processor's cache between the copy and the product."""


class _Packed(torch.nn.Module):
    """Weights laid out for oneDNN once, instead of at every call."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self.bias = layer.bias
        _release(layer.weight)

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


class _Half(torch.nn.Module):
    """Float16 weights that FBGEMM widens as it multiplies, which spares a copy at every token."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        bias = None if layer.bias is None else layer.bias.detach().float()
        self.packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach().float(), bias)
        _release(layer.weight)

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(inputs, self.packed)


class _Widened(torch.nn.Module):
    """Keeps 16-bit weights and computes in float32, widening a block of rows at a time."""

    def __init__(self, layer: torch.nn.Linear, buffer: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.bias, self.buffer = layer.weight.detach(), layer.bias, buffer

    def forward(self, inputs: torch.Tensor) -> Any:
        # With the weights on the left, the product is a quarter to two thirds faster.
        columns = inputs.flatten(0, -2).T
        outputs = columns.new_empty(len(self.weight), columns.shape[1])
        size = len(self.buffer) // self.weight.shape[1]
        for block, part in zip(self.weight.split(size), outputs.split(size), strict=True):
            wide = self.buffer[: block.numel()].view_as(block).copy_(block)
            torch.mm(wide, columns, out=part)
        outputs = outputs.T.contiguous()
        if self.bias is not None:
            outputs += self.bias
        return outputs.unflatten(0, inputs.shape[:-1])


class _WidenedEmbedding(torch.nn.Module):
    def __init__(self, layer: torch.nn.Embedding) -> None:
        super().__init__()
        self.weight = layer.weight.detach()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.weight[tokens].float()


def _release(weight: torch.Tensor) -> None:
    """Give up the pages of a weight that has been copied. Else the mapped file doubles memory."""
    skipped = -weight.data_ptr() % mmap.PAGESIZE
    length = (weight.nbytes - skipped) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and length > 0:
        start = ctypes.c_void_p(weight.data_ptr() + skipped)
        ctypes.CDLL(None).madvise(start, ctypes.c_size_t(length), mmap.MADV_DONTNEED)


def _layers(model: Any, kind: type) -> Iterator[tuple[str, Any]]:
    """One at a time, so that a layer that has been replaced is freed."""
    names = [name for name, layer in model.named_modules() if type(layer) is kind]
    return ((name, model.get_submodule(name)) for name in names)


def pack_weights(model: Any) -> None:
    """For bfloat16, on the processors where packing was measured to pay."""
    if torch.cpu.get_capabilities().get("avx512_bf16") and torch.backends.mkldnn.is_available():
        decoder = model.get_decoder()
        for name, layer in _layers(decoder, torch.nn.Linear):
            decoder.set_submodule(name, _Packed(layer))


def widen_weights(model: Any) -> None:
    """Make a 16-bit model compute as its float32 copy would, in half the memory."""
    if torch.backends.quantized.engine == "x86" and torch.cpu.get_capabilities().get("avx2"):
        decoder = model.get_decoder()

        def pack(name: str) -> None:
            decoder.set_submodule(name, _Half(decoder.get_submodule(name)))

        with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_PACKERS)) as pool:
            list(pool.map(pack, [name for name, _ in _layers(decoder, torch.nn.Linear)]))
    buffer = torch.empty(_BUFFER_NUMBERS)
    for name, layer in _layers(model, torch.nn.Linear):
        model.set_submodule(name, _Widened(layer, buffer))
    for name, layer in _layers(model, torch.nn.Embedding):
        model.set_submodule(name, _WidenedEmbedding(layer))
    # The large weights are no longer parameters, so this leaves them in 16 bits.
    model.float()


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
