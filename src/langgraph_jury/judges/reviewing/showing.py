"""Writes a case and its responses into a prompt. Of two, the one shown first is called A."""

from itertools import chain

from langgraph_jury.graph.builder import State
from langgraph_jury.graph.prompting import Fence
from langgraph_jury.judges.prompts import (
    CONTEXT_NOTE,
    CONVERSATION_NOTE,
    CRITERIA_NOTE,
    OUTPUT_NOTE,
    REFERENCE_NOTE,
    STEPS_NOTE,
    WHOLE_NOTE,
)
from langgraph_jury.records import Message, Order, as_messages
from langgraph_jury.records.cases import context_texts, responses_in
from langgraph_jury.records.messages import (
    Response,
    calls_tools,
    ending_of,
    judged_messages,
    judged_steps,
    output_steps,
    same_response,
    steps_of,
    whole_turns,
)
from langgraph_jury.records.secrets import without_keys

ORDERS: tuple[Order, Order] = ("ab", "ba")


def texts_of(texts: State) -> list[str]:
    """Every piece of the users' text that a prompt about this case can hold."""
    steps = steps_of(as_messages(texts["question"])) if texts["question"] else []
    steps += [
        step for response in responses_in(texts) if response for step in judged_steps(response)
    ]
    given = [*filter(None, [texts.get("reference")]), *texts.get("case_criteria", ())]
    return [step.text for step in steps] + given + context_texts(texts.get("context"))


def is_identical(pair: State) -> bool:
    return same_response(pair["response_a"], pair["response_b"])


def _conversation(fence: Fence, messages: list[Message]) -> str:
    if calls_tools(messages):
        return _steps(fence, messages)
    if len(messages) == 1:
        return messages[0]["content"]
    return "\n".join(fence(message["role"], message["content"]) for message in messages)


def _steps(fence: Fence, messages: list[Message]) -> str:
    """Each step has its own fence, so that no text can pass for a call that was never made."""
    return "\n".join(f"{step.title}:\n{fence(step.kind, step.text)}" for step in steps_of(messages))


def show(texts: State, order: Order, fence: Fence) -> dict[str, str]:
    """The values of a prompt's placeholders, for a pair in this order or for one response.

    The context is part of the first response, the one placeholder that every such prompt must use.
    """
    texts = without_keys(texts)  # Inside an app, no run has removed them.
    responses = responses_in(texts)[:: 1 if order == "ab" else -1]
    if context_texts(texts.get("context")) or texts.get("case_criteria"):
        fence = fence.with_tag("context")
    before, (first, *second) = _shown(texts, responses, fence)
    return _shared(texts, fence) | {
        "response_a": f"{before}Response A:\n{fence('response_a', first)}",
        "response": f"{before}Response:\n{fence('response_a', first)}",
        "response_b": "".join(f"Response B:\n{fence('response_b', each)}" for each in second),
    }


def show_alone(pair: State, side: str) -> dict[str, str]:
    """As `show`, for one response. Nothing depends on the other, so its pairs share one reading."""
    alone = without_keys(pair | {"response_a": pair[f"response_{side}"], "response_b": ""})
    fence = Fence(texts_of(alone)).with_tag("response|context")
    before, [response] = _shown(alone, [alone["response_a"]], fence)
    return _shared(alone, fence) | {"response": before + fence("response", response)}


def show_context(texts: State) -> str:
    """The context with no response, where there is one."""
    given = without_keys(context_texts(texts.get("context")))
    return _listed(CONTEXT_NOTE, given, Fence(given).with_tag("context"))


def _listed(note: str, given: list[str], fence: Fence) -> str:
    return note + "".join(f"{fence('context', text)}\n" for text in given) + "\n" if given else ""


def _shown(texts: State, responses: list[Response], fence: Fence) -> tuple[str, list[str]]:
    """What stands before the responses, and each one's text."""
    before = _listed(CONTEXT_NOTE, context_texts(texts.get("context")), fence)
    before += _listed(CRITERIA_NOTE, texts.get("case_criteria", []), fence)
    said = [judged_messages(response) for response in responses]
    if any(map(ending_of, responses)):
        before, bodies = before + WHOLE_NOTE, [_steps(fence, messages) for messages in said]
    elif any(map(calls_tools, said)):
        before, bodies = before + STEPS_NOTE, [_steps(fence, messages) for messages in said]
    else:
        said = list(map(whole_turns, said))
        before += CONVERSATION_NOTE if any(messages[1:] for messages in said) else ""
        bodies = [_conversation(fence, messages) for messages in said]
    if not any(outputs := list(map(output_steps, responses))):
        return before, bodies
    fence = fence.with_tag("output")
    ends = ([f"{step.title}:\n{fence('output', step.text)}" for step in own] for own in outputs)
    whole = ("\n".join(filter(None, [body, *end])) for body, end in zip(bodies, ends, strict=True))
    return before + OUTPUT_NOTE, list(whole)


def _shared(pair: State, fence: Fence) -> dict[str, str]:
    reference = pair["reference"]
    return {
        "question": fence("question", _conversation(fence, as_messages(pair["question"]))),
        "reference": f"{REFERENCE_NOTE}{fence('reference', reference)}\n\n" if reference else "",
    }


def show_questions(pair: State) -> str:
    """All that the user asked, follow-ups too: nothing of the responses, and no tool's result."""
    follow_ups = sorted(
        [m["content"] for m in as_messages(response) if m["role"] == "user"]
        for response in responses_in(pair)
        if not ending_of(response)
    )
    messages = [
        Message(role=m["role"], content=m["content"])
        for m in as_messages(pair["question"], "user")
        if m["role"] != "tool" and (m["content"] or "tool_calls" not in m)
    ]
    messages += [Message(role="user", content=text) for text in dict.fromkeys(chain(*follow_ups))]
    fence = Fence(message["content"] for message in messages)
    return fence("question", _conversation(fence, without_keys(messages)))
