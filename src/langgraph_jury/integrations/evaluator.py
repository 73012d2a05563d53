"""A judge in LangSmith's comparative evaluation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import State, result_of
from langgraph_jury.judges.checks import Judge, unattended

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
    judge = unattended(judge, "as_evaluator")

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
