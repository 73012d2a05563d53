"""Real servers, each started here with its defaults."""

import random
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.common import (
    CRITERIA,
    MT_BENCH,
    PANDALM,
    recording,
    sample,
    timed,
    timed_run,
    total,
)
from langgraph_jury import create_bsm_judge, load_model
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from tests.servers import SMALL_MODEL, llama_serving, ollama_serving


@contextmanager
def ollama_with(name):
    from huggingface_hub import snapshot_download

    weights = snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "merges.txt"])
    with TemporaryDirectory() as folder, ollama_serving(Path(folder), weights) as (url, gguf):
        yield Path(folder), url, gguf


def llama_cache():
    with ollama_with(SMALL_MODEL) as (folder, _, gguf), llama_serving(folder, gguf) as url:
        judge = create_bsm_judge(
            load_model("vllm:smol", base_url=url), mode="fast", criteria=CRITERIA
        )
        _, rows = timed_run(judge, sample(MT_BENCH, 8))
    cached, read = total(rows, "cached_tokens"), total(rows, "input_tokens")
    yield f"{cached:,} of {read:,} prompt tokens from the cache: {cached / read:.1%}"


def ollama_order():
    with ollama_with(DEFAULT_MODEL.removeprefix("local:")) as (_, url, _):
        model = load_model("ollama:smol", base_url=url)
        model.invoke("Hello", max_tokens=2)
        sent = recording(model)
        ours, _ = timed_run(create_bsm_judge(model, mode="fast"), sample(PANDALM, 6))
        shuffled = random.Random(0).sample(sent, len(sent))
        mixed, _ = timed(lambda: [model.client.backend.send(request, {}) for request in shuffled])
    yield f"{len(shuffled)} calls: {ours:.0f} s, shuffled {mixed:.0f} s: {mixed / ours:.2f} times"
