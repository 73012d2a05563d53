"""What a grader reads of an agent's turn: for an answer, and for a tool call."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from typing_extensions import TypedDict

from langgraph_jury.graph.builder import State
from langgraph_jury.middleware.loop import Draft
from langgraph_jury.records.messages import call_text, plain, response_of, text_or_messages

NOT_RUN_YET = "The response is a tool call that has not run yet. Judge whether it should run."


class Turn(TypedDict):
    """Kept beside the history, from which a summary may remove any of it."""

    asked: list[BaseMessage]
    """The user's last message, if there is one."""
    steps: list[BaseMessage]
    system_prompt: str | None


def turn_in(messages: Sequence[Any], known: Turn | None = None, prompt: str | None = None) -> Turn:
    """The turn at the end of `messages`, with what is `known` of it from before."""
    question, steps = _split(messages)
    latest = {each.id: each for each in messages}
    asked = known["asked"] if known else question[-1:]
    whole = {each.id: each for each in [*(known["steps"] if known else ()), *steps]}
    return Turn(
        asked=[latest.get(each.id, each) for each in asked],
        steps=list(whole.values()),
        system_prompt=prompt,
    )


def review_of(message: BaseMessage) -> State | None:
    return message.response_metadata.get("review") if message.type == "tool" else None


def answer_texts(messages: Sequence[Any], turn: Turn, draft: Draft) -> State:
    """A call that failed, or that a person let pass, is context. No revision could mend it."""
    context, steps = _listed(turn["system_prompt"]), list[BaseMessage]()
    for place, message in enumerate(turn["steps"]):
        if not isinstance(message, AIMessage):
            continue
        # The nearest result counts, since some models use the same ids in every reply.
        results = {
            m.tool_call_id: m for m in turn["steps"][:place:-1] if isinstance(m, ToolMessage)
        }
        calls, answers = [], []
        for asked in (each for each in message.tool_calls if each["id"] in results):
            result = results[asked["id"] or ""]
            call = asked | result.response_metadata.get("ran_as", {})
            if result.status == "error":
                context.append(f"This call failed or was refused: {call_text(call)}\n{result.text}")
            elif (review := review_of(result)) and not review["passed"]:
                context.append(f"A person approved this call: {call_text(call)}\n{result.text}")
            else:
                calls.append(call)
                answers.append(result)
        steps += (
            [AIMessage(message.text, tool_calls=calls), *answers] if calls or message.text else []
        )
    question = _content(_question(messages, turn), "user")
    return {"question": question, "response": answer_of(draft, steps), "context": context}


def answer_of(draft: Draft, steps: list[BaseMessage]) -> Any:
    if (structured := draft["structured"]) is None:
        return _content([*steps, *draft["messages"]], "assistant")
    # The draft's messages only repeat it, as JSON or as the call of a tool.
    return response_of(_content(steps, "assistant") or [], {"structured_response": structured})


def call_texts(state: State, draft: Draft) -> State:
    """The response is that one call. All that came before it is the question."""
    turn = turn_in(state["messages"], state["turn_so_far"])
    end = max(place for place, message in enumerate(turn["steps"]) if message.type == "ai")
    made: Any = (turn["steps"][end], draft["messages"][0])
    others = [call_text(c) for c in made[0].tool_calls if c["id"] != made[1].tool_calls[0]["id"]]
    beside = others and f"At the same time, the agent also calls: {', '.join(others)}"
    return {
        "question": _content(_question(state["messages"], turn) + turn["steps"][:end], "user"),
        "response": _content(draft["messages"], "assistant"),
        "context": _listed(state["turn_so_far"]["system_prompt"], beside, NOT_RUN_YET),
    }


def _split(messages: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The conversation up to the last message in the user's role, and the steps since."""
    end = max((n for n, each in enumerate(messages, 1) if each.type == "human"), default=0)
    return list(messages[:end]), list(messages[end:])


def _question(messages: Sequence[Any], turn: Turn) -> list[Any]:
    question = _split(messages)[0]
    return question + [each for each in turn["asked"] if each not in question]


def _content(messages: Sequence[Any], role: str) -> Any:
    said: Any = text_or_messages(messages) if messages else []
    return plain(said, role) or ""


def _listed(*texts: Any) -> list[str]:
    return [text for text in texts if text]
