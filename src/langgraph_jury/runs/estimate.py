"""What a run would cost: the real graph is run on a sample of its pairs, with a stand-in model."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from langchain_core.runnables import RunnableConfig

from langgraph_jury.judges.method import Judge, require_source
from langgraph_jury.judges.reviewing.showing import is_identical, show_questions
from langgraph_jury.models.backends.base import Backend
from langgraph_jury.models.cache import FileCache, caching_in
from langgraph_jury.models.calls import Reply, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.fake import FakeJudgeModel
from langgraph_jury.records import Usage, fingerprint
from langgraph_jury.records.cases import Conversation
from langgraph_jury.records.json_data import Data
from langgraph_jury.runs.attempts import Attempts
from langgraph_jury.runs.store.answers import read_systems
from langgraph_jury.runs.store.folder import Run
from langgraph_jury.runs.store.selection import Items
from langgraph_jury.systems.loading import System

CHARACTERS_PER_TOKEN = 4
ASSUMED_TOKENS = 250
ASSUMED_ANSWER = "." * ASSUMED_TOKENS * CHARACTERS_PER_TOKEN

_SAMPLE = 20
_MORE_CRITERIA_THAN_ALLOWED = 100


@dataclass(frozen=True)
class Estimate:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    """The sum of the replies' caps."""
    cost: float | None = 0.0
    """US dollars for those tokens, or None when a price is unknown."""


class _StandIn(Backend):
    """Answers at once, with as many criteria and checks as allowed, and notes what it was asked."""

    def __init__(self, name: str) -> None:
        names = [f"Criterion {number}" for number in range(_MORE_CRITERIA_THAN_ALLOWED)]
        super().__init__(name, {}, lambda: FakeJudgeModel(criteria=names, answer="0"))
        self.asked: list[Request[Any]] = []

    def send(self, request: Request[Any], config: RunnableConfig) -> tuple[Reply, Usage]:
        self.asked.append(request)
        return super().send(request, config)


def asking_left(attempts: Attempts) -> Data:
    costs = {system.name: _cost_to_ask(attempts, system) for system in attempts.to_ask}
    costs |= {"the simulated user": None} if attempts.user and attempts.missing else {}
    return {"answers": attempts.total, "to_ask": attempts.missing, "systems_cost": costs}


def _cost_to_ask(attempts: Attempts, system: System) -> float | None:
    """At the mean cost of its earlier answers, or else a model's price for the tokens."""
    if not (numbers := attempts.lacking(system.name)):
        return 0.0
    stored = read_systems(attempts.folder).systems.get(system.name)
    figures = (stored and stored.figures) or {}
    if (each := figures.get("cost")) is not None and figures["spec"] == system.spec:
        return float(each * len(numbers))
    if system.model is None or any(isinstance(case, Conversation) for case in attempts.cases):
        return None
    cases = (attempts.asked(number)[0] for number in numbers)
    read = sum(len(f"{c.context or ''}{c.question}") for c in cases) // CHARACTERS_PER_TOKEN
    return system.model.client.backend.cost_of(read, ASSUMED_TOKENS * len(numbers), len(numbers))


def judging_left(run: Run, judge: Judge) -> Data:
    """The run's size, and the fields of an `Estimate` for all that it lacks."""
    sizes = {run.kind.items: run.size, f"to_{run.kind.command}": run.to_judge}
    # Pairs that a budget has yet to pick are taken to be like random ones.
    unpicked = Random(0).sample(range(len(run.pairs)), run.size - len(run.selected))
    parts = [vars(estimate(judge, run.pairs, run.pending + unpicked))]
    if run.controls:
        sizes["controls"] = len(run.pending_controls)
        parts.append(vars(estimate(judge, run.controls.pairs, run.pending_controls)))
    figures = {name: [part[name] for part in parts] for name in parts[0]}
    return sizes | {name: None if None in each else sum(each) for name, each in figures.items()}


def estimate(judge: Judge, pairs: Items, chosen: Sequence[int]) -> Estimate:
    """The cost of judging the `chosen` pairs, if no call fails or is cached and all escalate."""
    from langsmith import tracing_context

    clients: dict[_StandIn, ModelClient] = {}

    def standing_in_for(model: Any) -> Any:
        if callable(model):
            return lambda row: 1  # A criterion's function makes no call, and should not be run.
        # Named apart, so that one is not answered from another's cache.
        clients[stand_in := _StandIn(f"stand-in {len(clients)}")] = model
        return ModelClient(stand_in, None)

    source = require_source(judge, "An estimate").with_models(standing_in_for)
    if source.later:
        source = replace(source, spec=source.spec.with_settings(min_confidence=math.inf))
    trial = source.build()

    sizes, questions = {}, set()
    for index in chosen:
        texts = pairs[index].texts()
        if "response" in texts or not is_identical(texts):
            sizes[index] = len(str(texts))
            questions.add(fingerprint(show_questions(texts)))
    if not sizes:
        return Estimate()

    totals = {each: np.zeros(3) for each in clients}
    by_size = sorted(sizes, key=sizes.__getitem__)
    for group in np.array_split(by_size, min(_SAMPLE, len(by_size))):
        middle = int(group[len(group) // 2])
        # A cache of its own, so that no pair is handed the criteria of an earlier one.
        with tracing_context(enabled=False), closing(FileCache()) as cache, caching_in(cache):
            trial.invoke(pairs[middle].texts())
        longer = np.mean([sizes[int(index)] for index in group]) - sizes[middle]
        for each, client in clients.items():
            while each.asked:
                request = each.asked.pop()
                # A call that shows no response is made once for all the pairs on a question.
                shared = request.asker is not None and "<response" not in request.prompt
                read = (len(request.prompt) + (0 if shared else longer)) / CHARACTERS_PER_TOKEN
                written = 1 if request.probabilities else _cap(client, request)
                times = len(group) * (len(questions) / len(sizes) if shared else 1)
                totals[each] += times * np.array([1, read, written])
    counts = {each: [round(count) for count in total.tolist()] for each, total in totals.items()}
    costs = [
        clients[each].backend.cost_of(read, written, calls)
        for each, (calls, read, written) in counts.items()
        if calls
    ]
    calls, read, written = map(sum, zip(*counts.values(), strict=True))
    return Estimate(calls, read, written, None if None in costs else sum(filter(None, costs)))


def _cap(client: ModelClient, request: Request[Any]) -> int:
    options = client.backend.identity
    return int(options.get("max_tokens") or options.get("num_predict") or request.max_tokens)
