"""A judge at work elsewhere: picking the best of N, as an agent's tool, and in LangSmith."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from langgraph_jury.bsm.shell import State, result_of
from langgraph_jury.errors import InputError
from langgraph_jury.models.cache import FileCache, caching_in, run_cache
from langgraph_jury.models.steps import Steps, Wait, arun, run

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
    and `index_b` of its two responses. A tie goes to the earlier response. So does a failed
    verdict, which makes the status "partial"; when all fail, `index` and `response` are None.
    """
    with caching_in(run_cache.get() or FileCache()):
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
    with caching_in(run_cache.get() or FileCache()):
        return await arun(_knockout(judge, question, responses, reference), ensure_config(config))


def _knockout(
    judge: Judge, question: Any, responses: Sequence[Any], reference: str | None
) -> Steps[State]:
    if isinstance(responses, str) or not responses:
        raise InputError("responses must be a list of one or more responses.")
    standing = list(range(len(responses)))
    verdicts: list[State] = []
    while len(standing) > 1:
        matches = list(zip(standing[::2], standing[1::2], strict=False))
        shared = {"question": question, "reference": reference}
        pairs = [
            shared | {"response_a": responses[a], "response_b": responses[b]} for a, b in matches
        ]
        played = [
            {"index_a": a, "index_b": b, **result_of(judge, output)}
            for (a, b), output in zip(matches, (yield _all_at_once(judge, pairs)), strict=True)
        ]
        losers = {v["index_a"] if v["winner"] == "b" else v["index_b"] for v in played}
        standing = [index for index in standing if index not in losers]
        verdicts += played
    errors = [verdict["error"] for verdict in verdicts if verdict["error"]]
    failed = bool(verdicts) and all(verdict["winner"] is None for verdict in verdicts)
    return {
        "index": None if failed else standing[0],
        "response": None if failed else responses[standing[0]],
        "status": "failed" if failed else "partial" if errors else "ok",
        "error": errors[0] if errors else None,
        "verdicts": verdicts,
    }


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

    def jury(runs: Sequence[Any], example: Any) -> State:
        if len(runs) != 2:
            raise InputError(f"A judge compares two experiments, not {len(runs)}.")
        if not all(each.outputs for each in runs):
            comment = "A run has no output to judge."
            return {"key": key, "scores": {each.id: None for each in runs}, "comment": comment}
        inputs = example.inputs if example else runs[0].inputs
        pair = {"question": _pick(inputs, question_key, _QUESTION_KEYS, "question_key")}
        for side, each in zip("ab", runs, strict=True):
            response = _pick(each.outputs, response_key, _ANSWER_KEYS, "response_key")
            # A chat graph returns the whole conversation; its answer is the last message.
            pair[f"response_{side}"] = response[-1:] if isinstance(response, list) else response
        if reference_key:
            pair["reference"] = _pick(example.outputs or {}, reference_key, (), "reference_key")
        verdict = result_of(judge, judge.invoke(pair))
        scores = {"a": (1, 0), "b": (0, 1), "tie": (0.5, 0.5), None: (None, None)}[
            verdict["winner"]
        ]
        return {
            "key": key,
            "scores": {each.id: score for each, score in zip(runs, scores, strict=True)},
            "comment": "\n".join(filter(None, [verdict["explanation"], verdict["error"]])),
        }

    return jury


def _pick(fields: Mapping[str, Any], key: str | None, usual: Sequence[str], keyword: str) -> Any:
    candidates = [key] if key else list(fields) if len(fields) == 1 else usual
    for name in candidates:
        if name in fields:
            return fields[name]
    raise InputError(f"Which of {list(fields)} holds the text? Say so with `{keyword}`.")
