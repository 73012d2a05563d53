"""Each provider's own client, pointed at the stand-in server."""

import pytest

from langgraph_jury import create_bsm_judge

RESPONSES_API = "openai:gpt-5-pro"

every_provider = pytest.mark.parametrize(
    "spec", ["openai", RESPONSES_API, "vllm", "ollama", "anthropic", "google_genai"]
)


def judge_of(model, mode="written"):
    """A judge that makes two calls a pair."""
    return create_bsm_judge(model, criteria=["Accuracy"], mode=mode)


def judge_on(server, spec="openai", mode="written", **options):
    return judge_of(server.model(spec, **options), mode)


def at_first(*actions):
    """A script that takes these actions, and then answers as usual."""
    queue = iter(actions)
    return lambda call: next(queue, None)
