"""The record of how a task was split and what became of each part."""

from collections.abc import Sequence

from pydantic import BaseModel

from langgraph_jury.bsm.graph import Result
from langgraph_jury.records import Status


class Tree(BaseModel):
    task: str
    answer: str | None
    status: Status
    error: str | None
    children: list["Tree"]


def tree_node(
    task: str, answer: str | None, error: str | None = None, children: Sequence[Result] = ()
) -> Result:
    """A node that has failed without an answer, and is partial with an answer and an error."""
    status = "failed" if answer is None else "partial" if error else "ok"
    return {
        "task": task,
        "answer": answer,
        "status": status,
        "error": error,
        "children": list(children),
    }
