"""What the client does about a server that is busy, fussy or gone. All through HTTP."""

import itertools

import pytest

from langgraph_jury import InputError, SetupError, create_bsm_judge, load_model
from langgraph_jury.errors import ServerGoneError
from langgraph_jury.models import connection
from tests.loopback import Drop, Fail, Say
from tests.models.helpers import at_first, every_provider, judge_on
from tests.pairs import PAIR
from tests.servers import free_port
from tests.warned import user_warnings


@every_provider
@pytest.mark.parametrize("fault", [Fail(429), Fail(500), Fail(503), Drop()])
def test_it_recovers_from_passing_faults(server, spec, fault):
    server.script = at_first(*[fault] * 4)
    verdict = judge_on(server, spec).invoke(PAIR)
    assert (verdict["status"], verdict["winner"], verdict["usage"]["calls"]) == ("ok", "b", 2)


@every_provider
def test_a_hanging_call_times_out_and_is_made_again(server, spec):
    server.script = at_first(Drop(after=30))
    assert judge_on(server, spec, timeout=0.5).invoke(PAIR)["status"] == "ok"
    assert server.count >= 3


@every_provider
def test_pauses_grow_and_honour_retry_after(server, spec, monkeypatch):
    pauses = []
    monkeypatch.setattr(connection, "sleep", pauses.append)
    server.script = at_first(Fail(500), Fail(500), Fail(500), Fail(429, headers={"Retry-After": 7}))
    judge_on(server, spec, max_concurrency=1).invoke(PAIR)
    assert pauses == sorted(pauses) and pauses[3] == 7


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        ("openai", Fail(429, headers={"retry-after-ms": 7500, "Retry-After": 8})),
        ("anthropic", Fail(429, headers={"retry-after-ms": 7500})),
        ("google_genai", Fail(429, details=[{"@type": "RetryInfo", "retryDelay": "7.5s"}])),
    ],
)
def test_a_providers_own_way_to_ask_for_a_pause_is_honoured(server, spec, fault, monkeypatch):
    pauses = []
    monkeypatch.setattr(connection, "sleep", pauses.append)
    server.script = at_first(fault)
    assert judge_on(server, spec).invoke(PAIR)["status"] == "ok"
    assert pauses == [7.5]


@every_provider
def test_a_fault_that_lasts_costs_seven_requests_a_call_and_fails_the_pair(server, spec):
    server.script = lambda call: Fail(529, "overheated")
    verdict = judge_on(server, spec).invoke(PAIR)
    assert (verdict["status"], verdict["winner"], server.count) == ("failed", None, 2 * 7)
    assert "overheated" in verdict["error"]


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0 with this model."),
        ("response_format", "This response_format type is unavailable"),
    ],
)
def test_a_rejected_feature_is_dropped_with_one_warning(server, field, message):
    server.script = lambda call: Fail(400, message) if field in call.body else None
    judge = judge_on(server)
    with pytest.warns(UserWarning, match="carrying on without") as warned:
        assert judge.invoke(PAIR)["status"] == "ok"
        server.calls.clear()
        assert judge.invoke(PAIR)["status"] == "ok"
    assert len(user_warnings(warned)) == 1
    assert len(server.calls) == 2


def test_one_rejected_pair_does_not_cost_the_others_their_schema(server):
    server.script = lambda call: Fail(400, "flagged") if "nasty" in call.prompt else None
    judge = judge_on(server)
    assert "flagged" in judge.invoke(PAIR | {"response_a": "nasty"})["error"]
    judge.invoke(PAIR)
    assert "response_format" in server.calls[-1].body


@pytest.mark.parametrize(
    "action", [Say("A"), Fail(400, "logprobs is not supported"), Fail(403, "logprobs not allowed")]
)
def test_fast_mode_without_probabilities_names_written(server, action):
    server.script = lambda call: action
    with pytest.raises(SetupError, match="written"):
        judge_on(server, mode="fast").invoke(PAIR)


@pytest.mark.parametrize(("prefix", "remedy"), [("ollama", "ollama serve"), ("vllm", "base_url")])
def test_a_server_that_is_not_there_stops_at_once(prefix, remedy, monkeypatch):
    monkeypatch.setattr(connection, "sleep", lambda _: pytest.fail("it tried again"))
    model = load_model(f"{prefix}:test", base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(SetupError, match=remedy):
        create_bsm_judge(model).invoke(PAIR)


@every_provider
def test_a_server_that_dies_is_told_apart(server, spec):
    judge = judge_on(server, spec)
    judge.invoke(PAIR)
    server.stop()
    with pytest.raises(ServerGoneError):
        judge.invoke(PAIR)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (Fail(401, "Incorrect API key provided: sk-test"), "OPENAI_API_KEY"),
        (Fail(404, "The model does not exist", "model_not_found"), "model's name"),
        (Fail(429, "You exceeded your quota", "insufficient_quota"), "credit"),
    ],
)
def test_a_refused_key_or_model_stops_at_once(server, fault, remedy):
    server.script = lambda call: fault
    with pytest.raises(SetupError, match=remedy) as raised:
        create_bsm_judge(server.model()).invoke(PAIR)
    assert server.count == 1 and "sk-test" not in str(raised.value)


@pytest.mark.parametrize(
    ("prefix", "message", "option"),
    [
        ("ollama", "the input length exceeds the context length", "num_ctx"),
        ("vllm", "This model's maximum context length is 512 tokens", "--max-model-len"),
        ("openai", "This model's maximum context length is 512 tokens", "longer context"),
    ],
)
def test_a_small_context_fails_the_pair_and_names_the_option(server, prefix, message, option):
    server.script = lambda call: Fail(400, message)
    verdict = judge_on(server, prefix).invoke(PAIR)
    assert verdict["status"] == "failed" and option in verdict["error"]
    assert server.count == 2


def test_ollama_gets_our_options_and_the_users(server):
    judge_on(server, "ollama", num_ctx=4096, max_tokens=77).invoke(PAIR)
    body = server.calls[0].body
    assert (body["truncate"], body["shift"]) == (False, False)
    expected = {"num_ctx": 4096, "num_predict": 77, "repeat_penalty": 1, "temperature": 0}
    assert body["options"] == expected


def test_nothing_of_an_openai_account_goes_to_a_compatible_server(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    judge_on(server, "vllm").invoke(PAIR)
    assert all("private" not in str(call.headers) for call in server.calls) and server.calls


def test_openai_without_a_key_names_the_variable(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(SetupError, match="OPENAI_API_KEY"):
        judge_on(server, api_key=None).invoke(PAIR)


def test_an_option_that_the_client_would_ignore_is_refused(server):
    with pytest.raises(SetupError, match="num_cxt"):
        judge_on(server, "ollama", num_cxt=4096).invoke(PAIR)


@pytest.mark.parametrize(
    "arguments",
    [
        {"spec": "gpt"},
        {"spec": 3},
        {"max_concurrency": 0},
        {"timeout": -1},
        {"base_url": "host:80"},
    ],
)
def test_wrong_arguments_raise_at_once(arguments):
    with pytest.raises(InputError):
        load_model(**{"spec": "vllm:test"} | arguments)


def test_samples_get_seeds_of_their_own(server):
    create_bsm_judge(server.model(seed=5), criteria=["Accuracy"], samples=2).invoke(PAIR)
    sent = sorted((call.body["seed"], call.body["temperature"]) for call in server.calls)
    assert sent == sorted(2 * list(itertools.product([5, 6], [0.7])))
