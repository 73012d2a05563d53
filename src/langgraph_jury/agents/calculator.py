"""An agent with a calculator, and a panel on which it checks the arithmetic.

It asks for calculations in plain text, so it works on models that cannot call tools.
"""

import ast
import json
import math
import operator
import re
from collections.abc import Callable
from typing import Annotated, Any
from uuid import uuid4

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph import START, StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Checkpointer
from pydantic import Field
from typing_extensions import TypedDict

from langgraph_jury import InputError, Reviewer, create_widedeep_judge, load_model, roles

Graph = CompiledStateGraph[Any, Any, Any, Any]

MOST_CALCULATIONS = 10
LONGEST_EXPRESSION = 200
PLAN = """

Do not answer that yet. First list the calculations that it depends on, one a line, with only \
digits, brackets and + - * /. If there are none, write: none"""
RESULTS = "A calculator gave these results, which are right:\n{results}\n\n"
ONE_SCORE = "Score Response {side} from 1 (worst) to 10 (best). Reply with the number alone."

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # In floating point, so that 9 ** 9 ** 9 overflows at once.
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "$": "", "€": "", "£": ""})
_TERM = r"[(-]{0,9}\d+(?:\.\d+)?%?\)*"
_EXPRESSION = re.compile(rf"(?<![\d.]){_TERM}(?: ?(?:\*\*|[-+*/]) ?{_TERM})+", re.ASCII)


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], Field(description="The conversation."), add_messages]


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value) if type(value) is int or type(value) is float:
            return value
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
    raise ValueError("use only numbers, brackets and + - * / **")


@tool
def calculator(expression: str) -> str:
    """Work out an arithmetic expression, such as (12 + 30) * 1.5."""
    try:
        if len(expression) > LONGEST_EXPRESSION:
            raise ValueError(f"it is over {LONGEST_EXPRESSION} characters long")
        in_hundredths = re.sub(r"([\d.]+)%", r"(\1/100)", expression.strip())
        value = _value(ast.parse(in_hundredths, mode="eval").body)
        if not math.isfinite(value):
            raise OverflowError("it is too large")
    except (ArithmeticError, SyntaxError, ValueError) as error:
        return f"{expression} cannot be worked out: {error}"
    return f"{expression} = {value if isinstance(value, int) else format(value, '.15g')}"


def expressions_in(text: str) -> list[str]:
    """The arithmetic in a text, in the calculator's notation."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.translate(_SIGNS))
    text = re.sub(r"(?<=[\d)]) x (?=[\d(])|(?<=%) of (?=\d)", " * ", text)
    found = []
    for expression in dict.fromkeys(_EXPRESSION.findall(text)):
        # A bracket may belong to the sentence around it.
        spare = expression.count("(") - expression.count(")")
        found.append(expression.removeprefix("(" * spare).removesuffix(")" * -spare))
    return found


def create_calculator_agent(
    model: str | BaseLanguageModel[Any], *, checkpointer: Checkpointer = None
) -> Graph:
    """A chat agent that lists the calculations that it needs, has them done, and answers."""
    loaded = load_model(model)
    quiet = loaded.with_config(tags=[TAG_NOSTREAM])

    def plan(state: Chat) -> dict[str, Any]:
        *earlier, request = _conversation(state)
        listed = quiet.invoke([*earlier, HumanMessage(request.text + PLAN)])
        # Also work out the request's own arithmetic, which a weak model may fail to list.
        wanted = [
            each
            for text in (listed.text, request.text)
            for each in expressions_in(text)[:MOST_CALCULATIONS]
        ]
        calls = [
            {"name": calculator.name, "args": {"expression": each}, "id": uuid4().hex}
            for each in dict.fromkeys(wanted)
        ]
        # Keep the reply's metadata, from which its tokens and cost are counted.
        usage, about = listed.usage_metadata, listed.response_metadata
        asking = AIMessage("", tool_calls=calls, usage_metadata=usage, response_metadata=about)
        return {"messages": [asking]}

    def answer(state: Chat) -> dict[str, Any]:
        *earlier, request = _conversation(state)
        turn = state["messages"][state["messages"].index(request) :]
        results = "\n".join(each.text for each in turn if isinstance(each, ToolMessage))
        facts = RESULTS.format(results=results) if results else ""
        asked: list[AnyMessage] = [*earlier, HumanMessage(facts + request.text)]
        reply = quiet.invoke(asked)
        if '"score_a"' in request.text and not re.search(r"score_b\W+\d", reply.text):
            return {"messages": score_one_by_one(asked, reply)}
        return {"messages": [reply]}

    def score_one_by_one(asked: list[AnyMessage], reply: AIMessage) -> list[AIMessage]:
        """A small model that will not write a panel's JSON can still give one number at a time."""
        first, second = (
            quiet.invoke([*asked, reply, HumanMessage(ONE_SCORE.format(side=side))])
            for side in "AB"
        )
        score_a, score_b = _lone_number(first.text), _lone_number(second.text)
        review = {"reason": reply.text[:400], "score_a": score_a, "score_b": score_b}
        # The panel reads the last message, and counts each one as a call.
        return [reply, first, second.model_copy(update={"content": json.dumps(review)})]

    builder = StateGraph(Chat)
    builder.add_node(plan).add_node("calculate", ToolNode([calculator])).add_node(answer)
    builder.add_edge(START, "plan").add_edge("plan", "calculate").add_edge("calculate", "answer")
    return builder.compile(name="calculator_agent", checkpointer=checkpointer)


def _conversation(state: Chat) -> list[AnyMessage]:
    """The conversation without tool calls and results, which some models cannot read."""
    said: list[AnyMessage] = [m for m in state["messages"] if m.type != "tool" and m.text]
    if not said or said[-1].type != "human":
        raise InputError("There is nothing to answer. End `messages` with one from the user.")
    return said


def _lone_number(text: str) -> int | None:
    """The one whole number in a text. Otherwise None, which fails the review."""
    numbers = set(re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(/|out of) ?10\b", "", text)))
    return int(numbers.pop()) if len(numbers) == 1 and "." not in min(numbers) else None


def create_calculator_panel(model: str | BaseLanguageModel[Any], **options: Any) -> Graph:
    """A judge with the agent on its panel. `options` go to `create_widedeep_judge`."""
    loaded = load_model(model)
    arithmetic = Reviewer(
        "Arithmetic",
        "whether each calculation and the final figure are right",
        agent=create_calculator_agent(loaded),
        weight=2,
    )
    options.setdefault("name", "calculator_panel")
    return create_widedeep_judge(loaded, reviewers=[arithmetic, roles.INSTRUCTIONS], **options)
