"""The default model on CUDA."""

from benchmarks.speed.common import CRITERIA, PANDALM, recording, sample, timed, timed_run
from benchmarks.speed.embedded import plain_loop
from langgraph_jury import create_bsm_judge, load_model
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL
from langgraph_jury.models.calls import Request

REPLIES, TOKENS = 32, 96


def on_cuda():
    import torch

    if not torch.cuda.is_available():
        yield "skipped: there is no CUDA device"
        return
    pairs, model = sample(PANDALM, 80), load_model(DEFAULT_MODEL)
    model.invoke("Hello", max_tokens=2)
    for name, criteria in {"the default judge": None, "five criteria": CRITERIA}.items():
        seconds, _ = timed_run(create_bsm_judge(model, criteria=criteria), pairs)
        yield f"{name}: {len(pairs) / seconds:.1f} pairs a second"
    sent = recording(model)
    asked = [
        Request(pair.question, lambda reply: reply, max_tokens=TOKENS, may_be_cut=True)
        for pair in pairs[:REPLIES]
    ]
    seconds, answers = timed(lambda: [c.result() for c in [model.client.ask(r, {}) for r in asked]])
    ours = sum(answer.usage.output_tokens for answer in answers) / seconds
    peak = torch.cuda.max_memory_allocated() / 1e9
    yield f"{torch.cuda.get_device_name()}: {peak:.1f} GB at most"
    seconds, written = plain_loop(sent[:4], DEFAULT_MODEL.removeprefix("local:"))
    yield f"{REPLIES} replies at once: {ours:.0f} tokens a second; a loop: {written / seconds:.0f}"
