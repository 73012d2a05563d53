"""The embedded backend on each device that this machine has, with small random weights."""

import pytest

from langgraph_jury import create_bsm_judge, load_model
from langgraph_jury.models.calls import Request
from tests.pairs import PAIR

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise,
        eos_token="<end>",
        chat_template="{% for m in messages %}{{ m.content }}<end>{% endfor %}:",
    )
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        eos_token_id=tokenizer.eos_token_id,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.08,
    )
    path = tmp_path_factory.mktemp("random")
    transformers.LlamaForCausalLM(config).save_pretrained(path)
    tokenizer.save_pretrained(path)
    return path


def ask_together(model, **kind):
    starts = ["The cat sat on the mat. " * 3, "Rain fell on the town. " * 7]
    requests = [
        Request(start + tail, lambda reply: reply, prefix=start, may_be_cut=True, **kind)
        for start in starts
        for tail in ("Why?", "Who was there, and when?")
    ]
    calls = [model.client.ask(request, {}) for request in requests]
    return {
        request.prompt: call.result().value for request, call in zip(requests, calls, strict=True)
    }


def plainly(folder, device):
    """transformers' own model in float32, and the tokens of a prompt."""
    model = transformers.LlamaForCausalLM.from_pretrained(folder, use_kernels=False).to(device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return model, tokenizer, lambda text: tokenizer(f"{text}<end>:", return_tensors="pt").to(device)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.1), ("float16", 0.02)]
)
def test_probabilities_equal_those_of_one_plain_pass(folder, device, dtype, tolerance):
    model = load_model(f"local:{folder}", device=device, dtype=dtype)
    plain, _, tokens_of = plainly(folder, device)
    for prompt, reply in ask_together(model, probabilities=True).items():
        expected = plain(**tokens_of(prompt)).logits[0, -1].log_softmax(-1).topk(20).values
        assert [p for _, p in reply.first_tokens] == pytest.approx(expected.tolist(), abs=tolerance)


def test_batched_text_equals_that_of_plain_generate(folder, device):
    model = load_model(f"local:{folder}", device=device, dtype="float32")
    plain, tokenizer, tokens_of = plainly(folder, device)
    for prompt, reply in ask_together(model, max_tokens=60).items():
        given = tokens_of(prompt)
        tokens = plain.generate(**given, max_new_tokens=60, do_sample=False)
        written = tokens[0, given["input_ids"].shape[1] :]
        assert reply.text == tokenizer.decode(written, skip_special_tokens=True)


def test_even_random_weights_are_held_to_the_schema(folder, device):
    model = load_model(f"local:{folder}", device=device, max_tokens=2000, seed=0)
    verdict = create_bsm_judge(model, mode="paper", criteria=["Accuracy"], samples=2).invoke(PAIR)
    assert verdict["status"] == "ok", verdict["error"]
    assert {review["score_a"] for review in verdict["reviews"]} <= {1, 2, 3, 4, 5}


def test_the_default_device_is_the_best_there_is(folder, device):
    from langgraph_jury.models.local.weights import load

    model, *_ = load(str(folder), None, None)
    assert model.device.type in (DEVICES[-1], "mps")


def test_a_job_between_batches_keeps_only_its_own_memory(folder, device, monkeypatch):
    from langgraph_jury.models.local import engine

    model = load_model(f"local:{folder}", device=device, dtype="float32")
    roomy = {prompt: reply.text for prompt, reply in ask_together(model, max_tokens=120).items()}
    running = model.client.backend.model._engine
    # The four prompts fit at first, and outgrow the batch as they write.
    monkeypatch.setattr(engine, "_USUAL_REPLY", 0)
    monkeypatch.setattr(running._prefixes, "room", 800)
    write_together, spare_bytes = engine.write_together, []

    def watched(model, prefixes, batch):
        for job in batch + running._waiting:
            spare_bytes.extend(k.untyped_storage().nbytes() - k.nbytes for k, _ in job.states or [])
        write_together(model, prefixes, batch)

    monkeypatch.setattr(engine, "write_together", watched)
    model = load_model(f"local:{folder}", device=device, dtype="float32")
    tight = {prompt: reply.text for prompt, reply in ask_together(model, max_tokens=120).items()}
    assert tight == roomy
    assert set(spare_bytes) == {0}


def test_a_batch_lets_go_of_each_layer_that_it_has_copied(device):
    from langgraph_jury.models.local.batch import batch_cache, split_rows

    layers = [tuple(torch.rand(2, 1, 2, 5, 4, device=device)) for _ in range(3)]
    row = list(layers)
    cache = batch_cache([row], room=2)
    assert row == []
    torch.testing.assert_close(split_rows(cache, [5]), [layers])
    assert cache.layers == []
