"""One system's attempt at one case: in an environment of its own, and within a time limit."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from langgraph_jury.errors import CostLimitError, SetupError
from langgraph_jury.models.faults import describe
from langgraph_jury.models.spending import run_limit
from langgraph_jury.records import Usage
from langgraph_jury.records.cases import Attempt, Case, row_of
from langgraph_jury.records.messages import as_messages, with_messages
from langgraph_jury.records.secrets import redact
from langgraph_jury.systems.background import on_loop, replace_blocked_loop
from langgraph_jury.systems.calling import NoAnswerError, storable
from langgraph_jury.systems.conversation import Dialogue, Rules, VoidError
from langgraph_jury.systems.environment import Environment, Setup, SetupFailedError
from langgraph_jury.systems.importing import place_of
from langgraph_jury.systems.loading import System
from langgraph_jury.systems.observer import CallLimitError, Observer


async def attempt(
    system: System, case: Case, repeat: int, rules: Rules, shared_state: asyncio.Lock
) -> Attempt:
    """A response, or its error. Raises only `SetupError`, on which the whole run stops."""

    async def once(sample: int) -> Attempt:
        def work(context: Any) -> Awaitable[Attempt]:
            return _timed(system, case, rules, context, sample)

        if system.setup is None:
            return await work(None)
        return await _set_up(system.setup, case, rules, shared_state, work)

    if not (first := await once(2 * repeat - 1)).void:
        return first
    second = await once(2 * repeat)
    spent = filter(None, [first.usage, first.user_usage, second.user_usage])
    both = {"user_usage": sum(spent, Usage()), "void_tries": first.void_tries + second.void_tries}
    return second.model_copy(update=both)


async def _set_up(
    setup: Setup,
    case: Case,
    rules: Rules,
    shared_state: asyncio.Lock,
    work: Callable[[Any], Awaitable[Attempt]],
) -> Attempt:
    """A setup that yields nothing has reset shared state, so its attempt keeps the lock."""
    made = Attempt(error="It was not asked.")
    async with AsyncExitStack() as turn:
        await turn.enter_async_context(shared_state)
        environment = Environment(setup, row_of(case), rules.timeout)
        try:
            if (context := await environment.context()) is not None:
                await turn.aclose()
            made = await work(context)
            found = await environment.outcome()
        except SetupFailedError as failure:
            return _failed(made, str(failure))
        except BaseException:
            environment.close()
            raise
    if made.response is None or found is None:
        return made
    try:
        response = with_messages(made.response, as_messages(made.response), environment=found)
        return made.model_copy(update={"response": storable(response)})
    except (ValueError, NoAnswerError) as error:
        return _failed(made, f"What the setup returned cannot be stored: {error}.")


def _failed(made: Attempt, error: str) -> Attempt:
    return made.model_copy(update={"response": None, "error": error, "void": False})


async def _timed(system: System, case: Case, rules: Rules, context: Any, sample: int) -> Attempt:
    observer = Observer(run_limit.get(), rules.max_calls)
    observer.check()
    dialogue = Dialogue(_sendable(case), rules, observer, sample)
    work = _outcome(partial(dialogue.run, system, context), observer)
    pending = asyncio.wrap_future(on_loop(work)) if rules.own_loop else asyncio.ensure_future(work)
    try:
        while not pending.done() and (seconds := dialogue.seconds_left()) > 0:
            await asyncio.wait([pending], timeout=seconds)
    finally:
        # The cancellation is not awaited: the system may ignore it.
        observer.abandoned = late = pending.cancel()
    if isinstance(observer.refusal, CostLimitError):
        raise observer.refusal
    outcome = {} if late else pending.result()
    if isinstance(outcome, BaseException):
        raise outcome
    outcome["seconds"] = round(sum(dialogue.turn_seconds), 6)
    if late or max(dialogue.turn_seconds, default=0) > rules.timeout:
        if rules.own_loop:
            await replace_blocked_loop()
        outcome = {
            "error": f"It timed out after {rules.timeout:g} seconds.",
            "seconds": rules.timeout,
        }
    used = {"usage": observer.usage, "tokens_unknown": observer.tokens_unknown}
    return Attempt.model_validate(outcome | used | {"user_usage": dialogue.user_usage})


def _sendable(case: Case) -> Case:
    """Half of an emoji, as a cut-off export leaves it, cannot be sent to any server."""
    texts = {
        name: getattr(case, name) for name in ("question", "context", "turns") if name in vars(case)
    }
    sendable = json.dumps(texts, ensure_ascii=False).encode(errors="replace")
    return case.model_copy(update=json.loads(sendable))


async def _outcome(
    run: Callable[[], Awaitable[Any]], observer: Observer
) -> dict[str, Any] | BaseException:
    try:
        return {"response": await run()}
    except (SetupError, KeyboardInterrupt) as stop:
        return stop
    except VoidError as fault:
        cause, messages = fault.args
        error = redact(f"The simulated user was at fault. {cause}")
        return {
            "error": error,
            "void": True,
            "void_tries": [{"error": error, "messages": messages}],
        }
    except (NoAnswerError, CallLimitError) as reason:
        return {"error": redact(f"It {reason}.")}
    except BaseException as raised:
        if observer.abandoned:
            raise
        return {"error": f"It failed{place_of(raised)} with {describe(raised)}"}
