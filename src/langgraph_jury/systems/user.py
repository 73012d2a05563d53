"""The simulated user: a graph that writes a user's next message, and checks it for faults."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from langgraph.graph import END, START
from langgraph.types import Checkpointer
from pydantic import BaseModel, BeforeValidator, Field
from typing_extensions import TypedDict

from langgraph_jury.graph.builder import Graph, GraphBuilder, State
from langgraph_jury.graph.prompting import Fence, Prompt, choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps, StepsNode
from langgraph_jury.models.calls import BrokenReplyError, CallFailedError, Reply, Request
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.models.replies import json_values, object_schema, text_schema, without_thoughts
from langgraph_jury.records import NonBlank, Usage
from langgraph_jury.records.messages import Message, as_messages, text_or_messages

PROMPT = """\
You play a user who chats with an assistant. Write only the user's next message, in a sentence or \
two, in the first person. Tell a fact only when the assistant asks for it. Never make a fact up: \
say that you do not know. Answer each question that you are asked, and wait to hear that the work \
is done before you leave.

Your goal:
{goal}

{facts}{conversation}"""

_FORM = """

Reply in JSON: an object with "message" and "status". The status is "continue" while you need a \
reply, "done" once the assistant has met your goal, and "gave_up" once it has refused."""

_STATUSES = ["continue", "done", "gave_up"]
_STOP = re.compile(r"#{3} ?STOP ?#{3}")
_SAMPLING_TEMPERATURE = 0.7

_AS_THE_AGENT = re.compile(
    r"^\W*(assistant|agent)\W*:|\bas an ai\b|\bhow (can|may) i (help|assist)\b"
    r"|\banything else (that )?i can (help|assist|do for)\b"
    r"|\bi('ve| have) (processed|issued|refunded|cancell?ed|booked|updated) (your|the refund)\b"
    r"|\byour (refund|order|booking|request) (has been|is being|will be)\b"
    r"|\b(provide|give|tell) (me )?(with )?your (order|account|e-?mail|name|user)\b",
    re.IGNORECASE,
)
_AGREES = re.compile(
    r"^\W*(yes|yeah|yep|sure)\b|\b(go ahead|proceed|i confirm|please do|do it)\b", re.IGNORECASE
)
_ASKS_TO_CONFIRM = re.compile(
    r"\b(confirm|proceed|go ahead|(shall|should|may) i|(like|want) (me )?to|are you sure)\b",
    re.IGNORECASE,
)
_HARD_FACT = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\d{4,}")
"""An address or a long number, which nobody can work out or guess."""


def _messages(value: Any) -> list[Message]:
    return as_messages(text_or_messages(value)) if value else []


class UserInput(BaseModel):
    goal: NonBlank = Field(description="What the user wants.")
    facts: str | None = Field(None, description="What the user knows, and says only if asked.")
    conversation: Annotated[list[Any], BeforeValidator(_messages)] = Field(
        [], description="The messages so far. The user sees no tool call and no system message."
    )
    sample: int = Field(1, ge=1, description="1 is the likeliest message, and others are sampled.")


class UserTurn(BaseModel):
    message: str
    status: Literal["continue", "done", "gave_up", "void"]
    error: str | None = Field(description="The fault that makes the conversation void.")
    usage: Usage


class UserState(TypedDict, total=False):
    situation: State
    next_turn: State


def create_simulated_user(
    model: ModelLike,
    *,
    prompts: Mapping[str, str] | None = None,
    name: str = "simulated_user",
    checkpointer: Checkpointer = None,
) -> Graph:
    """A graph from a `goal`, `facts` and the `conversation` so far to the user's next `message`.

    Its `status` is "continue", "done", "gave_up", or "void" if the model failed or misbehaved.
    `prompts` may have wording for "speak", with {goal}, {facts} and {conversation}.
    """
    client, prompt = client_for(model), choose_prompts({"speak": Prompt(PROMPT)}, prompts)["speak"]
    graph = GraphBuilder(UserState, UserInput, UserTurn, client, None)

    def speak(state: State) -> Steps[UserState]:
        given, budget = graph.read(state), CallBudget()
        seen = (m for m in given["conversation"] if m["role"] in ("user", "assistant"))
        given["conversation"] = [m for m in seen if m["content"].strip()]
        try:
            turn = (yield from budget.ask(client, _request(prompt, given))) | {"error": None}
        except CallFailedError as failure:
            turn = {"message": "", "status": "void", "error": f"It failed. {failure}"}
        return {"situation": given, "next_turn": turn | {"usage": budget.usage.model_dump()}}

    def check(state: UserState) -> State:
        turn = state["next_turn"]
        if not turn["error"] and (fault := _fault(turn, state["situation"])):
            turn = turn | {"status": "void", "error": f"{fault}: {turn['message']!r:.200}"}
        return graph.write(turn)

    graph.add_node("speak", StepsNode(speak)).add_node("check", check)
    graph.add_edge(START, "speak").add_edge("speak", "check").add_edge("check", END)
    return graph.finish(name, checkpointer)


def _request(prompt: Prompt, given: State) -> Request[State]:
    said, facts = given["conversation"], given["facts"]
    fence = Fence(each["content"] for each in said)
    chat = "\n".join(fence(each["role"], each["content"]) for each in said)
    asked = prompt.fill(
        goal=given["goal"],
        facts=f"Facts that you know:\n{facts}\n\n" if facts else "",
        conversation=f"The chat so far:\n{chat}" if said else "Begin the chat: say what you want.",
    )
    status = {"type": "string", "enum": _STATUSES if said else _STATUSES[:1]}
    return Request(
        asked + _FORM,
        _read,
        object_schema(message=text_schema(400), status=status),
        temperature=_SAMPLING_TEMPERATURE if given["sample"] > 1 else 0.0,
        sample=given["sample"],
    )


def _read(reply: Reply) -> State:
    """Plain text is a message too, which ends the conversation if it holds ###STOP###."""
    text = without_thoughts(reply.text)
    objects = [value for value, _, _ in json_values(text) if isinstance(value, dict)]
    turn = next((each for each in reversed(objects) if "status" in each or "message" in each), None)
    if turn is None and not text.startswith("{"):
        turn = {
            "message": _STOP.sub("", text),
            "status": "done" if _STOP.search(text) else "continue",
        }
    message, status = (turn or {}).get("message") or "", (turn or {}).get("status")
    if not isinstance(message, str) or status not in _STATUSES:
        raise BrokenReplyError("did not give a message and a status")
    if status == "continue" and not message.strip():
        raise BrokenReplyError("had an empty message")
    return {"message": message.strip(), "status": status}


def _fault(turn: State, given: State) -> str | None:
    said = [each["content"] for each in given["conversation"]]
    message, leaves = turn["message"], turn["status"] != "continue"
    last = said[-1] if said and given["conversation"][-1]["role"] == "assistant" else ""
    known = " ".join([given["goal"], given["facts"] or "", *said]).casefold()
    if leaves and not said:
        return "It left before it had asked for anything"
    if _AS_THE_AGENT.search(message) or (len(message) > 40 and message in last):
        return "It took the agent's role"
    if leaves and _AGREES.search(message) and _ASKS_TO_CONFIRM.search(last):
        return "It left just as it confirmed an action"
    for fact in _HARD_FACT.findall(message.casefold()):
        if fact not in known and fact not in re.sub(r"[,. -]", "", known):
            return f"It made up {fact}"
    return None
