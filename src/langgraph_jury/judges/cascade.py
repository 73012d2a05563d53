"""The cascade: each judge decides what it is sure of, and passes on the rest (arXiv 2407.18370)."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal

from langchain_core.runnables import RunnableLambda
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, START
from langgraph.pregel import Pregel
from langgraph.types import Checkpointer
from typing_extensions import TypedDict

from langgraph_jury.errors import InputError, ServerGoneError, SetupError, option
from langgraph_jury.graph.builder import Graph, GraphBuilder, State, result_of
from langgraph_jury.graph.steps import NodeWithSubgraph, Steps, invoke
from langgraph_jury.judges.method import Judge, JudgeSource, require_judge, source_of
from langgraph_jury.judges.reviewing.decision import ask_a_person, require_checkpointer
from langgraph_jury.judges.reviewing.verdicts import NAMES
from langgraph_jury.judges.spec import HUMAN
from langgraph_jury.models.faults import describe
from langgraph_jury.records import PairTexts, Usage, Verdict, validated
from langgraph_jury.records.kinds import PAIRS


class CascadeState(TypedDict, total=False):
    cascade_so_far: State
    """The pair, the latest verdict, and a record of each stage that it reached."""


def create_cascade(
    judges: Sequence[Judge | Literal["human"]],
    *,
    min_confidence: float,
    name: str = "cascade",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to the verdict of the first judge that is sure enough of it.

    A failed or partial verdict is passed on too. The last judge decides whatever reaches it.

    Args:
        judges: Two or more, the cheapest first. All but the last need a `calibration`. The last
            may be "human": the graph then pauses, and is resumed with "a", "b" or "tie".
        min_confidence: The lowest `confidence` that decides. `calibrate` suggests one.
        name: The graph's name.
        checkpointer: As for any LangGraph graph.
        output_key: Puts the whole verdict under this one key.
    """
    if not isinstance(judges, list | tuple) or len(judges) < 2:
        raise InputError("A cascade needs a list of two or more judges, the cheapest first.")
    is_number = isinstance(min_confidence, int | float) and not isinstance(min_confidence, bool)
    if not (is_number and 0 <= min_confidence <= 1):
        raise InputError(
            f"min_confidence is {min_confidence!r}. Give a number from 0 to 1, such as the one "
            "that `calibrate` suggests."
        )
    for number, judge in enumerate(judges[:-1], 1):
        _check_stage(judge, number, must_be_sure=min_confidence > 0)
    if judges[-1] != HUMAN:
        _check_stage(judges[-1], len(judges), must_be_sure=False)
    return cascade_of(
        judges, float(min_confidence), name=name, checkpointer=checkpointer, output_key=output_key
    )


def _check_stage(judge: Any, number: int, *, must_be_sure: bool) -> None:
    if isinstance(judge, str):
        raise InputError(
            f"Stage {number} is the text {judge!r}. Give a judge such as create_bsm_judge(model). "
            'Only the last stage may be "human".'
        )
    require_judge(judge)
    source = source_of(judge)
    if source and "escalate" in source.spec.settings:
        raise InputError(f"Stage {number} is a cascade itself. List its judges in its place.")
    if source and must_be_sure and not source.calibration:
        raise InputError(
            f"Stage {number} ({source.spec.model}) has no calibration, so it has no confidence and "
            "would pass on every pair. Run `calibrate` on a labelled run of it, and give the file "
            f"as {option('calibration', 'FILE')}."
        )


def _source(models: list[Judge], has_person: bool, min_confidence: float) -> JudgeSource | None:
    """The first judge's, with the others as a setting. None if any is a user's own Runnable."""
    sources = [source for judge in models if (source := source_of(judge))]
    if len(sources) < len(models):
        return None
    first, *later = sources
    stages = [*(source.spec.model_dump() for source in later), *[HUMAN] * has_person]
    return replace(
        first,
        spec=first.spec.with_settings(escalate=stages, min_confidence=min_confidence),
        explicit=first.explicit | {"min_confidence": min_confidence},
        later=later,
        make=partial(_build, first.make),
    )


def _build(make_first: Callable[..., Graph], source: JudgeSource, **graph_options: Any) -> Graph:
    """The cascade that a spec describes."""
    settings = source.spec.settings
    first = replace(source, spec=source.spec.first_stage(), later=(), make=make_first)
    judges = [each.build() for each in (first, *source.later)]
    person = [HUMAN] if HUMAN in settings["escalate"] else []
    return cascade_of([*judges, *person], settings["min_confidence"], **graph_options)


def cascade_of(
    judges: Sequence[Judge | str],
    min_confidence: float,
    *,
    name: str = "cascade",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """As `create_cascade`, without its checks."""
    models = [judge for judge in judges if not isinstance(judge, str)]
    has_person = len(models) < len(judges)
    source = _source(models, has_person, min_confidence)
    builder = GraphBuilder(CascadeState, PairTexts, Verdict, source, output_key)
    nodes = [f"stage_{number}" for number in range(1, len(models) + 1)] + [HUMAN] * has_person
    for place, judge in enumerate(models):
        # A stage keeps its checkpoints in the cascade's checkpointer, and not in one of its own.
        judge = judge.copy({"checkpointer": None}) if isinstance(judge, Pregel) else judge
        stage = _Stage(builder, judge, place == 0, place == len(nodes) - 1, has_person)
        builder.add_node(nodes[place], NodeWithSubgraph(stage.judging, judge))
    if has_person:
        builder.add_node(HUMAN, RunnableLambda[Any, Any](_by_a_person))
    builder.add_node(
        "decide", lambda state: builder.write(_final(state["cascade_so_far"], min_confidence))
    )

    def route(state: State) -> str:
        verdict = state["cascade_so_far"]["verdict"]
        is_sure = verdict["status"] == "ok" and (verdict["confidence"] or 0) >= min_confidence
        return "sure" if is_sure else "unsure"

    builder.add_edge(START, nodes[0])
    for node, following in pairwise(nodes):
        builder.add_conditional_edges(node, route, {"sure": "decide", "unsure": following})
    builder.add_edge(nodes[-1], "decide")
    builder.add_edge("decide", END)
    return builder.finish(name, checkpointer)


@dataclass(frozen=True)
class _Stage:
    builder: GraphBuilder
    judge: Judge
    is_first: bool
    is_last: bool
    has_person: bool

    def judging(self, state: State) -> Steps[State]:
        if self.is_first and self.has_person:
            require_checkpointer('A "human" stage')
        so_far = (
            {"pair": self.builder.read(state), "stages": []}
            if self.is_first
            else state["cascade_so_far"]
        )
        try:
            output = result_of(self.judge, (yield from invoke(self.judge, so_far["pair"])))
            verdict = validated(Verdict, output, "The judge's output").model_dump()
        except ServerGoneError as error:
            if self.is_last:
                raise
            warnings.warn(f"A stage is down, and passes on every pair. {error}", stacklevel=1)
            verdict = PAIRS.failed(str(error))
        except (SetupError, GraphBubbleUp):  # The second is how LangGraph pauses.
            raise
        except Exception as error:
            verdict = PAIRS.failed(f"The judge raised {describe(error)}")
        source = source_of(self.judge)
        name = source.spec.model if source else verdict["decided_by"] or self.judge.get_name()
        return _after(so_far, name, verdict)


def _by_a_person(state: State) -> State:
    so_far = state["cascade_so_far"]
    unsure = so_far["verdict"]
    label = ask_a_person(so_far["pair"], unsure["reviews"])
    verdict = Verdict(
        winner=label,
        status="ok",
        margin=unsure["margin"] or 0.0,
        consistent=unsure["consistent"],
        reviews=unsure["reviews"],
        missed_required=unsure["missed_required"],
        explanation=f"A person decided: {NAMES[label]}.",
    )
    return _after(so_far, HUMAN, verdict.model_dump())


def _after(so_far: State, name: str, verdict: State) -> State:
    stage = {"name": name} | {k: verdict[k] for k in ("winner", "confidence", "error", "usage")}
    return {"cascade_so_far": so_far | {"verdict": verdict, "stages": [*so_far["stages"], stage]}}


def _final(so_far: State, min_confidence: float) -> State:
    verdict, stages = so_far["verdict"], so_far["stages"]
    lines = [verdict["explanation"]]
    for stage in stages[:-1]:
        unsure = f"its confidence was {stage['confidence']}, and {min_confidence:g} is needed."
        lines.append(f"Passed on by {stage['name']}: {stage['error'] or unsure}")
    return {
        **verdict,
        "decided_by": verdict["winner"] and (verdict["decided_by"] or stages[-1]["name"]),
        "explanation": "\n".join(filter(None, lines)),
        "usage": sum((Usage(**stage["usage"]) for stage in stages), Usage()),
        "stages": stages,
    }
