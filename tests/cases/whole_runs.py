"""Agents on a scripted model, and ways to see what a run made of them."""

from collections.abc import Callable
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from langgraph_jury import Criterion, compare, create_grader, grade
from tests.experiments.helpers import QUESTIONS, Says, quokka_judge

USAGE = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
FEW = QUESTIONS[:2]


class Acts(Says):
    """`act` turns the conversation into a text, or into a tool's name and arguments."""

    act: Callable

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.asked.append(messages)
        text, calls = self.act(messages), []
        if not isinstance(text, str):
            text, calls = "", [{"name": text[0], "args": text[1], "id": uuid4().hex}]
        reply = AIMessage(text, tool_calls=calls, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def agent(model, tools=(), **options):
    return create_agent(model, tools, **options)


def calling(tool, text="Done.", **args):
    """A model that calls one tool and then answers."""
    return Acts(act=lambda messages: text if messages[-1].type == "tool" else (tool, args))


def counting(calls):
    """A model that calls `visit` so many times. It needs only the last result to go on."""

    def act(messages):
        done = int(messages[-1].text) if messages[-1].type == "tool" else 0
        return ("visit", {"pen": done + 1}) if done < calls else "A quokka."

    return Acts(act=act)


def visit(pen: int) -> str:
    """Visit a pen."""
    return str(pen)


def chat(question):
    return {"messages": [{"role": "user", "content": question}]}


def compared(old, new, questions=FEW, judge=None, **options):
    options = {"out": "run", "controls": False} | options
    return compare({"old": old, "new": new}, questions, judge=judge or quokka_judge(), **options)


def outcome(summary):
    return summary["wins_a"], summary["ties"], summary["wins_b"]


def figures(summary):
    return {each["name"]: each for each in summary["by_system"]}


def seen(system, questions=FEW, **options):
    """What a function criterion is given for each answer. Every question must get one."""
    rows = []
    grader = create_grader(None, criteria=[Criterion("Seen", lambda row: not rows.append(row))])
    summary = grade(system, questions, grader=grader, out=f"run-{uuid4().hex}", **options)
    assert summary["unanswered"] == 0, summary["by_system"][0]["first_error"]
    return sorted(rows, key=lambda row: (str(row["question"]), row["response"]))


def answers(system, questions=FEW, **options):
    return [row["response"] for row in seen(system, questions, **options)]
