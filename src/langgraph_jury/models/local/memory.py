"""Whether a model fits in memory, and how much memory its calls may take."""

import ctypes
import os
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoModelForCausalLM

from langgraph_jury.errors import SetupError

_SMALLER = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3.4e9,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 7e8,
}
"""Models to suggest, with the bytes of their weights."""
_LEAST_ROOM = 5e8
"""Bytes beside the weights, without which not even a short prompt can be read."""
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def parameters_of(config: Any) -> int:
    """Counted with no weights, so before they are downloaded."""
    with torch.device("meta"):
        empty = AutoModelForCausalLM.from_config(config)
    return int(empty.num_parameters())


def _container_limits() -> list[int]:
    limits = [file.read_text().strip() for file in map(Path, _CONTAINER_LIMITS) if file.exists()]
    return [int(limit) for limit in limits if limit.isdigit()]


def free_bytes(device: str) -> int:
    """With swap, which is enough to run in, if slowly."""
    if device.startswith("cuda"):
        return torch.cuda.mem_get_info(device)[0]
    memory = psutil.virtual_memory()
    # Other systems grow their swap as needed, so there only the total is a limit.
    free: int = memory.available + psutil.swap_memory().free if psutil.LINUX else memory.total
    return min([free, *_container_limits()])


def unused_bytes(device: str) -> int:
    """What can be taken without swapping."""
    if device.startswith("cuda"):
        return free_bytes(device)
    used: int = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(each - used for each in _container_limits())])


def require_room(name: str, weight_bytes: int, device: str) -> None:
    needed, free = weight_bytes + _LEAST_ROOM, free_bytes(device)
    if needed > free:
        fitting = [model for model, size in _SMALLER.items() if size + _LEAST_ROOM <= free]
        smaller = f"a smaller model (local:{fitting[0]}) or " if fitting else ""
        raise SetupError(
            f"local:{name} needs at least {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            f"is free on {device}. Free some, or use {smaller}a server (ollama:, vllm: or openai:)."
        )


def limit_kernel_caches() -> None:
    """oneDNN and torch each keep a kernel for every length of prompt, which grows to over 1 GB."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "32")


def return_freed_memory() -> None:
    """glibc holds on to freed tensors, and those of other sizes cannot always reuse the space."""
    if psutil.LINUX and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def cached_tokens(model: Any, spare: int) -> int:
    """The most tokens whose keys and values a batch may hold.

    They take half of the bytes that the weights left `spare`. The rest is for the prefixes that
    are kept, for replies that run long, and for other programs.
    """
    config = model.config.get_text_config()
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    token_bytes = 2 * config.num_hidden_layers * heads * width * model.dtype.itemsize
    return int(max((spare - _LEAST_ROOM) / 2, 2**28) / token_bytes)
