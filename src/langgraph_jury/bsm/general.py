"""Branch-Solve-Merge for any task, with a model or with the user's own steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, TypeVar, cast

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol
from langgraph.types import Checkpointer
from pydantic import BaseModel

from langgraph_jury.bsm.chat import TaskInput, split_conversation
from langgraph_jury.bsm.graph import MAX_DEPTH, Part, Split, build
from langgraph_jury.bsm.prompts import PROMPTS, SOLVE_WHOLE
from langgraph_jury.bsm.tree import Tree, tree_node
from langgraph_jury.errors import InputError, SetupError, require_count
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.graph.prompting import Fence, Prompt, choose_prompts
from langgraph_jury.graph.steps import CallBudget, Steps, Wait, call, invoke, run_coroutine
from langgraph_jury.models.calls import BrokenReplyError, CallFailedError, Reply, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.faults import describe, excerpt
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.models.replies import (
    list_schema,
    listed_items,
    object_schema,
    text_schema,
    without_thoughts,
)
from langgraph_jury.records import Status, Usage
from langgraph_jury.systems.calling import Agent, ask_agent
from langgraph_jury.systems.isolation import innermost

T = TypeVar("T")
UserStep = Callable[..., Any] | Runnable[Any, Any]


class Solution(BaseModel):
    answer: str | None
    tree: Tree
    status: Status
    error: str | None
    usage: Usage


def create_bsm(
    model: ModelLike | None,
    *,
    branch: UserStep | None = None,
    solve: UserStep | None = None,
    merge: UserStep | None = None,
    max_branches: int = 5,
    max_depth: int = 1,
    max_calls: int | None = 100,
    prompts: Mapping[str, str] | None = None,
    name: str = "bsm",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph that splits a `task` into independent parts, solves them at once and merges them.

    Given `messages` and no `task`, it answers the user's last message with one new message.
    Any step may be an agent (a graph with `messages`), which gets the model's prompt for that step.

    Args:
        model: Does each step that is not given. None when all three are.
        branch: `branch(task) -> list[str]`; an empty list solves the task whole.
        solve: `solve(part, task) -> str`. A Runnable gets the two as a dict.
        merge: `merge(task, answers) -> str`. A Runnable gets the two as a dict.
        max_branches: The most parts in one split.
        max_depth: 1 is one split; above that, a part may be split again.
        max_calls: The most model calls in a run, retries included.
    """
    require_count("max_branches", max_branches, least=2)
    require_count("max_depth", max_depth, most=MAX_DEPTH)
    if max_calls is not None:
        require_count("max_calls", max_calls)
    given = {"branch": branch, "solve": solve, "merge": merge}
    steps = {step_name: step for step_name, step in given.items() if step is not None}
    for step_name, step in steps.items():
        if not (callable(step) or isinstance(step, Runnable)):
            raise InputError(f"{step_name} is {step!r}. Give a function or a Runnable.")
    if model is None and len(steps) < len(given):
        raise InputError("Give a model, or all three of branch, solve and merge.")
    agents = {key: cast(Agent, step) for key, step in steps.items() if is_agent(step)}
    functions = {key: step for key, step in steps.items() if key not in agents}
    client = None if model is None else client_for(model)
    return build(
        _TaskProgram(client, functions, agents, choose_prompts(PROMPTS, prompts), max_branches),
        name=name,
        checkpointer=checkpointer,
        output_key=output_key,
        max_depth=max_depth,
        max_calls=max_calls,
        subgraphs={key: innermost(agent) or agent for key, agent in agents.items()},
    )


@dataclass(frozen=True)
class _TaskProgram:
    """A task has its `text`, and those of its `parent` and the `root`. A result is a `Tree`.

    A task from a chat also has `context`: the earlier messages, to be shown before its text.
    """

    given: ClassVar[type[BaseModel]] = TaskInput
    result: ClassVar[type[BaseModel]] = Solution

    client: ModelClient | None
    functions: dict[str, UserStep]
    agents: dict[str, Agent]
    """The user's own steps are in these two, by name. The model does the others."""
    prompts: dict[str, Prompt]
    max_branches: int

    def start(self, given: State) -> State:
        context, text = "", given["task"]
        if text is None:
            context, text = split_conversation(given["messages"])
        texts = {"text": text, "context": context, "parent": context + text, "root": context + text}
        return texts | {"error": None, "whole": False}

    def title(self, task: State) -> tuple[str, str]:
        return task["text"], ""

    def _uses_model(self, step: str) -> bool:
        return step not in self.functions and step not in self.agents

    def _ask(self, step: str, request: Request[T], budget: CallBudget) -> Steps[T]:
        if step in self.agents:
            # No retry: an agent's tools may have side effects.
            return ask_agent(self.agents[step], replace(request, tries=1), budget)
        return budget.ask(cast(ModelClient, self.client), request)

    def branch(self, task: State, budget: CallBudget, deeper: bool) -> Steps[Split]:
        texts: list[str] = []
        error = None
        try:
            if "branch" in self.functions:
                texts = yield from call_user_step(self.functions["branch"], list, task=task["text"])
            elif self._max_parts(budget, spending=self._uses_model("branch")) >= 2:
                texts = yield from self._ask_for_parts(task, budget)
        except CallFailedError as failure:
            error = f"It could not be split, and was solved whole. {failure}"
        width = self._max_parts(budget)
        if not texts or width < 2:
            return Split(task | {"whole": True, "error": error}, [Part(task)])
        if len(texts) > width and "branch" in self.functions:
            error = f"Parts beyond the limit of {width} were not solved: {texts[width:]}"
        elif len(texts) > width:
            texts[width - 1 :] = ["\n".join(texts[width - 1 :])]
        parts = [
            Part(task | {"text": text, "context": "", "parent": _in_context(task)}, may_split=True)
            for text in texts[:width]
        ]
        return Split(task | {"error": error}, parts, merge_calls=self._uses_model("merge"))

    def _max_parts(self, budget: CallBudget, spending: int = 0) -> int:
        """The most parts that leave a call for each of them and one for the merge."""
        if budget.left is None:
            return self.max_branches
        spare = budget.left - spending - self._uses_model("merge")
        if not self._uses_model("solve") and spare >= 0:
            return self.max_branches
        return min(self.max_branches, spare)

    def _ask_for_parts(self, task: State, budget: CallBudget) -> Steps[list[str]]:
        width = self._max_parts(budget, spending=self._uses_model("branch"))
        fenced = Fence([_in_context(task)])("task", _in_context(task))
        request = Request(
            self.prompts["branch"].fill(task=fenced, max_branches=width)
            + '\n\nReply in JSON: an object with a list "parts" of texts.',
            _read_parts,
            object_schema(parts=list_schema(text_schema(400), 0, width)),
            max_tokens=100 + 120 * width,
        )
        parts = yield from self._ask("branch", request, budget)
        return parts if len(parts) > 1 else []

    def solve(self, task: State, budget: CallBudget) -> Steps[State]:
        text, root = task["text"], task["root"]
        try:
            if "solve" in self.functions:
                answer = yield from call_user_step(
                    self.functions["solve"], str, part=text, task=task["parent"]
                )
            else:
                fence, prompt = Fence([text, root]), self.prompts["solve"]
                if _in_context(task) == root and prompt == PROMPTS["solve"]:
                    prompt = Prompt(SOLVE_WHOLE)
                filled = prompt.fill(task=fence("task", root), part=fence("part", text))
                answer = yield from self._write("solve", filled, budget, max_tokens=800)
        except CallFailedError as failure:
            return tree_node(text, None, str(failure))
        return tree_node(text, answer)

    def merge(self, task: State, results: list[State], budget: CallBudget) -> Steps[State]:
        text, errors = task["text"], [task["error"]]
        if task["whole"]:
            return tree_node(text, results[0]["answer"], *errors, results[0]["error"])
        errors += [f"In {part['task']!r}: {part['error']}" for part in results if part["error"]]
        answer = None
        if solved := [part for part in results if part["answer"] is not None]:
            try:
                answer = yield from self._combine(_in_context(task), solved, budget)
            except CallFailedError as failure:
                errors.append(f"The merge failed; the parts' answers are in the tree. {failure}")
        return tree_node(text, answer, *errors, children=results)

    def _combine(self, text: str, solved: list[State], budget: CallBudget) -> Steps[str]:
        answers = [part["answer"] for part in solved]
        if "merge" in self.functions:
            merge = self.functions["merge"]
            return str((yield from call_user_step(merge, str, task=text, answers=answers)))
        fence = Fence([text, *answers, *(part["task"] for part in solved)])
        shown = [f"{fence('part', p['task'])}\n{fence('answer', p['answer'])}" for p in solved]
        prompt = self.prompts["merge"].fill(task=fence("task", text), answers="\n\n".join(shown))
        return (yield from self._write("merge", prompt, budget, 800 + sum(map(len, answers)) // 3))

    def _write(self, step: str, prompt: str, budget: CallBudget, max_tokens: int) -> Steps[str]:
        request = Request(prompt, lambda reply: without_thoughts(reply.text), max_tokens=max_tokens)
        return self._ask(step, request, budget)

    def finish(self, result: State) -> State:
        return result | {"tree": result}


def _in_context(task: State) -> str:
    return f"{task.get('context', '')}{task['text']}"


def _read_parts(reply: Reply) -> list[str]:
    items = listed_items(reply.text, "parts")
    if items is None or not all(isinstance(item, str) for item in items):
        raise BrokenReplyError("held no list of parts")
    return list(dict.fromkeys(item.strip() for item in items if item.strip()))


def is_agent(step: UserStep) -> bool:
    """Whether a step takes `messages`. A remote graph's state is unknown, and is assumed to."""
    graph = innermost(step)
    if isinstance(graph, Pregel):
        return "messages" in graph.channels and "part" not in graph.channels
    return isinstance(graph, PregelProtocol)


def call_user_step(step: UserStep, returns: type, **arguments: Any) -> Steps[Any]:
    """Run a user's step, sync or async. An exception becomes `CallFailedError`."""
    values = list(arguments.values())
    try:
        if isinstance(step, Runnable):
            result = yield from _invoke_either(step, arguments if values[1:] else values[0])
        else:
            result = yield from call(step, *values)
    except (SetupError, GraphBubbleUp):
        raise
    except Exception as error:
        raise CallFailedError(describe(error)) from error
    if isinstance(result, BaseMessage):
        result = str(result.text)
    if returns is str and isinstance(result, str):
        return result
    is_list = isinstance(result, list | tuple) and all(isinstance(part, str) for part in result)
    if returns is list and is_list:
        return list(result)
    wanted = "a list of texts" if returns is list else "text"
    raise CallFailedError(f"The step returned {excerpt(repr(result), 80)}, not {wanted}.")


def _invoke_either(step: Runnable[Any, Any], given: Any) -> Steps[Any]:
    """Like `invoke`, but also for a Runnable made of an async function, which has no sync form."""
    members = getattr(step, "steps", [step])
    if any(isinstance(each, RunnableLambda) and not hasattr(each, "func") for each in members):
        start = partial(step.ainvoke, given)
        return (yield Wait(lambda config: run_coroutine(start(config)), start))
    return (yield from invoke(step, given))
