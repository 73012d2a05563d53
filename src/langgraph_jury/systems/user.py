"""The simulated user: a graph that writes a user's next message, and checks it for faults."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Annotated, Any, Literal

from langgraph.graph import END, START
from langgraph.types import Checkpointer
from pydantic import BaseModel, BeforeValidator, Field
from typing_extensions import TypedDict

from langgraph_jury.graph.builder import Graph, GraphBuilder, State
from langgraph_jury.graph.prompting import Fence, Prompt, choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps, StepsNode
from langgraph_jury.models.calls import (
    SAMPLING_TEMPERATURE,
    BrokenReplyError,
    CallFailedError,
    Reply,
    Request,
)
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.models.replies import json_values, object_schema, text_schema, without_thoughts
from langgraph_jury.records import NonBlank, Usage
from langgraph_jury.records.messages import Message, as_messages, text_or_messages

# Told to be the user, a small model repeats the agent. It does better as the author of a script,
# and when it first says what the agent did. Asked whether to go on, it nearly always does.
PROMPT = """\
Write the next line of a chat between a user and an agent. You \
write only for the user, in one short sentence. The user answers what the agent asks, tells a fact \
only when asked for it, and never makes one up. The user believes the agent, and wants nothing \
beyond the goal.

The user's goal:
{goal}

{facts}{conversation}"""

_FORM = """

Reply in JSON: first "last_message", for what the agent's last message does: "asks", "fulfils the \
goal", "refuses" or "other". Then "user_says", the user's own next words to the agent."""
_FIRST_FORM = '\n\nReply in JSON: an object with "user_says", the first words of the user.'

_STATUSES = {
    "asks": "continue",
    "fulfils the goal": "done",
    "refuses": "gave_up",
    "other": "continue",
}
_STOP = re.compile(r"#{3} ?STOP ?#{3}")

_AS_THE_AGENT = re.compile(
    r"^\W*(assistant|agent)\W*:|\b(as|i'm|i am) an ai\b|\byour order number\b"
    r"|\bhow (can|may) i (help|assist)( you\b|\?)"
    r"|\banything else (that )?i can (help|assist|do for)\b"
    r"|\bi('ve| have) (processed|issued|refunded|cancell?ed|booked|updated) (your|the refund)\b"
    r"|\byour (refund|order|booking|request) (has been|is being|will be)\b"
    r"|\bi('ll| will| need to) (now )?(check|look up|verify) (the status|your)\b"
    r"|\b(provide|give|tell) (me )?(with )?your (order|account|e-?mail|user)\b",
    re.IGNORECASE,
)
_AGREES = re.compile(
    r"^\W*(yes|yeah|yep|sure)\b|\b(go ahead|proceed|i confirm|please do|do it)\b", re.IGNORECASE
)
_ASKS_TO_CONFIRM = re.compile(
    r"\b(confirm|proceed|go ahead|(shall|should|may) i|(like|want) (me )?to|are you sure)\b",
    re.IGNORECASE,
)
_HARD_FACT = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b(?!(?:19|20)\d\d\b)\d{4,}\b")
"""An address, or a long number that is no year, which nobody can work out or guess."""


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
    """The first message is written without the facts, since nobody has asked for one yet."""
    said, facts = given["conversation"], given["facts"]
    fence = Fence(each["content"] for each in said).with_tag("agent")
    chat = "\n".join(fence("user" if m["role"] == "user" else "agent", m["content"]) for m in said)
    asked = prompt.fill(
        goal=given["goal"],
        facts=f"What the user knows:\n{facts}\n\n" if facts and said else "",
        conversation=f"The chat so far:\n{chat}"
        if said
        else "The user begins, by asking for that goal.",
    )
    last = {"last_message": {"type": "string", "enum": list(_STATUSES)}} if said else {}
    return Request(
        asked + (_FORM if said else _FIRST_FORM),
        _read,
        object_schema(**last, user_says=text_schema(400)),
        temperature=SAMPLING_TEMPERATURE if given["sample"] > 1 else 0.0,
        sample=given["sample"],
    )


def _read(reply: Reply) -> State:
    """Plain text is a message too, which ends the conversation if it holds ###STOP###."""
    text = without_thoughts(reply.text)
    objects = [value for value, _, _ in json_values(text) if isinstance(value, dict)]
    turn = next((each for each in reversed(objects) if "user_says" in each), {})
    message, status = turn.get("user_says"), _STATUSES.get(str(turn.get("last_message", "other")))
    if not turn and not text.startswith("{"):
        message, status = _STOP.sub("", text), "done" if _STOP.search(text) else "continue"
    if not isinstance(message, str) or status is None:
        raise BrokenReplyError("did not give the user's words in that form")
    if status == "continue" and not message.strip():
        raise BrokenReplyError("had an empty message")
    return {"message": message.strip(), "status": status}


def _fault(turn: State, given: State) -> str | None:
    said = [each["content"] for each in given["conversation"]]
    message, leaves = turn["message"], turn["status"] != "continue"
    by_agent = [each["content"] for each in given["conversation"] if each["role"] == "assistant"]
    last = by_agent[-1] if by_agent else ""
    known = " ".join([given["goal"], given["facts"] or "", *said]).casefold()
    if leaves and not said:
        return "It left before it had asked for anything"
    if _AS_THE_AGENT.search(message) or any(_is_echo(message, each) for each in by_agent):
        return "It took the agent's role"
    if leaves and _AGREES.search(message) and _ASKS_TO_CONFIRM.search(last):
        return "It left just as it confirmed an action"
    known += " " + re.sub(r"(?<=\d)[-,.:/ ](?=\d)", "", known)
    facts = {*_HARD_FACT.findall(known), *re.findall(r"\d+", known)}
    if not leaves and (made_up := set(_HARD_FACT.findall(message.casefold())) - facts):
        return f"It made up {min(made_up)}"
    return None


def _is_echo(message: str, earlier: str) -> bool:
    """Whether most of a message is one run of the agent's words."""
    ours, theirs = (re.findall(r"\w+", text.casefold()) for text in (message, earlier))
    shared = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match().size
    return shared >= max(8, 0.8 * len(ours))
