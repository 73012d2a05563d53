"""Prices, and the limit on spending."""

import asyncio
import pickle
import subprocess
import sys

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from langgraph_jury import InputError, create_bsm_judge, load_model
from langgraph_jury.errors import CostLimitError
from langgraph_jury.models.prices import listed_price, usage_of
from langgraph_jury.models.spending import SpendingLimit, spending_within
from langgraph_jury.records import Usage
from tests.pairs import PAIR

A_CENT_A_CALL = (90, 100)


def reply_from(provider, model, **details):
    counts = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    return AIMessage(
        "Hi",
        response_metadata={"model_provider": provider, "model_name": model},
        usage_metadata=counts | {"input_token_details": details},
    )


def test_an_unknown_part_makes_the_sum_unknown_and_no_calls_cost_nothing():
    known, unknown = (usage_of(reply_from("openai", name)) for name in ("gpt-4o-mini", "mine"))
    assert Usage().cost == 0 and Usage(calls=3).cost is None
    assert (Usage() + known + known).cost == pytest.approx(2 * 0.00021)
    both = known + unknown + known
    assert both.cost is None and both.by_model["openai:mine"].cost is None
    assert both.by_model["openai:gpt-4o-mini"].cost == pytest.approx(2 * 0.00021)


@pytest.mark.parametrize(
    ("provider", "model", "details", "for_a_million"),
    [
        ("openai", "gpt-4o-mini-2024-07-18", {"cache_read": 400}, 600 * 0.15 + 400 * 0.075 + 60),
        ("anthropic", "claude-sonnet-4-5", {"cache_creation": 400}, 600 * 3 + 400 * 3.75 + 1500),
        ("anthropic", "claude-sonnet-4-5", {"ephemeral_1h_input_tokens": 1000}, 6000 + 1500),
        ("google_genai", "models/gemini-2.5-flash", {}, 300 + 250),
    ],
)
def test_a_message_is_priced_from_its_own_metadata(provider, model, details, for_a_million):
    usage = usage_of(reply_from(provider, model, **details))
    assert usage.cost == pytest.approx(for_a_million / 1e6)


@pytest.mark.parametrize(
    ("spec", "options", "cost"),
    [
        ("openai:gpt-4o-mini", {}, 0.75),
        ("openai:gpt-4o-mini", {"base_url": "https://api.openai.com/v1"}, 0.75),
        ("openai:gpt-4o-mini", {"base_url": "https://127.0.0.1:1/v1"}, None),
        ("openai:gpt-4o-mini", {"price": (1, 2)}, 3),
        ("anthropic:claude-sonnet-4-5", {}, 18),
        ("google_genai:gemma-3", {}, None),
        ("google_genai:gemma-3", {"price": (0, 0)}, 0),
        ("vllm:gpt-4o-mini", {}, None),
        ("ollama:llama3", {}, None),
        ("local:any", {}, 0),
        (ChatOpenAI(model="gpt-4o-mini", api_key="sk-test").with_retry(), {}, 0.75),
        (ChatOpenAI(model="gpt-4o-mini", api_key="sk-test", base_url="http://127.0.0.1"), {}, None),
    ],
)
def test_a_price_is_known_without_a_call(spec, options, cost, monkeypatch):
    monkeypatch.setattr("langgraph_jury.models.loading.find_spec", lambda name: True)
    backend = load_model(spec, **options).client.backend
    assert backend.cost_of(10**6, 10**6, calls=1000) == pytest.approx(cost)


def test_an_address_in_the_environment_makes_the_price_unknown(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert load_model("openai:gpt-4o-mini").client.backend.cost_of(1, 1) is None


def test_a_given_price_reaches_verdicts_replies_and_workers_but_not_the_identity(server):
    plain = server.model()
    for model in (server.model(price=A_CENT_A_CALL), load_model(plain, price=A_CENT_A_CALL)):
        assert model.client.backend.identity == plain.client.backend.identity
        assert usage_of(model.invoke("Hi")).by_model["openai:test"].cost == 0.01
        on_a_worker = pickle.loads(pickle.dumps(model.client.backend.reload))()
        assert create_bsm_judge(on_a_worker).invoke(PAIR)["usage"]["cost"] == 0.07
    assert usage_of(plain.invoke("Hi")).cost is None


def test_without_token_counts_the_cost_is_unknown():
    model = load_model(FakeListChatModel(responses=["Hi"]), price=(1, 1))
    assert usage_of(model.invoke("Hi")).cost is None


@pytest.mark.parametrize("price", [3, (), (1,), (1, 2, 3), ("1", "2"), (-1, 2), (1, float("nan"))])
def test_a_wrong_price_is_refused(price):
    with pytest.raises(InputError, match="million"):
        load_model("vllm:test", price=price)


def test_a_local_server_does_not_import_the_price_list(server):
    program = (
        "import sys; from langgraph_jury import load_model;"
        f"load_model('ollama:test', base_url='{server.root}').invoke('Hi');"
        "sys.exit('genai_prices' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_the_limit_is_overshot_only_by_calls_in_flight_and_none_is_paid_twice(server, tmp_path):
    server.delay = 0.02
    model = server.model(price=A_CENT_A_CALL, max_concurrency=4, cache=tmp_path / "calls")
    judge = create_bsm_judge(model)
    pairs = [PAIR | {"question": f"Question {n}"} for n in range(4)]
    limit = SpendingLimit(0.1)
    with spending_within(limit), pytest.raises(CostLimitError, match="max_cost"):
        asyncio.run(judge.abatch(pairs))
    assert 10 <= server.count <= 13 and limit.usage.cost == pytest.approx(server.count / 100)
    assert {verdict["status"] for verdict in judge.batch(pairs)} == {"ok"}
    assert server.count == 28
    with spending_within(limit):
        assert judge.invoke(pairs[0])["usage"]["cost"] == 0


def test_a_limit_is_not_ignored_when_the_cost_is_unknown(server):
    with spending_within(SpendingLimit(5)), pytest.raises(CostLimitError, match="`price`"):
        create_bsm_judge(server.model()).invoke(PAIR)
    assert server.count == 1


def test_a_wrapped_loaded_model_is_charged_once(server):
    model, limit = server.model(price=A_CENT_A_CALL), SpendingLimit(0.01)
    with spending_within(limit), pytest.raises(CostLimitError):
        create_bsm_judge(model.with_fallbacks([model])).invoke(PAIR)
    assert (server.count, limit.usage.cost) == (1, 0.01)


@pytest.mark.parametrize(
    ("spec", "for_a_million"),
    [
        ("openai:gpt-4o-mini", 60 * 0.15 + 40 * 0.075 + 10 * 0.6),
        ("anthropic:claude-sonnet-4-5", 60 * 3 + 40 * 0.3 + 10 * 15),
        ("google_genai:gemini-2.0-flash", 60 * 0.1 + 40 * 0.025 + 10 * 0.4),
        ("anthropic:not-listed", None),
    ],
)
def test_a_providers_cached_tokens_are_charged_at_their_own_price(server, spec, for_a_million):
    model = server.model(spec)
    assert usage_of(model.invoke("Hi")).cost is None
    # As if the stand-in were at the provider's own address.
    model.client.backend.price = listed_price(*spec.split(":"), address=None)
    cost = usage_of(model.invoke("Hi")).cost
    assert cost == pytest.approx(for_a_million and for_a_million / 1e6)
