"""Checks on a judge that a user passes in."""

from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import builder_of
from langgraph_jury.judges.method import Judge as Judge
from langgraph_jury.judges.method import source_of
from langgraph_jury.records import Verdict
from langgraph_jury.records.grades import Grade


def is_grader(judge: Any) -> bool:
    builder = builder_of(judge)
    return builder is not None and builder.result is Grade


def require_judge(judge: Any) -> None:
    if is_grader(judge):
        raise InputError(
            "This is a grader, which reads one response. To compare two, give a judge such as "
            "create_bsm_judge(model)."
        )
    builder = builder_of(judge)
    has_other_output = builder is not None and builder.result is not Verdict
    if has_other_output or isinstance(judge, BaseLanguageModel) or not isinstance(judge, Runnable):
        raise InputError(
            f"This {type(judge).__name__} is not a judge. Give one such as create_bsm_judge(model)."
        )


def unattended(judge: Judge, use: str, *, or_grader: bool = False) -> Judge:
    """The judge without checkpoints, in which verdicts made at once would overwrite each other."""
    if not (or_grader and is_grader(judge)):
        require_judge(judge)
    if (source := source_of(judge)) and source.spec.needs_a_person:
        raise InputError(
            f'{use} cannot pause for a human chair or stage. Leave out "human", and check '
            "a run's doubtful rows with `langgraph-jury review`."
        )
    return judge.copy({"checkpointer": False}) if isinstance(judge, Pregel) else judge
