"""The default judge with torchao's 8-bit weights, which the embedded engine does not use."""

from unittest.mock import patch

import numpy as np

from benchmarks.speed.common import PANDALM, sample, timed_run
from langgraph_jury import create_bsm_judge, load_model
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL


def judged(pairs):
    model = load_model(DEFAULT_MODEL, device="cpu", dtype="bfloat16")
    model.invoke("Hello", max_tokens=1)
    seconds, rows = timed_run(create_bsm_judge(model), pairs)
    return seconds, np.array([row["margin"] for row in rows])


def against_sixteen_bits():
    from torchao.quantization import Int8WeightOnlyConfig, quantize_

    from langgraph_jury.models.local import engine, weights

    def quantize(model):
        quantize_(model.get_decoder(), Int8WeightOnlyConfig())

    pairs = sample(PANDALM, 16)
    plain_seconds, plain = judged(pairs)
    engine._engines.clear()
    with patch.object(weights, "pack_weights", quantize):
        seconds, margins = judged(pairs)
    changed = (np.sign(margins) != np.sign(plain)).sum()
    yield f"{seconds:.0f} s against {plain_seconds:.0f} s"
    yield f"{changed} of {len(pairs)} winners change; margins by {abs(margins - plain).mean():.3f}"
