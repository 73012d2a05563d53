"""Linear heads: small fitted functions that judge a response from a model's hidden states.

Each is a file in this folder. Run folders name it, so a new fit gets a new name and old files stay.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

HEADS = {"local:HuggingFaceTB/SmolLM3-3B": "smollm3-3b-1"}
"""By model, the head that a new judge uses."""
REVISIONS = {"HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79"}
"""A head holds only for the weights that it was fitted on, so these are the ones loaded."""


def head_for(identity: Mapping[str, Any]) -> str | None:
    """The head of a backend's model. Thinking changes the prompt that the head was fitted to."""
    return None if identity.get("reasoning") else HEADS.get(identity["model"])


def path_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.safetensors")


@cache
def tensors_of(name: str) -> dict[str, Any]:
    from safetensors.numpy import load_file

    return load_file(path_of(name))


def yes_and_no(head: str, hidden: Any) -> list[dict[str, Any]]:
    """The head's answer as a model's first tokens, the likelier first.

    `head` is "NAME/CRITERION", and `hidden` is each layer's output at the prompt's last token.
    """
    name, _, criterion = head.partition("/")
    tensors = tensors_of(name)
    states = np.asarray(hidden)[tensors["layers"]]
    odds = float((states * tensors[f"{criterion}.weight"]).sum() + tensors[f"{criterion}.bias"])
    logprobs = {"Yes": -np.logaddexp(0, -odds), "No": -np.logaddexp(0, odds)}
    likeliest_first = sorted(logprobs, key=logprobs.__getitem__, reverse=True)
    return [{"token": token, "logprob": float(logprobs[token])} for token in likeliest_first]
