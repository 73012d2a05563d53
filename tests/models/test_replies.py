"""Replies that look usable, but that the server did not produce as it was asked to."""

import pytest

from tests.loopback import Say, usual_answer
from tests.models.helpers import RESPONSES_API, every_provider, judge_on
from tests.pairs import PAIR, scores


def pair_of(tokens):
    """A pair whose prompt has about so many tokens, at four characters each."""
    return PAIR | {"response_b": "The capital is Lima." * (tokens // 5)}


def counting(count):
    """A script that reports `count(tokens sent)` as the tokens that it read."""
    return lambda call: Say(usual_answer(call).text, input_tokens=count(len(call.prompt) // 4))


@every_provider
def test_a_prompt_that_the_server_cut_fails(server, spec):
    server.script = counting(lambda sent: min(sent, 2050))
    judge = judge_on(server, spec)
    verdict = judge.invoke(pair_of(10_000))
    assert verdict["status"] == "failed" and "cut the prompt: it read 2,050" in verdict["error"]
    assert verdict["usage"]["calls"] == server.count
    assert judge.invoke(pair_of(1000))["status"] == "ok"


def test_a_smaller_cut_at_a_usual_context_size_fails(server):
    server.script = counting(lambda sent: min(sent, 4096))
    assert "cut the prompt" in judge_on(server, "vllm").invoke(pair_of(5500))["error"]


def test_a_count_that_fits_the_prompt_costs_no_extra_call(server):
    server.script = counting(lambda sent: sent)
    assert judge_on(server).invoke(pair_of(10_000))["status"] == "ok" and server.count == 2


def test_a_text_with_few_tokens_is_checked_once_and_is_no_cut(server):
    server.script = counting(lambda sent: sent * 45 // 100)
    judge = judge_on(server, max_concurrency=1)
    assert judge.invoke(pair_of(10_000))["status"] == "ok" and server.count == 3


def test_a_count_of_only_the_uncached_tokens_is_no_cut(server):
    def script(call):
        is_cached = "ignore ignore" not in call.prompt
        return counting(lambda sent: 600 if is_cached else sent)(call)

    server.script = script
    assert judge_on(server, "ollama").invoke(pair_of(10_000))["status"] == "ok"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("anthropic", "model_context_window_exceeded"),
        ("anthropic", "pause_turn"),
        ("anthropic", "refusal"),
        ("google_genai", "RECITATION"),
        ("google_genai", "PROHIBITED_CONTENT"),
        ("google_genai", "OTHER"),
        ("openai", "insufficient_system_resource"),
        ("vllm", "error"),
        ("ollama", "unload"),
        (RESPONSES_API, "content_filter"),
        (RESPONSES_API, "length"),
    ],
)
def test_a_draft_with_a_stop_reason_not_known_to_be_good_fails(server, spec, reason):
    server.script = lambda call: Say(scores(2, 5), reason)
    verdict = judge_on(server, spec).invoke(PAIR)
    assert (verdict["status"], verdict["winner"]) == ("failed", None)
    assert any(words in verdict["error"] for words in (reason, "refusal", "cut off"))


@pytest.mark.parametrize("reason", ["eos", "eos_token", "end_turn", "COMPLETE", None])
def test_other_servers_words_for_a_finished_reply_are_accepted(server, reason):
    server.script = lambda call: Say(usual_answer(call).text, reason)
    assert judge_on(server, "vllm").invoke(PAIR)["status"] == "ok"


def has_schema(call):
    return any(call.body.get(name) for name in ("response_format", "format", "text"))


@pytest.mark.parametrize("spec", ["openai", RESPONSES_API, "vllm", "ollama"])
@pytest.mark.parametrize("empty", [Say(""), Say("\n" * 50, "length")])
def test_an_empty_reply_to_a_schema_is_tried_again_without_it(server, spec, empty):
    server.script = lambda call: empty if has_schema(call) else None
    judge = judge_on(server, spec)
    with pytest.warns(UserWarning, match="JSON schema"):
        verdicts = [judge.invoke(PAIR) for _ in range(3)]
    assert [(v["winner"], v["usage"]["calls"]) for v in verdicts[::2]] == [("b", 4), ("b", 2)]


def test_one_empty_reply_does_not_cost_later_calls_their_schema(server):
    server.script = lambda call: Say("") if server.count == 1 else None
    judge = judge_on(server, max_concurrency=1)
    assert [judge.invoke(PAIR)["status"] for _ in range(2)] == ["ok", "ok"]
    assert [has_schema(call) for call in server.calls] == [True, False, True, True, True]


def test_a_failed_review_quotes_the_start_of_the_reply_as_plain_text(server):
    server.script = lambda call: "Lovely weather\nfor \x1b[31mducks." + " Quack." * 100
    error = judge_on(server).invoke(PAIR)["error"]
    assert "Lovely weather for [31mducks." in error and len(error) < 500
