"""Loads a model onto the best device, in a number type that suits it."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from langgraph_jury.errors import SetupError
from langgraph_jury.models.faults import describe
from langgraph_jury.models.local.cpu import FAMILIES, pack_weights, speed_up, widen_weights
from langgraph_jury.models.local.heads import REVISIONS
from langgraph_jury.models.local.memory import (
    limit_kernel_caches,
    parameters_of,
    require_room,
    return_freed_memory,
    unused_bytes,
)

_EXACT_LOGITS = 64
_OVERFLOW_IN_FLOAT16 = ("gemma2", "gemma3", "gemma3_text", "glm4", "shieldgemma2")
_SIXTEEN_BITS = (torch.bfloat16, torch.float16)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def best_dtype(device: str, family: str = "") -> str:
    """bfloat16 where the hardware has it; emulated, it is many times slower than float32."""
    overflows = family in _OVERFLOW_IN_FLOAT16
    if device.startswith("cuda"):
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return "bfloat16"
        return "float32" if overflows else "float16"
    if device == "mps":
        return "bfloat16" if overflows else "float16"
    features = torch.cpu.get_capabilities()
    return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"


def _sharpen_logits(head: Any, inputs: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
    """Redo the leading logits in float32: bfloat16 rounds them to steps of about 0.1."""
    leading = logits.topk(min(_EXACT_LOGITS, logits.shape[-1])).indices
    exact = torch.einsum("bth,btkh->btk", inputs[0].float(), head.weight[leading].float())
    if head.bias is not None:
        exact += head.bias[leading]
    return logits.float().scatter(-1, leading, exact)


def load(name: str, device: str | None, dtype: str | None) -> tuple[Any, Any, int]:
    """The model, its tokenizer, and the bytes that its weights leave unused."""
    limit_kernel_caches()
    device = device or best_device()
    revision = REVISIONS.get(name)
    try:
        config = AutoConfig.from_pretrained(name, revision=revision)
        dtype = dtype or best_dtype(device, config.model_type)
        own_layers = device == "cpu" and config.model_type in FAMILIES
        widen = own_layers and dtype == "float32" and config.dtype in _SIXTEEN_BITS
        weight_bytes = parameters_of(config) * (4 if dtype == "float32" and not widen else 2)
        # Measured first, since weights that are mapped from their file count as free memory.
        spare = unused_bytes(device) - weight_bytes
        if not hasattr(config, "quantization_config"):
            require_room(name, weight_bytes, device)
        tokenizer: Any = AutoTokenizer.from_pretrained(name, revision=revision)
        # Left to itself, transformers may fetch compiled kernels from the hub and run them.
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, revision=revision, dtype=config.dtype if widen else dtype, use_kernels=False
        )
        model.to(device).eval()
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"Cannot load local:{name}. Check that it is a Hugging Face name or a folder, and "
            f"that the hub can be reached. {describe(error)}"
        ) from None  # The error may quote the hub's token.
    if not tokenizer.chat_template:
        raise SetupError(f"local:{name} has no chat template. Use an instruction-tuned model.")
    if widen:
        widen_weights(model)
    elif own_layers and model.dtype == torch.bfloat16:
        pack_weights(model)
    return_freed_memory()
    model.get_output_embeddings().register_forward_hook(_sharpen_logits)
    speed_up(model)
    return model, tokenizer, spare
