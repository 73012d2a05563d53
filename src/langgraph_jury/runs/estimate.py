"""What a run would cost: the real graph is run on a sample of its pairs, with a stand-in model."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from langchain_core.runnables import RunnableConfig

from langgraph_jury.judges.checks import Judge
from langgraph_jury.judges.recipes import known_recipe, remake, wording_of
from langgraph_jury.judges.reviewing.showing import is_identical, show_questions
from langgraph_jury.models.backends.base import Backend
from langgraph_jury.models.cache import FileCache, caching_in
from langgraph_jury.models.calls import Reply, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.fake import FakeJudgeModel
from langgraph_jury.models.loading import LoadedModel
from langgraph_jury.records import Usage, fingerprint
from langgraph_jury.store.spool import Pairs

CHARACTERS_PER_TOKEN = 4

_SAMPLE = 20
_USUAL_CRITERIA = 5


@dataclass(frozen=True)
class Cost:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    """The sum of the replies' caps."""


class _StandIn(Backend):
    """Answers at once, with as many criteria as allowed, and notes what it was asked."""

    def __init__(self, criteria: int) -> None:
        names = [f"Criterion {number}" for number in range(1, criteria + 1)]
        super().__init__("stand-in", {}, lambda: FakeJudgeModel(criteria=names))
        self.asked: list[Request[Any]] = []

    def send(self, request: Request[Any], config: RunnableConfig) -> tuple[Reply, Usage]:
        self.asked.append(request)
        return super().send(request, config)


def estimate(judge: Judge, pairs: Pairs, chosen: Sequence[int]) -> Cost:
    """The cost of judging the `chosen` pairs with no call failing and none in the cache."""
    from langsmith import tracing_context

    recipe, client = known_recipe(judge, "An estimate")
    settings = recipe.settings
    most = settings.get("max_criteria") or settings.get("max_reviewers") or _USUAL_CRITERIA
    stand_in = _StandIn(most)
    rehearsal = remake(
        settings, wording_of(recipe), LoadedModel(client=ModelClient(stand_in, None)), {}
    )

    sizes, questions = {}, set()
    for index in chosen:
        if not is_identical(texts := pairs[index].texts()):
            sizes[index] = len(str(texts))
            questions.add(fingerprint(show_questions(texts)))
    if not sizes:
        return Cost()
    # Only calls that never see the responses serve all the pairs on a question.
    per_question = len(questions) / len(sizes) if settings["method"] != "widedeep" else 1

    total = np.zeros(3)
    by_size = sorted(sizes, key=sizes.__getitem__)
    for group in np.array_split(by_size, min(_SAMPLE, len(by_size))):
        middle = int(group[len(group) // 2])
        stand_in.asked.clear()
        # A cache of its own, so that no pair is handed the criteria of an earlier one.
        with tracing_context(enabled=False), closing(FileCache()) as cache, caching_in(cache):
            rehearsal.invoke(pairs[middle].texts())
        longer = np.mean([sizes[int(index)] for index in group]) - sizes[middle]
        for request in stand_in.asked:
            read = len(request.prompt) + (0 if request.asker else longer)
            written = 1 if request.probabilities else _cap(client, request)
            times = len(group) * (per_question if request.asker else 1)
            total += times * np.array([1, read / CHARACTERS_PER_TOKEN, written])
    return Cost(*map(round, total.tolist()))


def _cap(client: ModelClient, request: Request[Any]) -> int:
    options = client.backend.identity
    return int(options.get("max_tokens") or options.get("num_predict") or request.max_tokens)
