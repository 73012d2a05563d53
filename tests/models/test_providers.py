"""What is particular to each provider, through its own client."""

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from langgraph_jury import SetupError, load_model
from tests.loopback import Fail, Say
from tests.models.helpers import RESPONSES_API, every_provider, judge_of, judge_on
from tests.pairs import PAIR
from tests.warned import user_warnings

OWN_CLIENTS = {
    "openai": lambda server: ChatOpenAI(model="test", base_url=server.url, api_key="sk-test"),
    "azure": lambda server: AzureChatOpenAI(
        azure_endpoint=server.root, model="test", api_version="1", api_key="sk-test"
    ),
    "ollama": lambda server: ChatOllama(model="test", base_url=server.root),
    "anthropic": lambda server: ChatAnthropic(
        model="test", base_url=server.root, api_key="sk-test"
    ),
    "gemini": lambda server: ChatGoogleGenerativeAI(
        model="test", base_url=server.root, api_key="sk-test"
    ),
}


@every_provider
def test_it_judges_and_counts_tokens(server, spec):
    verdict = judge_on(server, spec).invoke(PAIR)
    usage = verdict["usage"]
    assert (verdict["status"], verdict["winner"], usage["calls"]) == ("ok", "b", 2)
    assert (usage["input_tokens"], usage["output_tokens"]) == (200, 20)
    assert usage["cached_tokens"] == (0 if spec == "ollama" else 80)


@pytest.mark.parametrize("name", ["claude-sonnet-5-5", "claude-fable-5"])
def test_a_temperature_that_the_client_refuses_is_dropped(server, name):
    with pytest.warns(UserWarning, match="rejects temperature") as warned:
        assert judge_on(server, f"anthropic:{name}").invoke(PAIR)["status"] == "ok"
    assert len(user_warnings(warned)) == 1
    assert not any("temperature" in call.body for call in server.calls)


@pytest.mark.parametrize("spec", ["openai", "vllm", "anthropic", "google_genai"])
@pytest.mark.parametrize("options", [{}, {"temperature": 0.3}])
def test_a_temperature_that_the_server_refuses_is_dropped(server, spec, options):
    refusal = Fail(400, "`temperature` is deprecated for this model.")
    server.script = lambda call: refusal if "temperature" in str(call.body) else None
    with pytest.warns(UserWarning, match="rejects temperature"):
        assert judge_on(server, spec, **options).invoke(PAIR)["status"] == "ok"


@pytest.mark.parametrize("spec", ["anthropic", "google_genai"])
def test_no_key_is_a_fault_of_set_up(server, spec, monkeypatch, tmp_path):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(SetupError, match=r"(ANTHROPIC|GOOGLE)_API_KEY"):
        judge_on(server, spec, api_key=None).invoke(PAIR)
    assert server.count == 0


@pytest.mark.parametrize(
    ("spec", "fault", "remedy"),
    [
        ("anthropic", Fail(401, "invalid x-api-key"), "ANTHROPIC_API_KEY"),
        ("anthropic", Fail(400, "Your credit balance is too low to access the API."), "credit"),
        ("anthropic", Fail(404, "model: test"), "model's name"),
        ("google_genai", Fail(400, "API key not valid.", "INVALID_ARGUMENT"), "GOOGLE_API_KEY"),
        ("google_genai", Fail(403, "The API is disabled.", "PERMISSION_DENIED"), "is disabled"),
        ("google_genai", Fail(404, "models/test is not found", "NOT_FOUND"), "model's name"),
        ("google_genai", Fail(400, "User location is not supported", "FAILED_PRECONDITION"), "loc"),
        (RESPONSES_API, Fail(401), "OPENAI_API_KEY"),
    ],
)
def test_a_refused_account_or_model_is_a_fault_of_set_up(server, spec, fault, remedy):
    server.script = lambda call: fault
    with pytest.raises(SetupError, match=remedy):
        judge_on(server, spec).invoke(PAIR)
    assert server.count <= 2


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("anthropic", "prompt is too long: 250000 tokens > 200000 maximum"),
        ("google_genai", "The input token count (9) exceeds the maximum number of tokens allowed"),
    ],
)
def test_a_prompt_that_is_too_long_fails_only_its_pair(server, spec, message):
    server.script = lambda call: Fail(400, message, "INVALID_ARGUMENT")
    assert "does not fit" in judge_on(server, spec).invoke(PAIR)["error"]


@pytest.mark.parametrize("spec", ["anthropic", "google_genai", RESPONSES_API])
def test_fast_mode_on_a_client_without_probabilities_names_written(server, spec):
    with pytest.raises(SetupError, match="written"):
        judge_on(server, spec, mode="fast").invoke(PAIR)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model.bind(),
        lambda model: model.with_config(tags=["mine"]),
        lambda model: model.with_retry(),
        lambda model: model.bind().with_retry().with_config(tags=["mine"]),
        lambda model: load_model(model).with_retry(),
    ],
)
@pytest.mark.parametrize("client", ["ollama", "openai"])
def test_a_wrapped_client_sends_what_the_bare_one_does(server, client, wrap):
    for model in (OWN_CLIENTS[client](server), wrap(OWN_CLIENTS[client](server))):
        assert judge_of(model).invoke(PAIR)["status"] == "ok"
    bodies = [call.body for call in server.calls]
    assert sorted(bodies[:2], key=str) == sorted(bodies[2:], key=str)
    if client == "ollama":
        assert bodies[3]["truncate"] is False
        assert bodies[3]["format"] and bodies[3]["options"]["num_predict"]


@pytest.mark.parametrize("client", OWN_CLIENTS)
def test_a_users_own_client_follows_the_one_retry_policy_even_after_use(server, client):
    model = OWN_CLIENTS[client](server)
    model.bind(**{"stream": False} if client == "ollama" else {}).invoke("Hi")
    server.script = lambda call: Fail(503)
    assert judge_of(model).invoke(PAIR)["status"] == "failed"
    assert server.count == 1 + 2 * 7


@pytest.mark.parametrize(
    ("spec", "header"),
    [("anthropic", "x-stainless-read-timeout"), ("google_genai", "x-server-timeout")],
)
def test_other_providers_get_the_default_timeout(server, spec, header):
    judge_on(server, spec).invoke(PAIR)
    assert float(server.calls[0].headers[header]) == 300


@pytest.mark.parametrize(
    ("spec", "options"), [(RESPONSES_API, {}), ("openai", {"reasoning": {"effort": "low"}})]
)
def test_the_responses_api_is_used_where_it_is_needed_and_gets_the_schema(server, spec, options):
    assert judge_on(server, spec, **options).invoke(PAIR)["status"] == "ok"
    call = server.calls[0]
    assert call.path == "/v1/responses" and "response_format" not in call.body
    assert "score_a" in call.body["text"]["format"]["schema"]["properties"]


@pytest.mark.parametrize(
    ("spec", "reasoning", "sent"),
    [
        ("openai", False, {"reasoning_effort": "none"}),
        ("openai", "low", {"reasoning_effort": "low"}),
        (RESPONSES_API, "high", {"reasoning": {"effort": "high"}}),
        ("vllm", False, {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}),
        ("vllm", "low", {"reasoning_effort": "low"}),
        ("vllm:gpt-5-pro", {"effort": "low"}, {"reasoning_effort": "low"}),
        ("ollama", False, {"think": False}),
    ],
)
def test_reasoning_is_sent_in_the_servers_own_terms(server, spec, reasoning, sent):
    assert judge_on(server, spec, reasoning=reasoning).invoke(PAIR)["status"] == "ok"
    assert server.calls[0].body.items() >= sent.items()


def cap_of(call):
    return call.body.get("max_tokens") or call.body.get("max_completion_tokens")


@pytest.mark.parametrize("spec", ["openai", "vllm"])
@pytest.mark.parametrize(
    ("is_refused", "message"),
    [
        (
            lambda call: call.body["top_logprobs"] > 5,
            "Invalid value for 'top_logprobs': must be less than or equal to 5.",
        ),
        (
            lambda call: cap_of(call) == 1,
            "Invalid 'max_tokens': integer below minimum value. Expected a value >= 16.",
        ),
        (
            lambda call: cap_of(call) == 1,
            "Could not finish the message because max_tokens or model output limit was reached.",
        ),
    ],
)
def test_fast_mode_adapts_to_a_servers_limits(server, spec, is_refused, message):
    server.script = lambda call: Fail(400, message) if is_refused(call) else None
    judge = judge_on(server, spec, mode="fast")
    with pytest.warns(UserWarning, match="asking for"):
        assert judge.invoke(PAIR)["winner"] == "b"
    server.calls.clear()
    assert judge.invoke(PAIR)["winner"] == "b" and len(server.calls) == 2


@pytest.mark.parametrize("mode", ["fast", "written"])
@pytest.mark.parametrize(
    ("spec", "name"), [("vllm", "max_tokens"), ("openai", "max_completion_tokens")]
)
def test_a_cap_is_sent_under_the_name_that_the_server_takes(server, spec, name, mode):
    refusal = Fail(400, f"Unsupported parameter: '{name}' is not supported with this model.")
    server.script = lambda call: refusal if name in call.body else None
    with pytest.warns(UserWarning, match=name):
        assert judge_on(server, spec, mode, max_tokens=77).invoke(PAIR)["winner"] == "b"
    answered = [call for call in server.calls if name not in call.body]
    assert [cap_of(call) for call in answered] == [1 if mode == "fast" else 77] * 2


def test_a_model_that_cannot_stop_reasoning_still_judges(server):
    refusal = Fail(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
    server.script = lambda call: refusal if "reasoning_effort" in call.body else None
    with pytest.warns(UserWarning, match="rejects the setting `reasoning`"):
        assert judge_on(server, reasoning=False).invoke(PAIR)["status"] == "ok"


@pytest.mark.parametrize("mode", ["fast", "written"])
@pytest.mark.parametrize("spec", ["ollama", "vllm"])
def test_a_cap_that_is_spent_on_thinking_names_the_option(server, spec, mode):
    server.script = lambda call: Say("", "length")
    assert "reasoning=False" in judge_on(server, spec, mode).invoke(PAIR)["error"]


@every_provider
def test_the_second_try_after_a_cut_has_three_times_the_users_cap(server, spec):
    server.script = lambda call: None if call.is_second_try else Say("Hm", "length")
    assert judge_on(server, spec, max_tokens=2333).invoke(PAIR)["status"] == "ok"
    for call in server.calls:
        used, unused = ("6999", "2333") if call.is_second_try else ("2333", "6999")
        assert used in str(call.body) and unused not in str(call.body)
