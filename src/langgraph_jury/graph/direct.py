"""Runs one of our graphs without LangGraph's runtime, where nothing observes the run.

A batch needs no stream events or checkpoints, nor a LangGraph task for each review.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.pregel import Pregel
from langsmith.utils import tracing_is_enabled

from langgraph_jury.graph.builder import State, builder_of


def batch_invoker(graph: Runnable[Any, Any]) -> Callable[[State, RunnableConfig], Awaitable[Any]]:
    """A function like `graph.ainvoke`. It is that method under tracing or callbacks."""
    builder = builder_of(graph)
    if not (builder and builder.run_directly and isinstance(graph, Pregel)):
        return graph.ainvoke
    observed = ensure_config().get("callbacks") or (graph.config or {}).get("callbacks")
    altered = builder.nodes.keys() != builder.own_nodes
    return graph.ainvoke if observed or altered or tracing_is_enabled() else builder.run_directly


async def in_parallel(work: Iterable[Coroutine[Any, Any, State]]) -> list[State]:
    """The results, in order. As in LangGraph, an exception cancels the others."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
