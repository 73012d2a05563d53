"""Puts a request to a LangGraph agent, which has `messages` in and out."""

from collections.abc import Mapping
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp

from langgraph_jury.errors import SetupError
from langgraph_jury.graph.budget import CallBudget
from langgraph_jury.graph.steps import Steps, invoke
from langgraph_jury.models.backends.base import reply_of, usage_of
from langgraph_jury.models.calls import BrokenReplyError, CallFailedError, Request
from langgraph_jury.models.client import SECOND_TRY, read
from langgraph_jury.models.faults import describe

T = TypeVar("T")


def ask_agent(agent: Runnable[Any, Any], request: Request[T], budget: CallBudget) -> Steps[T]:
    """Read the agent's last message as a model's reply, with the same second try."""
    prompt = request.prompt
    for _ in range(request.tries):
        try:
            output = yield from invoke(agent, {"messages": [HumanMessage(prompt)]})
            messages = output["messages"] if isinstance(output, Mapping) else [output]
            said = [m for m in convert_to_messages(messages) if isinstance(m, AIMessage)]
        except (SetupError, GraphBubbleUp):
            raise
        except Exception as error:
            raise CallFailedError(f"The agent raised {describe(error)}") from error
        for message in said:
            budget.usage += usage_of(message)
        try:
            return read(request, reply_of(said[-1] if said else AIMessage("")))
        except BrokenReplyError as fault:
            failure = f"The reply {fault}."
            prompt = request.prompt + SECOND_TRY.format(fault=fault)
    raise CallFailedError(failure)
