"""A batch takes a graph's steps without LangGraph, and must come to the same results."""

import asyncio
from functools import partial

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START

import langgraph_jury as jury
from langgraph_jury.graph.direct import batch_invoker
from langgraph_jury.testing import FakeJudgeModel
from tests.composition.cases import CASES, PAIR

FACTORIES = {
    "bsm": jury.create_bsm_judge,
    "fast": partial(jury.create_bsm_judge, mode="fast"),
    "recursive": partial(jury.create_bsm_judge, max_depth=2),
    "keyed": partial(jury.create_bsm_judge, output_key="verdict"),
    "baseline": jury.create_baseline_judge,
}
RUNS = {name: (create, PAIR) for name, create in FACTORIES.items()} | {
    "identical": (jury.create_bsm_judge, PAIR | {"response_b": PAIR["response_a"]}),
    "grader": (jury.create_grader, {"question": "Why?", "response": "Because."}),
    "task": (CASES["bsm"].create, CASES["bsm"].first),
}


@pytest.mark.parametrize(("create", "given"), RUNS.values(), ids=RUNS)
def test_both_ways_send_the_same_prompts_and_give_the_same_result(create, given):
    models = FakeJudgeModel(), FakeJudgeModel()
    through_langgraph, direct = map(create, models)
    invoke = batch_invoker(direct)
    assert invoke != direct.ainvoke
    assert asyncio.run(invoke(given, {})) == through_langgraph.invoke(given)
    assert sorted(models[0].prompts) == sorted(models[1].prompts)


class Nodes(BaseCallbackHandler):
    def __init__(self):
        self.seen = set()

    def on_chain_start(self, serialized, inputs, *, name=None, **_):
        self.seen.add(name)


def test_callbacks_on_the_judge_or_its_caller_still_see_every_node():
    own, callers = Nodes(), Nodes()
    judge = jury.create_bsm_judge(FakeJudgeModel())
    jury.judge_pairs(judge.with_config(callbacks=[own]), [PAIR])
    RunnableLambda(lambda p: jury.judge_pairs(judge, p)).invoke([PAIR], {"callbacks": [callers]})
    assert {"branch", "solve", "merge"} <= own.seen & callers.seen


def test_a_node_that_the_user_added_still_runs():
    builder, ran = jury.create_bsm_judge(FakeJudgeModel()).builder, []
    builder.compiled = False
    builder.add_node("audit", lambda state: ran.append(True)).add_edge(START, "audit")
    jury.judge_pairs(builder.compile(), [PAIR])
    assert ran == [True]
