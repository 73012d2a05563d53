"""Cache keys stay what they were in 0.1, also when a client library changes."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from langgraph_jury import create_bsm_judge, judge_pairs, load_model, read_pairs
from langgraph_jury.models.calls import Request

QUERY = {"code": "private-one", "api-version": "1"}


def own(client, url, **options):
    return client(model="a", base_url=url, api_key="sk-test", **options)


RELEASED_KEYS = {
    "053f0f0f4da3f407aedc2a67ea787ea9": lambda s: s.model("vllm:a", max_tokens=9, reasoning=False),
    "de92093b14bafcc15d60f8c43d1a22d2": lambda s: s.model("vllm:a", default_query=QUERY),
    "1f36fdb06ed31088653cbc834c9820c1": lambda s: s.model("ollama:a", num_ctx=9),
    "41b434ead2cff2721a8ff5dee1e4d05a": lambda s: s.model("anthropic:a", max_retries=1),
    "88b5a266b767d07dd0b32863da08465c": lambda s: own(ChatOpenAI, s.url, top_p=0.5),
    "92ae1f44d1bf1fcd13bbb9c3bd68f7ec": lambda s: own(ChatOpenAI, s.url).bind(seed=1),
    "0f801d4b130fa3c5887a62c27788bcda": lambda s: ChatOllama(model="a", base_url=s.root, num_ctx=9),
    "9c0a8fd7ad45dfac5cfe1df1d0234c63": lambda s: own(ChatAnthropic, s.root),
    "c67d37297e4ef5c3fdde4af83932fd36": lambda s: own(ChatGoogleGenerativeAI, s.root),
}


@pytest.mark.parametrize("key", RELEASED_KEYS)
def test_a_reply_is_kept_under_the_released_key(server, key, tmp_path):
    server.script = lambda call: "Hello"
    client = load_model(RELEASED_KEYS[key](server), cache=tmp_path / "calls").client
    client.ask(Request("Hi", str), {}).result()
    with closing(sqlite3.connect(tmp_path / "calls")) as calls:
        assert calls.execute("SELECT key FROM replies").fetchall() == [(key,)]


def test_a_wrapper_does_not_hide_which_model_answers(server):
    for model in (own(ChatOpenAI, server.url), server.model()):
        bare, wrapped = (load_model(each).client.backend for each in (model, model.with_retry()))
        assert wrapped.identity == bare.identity


def test_the_stored_settings_lack_a_key_in_the_query(server):
    identity = server.model("vllm:a", default_query=QUERY).client.backend.identity
    assert identity == {"model": "vllm:a", "default_query": {"api-version": "1"}}


@pytest.mark.parametrize(
    ("stored", "model"),
    [
        ({"model": "RunnableRetry"}, lambda s: own(ChatOpenAI, s.url).with_retry()),
        ({"model": "LoadedModel"}, lambda s: s.model().with_config(tags=["mine"])),
        (
            {"model": "vllm:a", "model_options": {"default_query": QUERY}},
            lambda s: s.model("vllm:a", default_query=QUERY),
        ),
    ],
)
def test_a_released_run_resumes_though_its_model_is_now_stored_otherwise(
    server, tmp_path, stored, model
):
    kept = shutil.copytree(Path(__file__).parents[1] / "stored/format_1", tmp_path / "copy")
    header = json.loads((kept / "run/run.json").read_text())
    header["settings"] |= stored
    (kept / "run/run.json").write_text(json.dumps(header))
    judge = create_bsm_judge(model(server), max_criteria=2)
    rows = judge_pairs(judge, read_pairs(kept / "pairs.jsonl"), out=kept / "run")
    assert {row["status"] for row in rows} == {"ok"} and server.count == 5
    assert "private" not in (kept / "run/run.json").read_text()
