"""A chat agent that rewrites its answer where it is weakest, and keeps only rewrites that win."""

from collections import defaultdict
from statistics import mean
from typing import Annotated, Any, Literal

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer
from pydantic import Field
from typing_extensions import TypedDict

from langgraph_jury import InputError, SetupError, create_bsm_judge, load_model

# What the first rewrite works on. Later ones use the criteria with the lowest scores.
FIRST_AIMS = ["Correctness", "Completeness"]
REWRITE = """\
Write your last answer again, better. Work most on: {aims}. Keep what is right. \
Give only the new answer, with no word about the change."""


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], Field(description="The conversation."), add_messages]


class Output(Chat):
    revisions: list[dict[str, Any]]
    """This turn's rounds: `aims`, `text`, `verdict`, `kept` and `error`."""


class State(Output):
    best: str
    aims: list[str]
    attempt: dict[str, Any]


def weakest_criteria(verdict: dict[str, Any], side: str, count: int = 2) -> list[str]:
    """The criteria on which response `side`, "a" or "b", scored lowest."""
    scores = defaultdict(list)
    for review in verdict["reviews"]:
        if review[f"score_{side}"] is not None:
            scores[review["criterion"]].append(review[f"score_{side}"])
    return sorted(scores, key=lambda name: mean(scores[name]))[:count]


def create_reviser(
    model: str | BaseLanguageModel[Any],
    *,
    rounds: int = 2,
    temperature: float = 0.7,
    judge: Runnable[Any, Any] | None = None,
    checkpointer: Checkpointer = None,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A chat agent that answers, then tries `rounds` rewrites and keeps those that `judge` prefers.

    `judge` defaults to a BSM judge on the same model. It must have no `output_key`.
    """
    # Each round is two steps, and LangGraph allows 25 under `batch`.
    if not isinstance(rounds, int) or not 1 <= rounds <= 10:
        raise InputError(f"rounds is {rounds!r}. Give a whole number from 1 to 10.")
    loaded = load_model(model)
    # The tag keeps drafts and reviews out of the chat's stream; traces still have them.
    writer = loaded.with_config(tags=[TAG_NOSTREAM])
    quiet_judge = (judge or create_bsm_judge(loaded)).with_config(tags=[TAG_NOSTREAM])

    def draft(state: State) -> dict[str, Any]:
        if not state["messages"]:
            raise InputError("There is nothing to answer. Give one or more `messages`.")
        first = str(writer.invoke(state["messages"]).text)
        return {"best": first, "aims": FIRST_AIMS, "revisions": []}

    def rewrite(state: State) -> dict[str, Any]:
        request = HumanMessage(REWRITE.format(aims="; ".join(state["aims"])))
        conversation = [*state["messages"], AIMessage(state["best"]), request]
        try:
            text = str(writer.invoke(conversation, temperature=temperature).text)
        except SetupError:
            raise
        except Exception as error:
            return {"attempt": {"text": None, "error": str(error)}}
        return {"attempt": {"text": text, "error": None if text.strip() else "It was empty."}}

    def compare(state: State) -> dict[str, Any]:
        best, aims = state["best"], state["aims"]
        revision: dict[str, Any] = state["attempt"] | {"aims": aims, "verdict": None, "kept": False}
        if revision["error"] is None:
            verdict = quiet_judge.invoke(
                {"question": state["messages"], "response_a": best, "response_b": revision["text"]}
            )
            kept = verdict["winner"] == "b"
            revision |= {"verdict": verdict, "kept": kept, "error": verdict["error"]}
            best = revision["text"] if kept else best
            aims = weakest_criteria(verdict, "b" if kept else "a") or aims
        return {"best": best, "aims": aims, "revisions": [*state["revisions"], revision]}

    def next_step(state: State) -> Literal["rewrite", "reply"]:
        return "rewrite" if len(state["revisions"]) < rounds else "reply"

    def reply(state: State) -> dict[str, Any]:
        return {"messages": [AIMessage(state["best"])]}

    builder = StateGraph(State, input_schema=Chat, output_schema=Output)
    builder.add_sequence([draft, rewrite, compare])
    builder.add_node(reply)
    builder.add_edge(START, "draft")
    builder.add_conditional_edges("compare", next_step)
    builder.add_edge("reply", END)
    return builder.compile(name="reviser", checkpointer=checkpointer)
