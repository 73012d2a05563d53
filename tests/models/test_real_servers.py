"""Every backend against the real thing, with a model too small for its verdicts to mean much."""

import asyncio

import httpx
import pytest

from langgraph_jury import SetupError, Verdict, create_bsm_judge, load_model
from tests import servers
from tests.pairs import PAIR, swapped

CRITERIA = ["Accuracy", "Clarity"]
TOO_LONG = PAIR | {"response_b": "Lima, on the coast. " * 500}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    servers.program("ollama")
    folder = tmp_path_factory.mktemp("ollama")
    with servers.ollama_serving(folder, servers.small_model_folder()) as (url, gguf):
        yield url, gguf


@pytest.fixture(scope="module")
def llama(ollama, tmp_path_factory):
    options = ["--ctx-size", "2048", "--parallel", "2", "--threads", "1", "--api-key", "own-key"]
    with servers.llama_serving(tmp_path_factory.mktemp("llama"), ollama[1], *options) as url:
        yield url


@pytest.fixture(params=["ollama", "vllm"])
def model(request):
    if request.param == "ollama":
        url, _ = request.getfixturevalue("ollama")
        return load_model("ollama:smol", base_url=url, num_ctx=1024, num_thread=1)
    return load_model("vllm:smol", base_url=request.getfixturevalue("llama"), api_key="own-key")


def test_a_written_verdict_comes_from_generated_criteria(model):
    verdict = Verdict(**create_bsm_judge(model, max_criteria=1).invoke(PAIR))
    assert verdict.status == "ok", verdict.error
    assert [review.order for review in verdict.reviews if not review.kind] == ["ab", "ba"]
    assert all(1 <= review.score_a <= 5 for review in verdict.reviews if not review.kind)
    assert verdict.usage.input_tokens > 100 and verdict.usage.output_tokens > 10


def test_fast_mode_reads_the_servers_probabilities_in_two_event_loops(model):
    judge = create_bsm_judge(model, mode="fast", criteria=CRITERIA)
    verdict, mirror = (asyncio.run(judge.ainvoke(pair)) for pair in (PAIR, swapped(PAIR)))
    assert verdict["status"] == "ok", verdict["error"]
    assert all(0 < review["score_a"] < 1 for review in verdict["reviews"])
    assert verdict["usage"]["calls"] == 4
    assert mirror["margin"] == pytest.approx(-verdict["margin"], abs=0.1)


def test_a_prompt_that_does_not_fit_fails_and_names_the_option(model):
    verdict = create_bsm_judge(model, criteria=CRITERIA).invoke(TOO_LONG)
    assert (verdict["status"], verdict["winner"]) == ("failed", None)
    assert "num_ctx" in verdict["error"] or "--ctx-size" in verdict["error"]


def test_a_users_own_chat_ollama_is_not_allowed_to_cut_the_prompt_either(ollama):
    from langchain_ollama import ChatOllama

    own = ChatOllama(model="smol", base_url=ollama[0], num_ctx=1024, num_thread=1)
    assert "num_ctx" in create_bsm_judge(own, criteria=CRITERIA).invoke(TOO_LONG)["error"]


def test_a_prompt_that_ollama_cuts_at_its_openai_address_fails(ollama):
    model = load_model("vllm:smol-short", base_url=f"{ollama[0]}/v1")
    short = {
        "model": "smol-short",
        "from": "smol",
        "parameters": {"num_ctx": 1024, "num_thread": 1},
    }
    httpx.post(f"{ollama[0]}/api/create", json=short, timeout=60).raise_for_status()
    longer = PAIR | {"response_b": TOO_LONG["response_b"] * 2}
    verdict = create_bsm_judge(model, mode="fast", criteria=["Accuracy"]).invoke(longer)
    assert "cut the prompt" in verdict["error"]


def test_ollama_without_the_model_says_how_to_fetch_it(ollama):
    with pytest.raises(SetupError, match="ollama pull"):
        create_bsm_judge(load_model("ollama:absent", base_url=ollama[0])).invoke(PAIR)


def test_llama_server_refusing_the_key_names_the_variable(llama):
    with pytest.raises(SetupError, match="VLLM_API_KEY"):
        create_bsm_judge(load_model("vllm:smol", base_url=llama)).invoke(PAIR)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_langchain_communitys_vllm_openai_works_as_the_model(llama):
    llms = pytest.importorskip("langchain_community.llms")
    own = llms.VLLMOpenAI(openai_api_base=llama, openai_api_key="own-key", model_name="smol")
    verdict = create_bsm_judge(own, criteria=["Accuracy"]).invoke(PAIR)
    assert verdict["status"] == "ok", verdict["error"]
    assert verdict["usage"]["input_tokens"] > 100
    with pytest.raises(SetupError, match="written"):
        create_bsm_judge(own, criteria=["Accuracy"], mode="fast").invoke(PAIR)
