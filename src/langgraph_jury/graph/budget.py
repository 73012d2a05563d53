"""Counts the model calls of one step, and limits them."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from langchain_core.runnables import RunnableConfig

from langgraph_jury.graph.steps import Steps, Wait
from langgraph_jury.models.calls import Answer, CallFailedError, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import Usage

T = TypeVar("T")

OUT_OF_CALLS = "The budget of calls ran out. Raise `max_calls`."


class CallBudget:
    """Makes a step's model calls and adds up their usage. `left` is None when there is no limit."""

    def __init__(self, calls: int | None = None) -> None:
        self.left = calls
        self.usage = Usage()

    def affords(self, calls: int) -> bool:
        return self.left is None or self.left >= calls

    def ask(self, client: ModelClient, request: Request[T]) -> Steps[T]:
        """The value of one request. Raises `CallFailedError` when there is none."""
        [answer] = yield from self.ask_all(client, [request])
        if answer.error is not None:
            raise CallFailedError(answer.error)
        return cast(T, answer.value)

    def ask_all(
        self, client: ModelClient, requests: Sequence[Request[T]]
    ) -> Steps[list[Answer[T]]]:
        """The answers to several requests, made at once."""
        if self.left is not None:
            if (each := self.left // len(requests)) < 1:
                return [Answer(error=OUT_OF_CALLS, tries=0) for _ in requests]
            requests = [replace(request, tries=min(request.tries, each)) for request in requests]

        def blocking(config: RunnableConfig) -> list[Answer[T]]:
            return [call.result() for call in [client.ask(one, config) for one in requests]]

        def awaiting(config: RunnableConfig) -> Awaitable[list[Answer[T]]]:
            return asyncio.gather(
                *(asyncio.wrap_future(client.ask(one, config)) for one in requests)
            )

        answers: list[Answer[T]] = yield Wait(blocking, awaiting)
        for answer in answers:
            self.usage += answer.usage
            if self.left is not None:
                self.left -= answer.tries
        return answers
