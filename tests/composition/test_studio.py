"""The real `langgraph dev`, on loopback, with the stand-in server as its model."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from graphs import baseline_judge, bsm_judge
from graphs.serving import DEFAULT_MODEL, chosen_model
from tests.agents.test_support import REFUND, SORRY, shop
from tests.composition.cases import CASES, PAIR
from tests.loopback import Loopback

ROOT = Path(__file__).parents[2]
SERVED = json.loads((ROOT / "langgraph.json").read_text())["graphs"]
CHAT = {"messages": [{"role": "user", "content": "What is 6 * 7?"}]}

ADDED = """
from graphs.serving import served
from langgraph_jury import create_widedeep_judge

graph = served(create_widedeep_judge, chair="human")
"""

# For each graph, an input and some nodes that a newcomer must be able to see.
EXPECTED = {
    "bsm_judge": (PAIR, "branch solve merge"),
    "widedeep_judge": (PAIR, "recruit review discuss:layer_2 discuss:layer_3 chair"),
    "baseline_judge": (PAIR, "plan review tally"),
    "cascade": (PAIR, "stage_1:review stage_2:solve human decide"),
    "grader": (CASES["grader"].first, "branch solve merge"),
    "panel": (CASES["grader"].first, "recruit review discuss:layer_2 chair"),
    "support": (CHAT, "model tools"),
    "support_chaired": (CHAT, "model tools"),
    "solve": (CASES["bsm"].second, "branch solve merge depth_2:branch_2 depth_2:merge_2"),
    "writer": (CASES["writer"].second, "branch solve merge"),
    "best_of_n": (CHAT, "draft pick:branch pick:solve pick:merge"),
    "reviser": (CHAT, "draft rewrite compare:solve reply"),
    "calculator_agent": (CHAT, "plan calculate answer"),
    "calculator_panel": (PAIR, "recruit review chair"),
    "simulated_user": ({"goal": "Get a refund.", "facts": "It is order 1001."}, "speak check"),
}


def test_every_file_in_graphs_is_served_and_tested():
    files = {path.stem for path in (ROOT / "graphs").glob("*.py")} - {"__init__", "serving"}
    assert {name: f"./graphs/{name}.py:graph" for name in files} == SERVED
    assert files == EXPECTED.keys()


def test_the_model_comes_from_the_run_then_the_environment_then_the_default(monkeypatch):
    monkeypatch.setenv("LANGGRAPH_JURY_BASE_URL", "http://127.0.0.1:1")
    blank = {"configurable": {"model": " ", "base_url": None}}
    assert chosen_model(blank) == (DEFAULT_MODEL, None)
    monkeypatch.setenv("LANGGRAPH_JURY_MODEL", "vllm:usual")
    assert chosen_model(blank) == chosen_model({}) == ("vllm:usual", "http://127.0.0.1:1")
    own = {"model": "ollama:own", "base_url": "http://127.0.0.1:2"}
    assert chosen_model({"configurable": own}) == tuple(own.values())


def test_graphs_and_runs_share_one_loaded_model(server):
    config = {"configurable": {"model": "vllm:test", "base_url": server.url}}

    async def at_once():
        return await asyncio.gather(*(f.graph(config) for f in [bsm_judge, baseline_judge] * 2))

    assert len({id(graph.builder.source.client) for graph in asyncio.run(at_once())}) == 1
    assert server.count == 0


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A client of the dev server, which has no key and no model in its environment."""
    pytest.importorskip("langgraph_cli")
    # The server keeps its state in the folder where it starts.
    folder = tmp_path_factory.mktemp("studio")
    for name in ("graphs", "agents"):
        shutil.copytree(ROOT / name, folder / name)
    manifest = json.loads((ROOT / "langgraph.json").read_text())
    manifest["graphs"]["added"] = "./graphs/added.py:graph"
    (folder / "langgraph.json").write_text(json.dumps(manifest))
    (folder / "graphs" / "added.py").write_text(ADDED)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    unwanted = ("LANGGRAPH_JURY_", "LANGSMITH_", "LANGCHAIN_", "OPENAI_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)} | {
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "1",
        "LANGSMITH_TRACING": "false",
        "HF_HUB_OFFLINE": "1",
    }
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload"]
    command += ["--n-jobs-per-worker", "10", "--port", str(port)]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 180
        while not is_up(url):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.3)
        with get_sync_client(url=url, api_key=None) as client:
            yield client
    finally:
        process.kill()
        process.wait()


def is_up(url):
    try:
        return httpx.get(f"{url}/ok").is_success
    except httpx.TransportError:
        return False


def assistant_of(studio, name):
    [assistant] = studio.assistants.search(graph_id=name, metadata={"created_by": "system"})
    return assistant["assistant_id"]


@pytest.fixture(scope="module")
def settings():
    def script(call):
        return f"Draft {call.at}" if CHAT["messages"][0] in call.body["messages"] else None

    with Loopback(script) as server:
        yield {"model": "vllm:test", "base_url": server.url}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_graph_has_described_forms_and_a_full_drawing_with_no_model(name, studio):
    given, nodes = EXPECTED[name]
    assistant = assistant_of(studio, name)
    schemas = studio.assistants.get_schemas(assistant)
    fields, form = (schemas[kind]["properties"] for kind in ("input_schema", "context_schema"))
    assert given.keys() <= fields.keys() and form.keys() == {"model", "base_url"}
    ours = form if name.startswith("support") else fields | form  # LangChain makes their input.
    assert all(field["description"] for field in ours.values())
    assert schemas["output_schema"] and schemas["state_schema"]
    drawing = studio.assistants.get_graph(assistant, xray=True)
    assert set(nodes.split()) <= {node["id"] for node in drawing["nodes"]}


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "support_chaired"])
def test_a_graph_runs_on_the_model_in_its_settings(name, studio, settings):
    given, _ = EXPECTED[name]
    thread = studio.threads.create()["thread_id"]
    modes = ["values", "updates", "messages-tuple", "events"]
    parts = list(
        studio.runs.stream(
            thread, name, input=given, context=settings, stream_mode=modes, stream_subgraphs=True
        )
    )
    assert [part.data for part in parts if part.event == "error"] == []
    result = studio.threads.get_state(thread)["values"]
    if given is CHAT:
        said = [part.data[0] for part in parts if part.event.startswith("messages")]
        replies = [each["content"] for each in said if each["type"] != "tool" and each["content"]]
        assert replies == [result["messages"][-1]["content"]]
    elif name == "simulated_user":
        assert (result["message"], result["status"]) == (given["goal"], "continue")
    else:
        assert result["status"] == "ok" and result["usage"]["input_tokens"] >= 100


def test_saved_settings_hold_for_every_run_of_an_assistant(studio, settings):
    assistant = studio.assistants.create("bsm_judge", context=settings)["assistant_id"]
    assert studio.runs.wait(None, assistant, input=PAIR)["winner"] == "b"


def test_an_added_graph_with_a_human_chair_pauses_on_the_servers_checkpointer(studio, settings):
    thread = studio.threads.create()["thread_id"]
    assert studio.runs.wait(thread, "added", input=PAIR, context=settings)["__interrupt__"]
    verdict = studio.runs.wait(thread, "added", command={"resume": "a"}, context=settings)
    assert verdict["winner"] == "a"


def test_the_support_agent_blocks_a_late_refund(studio, server):
    server.script = shop(("refund", {"order": 1002, "euros": 60}), SORRY)
    context = {"model": "vllm:test", "base_url": server.url}
    result = studio.runs.wait(None, "support", input=REFUND, context=context)
    *_, refusal, reply = result["messages"]
    assert refusal["status"] == "error" and "Policy: It is too late." in refusal["content"]
    assert (reply["content"], result["review"]["passed"]) == (SORRY, True)


def test_the_support_agent_streams_its_reviews_and_only_the_revised_reply(studio, server):
    server.script = shop("I will refund it.", SORRY)
    context = {"model": "vllm:test", "base_url": server.url}
    modes = {"stream_mode": ["values", "messages-tuple", "custom"]}
    parts = list(studio.runs.stream(None, "support", input=REFUND, context=context, **modes))
    assert [part.data[0]["content"] for part in parts if part.event == "messages"] == [SORRY]
    assert [part.data["event"] for part in parts if part.event == "custom"].count("review") == 12
    result = [part.data for part in parts if part.event == "values"][-1]
    assert [each["content"] for each in result["messages"][1:]] == [SORRY]
    assert (result["review"]["passed"], result["review"]["revisions"]) == (True, 1)


def test_a_person_chairs_the_support_agents_panel(studio, server):
    server.script = shop("No.", SORRY)
    context = {"model": "vllm:test", "base_url": server.url}
    thread = studio.threads.create()["thread_id"]
    run = partial(studio.runs.wait, thread, "support_chaired", context=context)
    assert run(input=REFUND)["__interrupt__"][0]["value"]["response"] == "No."
    [pause] = run(command={"resume": "reject: Say why."})["__interrupt__"]
    assert pause["value"]["response"] == SORRY
    result = run(command={"resume": "approve"})
    assert (result["messages"][-1]["content"], result["review"]["passed"]) == (SORRY, True)
    assert server.count == 2 * (1 + 6)


def test_a_wrong_model_fails_the_run_and_still_shows_the_settings_form(studio):
    assistant = studio.assistants.create("bsm_judge", context={"model": "llama"})["assistant_id"]
    assert "model" in studio.assistants.get_schemas(assistant)["context_schema"]["properties"]
    [error] = [
        p.data for p in studio.runs.stream(None, assistant, input=PAIR) if p.event == "error"
    ]
    assert "not a model spec" in error["message"]
