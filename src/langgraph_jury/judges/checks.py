"""What is asked of a judge that a user hands to us."""

from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import GraphBuilder
from langgraph_jury.records import Verdict

Judge = Runnable[Any, Any]


def require_judge(judge: Any) -> None:
    makes = getattr(getattr(judge, "builder", None), "result", Verdict)
    is_model = isinstance(judge, BaseLanguageModel)
    if is_model or not isinstance(judge, Runnable) or makes is not Verdict:
        raise InputError(
            f"This {type(judge).__name__} is not a judge. Give one such as create_bsm_judge(model)."
        )


def unattended(judge: Judge, use: str) -> Judge:
    """The judge without checkpoints: verdicts made at once would be mixed up on one thread."""
    require_judge(judge)
    builder = getattr(judge, "builder", None)
    if isinstance(builder, GraphBuilder) and builder.source.settings.get("chair") == "human":
        raise InputError(
            f'{use} cannot pause for a human chair. Use a chair other than "human", and check '
            "a run's doubtful rows with `langgraph-jury review`."
        )
    return judge.copy({"checkpointer": False}) if isinstance(judge, Pregel) else judge
