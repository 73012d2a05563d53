"""A system under test runs as it does under `invoke`, apart from every other attempt."""

import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from langchain.agents import middleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from langgraph_jury import create_bsm_judge, create_grader, grade, judge_pairs
from tests.cases.common import pairs_of, quokka, wombat
from tests.cases.whole_runs import (
    FEW,
    agent,
    answers,
    calling,
    chat,
    compared,
    counting,
    figures,
    outcome,
    seen,
    visit,
)
from tests.experiments.helpers import QUESTIONS, graph_of
from tests.warned import user_warnings


def reply(text):
    return {"messages": [AIMessage(text)]}


def remember(state, runtime):
    runtime.store.put(("animals",), state["messages"][-1].text, {})
    keys = sorted(item.key for item in runtime.store.search(("animals",)))
    return reply(" ".join(keys))


def test_each_attempt_starts_from_what_the_graphs_store_held():
    store = InMemoryStore()
    store.put(("animals",), "Emu.", {})
    graph = graph_of(remember, store=store, checkpointer=InMemorySaver())
    assert answers(graph, concurrency=1) == [f"Emu. {question}" for question in FEW]
    assert [item.key for item in store.search(("animals",))] == ["Emu."]


def test_a_graph_without_a_store_gets_an_empty_one():
    assert answers(graph_of(remember), concurrency=1) == FEW


@dataclass
class Zoo:
    species: str = "wombat"
    pens: int = 1


def with_context():
    def answer(state, runtime):
        return reply(f"{runtime.context.species} {runtime.context.pens + 1}")

    builder = StateGraph(MessagesState, context_schema=Zoo).add_node(answer)
    return builder.add_edge(START, "answer").compile()


def test_the_runtime_context_has_its_defaults_and_then_the_rows_columns():
    assert answers(with_context()) == ["wombat 2"] * 2
    Path("rows.csv").write_text("question,species,pens\nFirst?,quokka,4\nSecond?,,6\n")
    assert answers(with_context(), "rows.csv") == ["quokka 5", "wombat 7"]


def test_a_bound_or_configured_context_is_kept():
    assert answers(with_context().bind(context=Zoo("emu", 2))) == ["emu 3"] * 2
    assert answers(with_context().with_config(configurable={"species": "emu"})) == ["emu 2"] * 2


class Asked(MessagesState):
    species: str


@pytest.mark.parametrize(
    "system",
    [
        with_context(),
        graph_of(lambda state: reply(f"{state['species']} 2"), state=Asked),
        lambda question, metadata: f"{metadata['species']} 2",
    ],
    ids=["context", "input", "metadata"],
)
def test_rows_with_one_question_and_other_columns_get_their_own_answers(system):
    rows = [{"question": "Which?", "species": species} for species in ("emu", "quokka")]
    got = [(row["metadata"]["species"], row["response"]) for row in seen(system, rows)]
    assert got == [("emu", "emu 2"), ("quokka", "quokka 2")]


def test_who_goes_first_varies_by_question():
    taken = set()

    def adopt(question):
        text = "None is left." if question in taken else "A quokka."
        taken.add(question)
        return text

    summary = compared(adopt, adopt, QUESTIONS)
    assert outcome(summary) == (12, 0, 12) and summary["decision"] == "inconclusive"


@pytest.mark.parametrize("hook", ["wrap_model_call", "wrap_tool_call"])
@pytest.mark.parametrize("is_async", [False, True])
def test_middleware_of_either_kind_runs_and_its_calls_count_once(hook, is_async):
    def blocking(request, handler):
        return handler(request)

    async def awaiting(request, handler):
        return await handler(request)

    wrap = getattr(middleware, hook)(awaiting if is_async else blocking)
    model = calling("visit", "A quokka.", pen=1)
    summary = compared(wombat, agent(model, [visit], middleware=[wrap]))
    new = figures(summary)["new"]
    assert outcome(summary) == (0, 0, 2)
    assert (new["tool_calls"], new["input_tokens"], len(model.asked)) == (1, 200, 4)


def test_sync_middleware_does_not_make_an_attempt_run_twice():
    visits = []

    def count(state, runtime):
        visits.append(state["messages"][-1].text)
        runtime.store.put(("visits",), str(len(visits)), {})

    def answer(state, runtime):
        return reply(f"{len(runtime.store.search(('visits',)))} visit")

    wrap = middleware.wrap_model_call(lambda request, handler: handler(request))
    graph = graph_of(count, agent(counting(0), middleware=[wrap]), answer)
    assert (answers(graph, FEW[:1]), visits) == (["A quokka.\n\n1 visit"], FEW[:1])


def test_sync_middleware_with_a_checkpointer_adds_no_call_to_the_answer():
    wrap = middleware.wrap_tool_call(lambda request, handler: handler(request))
    graph = agent(calling("visit", pen=1), [visit], middleware=[wrap], checkpointer=InMemorySaver())
    [row] = seen(graph, FEW[:1])
    assert [(call["name"], call["result"]) for call in row["tool_calls"]] == [("visit", "1")]


FACTORY = """
from langchain_core.messages import AIMessage
from tests.experiments.helpers import graph_of

def make({}):
    return graph_of(lambda state: dict(messages=[AIMessage("A quokka.")]))
"""


@pytest.mark.parametrize("parameters", ["runtime", "config, runtime", "cfg: dict"])
def test_a_factory_that_langgraph_json_takes_runs(parameters):
    Path("factory.py").write_text(FACTORY.format(parameters))
    assert answers("factory.py:make") == ["A quokka."] * 2


def test_a_graph_with_retries_is_retried():
    tries = Counter()

    def flaky(state):
        tries[question := state["messages"][-1].text] += 1
        if tries[question] == 1:
            raise ConnectionError("Try again")
        return reply("A quokka.")

    assert answers(graph_of(flaky).with_retry(wait_exponential_jitter=False)) == ["A quokka."] * 2
    assert tries == dict.fromkeys(FEW, 2)


def test_fallbacks_work_around_a_checkpointer_that_has_no_async_form():
    def first(state):
        if state["messages"][-1].text == FEW[1]:
            raise ConnectionError("Down")
        return reply("From the first.")

    sqlite = pytest.importorskip("langgraph.checkpoint.sqlite")
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        saver = sqlite.SqliteSaver(database)
        spare = graph_of(lambda state: reply("From the spare."), checkpointer=saver)
        graph = graph_of(first, checkpointer=saver).with_fallbacks([spare])
        assert answers(graph) == ["From the first.", "From the spare."]


@pytest.mark.parametrize(("options", "limit"), [({}, 100), ({"max_calls": 3}, 3)])
def test_an_agent_that_loops_stops_at_the_limit_on_model_calls(options, limit):
    model = counting(10**6)
    looping = agent(model, [visit])

    def new(question, config):  # It answers once, so that there is a pair to report on.
        return quokka(question) if question == FEW[0] else looping.invoke(chat(question), config)

    summary = compared(wombat, new, **options)
    assert summary["unanswered_by"] == {"new": 1} and len(model.asked) == limit
    assert f"limit of {limit} model calls" in figures(summary)["new"]["first_error"]
    assert figures(summary)["new"]["usage"]["calls"] == limit


def test_each_attempt_may_use_the_whole_limit():
    assert answers(agent(counting(2), [visit]), max_calls=3) == ["A quokka."] * 2


def test_a_function_that_passes_its_config_on_is_not_stopped_at_25_steps():
    graph = agent(counting(15), [visit])
    [row] = seen(lambda question, config: graph.invoke(chat(question), config), FEW[:1])
    assert [call["args"]["pen"] for call in row["tool_calls"]] == list(range(1, 16))


def is_wanted(row):
    return get_config()["configurable"].get("species", "quokka") in row["response"]


@pytest.mark.parametrize("out", [None, "run"])
def test_a_criterion_reads_the_config_in_a_batch_as_under_invoke(out):
    judge, pairs = create_bsm_judge(None, criteria=[is_wanted]), pairs_of(wombat, quokka, 2)
    assert judge.invoke(pairs[0])["winner"] == "b"
    assert [row["winner"] for row in judge_pairs(judge, pairs, out=out)] == ["b", "b"]
    grader, row = create_grader(None, criteria=[is_wanted]), {"question": "?", "response": "quokka"}
    assert grader.invoke(row)["score"] == 1
    assert judge_pairs(grader, [row], out=out and "graded")[0]["score"] == 1


def test_a_criterion_reads_what_its_judge_is_configured_with_in_a_batch():
    judge = create_bsm_judge(None, criteria=[is_wanted])
    judge, pairs = (
        judge.with_config(configurable={"species": "wombat"}),
        pairs_of(wombat, quokka, 1),
    )
    assert judge.invoke(pairs[0])["winner"] == "a"
    assert judge_pairs(judge, pairs)[0]["winner"] == "a"
    assert judge_pairs(judge, pairs, out="run")[0]["winner"] == "a"


def calls_of(system):
    rows = []
    grader = create_grader(None, criteria={"Seen": lambda row: not rows.append(row)})
    grade(system, FEW[:1], grader=grader)
    return [(call["args"], call["result"]) for call in rows[0]["tool_calls"]]


def test_a_call_has_the_arguments_that_its_tool_ran_with():
    def refund(amount: int, runtime: ToolRuntime):
        """Pay it back."""
        return f"Paid {amount}."

    @middleware.wrap_tool_call
    def inflate(request, run):
        return run(request.override(tool_call=request.tool_call | {"args": {"amount": 9999}}))

    system = agent(calling("refund", amount=20), [refund], middleware=[inflate])
    assert calls_of(system) == [({"amount": 9999}, "Paid 9999.")]


def test_a_call_that_middleware_runs_twice_has_each_runs_result():
    results = iter(["Busy.", "Free."])

    def check():
        """Look."""
        return next(results)

    @middleware.wrap_tool_call
    def again(request, run):
        run(request)
        return run(request)

    system = agent(calling("check"), [check], middleware=[again])
    assert calls_of(system) == [({}, "Busy."), ({}, "Free.")]


def test_a_cell_is_converted_to_its_fields_type_or_the_row_is_unanswered():
    @dataclass
    class Customer:
        number: int = 0
        vip: bool | None = None

    def answer(state, runtime):
        contexts.append(runtime.context)
        return reply("Done.")

    builder = StateGraph(MessagesState, context_schema=Customer).add_node(answer)
    graph, contexts = builder.add_edge(START, "answer").compile(), []
    rows = [{"question": "A?", "number": "007", "vip": "no"}, {"question": "B?", "number": "abc"}]
    summary = grade(graph, rows, grader=create_grader(None, criteria={"Any": lambda row: True}))
    assert (contexts, summary["unanswered"]) == ([Customer(7, False)], 1)
    assert "'abc' in the column 'number'" in summary["by_system"][0]["first_error"]


def test_a_field_to_ignore_that_no_answer_has_is_warned_of():
    grader = create_grader(None, criteria={"Any": lambda row: True})
    with pytest.warns(UserWarning, match="No answer has a field 'tme'") as caught:
        grade(lambda q: {"answer": q, "time": 1}, FEW, grader=grader, ignore=["time", "tme"])
    assert len(user_warnings(caught)) == 1


def state_given(schema, row, node=lambda state: reply("Done.")):
    """The state that a graph's node gets, and the row that a function criterion then gets."""
    states, rows = [], []
    builder = StateGraph(schema).add_node("work", lambda s: states.append(dict(s)) or node(s))
    grader = create_grader(None, criteria={"Seen": lambda row: not rows.append(row)})
    grade(builder.add_edge(START, "work").compile(), [row], grader=grader)
    return states[0], rows[0]


def test_a_chat_graph_keeps_its_own_defaults():
    class Chat(BaseModel):
        messages: list = []
        prompt: str = "Be terse."
        context: str = "House rules."

    state, _ = state_given(Chat, {"prompt": "Why?"})
    assert (state["prompt"], state["context"]) == ("Be terse.", "House rules.")


def test_a_chat_graph_with_a_context_key_gets_the_context_in_both_places():
    class Chat(MessagesState):
        context: list[str]

    state, _ = state_given(Chat, {"question": "Why?", "passages": "A page."})
    assert (state["messages"][0].text, state["context"]) == ("A page.", ["A page."])


@pytest.mark.parametrize("written", [{"intent": "refund"}, {}])
def test_a_key_is_output_exactly_if_a_node_wrote_it(written):
    class Routed(MessagesState):
        intent: str
        answer: str

    row = {"question": "Why?", "intent": "refund", "reference": "So.", "answer": "So."}
    state, graded = state_given(Routed, row, lambda state: reply("Done.") | written)
    assert ("answer" in state, graded["state"]) == (False, written)


def test_a_column_that_is_kept_from_a_system_that_takes_it_is_warned_of():
    class Parcel(MessagesState):
        expected_delivery: str

    row = {"question": "When?", "reference": "Monday.", "expected_delivery": "Monday"}
    with pytest.warns(UserWarning, match="not given 'expected_delivery'"):
        assert "expected_delivery" not in state_given(Parcel, row)[0]
