"""A judge at work elsewhere: picking the best of N, as an agent's tool, and in LangSmith."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import combinations
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.pregel import Pregel
from pydantic import BaseModel, Field

from langgraph_jury.bsm.shell import Shell, State, result_of
from langgraph_jury.errors import InputError
from langgraph_jury.models.cache import FileCache, caching_in, run_cache
from langgraph_jury.models.steps import Steps, Wait, arun, run
from langgraph_jury.records import PairTexts, Verdict, validated

Judge = Runnable[Any, Any]


def pick_best(
    judge: Judge,
    question: Any,
    responses: Sequence[Any],
    *,
    reference: str | None = None,
    config: RunnableConfig | None = None,
) -> State:
    """The best of N responses, from a knockout of N - 1 verdicts.

    Returns `index`, `response`, `status`, `error` and `verdicts`, each of which has the `index_a`
    and `index_b` of its two responses. A tie goes to the earlier response, and a repeated
    response plays once. A failed verdict is no win: both responses meet others, and the status is
    "partial". When all verdicts fail, `index` and `response` are None.
    """
    with _sharing_criteria():
        return run(_knockout(judge, question, responses, reference), ensure_config(config))


async def apick_best(
    judge: Judge,
    question: Any,
    responses: Sequence[Any],
    *,
    reference: str | None = None,
    config: RunnableConfig | None = None,
) -> State:
    """The async form of `pick_best`."""
    with _sharing_criteria():
        return await arun(_knockout(judge, question, responses, reference), ensure_config(config))


@contextmanager
def _sharing_criteria() -> Iterator[None]:
    """Criteria depend on the question alone, so a cache has later rounds reuse the first's."""
    with closing(FileCache()) as in_memory, caching_in(run_cache.get() or in_memory):
        yield


_STRIKES = 2
"""A response sits out after so many failed verdicts in a row: it is likely to be their cause."""


def _knockout(
    judge: Judge, question: Any, responses: Sequence[Any], reference: str | None
) -> Steps[State]:
    judge = _unattended(judge, "pick_best")
    if not isinstance(responses, list | tuple) or not responses:
        raise InputError("responses must be a list of one or more responses.")
    shared = {"question": question, "reference": reference}
    for index, response in enumerate(responses):
        pair = shared | {"response_a": response, "response_b": ""}
        validated(PairTexts, pair, f"With responses[{index}] as response_a")
    strikes = {i: 0 for i, response in enumerate(responses) if response not in responses[:i]}
    verdicts: list[State] = []
    winners = set()
    while matches := _matches([i for i in strikes if strikes[i] < _STRIKES], verdicts):
        pairs = [
            shared | {"response_a": responses[a], "response_b": responses[b]} for a, b in matches
        ]
        for (a, b), output in zip(matches, (yield _all_at_once(judge, pairs)), strict=True):
            verdict = result_of(judge, output)
            verdicts.append({"index_a": a, "index_b": b, **verdict})
            if verdict["winner"] is None:
                strikes[a] += 1
                strikes[b] += 1
            else:
                winner, loser = (b, a) if verdict["winner"] == "b" else (a, b)
                winners.add(winner)
                strikes[winner] = 0
                del strikes[loser]
    unbeaten = [index for index in strikes if index in winners or not verdicts]
    best = min(unbeaten, key=strikes.__getitem__, default=None)
    errors = [verdict["error"] for verdict in verdicts if verdict["error"]]
    return {
        "index": best,
        "response": None if best is None else responses[best],
        "status": "failed" if best is None else "partial" if errors else "ok",
        "error": errors[0] if errors else None,
        "verdicts": verdicts,
    }


def _matches(standing: list[int], verdicts: list[State]) -> list[tuple[int, int]]:
    """The next round: neighbours, but never two that have met."""
    met = {(verdict["index_a"], verdict["index_b"]) for verdict in verdicts}
    matches, free = [], set(standing)
    for match in combinations(standing, 2):
        if free.issuperset(match) and match not in met:
            matches.append(match)
            free.difference_update(match)
    return matches


def _require_judge(judge: Any) -> None:
    makes = getattr(getattr(judge, "builder", None), "result", Verdict)
    is_model = isinstance(judge, BaseLanguageModel)
    if is_model or not isinstance(judge, Runnable) or makes is not Verdict:
        raise InputError(
            f"This {type(judge).__name__} is not a judge. Give one such as create_bsm_judge(model)."
        )


def _unattended(judge: Judge, use: str) -> Judge:
    """The judge without checkpoints: verdicts made at once would be mixed up on one thread."""
    _require_judge(judge)
    builder = getattr(judge, "builder", None)
    if isinstance(builder, Shell) and builder.recipe.settings.get("chair") == "human":
        raise InputError(f'{use} cannot pause for a person. Use a chair other than "human".')
    return judge.copy({"checkpointer": False}) if isinstance(judge, Pregel) else judge


def _all_at_once(judge: Judge, pairs: list[State]) -> Wait:
    return Wait(
        lambda config: judge.batch(pairs, config), lambda config: judge.abatch(pairs, config)
    )


class _ToolInput(BaseModel):
    question: str = Field(description="The question or task that both responses answer.")
    response_a: str = Field(description="The first response, in full.")
    response_b: str = Field(description="The second response, in full.")
    reference: str | None = Field(None, description="A correct answer, if one is known.")


def as_tool(judge: Judge, *, name: str = "compare_responses") -> BaseTool:
    """A tool for an agent, which reads a short verdict; the whole one is the message's artifact."""
    _require_judge(judge)

    def reply(output: State) -> tuple[str, State]:
        verdict = result_of(judge, output)
        short = {key: value for key, value in verdict.items() if key not in ("reviews", "usage")}
        return json.dumps(short, ensure_ascii=False), verdict

    def compare(**pair: Any) -> tuple[str, State]:
        return reply(judge.invoke(pair))

    async def acompare(**pair: Any) -> tuple[str, State]:
        return reply(await judge.ainvoke(pair))

    return StructuredTool.from_function(
        compare,
        acompare,
        name=name,
        description=(
            'Says which of two responses to a question is better. The winner is "a", "b", "tie", '
            "or null if they could not be judged; the margin runs from -1 (B) to 1 (A)."
        ),
        args_schema=_ToolInput,
        response_format="content_and_artifact",
    )


_QUESTION_KEYS = ("question", "input", "prompt", "query", "instruction", "messages")
_ANSWER_KEYS = ("answer", "output", "response", "text", "content", "messages")
_SCORES = {"a": (1, 0), "b": (0, 1), "tie": (0.5, 0.5), None: (None, None)}


def as_evaluator(
    judge: Judge,
    *,
    key: str = "preference",
    question_key: str | None = None,
    response_key: str | None = None,
    reference_key: str | None = None,
) -> Callable[..., State]:
    """An evaluator for LangSmith's `evaluate_comparative`.

    The winner scores 1 and the loser 0, a tie 0.5 each, and a failed verdict None. The three keys
    say where the texts are, when that is not the only key or a usual one. A reference is used
    only when `reference_key` names one in the example's outputs.
    """
    judge = _unattended(judge, "as_evaluator")

    def jury(runs: Sequence[Any], example: Any) -> State:
        if len(runs) != 2:
            raise InputError(f"A judge compares two experiments, not {len(runs)}.")
        responses = [_response_of(each, response_key) for each in runs]
        if None in responses:
            comment = "A run has no output to judge."
            return {"key": key, "scores": {each.id: None for each in runs}, "comment": comment}
        inputs = example.inputs if example else runs[0].inputs
        pair = {
            "question": _pick(inputs or {}, question_key, _QUESTION_KEYS, "question_key"),
            "response_a": responses[0],
            "response_b": responses[1],
        }
        if reference_key:
            expected = (example and example.outputs) or {}
            pair["reference"] = _pick(expected, reference_key, (), "reference_key")
        verdict = result_of(judge, judge.invoke(pair))
        why = "\n".join(filter(None, [verdict["explanation"], verdict["error"]]))
        return {
            "key": key,
            "scores": dict(
                zip((each.id for each in runs), _SCORES[verdict["winner"]], strict=True)
            ),
            # LangSmith may shuffle the runs, and looks comments up by the id as text.
            "comment": {
                str(each.id): f"This run is response {side}. {why}"
                for each, side in zip(runs, "AB", strict=True)
            },
        }

    return jury


def _response_of(run: Any, key: str | None) -> Any:
    if getattr(run, "error", None) or not run.outputs:
        return None
    response = _pick(run.outputs, key, _ANSWER_KEYS, "response_key")
    # A chat graph returns the whole conversation; its answer is the last message.
    return response[-1:] if isinstance(response, list) else response


def _pick(fields: Mapping[str, Any], key: str | None, usual: Sequence[str], keyword: str) -> Any:
    candidates = [key] if key else list(fields) if len(fields) == 1 else usual
    for name in candidates:
        if name in fields:
            return fields[name]
    raise InputError(f"Which of {list(fields)} holds the text? Say so with `{keyword}`.")
