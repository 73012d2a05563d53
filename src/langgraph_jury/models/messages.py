"""Reads a chat model's message: its text, why it ended, and its first token's probabilities."""

import re
from collections.abc import Mapping

from langchain_core.messages import BaseMessage

from langgraph_jury.models.calls import Reply

_KEYS = ("finish_reason", "done_reason", "stop_reason", "stopReason", "status")
_CUT_OFF = {"length", "max_tokens", "incomplete", "abort"}
_REFUSED = {"content_filter", "refusal", "safety"}
# Repeated, because LangChain joins the reasons of a stream's chunks.
_FINISHED = re.compile(
    r"(stop(_sequence|_token|ped)?|end(_turn|_of_turn)?|eos(_token)?|completed?|finish(ed)?"
    r"|done|normal|ok|success|200|tool_(calls?|use)|function_call)+"
)


def reply_of(message: BaseMessage) -> Reply:
    """A reply is whole only if it gives no reason for ending, or one that is known to be good."""
    about = message.response_metadata
    reasons = [str(getattr(about[key], "value", about[key])) for key in _KEYS if about.get(key)]
    if (about.get("incomplete_details") or {}).get("reason") == "content_filter":
        reasons.append("content_filter")
    ends = {reason.lower() for reason in reasons}
    # Only the first counts: beside `finish_reason`, vLLM's `stop_reason` is the token it met.
    known = not reasons or _FINISHED.fullmatch(first := reasons[0].lower()) or first in _CUT_OFF
    tokens = about.get("logprobs") or []
    if isinstance(tokens, Mapping):
        tokens = tokens.get("content") or []
    listed = (tokens[0].get("top_logprobs") or []) if tokens else []
    return Reply(
        text=str(message.text),
        cut_off=bool(ends & _CUT_OFF),
        refused=bool(ends & _REFUSED or message.additional_kwargs.get("refusal")),
        first_tokens=[
            (entry["token"], entry["logprob"]) for entry in listed if entry["logprob"] is not None
        ],
        bad_stop=None if known else reasons[0],
    )
