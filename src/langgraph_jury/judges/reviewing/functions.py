"""A review by a Python function of the row, in place of a model."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from numbers import Real
from typing import Any

from langgraph_jury.graph.steps import Steps, Wait
from langgraph_jury.judges.criterion import RowFunction
from langgraph_jury.judges.reviewing.showing import PairData
from langgraph_jury.models.calls import CallFailedError
from langgraph_jury.models.faults import describe
from langgraph_jury.records.messages import judged_messages


def function_score(function: RowFunction, pair: PairData, side: str) -> Steps[float]:
    """The score, from 0 to 1, of one side's response. Raises `CallFailedError` if there is none."""
    response = pair[f"response_{side}"]
    messages = judged_messages(response)
    row = {
        "question": pair["question"],
        "response": messages[0]["content"] if isinstance(response, str) else messages,
        "reference": pair.get("reference"),
        "context": pair.get("context"),
    }
    row = deepcopy(row)  # The other reviews read the same lists.

    def blocking(_: Any) -> Any:
        value = function(row)
        if not inspect.iscoroutine(value):
            return value
        with ThreadPoolExecutor(1) as thread:  # This thread may have a running loop: a notebook.
            return thread.submit(asyncio.run, value).result()

    async def awaiting(_: Any) -> Any:
        value = await asyncio.to_thread(function, row)
        return await value if inspect.iscoroutine(value) else value

    try:
        value = yield Wait(blocking, awaiting)
    except Exception as error:
        hint = f" Its row has only {', '.join(row)}." if isinstance(error, KeyError) else ""
        cause = describe(error).rstrip(".")
        raise CallFailedError(f"The function raised {cause}.{hint}") from error
    # NumPy's booleans are not numbers to Python.
    value = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise CallFailedError(
            f"The function returned {value!r:.40}. Return True, False or a number from 0 to 1."
        )
    return float(value)
