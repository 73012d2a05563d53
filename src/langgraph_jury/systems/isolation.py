"""Looks through a system's wrappers, to give each attempt a thread and a store of its own."""

import asyncio
from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from typing import Any

from langchain_core.runnables import (
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore


def innermost(runnable: Any) -> Any:
    """What receives a Runnable's input, through bindings, retries, fallbacks and pipes."""
    match runnable:
        case (
            RunnableBindingBase(bound=inner)
            | RunnableWithFallbacks(runnable=inner)
            | RunnableSequence(first=inner)
        ):
            return innermost(inner)
    return runnable


def isolated(system: Any, has_a_thread: bool = False) -> Any:
    """A copy whose graphs keep nothing from another attempt, and write to no real store."""
    copied = partial(isolated, has_a_thread=has_a_thread)
    match system:
        case Pregel():
            pauses = system.interrupt_before_nodes or system.interrupt_after_nodes
            saver = InMemorySaver(serde=JsonPlusSerializer(pickle_fallback=True))
            own = {"checkpointer": saver if system.checkpointer or pauses or has_a_thread else None}
            return system.copy(own | {"store": ScratchStore(system.store)})
        case RunnableBindingBase():
            return system.model_copy(update={"bound": copied(system.bound)})
        case RunnableWithFallbacks():
            first, *others = map(copied, system.runnables)
            return system.model_copy(update={"runnable": first, "fallbacks": others})
        case RunnableSequence():
            return RunnableSequence(*map(copied, system.steps), name=system.name)
    return system


class ScratchStore(BaseStore):
    """Reads what a graph's own store holds, and keeps one attempt's writes to itself."""

    supports_ttl = True

    def __init__(self, base: BaseStore | None) -> None:
        self._base = base or InMemoryStore()
        self._own = InMemoryStore(index=getattr(base, "index_config", None))
        self._written: set[tuple[tuple[str, ...], str]] = set()

    def batch(self, ops: Iterable[Op]) -> list[Any]:
        return list(map(self._do, ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Any]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _do(self, op: Op) -> Any:
        if isinstance(op, PutOp):
            self._written.add((op.namespace, op.key))
        if isinstance(op, PutOp | GetOp):
            store = self._own if (op.namespace, op.key) in self._written else self._base
            return deepcopy(store.batch([op])[0])
        wider = op._replace(limit=op.offset + op.limit + len(self._written), offset=0)
        both: list[Any] = [store.batch([wider])[0] for store in (self._base, self._own)]
        earlier, own = deepcopy(both)
        if isinstance(op, SearchOp):
            found = [
                each for each in earlier if (each.namespace, each.key) not in self._written
            ] + own
            found.sort(key=lambda item: -(item.score or 0))
        else:
            found = sorted({*earlier, *own})
        return found[op.offset : op.offset + op.limit]


def nodes_of(system: Any) -> list[Any]:
    """What a graph's nodes run, at any depth. Any other system has none."""
    if not isinstance(graph := innermost(system), Pregel):
        return []
    graphs = [graph, *(each for _, each in graph.get_subgraphs(recurse=True))]
    return [node.bound for each in graphs for node in getattr(each, "nodes", {}).values()]


def tool_names(system: Any) -> set[str]:
    """The tools in a graph's `ToolNode`s."""
    return {name for node in nodes_of(system) for name in getattr(node, "tools_by_name", ())}
