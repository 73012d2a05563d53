"""The embedded models."""

from dataclasses import replace

from benchmarks.problems import problems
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
from langgraph_jury import create_baseline_judge, create_bsm_judge, load_model
from langgraph_jury.judges.criterion import criteria_request
from langgraph_jury.judges.method import require_source
from langgraph_jury.judges.prompts import BSM
from langgraph_jury.judges.reviewing.showing import show_questions
from langgraph_jury.models.backends.embedded import DEFAULT_MODEL


def fresh_model(spec=f"local:{MIDDLE_MODEL}"):
    """Its weights are in memory, and it remembers no prefix of another measurement."""
    model = load_model(spec)
    model.invoke("Hello", max_tokens=2)
    model.client.backend.model._engine._prefixes._kept.clear()
    return model


def head_alone(model):
    """Without a prompt to branch with, the default judge asks only its fitted head."""
    source = require_source(create_bsm_judge(model))
    spec = source.spec.model_copy(update={"prompts": {"alone": source.spec.prompts["alone"]}})
    return replace(source, spec=spec).build()


def against_the_head():
    """Every pair has a question of its own, so no call is shared."""
    sets = {"PandaLM": sample(PANDALM, 24), "problems": list(problems("tuning", 8))}
    for name, pairs in (sets | {"one PandaLM": sets["PandaLM"][:1]}).items():
        head, whole = (
            timed_run(make(fresh_model(DEFAULT_MODEL)), pairs)[0] / len(pairs)
            for make in (head_alone, create_bsm_judge)
        )
        yield f"{name}: {whole:.1f} s a pair, the head {head:.1f} s: {whole / head:.1f} times"


def five_criteria():
    pairs = sample(MT_BENCH, 8)
    floor, _ = timed_run(create_baseline_judge(fresh_model(), mode="fast"), pairs)
    seconds, _ = timed_run(create_bsm_judge(fresh_model(), criteria=CRITERIA), pairs)
    yield f"five criteria {seconds:.0f} s, direct {floor:.0f} s: {seconds / floor:.2f} times"
    client = fresh_model().client
    prompts = [
        BSM["branch"].fill(question=show_questions(p.texts()), max_criteria=5) for p in pairs
    ]
    asked = [criteria_request(prompt, {}, 5) for prompt in prompts]
    branching, _ = timed(lambda: [call.result() for call in [client.ask(one, {}) for one in asked]])
    yield f"the branch calls of those {len(pairs)} questions, apart: {branching:.0f} s"


def against_a_plain_loop():
    """Figures are for one pair; tokens are those written."""
    pairs, seconds = sample(PANDALM, 8), {}
    for mode in ("fast", "paper"):
        model = fresh_model()
        sent = recording(model)
        seconds[mode], rows = timed_run(create_bsm_judge(model, mode=mode), pairs)
        calls, written = (total(rows, cost) / len(pairs) for cost in ("calls", "output_tokens"))
        yield f"{mode}: {seconds[mode] / len(pairs):.1f} s, {calls:.1f} calls, {written:.0f} tokens"
    of_one = [request for request in sent if pairs[0].question in request.prompt]
    plain, written = plain_loop(of_one)
    yield f"plain loop: {plain:.0f} s, {len(of_one)} calls, {written} tokens"
    for mode, ours in seconds.items():
        yield f"{mode} is {plain / (ours / len(pairs)):.1f} times faster"


def plain_loop(requests, name=MIDDLE_MODEL):
    """The same prompts and token caps, one `generate` after another."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from langgraph_jury.models.local.weights import best_device, best_dtype

    device = best_device()
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(
        name, dtype=best_dtype(device), use_kernels=False
    ).to(device)

    def written(request):
        chat = [{"role": "user", "content": request.prompt}]
        given = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        tokens = model.generate(
            **given.to(device), max_new_tokens=request.max_tokens, do_sample=False
        )
        return tokens.shape[1] - given["input_ids"].shape[1]

    return timed(lambda: sum(map(written, requests)))
