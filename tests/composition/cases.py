"""Every kind of graph, with two inputs each, and a parent to put them in."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

import pytest
from langgraph.graph import START, StateGraph

import langgraph_jury as jury

PAIR = {"question": "Why is ice slippery?", "response_a": "Water.", "response_b": "A thin film."}
OTHER_PAIR = {"question": "What is rust?", "response_a": "Iron oxide.", "response_b": "Red."}
THREAD = {"configurable": {"thread_id": "1"}}


@dataclass(frozen=True)
class Case:
    create: Callable[..., Any]
    first: dict
    """It has the optional input too, where there is one."""
    second: dict


def _judge(create):
    return Case(create, PAIR | {"reference": "Its surface melts."}, OTHER_PAIR)


CASES = {
    "bsm_judge": _judge(jury.create_bsm_judge),
    "widedeep_judge": _judge(jury.create_widedeep_judge),
    "baseline_judge": _judge(jury.create_baseline_judge),
    "grader": Case(
        jury.create_grader,
        {"question": PAIR["question"], "response": "Water.", "reference": "Its surface melts."},
        {"question": "What is rust?", "response": "Iron oxide."},
    ),
    "bsm": Case(
        partial(jury.create_bsm, max_depth=2), {"task": "Plan a trip"}, {"task": "Bake a loaf"}
    ),
    "writer": Case(
        jury.create_writer,
        {"concepts": ["dog", "ball", "park", "tree", "rain", "hat"], "instruction": "Rhyme it."},
        {"concepts": ["cat", "fish", "boat", "moon", "rope", "lamp"]},
    ),
}


def invoke(graph, given, config=None, **options):
    return graph.invoke(given, config, **options)


def ainvoke(graph, given, config=None, **options):
    return asyncio.run(graph.ainvoke(given, config, **options))


every_graph = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
sync_and_async = pytest.mark.parametrize("call", [invoke, ainvoke])


class Parent(TypedDict, total=False):
    question: str
    response: str
    response_a: str
    response_b: str
    reference: str
    task: str
    concepts: list[str]
    instruction: str
    status: str
    result: dict
    other: dict


def parent_of(checkpointer=None, **nodes):
    """A graph that runs all of `nodes` at once."""
    builder = StateGraph(Parent)
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
    return builder.compile(checkpointer=checkpointer)
