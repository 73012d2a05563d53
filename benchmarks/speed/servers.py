"""Real servers, each started here with its defaults."""

import random
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.common import (
    CRITERIA,
    MIDDLE_MODEL,
    MT_BENCH,
    PANDALM,
    recording,
    sample,
    timed,
    timed_run,
    total,
)
from langgraph_jury import create_bsm_judge, load_model
from tests.servers import SMALL_MODEL, llama_serving, ollama_serving


@contextmanager
def ollama_with(name, **options):
    from huggingface_hub import snapshot_download

    weights = snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "merges.txt"])
    with (
        TemporaryDirectory() as folder,
        ollama_serving(Path(folder), weights, **options) as (url, gguf),
    ):
        yield Path(folder), url, gguf


def warm_run(model, pairs, **settings):
    """The seconds and rows of a BSM run, without the time to load the model."""
    model.invoke("Hello", max_tokens=2)
    return timed_run(create_bsm_judge(model, **settings), pairs)


def llama_cache():
    with ollama_with(SMALL_MODEL) as (folder, _, gguf), llama_serving(folder, gguf) as url:
        judge = create_bsm_judge(
            load_model("vllm:smol", base_url=url), mode="fast", criteria=CRITERIA
        )
        _, rows = timed_run(judge, sample(MT_BENCH, 8))
    cached, read = total(rows, "cached_tokens"), total(rows, "input_tokens")
    yield f"{cached:,} of {read:,} prompt tokens from the cache: {cached / read:.1%}"


def against_llama_server():
    """The same calls on the same weights, which Ollama converts.

    Put a llama-server on PATH that was built for this processor: conda-forge's uses only SSE3.
    """
    judged_by = partial(warm_run, pairs=sample(PANDALM, 8), mode="fast", criteria=CRITERIA)
    ours, our_rows = judged_by(load_model(f"local:{MIDDLE_MODEL}"))
    for name, quantize in {"16 bits": (), "q8_0": ("-q", "q8_0")}.items():
        with (
            ollama_with(MIDDLE_MODEL, quantize=quantize) as (folder, _, gguf),
            llama_serving(folder, gguf) as url,
        ):
            theirs, rows = judged_by(load_model("vllm:smol", base_url=url))
        same = sum(a["winner"] == b["winner"] for a, b in zip(rows, our_rows, strict=True))
        yield f"embedded {ours:.0f} s, llama-server in {name} {theirs:.0f} s: {theirs / ours:.2f}"
        yield f"the same winner on {same} of {len(rows)} pairs"


def writing_against_ollama():
    """Ollama picks a build of llama.cpp for the processor. Its replies' lengths may differ."""
    pairs = sample(PANDALM, 4)  # With two criteria in both orders, that is 16 replies.

    def judged_by(model):
        seconds, rows = warm_run(model, pairs, mode="written", criteria=CRITERIA[:2])
        return f"{seconds:.0f} s, {total(rows, 'output_tokens')} tokens"

    yield f"embedded: {judged_by(load_model(f'local:{MIDDLE_MODEL}'))}"
    with ollama_with(MIDDLE_MODEL, quantize=()) as (_, url, _):
        yield f"Ollama in 16 bits: {judged_by(load_model('ollama:smol', base_url=url))}"


def ollama_order():
    with ollama_with(MIDDLE_MODEL) as (_, url, _):
        model = load_model("ollama:smol", base_url=url)
        model.invoke("Hello", max_tokens=2)
        sent = recording(model)
        ours, _ = timed_run(create_bsm_judge(model, mode="fast"), sample(PANDALM, 6))
        shuffled = random.Random(0).sample(sent, len(sent))
        mixed, _ = timed(lambda: [model.client.backend.send(request, {}) for request in shuffled])
    yield f"{len(shuffled)} calls: {ours:.0f} s, shuffled {mixed:.0f} s: {mixed / ours:.2f} times"
