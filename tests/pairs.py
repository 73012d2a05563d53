"""Pairs and small helpers that many tests use."""

import json
import re

PAIR = {
    "question": "What is the capital of Peru?",
    "response_a": "Cusco.",
    "response_b": "The capital of Peru is Lima.",
}


def swapped(pair):
    return pair | {"response_a": pair["response_b"], "response_b": pair["response_a"]}


def shown_first(prompt):
    return re.search(r"<(response_a\w*)>\n(.*?)\n</\1>", prompt, re.DOTALL)[2]


def is_ab(call):
    return shown_first(call.prompt) == PAIR["response_a"]


def scores(first, second, reason="Because."):
    return json.dumps({"reason": reason, "score_a": first, "score_b": second})


def scoring(a, b):
    """A script that gives the caller's A and B these scores, in either order."""
    return lambda call: None if call.is_branch else scores(*((a, b) if is_ab(call) else (b, a)))
