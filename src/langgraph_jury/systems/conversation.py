"""Takes a system through a case: its turns, and the pauses in each that need a decision."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from langgraph_jury.graph.builder import Graph
from langgraph_jury.graph.steps import arun, call
from langgraph_jury.records import Usage
from langgraph_jury.records.cases import Case, Conversation, row_of
from langgraph_jury.records.json_data import json_text
from langgraph_jury.records.messages import (
    Content,
    Ending,
    Message,
    Response,
    as_messages,
    call_text,
    said_text,
    text_or_messages,
    truncation_of,
    with_messages,
)
from langgraph_jury.systems.calling import (
    NoAnswerError,
    answer_in,
    interrupts_in,
    observed,
    steps_in,
    storable,
)
from langgraph_jury.systems.inputs import Call, conversation_of
from langgraph_jury.systems.loading import System
from langgraph_jury.systems.observer import Observer

OnInterrupt = str | Callable[[Any, dict[str, Any]], Any]

_MOST_PAUSES = 100


class VoidError(Exception):
    """The simulated user spoiled the conversation. The arguments are how, and its messages."""


@dataclass(frozen=True)
class Rules:
    """How a run treats every attempt."""

    timeout: float
    max_calls: int
    max_turns: int
    user: Graph | None
    on_interrupt: OnInterrupt | None
    own_loop: bool
    """Whether systems run on the background loop, where they cannot block the caller's."""


class Dialogue:
    """One attempt. A case with one question is a dialogue of one turn."""

    def __init__(self, case: Case, rules: Rules, observer: Observer, sample: int) -> None:
        self._case, self._rules, self._observer, self._sample = case, rules, observer, sample
        self._config: RunnableConfig = {}
        self._history: list[Message] = []
        self._turn_began: float | None = time.perf_counter()
        self.turn_seconds: list[float] = []
        self.user_usage: Usage | None = None

    def seconds_left(self) -> float:
        """Each of the system's turns has the time limit. The simulated user has its model's."""
        began = self._turn_began
        return self._rules.timeout - (0 if began is None else time.perf_counter() - began)

    async def run(self, system: System, context: Any) -> Response:
        case, rules = self._case, self._rules
        self._config = {
            "configurable": {"thread_id": str(uuid4())},
            "metadata": {"system": system.name, "question_id": case.id},
        }
        if not isinstance(case, Conversation):
            async with system.opened(
                case, self._config, context, bool(rules.on_interrupt)
            ) as first:
                return await self._turn(first, first.inputs, first.conversation)
        said, ending = await self._user_turn(case, 0)
        opening, start = case.model_copy(update={"question": said}), as_messages(said, "user")
        async with system.opened(opening, self._config, context, True) as first:
            inputs, given, turns, truncated = first.inputs, first.conversation, 0, None
            while said:
                self._history += as_messages(said, "user")
                if turns:  # A decision is a step for the judge, and the system never said it.
                    told = [m for m in self._history if m["role"] != "system" or m in start]
                    given = conversation_of(case.model_copy(update={"question": told}))
                    inputs = first.later_inputs(given, told)
                answer = await self._turn(first, inputs, given)
                self._add(answer)
                turns, truncated = turns + 1, truncated or truncation_of(answer)
                said, ending = ("", ending) if ending else await self._user_turn(case, turns)
        return storable(with_messages(answer, self._history, ended=ending, truncated=truncated))

    def _add(self, answer: Response) -> None:
        steps = list(as_messages(answer))
        if not any(each["role"] == "assistant" and each["content"] for each in steps):
            steps.append({"role": "assistant", "content": said_text(answer)})  # It is in the state.
        # Read again, since each turn has numbered its calls from 1.
        self._history = as_messages(text_or_messages([*self._history, *steps]))

    async def _user_turn(self, case: Conversation, turns: int) -> tuple[Content, Ending | None]:
        """What the user says next, and why the conversation ends after that, if it does."""
        if turns < len(case.turns):
            return case.turns[turns], None
        if not case.goal:
            return "", "script"
        assert self._rules.user
        self._turn_began = None
        given = {"goal": case.goal, "facts": case.facts, "conversation": self._history}
        turn = await self._rules.user.ainvoke(given | {"sample": self._sample})
        self.user_usage = (self.user_usage or Usage()) + Usage(**turn["usage"])
        self._turn_began = time.perf_counter()
        if turn["status"] == "void":
            raise VoidError(turn["error"], storable(self._history))
        is_last = turns >= self._rules.max_turns
        if turn["status"] == "continue":
            return ("", "max_turns") if is_last else (turn["message"], None)
        # Parting words may answer a question, so the agent gets to act on them.
        return "" if is_last else turn["message"], turn["status"]

    async def _turn(self, first: Call, inputs: Any, given: list[BaseMessage]) -> Response:
        observer, decide = self._observer, self._rules.on_interrupt
        config: RunnableConfig = {**self._config, "recursion_limit": first.recursion_limit}
        decisions: list[tuple[int, str]] = []
        observer.leave_out(given)
        with self._timed():
            output = await observed(first.agent, inputs, observer, **first.keywords).awaiting(
                config
            )
            while decide and first.can_resume and (pauses := interrupts_in(output)):
                if len(decisions) >= _MOST_PAUSES:
                    raise NoAnswerError(f"paused {_MOST_PAUSES} times in one turn")
                answers, place = {}, len(steps_in(output, given))
                for pause, value in pauses.items():
                    answers[pause] = await self._decision(decide, value)
                    decisions.append((place, _in_words(value, answers[pause])))
                observer.is_paused = False
                calling = observed(first.agent, Command(resume=answers), observer, **first.keywords)
                output = await calling.awaiting(config)
        passed_in = first.inputs | inputs if isinstance(inputs, dict) else inputs
        return answer_in(output, given, passed_in, observer, decisions)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = self._turn_began = time.perf_counter()
        try:
            yield
        finally:
            self.turn_seconds.append(time.perf_counter() - began)

    async def _decision(self, decide: OnInterrupt, value: Any) -> Any:
        """What to resume with. `HumanInTheLoopMiddleware` takes decisions in a form of its own."""
        if isinstance(decide, str):
            answer: Any = decide == "approve"
        elif (answer := await arun(call(decide, value, row_of(self._case)), {})) is None:
            raise NoAnswerError("was interrupted, and the function for interrupts returned None")
        calls = _calls_to_approve(value)
        if not calls or answer not in (True, False, "approve", "reject"):
            return answer
        decision = {"type": "approve" if answer in (True, "approve") else "reject"}
        return {"decisions": [decision] * len(calls)} if "action_requests" in value else decision


def _calls_to_approve(value: Any) -> list[Any]:
    if not isinstance(value, Mapping):
        return []
    return (
        [value] if value.get("type") == "tool_approval" else list(value.get("action_requests", ()))
    )


def _in_words(value: Any, answer: Any) -> str:
    calls = [call_text(each) for each in _calls_to_approve(value)]
    given = answer.get("decisions", [answer]) if calls and isinstance(answer, Mapping) else [answer]
    said = (
        d["type"] if isinstance(d, Mapping) and [*d] == ["type"] else json_text(d) for d in given
    )
    asked = ", ".join(calls) or json_text(value)
    return f"The agent paused for a decision on: {asked}\nThe decision: {', '.join(said)}"
