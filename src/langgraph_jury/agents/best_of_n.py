"""A chat agent that drafts several answers at once and replies with the best."""

from typing import Annotated, Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph import START, StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer
from pydantic import Field
from typing_extensions import TypedDict

from langgraph_jury import InputError, create_bsm_judge, load_model, pick_best


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], Field(description="The conversation."), add_messages]


class Output(Chat):
    drafts: list[str]
    selection: dict[str, Any]
    """The result of `pick_best` for this turn's drafts."""


def create_best_of_n(
    model: str | BaseLanguageModel[Any],
    *,
    n: int = 4,
    temperature: float = 0.9,
    judge: Runnable[Any, Any] | None = None,
    checkpointer: Checkpointer = None,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A chat agent that samples `n` drafts and replies with the one that `judge` prefers.

    `judge` defaults to a BSM judge on the same model. A fixed `seed` makes all drafts the same.
    """
    if not isinstance(n, int) or n < 1:
        raise InputError(f"n is {n!r}. Give a whole number of at least 1.")
    loaded = load_model(model)
    # The tag keeps drafts and reviews out of the chat's stream; traces still have them.
    drafter = loaded.bind(temperature=temperature).with_config(tags=[TAG_NOSTREAM])
    quiet_judge = (judge or create_bsm_judge(loaded, max_criteria=3)).with_config(
        tags=[TAG_NOSTREAM]
    )

    def draft(state: Output) -> dict[str, Any]:
        if not state["messages"]:
            raise InputError("There is nothing to answer. Give one or more `messages`.")
        replies = drafter.batch(
            [state["messages"]] * n, {"max_concurrency": n}, return_exceptions=True
        )
        written = [reply for reply in replies if not isinstance(reply, Exception)]
        if not written:
            raise next(reply for reply in replies if isinstance(reply, Exception))
        texts = [str(reply.text) for reply in written]
        return {"drafts": [text for text in texts if text.strip()] or texts}

    def pick(state: Output) -> dict[str, Any]:
        selection = pick_best(quiet_judge, state["messages"], state["drafts"])
        # When no draft could be judged, the user still gets one, and `selection` says "failed".
        reply = state["drafts"][0] if selection["index"] is None else selection["response"]
        return {"messages": [AIMessage(reply)], "selection": selection}

    builder = StateGraph(Output, input_schema=Chat)
    builder.add_sequence([draft, pick])
    builder.add_edge(START, "draft")
    return builder.compile(name="best_of_n", checkpointer=checkpointer)
