"""All that an agent did is judged: its state, its workers' calls, its failures and its usage."""

import csv
import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TypedDict

import pytest
from langchain.agents import middleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from pydantic import BaseModel

from langgraph_jury import (
    Reviewer,
    as_evaluator,
    create_bsm,
    create_widedeep_judge,
    summarize,
    write_review_sheet,
)
from tests.cases.common import COMPARE, DIRECT, pairs_of, quokka, said, sound_judge, wombat
from tests.cases.whole_runs import (
    FEW,
    USAGE,
    Acts,
    agent,
    calling,
    chat,
    compared,
    counting,
    figures,
    outcome,
    seen,
    visit,
)
from tests.experiments.helpers import QUESTIONS, Says, graph_of, quokka_judge, quokka_model


class Animal(BaseModel):
    species: str


@dataclass
class Sighting:
    species: str


class Noted(MessagesState):
    note: str


class Structured(MessagesState):
    structured_response: Animal


def noting(species):
    return graph_of(
        lambda state: {"messages": [AIMessage("See my note.")]},
        lambda state: {"note": f"A {species} lives here"},
        state=Noted,
    )


def structured_afterwards(species):
    update = {"structured_response": Animal(species=species)}
    return graph_of(lambda state: {"messages": [AIMessage("Found.")]} | update, state=Structured)


def structured_by_tool(species):
    strategy = ToolStrategy(Animal)
    return agent(Acts(act=lambda _: ("Animal", {"species": species})), response_format=strategy)


WITH_STATE = [noting, structured_afterwards, structured_by_tool]


@pytest.mark.parametrize("build", WITH_STATE)
def test_a_result_in_the_state_decides_the_pair_and_the_gate(build):
    summary = compared(build("quokka"), build("wombat"), QUESTIONS, gate="not-worse")
    assert outcome(summary) == (24, 0, 0)
    assert summary["decision"] == "a" and summary["gate"]["passed"] is False


@pytest.mark.parametrize("build", WITH_STATE)
def test_the_evaluator_reads_a_result_in_the_state(build):
    inputs = chat(FEW[0])
    runs = [SimpleNamespace(id=s, outputs=build(s).invoke(inputs)) for s in ("quokka", "wombat")]
    result = as_evaluator(quokka_judge())(runs, SimpleNamespace(inputs=inputs, outputs=None))
    assert result["scores"] == {"quokka": 1, "wombat": 0}


def test_filling_a_schema_is_no_tool_call():
    [row] = seen(structured_by_tool("quokka"), FEW[:1])
    assert row["state"] == {"structured_response": {"species": "quokka"}}
    assert row["tool_calls"] == [] and "Returning structured" not in str(row)


def test_the_page_shows_the_state():
    compared(noting("quokka"), noting("wombat"))
    summarize("run", page="page.html")
    page = Path("page.html").read_text()
    assert "A quokka lives here" in page and "A wombat lives here" in page


def test_the_review_sheet_shows_the_state():
    compared(noting("quokka"), noting("wombat"))
    write_review_sheet("run", "sheet.csv", top=2)
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [" ".join(row.values()) for row in csv.DictReader(file)]
    assert len(rows) == 2
    assert all("A quokka lives here" in row and "A wombat lives here" in row for row in rows)


@pytest.mark.parametrize("shape", [dict, Animal, Sighting])
def test_a_function_may_return_data(shape):
    def old(question):
        return shape(species="quokka")

    assert outcome(compared(old, lambda question: {"answer": "A wombat."})) == (2, 0, 0)
    assert [row["state"] for row in seen(old)] == [{"species": "quokka"}] * 2


def test_a_solver_with_a_schema_answers_with_its_structured_response():
    solver = create_bsm(
        None,
        branch=lambda task: ["north", "south"],
        solve=structured_by_tool("quokka"),
        merge=lambda task, answers: json.dumps(answers),
    )
    parts = json.loads(solver.invoke({"task": "List the animals."})["answer"])
    assert list(map(json.loads, parts)) == [{"species": "quokka"}] * 2


class Retrieval(TypedDict):
    question: str
    documents: list[Document]
    answer: str


def retrieving(passage):
    return graph_of(
        lambda state: {"documents": [Document(passage)]},
        lambda state: {"answer": f"About: {state['question']}"},
        state=Retrieval,
    )


def test_each_graphs_passages_reach_the_judge_as_its_own():
    model = quokka_model()
    old, new = retrieving("The quokka hops."), retrieving("The wombat digs.")
    assert outcome(compared(old, new, judge=quokka_judge(model))) == (2, 0, 0)
    assert len(model.prompts) == 4
    assert {(p.count("quokka hops"), p.count("wombat digs")) for p in model.prompts} == {(1, 1)}
    [row] = seen(old, FEW[:1])
    assert row["response"] == "About: Name animal 0." and not row["context"]
    assert row["state"]["documents"] == [{"page_content": "The quokka hops.", "metadata": {}}]


def delegating(species):
    def spot(pen: int) -> str:
        """Look into a pen."""
        return species

    worker = agent(calling("spot", pen=3), [spot])

    def keeper(task: str) -> str:
        """Ask the keeper."""
        return worker.invoke(chat(task))["messages"][-1].text

    return agent(calling("keeper", "The keeper has looked.", task="Look."), [keeper])


def test_a_workers_calls_are_judged_and_counted():
    summary = compared(delegating("quokka"), delegating("wombat"), QUESTIONS)
    assert outcome(summary) == (24, 0, 0)
    used = [(each["tool_calls"], each["input_tokens"]) for each in summary["by_system"]]
    assert used == [(2, 400)] * 2


def test_a_function_criterion_gets_the_calls_the_state_and_the_metadata():
    keeper = delegating("quokka")
    graph = graph_of(keeper, lambda state: {"note": "Pen 3"}, state=Noted)
    [row] = seen(graph, [{"question": FEW[0], "zoo": "Perth"}])
    assert row["tool_calls"] == [
        {"name": "keeper", "args": {"task": "Look."}, "result": "Done.", "error": None},
        {"name": "spot", "args": {"pen": 3}, "result": "quokka", "error": None},
    ]
    assert (row["state"], row["metadata"]) == ({"note": "Pen 3"}, {"zoo": "Perth"})
    assert row["response"] == "The keeper has looked."


@pytest.mark.parametrize("in_a_function", [False, True])
def test_a_summary_hides_no_call_and_is_nobodys_turn(in_a_function):
    writer = Says(text="Private recap")
    shorten = middleware.SummarizationMiddleware(
        writer, trigger=("messages", 5), keep=("messages", 2)
    )
    graph = agent(counting(3), [visit], middleware=[shorten])
    [row] = seen((lambda q: graph.invoke(chat(q))) if in_a_function else graph, FEW[:1])
    assert writer.asked
    calls = [(call["args"], call["result"]) for call in row["tool_calls"]]
    assert calls == [({"pen": 1}, "1"), ({"pen": 2}, "2"), ({"pen": 3}, "3")]
    assert [m["role"] for m in row["messages"]] == ["assistant", "tool"] * 3 + ["assistant"]
    assert row["response"] == "A quokka." and "Private recap" not in str(row)


@pytest.mark.parametrize(("ignore", "identical"), [(None, 0), (["timestamp"], 2)])
def test_runs_that_differ_only_in_an_ignored_field_are_identical(ignore, identical):
    clock, model = itertools.count(), quokka_model()

    def look() -> dict:
        """Look around."""
        return {"species": "quokka", "timestamp": next(clock)}

    class Stamped(MessagesState):
        timestamp: int

    looking = agent(calling("look"), [look])
    graph = graph_of(looking, lambda state: {"timestamp": next(clock)}, state=Stamped)
    summary = compared(graph, graph, judge=quokka_judge(model), ignore=ignore)
    assert summary["identical"] == identical
    assert len(model.prompts) == 2 * (2 - identical)


def in_an_outage():
    def down(messages):
        raise ConnectionError("The provider is down")

    retry = middleware.ModelRetryMiddleware(max_retries=1, initial_delay=0, jitter=False)
    return agent(Acts(act=down), middleware=[retry])


def test_a_swallowed_model_error_is_no_answer():
    def old(question):  # It answers once, so that there is a pair to report on.
        return wombat(question) if question == QUESTIONS[0] else failing.invoke(chat(question))

    failing = in_an_outage()
    summary = compared(old, quokka, QUESTIONS, sound_judge(), gate="better")
    assert summary["unanswered_by"] == {"old": 23} and summary["gate"]["passed"] is False
    error = figures(summary)["old"]["first_error"]
    assert "last model call" in error and "The provider is down" in error


def test_a_baseline_that_is_down_throughout_passes_no_gate(command):
    Path("agents.py").write_text(
        "from tests.cases.test_whole_runs import in_an_outage, quokka as new\nold = in_an_outage()"
    )
    result = command(*COMPARE, *DIRECT, "--gate", "better")
    assert result.status == 1
    assert "last model call" in said(result) and "The provider is down" in said(result)


def test_a_swallowed_model_error_is_no_part_of_a_solution():
    solver = create_bsm(
        None,
        branch=lambda task: ["north", "south"],
        solve=in_an_outage(),
        merge=lambda task, answers: " ".join(answers),
    )
    result = solver.invoke({"task": "List the animals."})
    assert result["status"] == "failed" and not result["answer"]
    assert "last model call" in result["error"]


def test_a_swallowed_model_error_is_no_review():
    panel = [Reviewer("Vet", "health", agent=in_an_outage()), Reviewer("Editor", "style")]
    judge = create_widedeep_judge(quokka_model(), reviewers=panel, layers=1)
    verdict = judge.invoke(pairs_of(wombat, quokka, 1)[0])
    assert (verdict["status"], verdict["winner"]) == ("partial", "b")
    errors = [review["error"] for review in verdict["reviews"] if review["criterion"] == "Vet"]
    assert errors and all("last model call" in error for error in errors)


def replying(**fields):
    return GenericFakeChatModel(messages=itertools.repeat(AIMessage("A quokka", **fields)))


@pytest.mark.parametrize("reason", ["length", "content_filter"])
@pytest.mark.parametrize("kind", ["agent", "text", "model"])
def test_an_answer_that_was_cut_short_is_judged_marked_and_counted(reason, kind):
    cut, model = replying(response_metadata={"finish_reason": reason}), quokka_model()
    new = {"agent": agent(cut), "text": lambda q: cut.invoke(q).text, "model": cut}[kind]
    summary = compared(wombat, new, FEW[:1], quokka_judge(model))
    assert outcome(summary) == (0, 0, 1) and summary["truncated"] == 1
    assert [figures(summary)[name]["truncated"] for name in ("old", "new")] == [0, 1]
    assert all("stopped early" in prompt and reason in prompt for prompt in model.prompts)
    assert "cut short" in Path(summary["page"]).read_text()


def test_tokens_are_unknown_if_one_call_reports_none():
    def asking(*usages):
        about = {"model_provider": "openai", "model_name": "gpt-4o-mini"}
        models = [replying(usage_metadata=each, response_metadata=about) for each in usages]
        return lambda question: [model.invoke(question) for model in models][-1]

    old, new = map(figures(compared(asking(USAGE, USAGE), asking(USAGE, None))).get, ["old", "new"])
    assert (old["input_tokens"], old["output_tokens"]) == (200, 20) and old["cost"] > 0
    assert (new["input_tokens"], new["output_tokens"], new["cost"]) == (None, None, None)
    assert old["usage"]["calls"] == new["usage"]["calls"] == 4
