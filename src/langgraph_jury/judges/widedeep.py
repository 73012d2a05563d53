"""The WideDeep judge (Zhang et al., arXiv 2308.01862)."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_args

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Checkpointer

from langgraph_jury.errors import InputError, require_choice, require_count
from langgraph_jury.graph.builder import (
    Builder,
    Collected,
    Graph,
    GraphBuilder,
    Recipe,
    State,
    state_type,
)
from langgraph_jury.graph.prompting import choose_prompts
from langgraph_jury.graph.steps import StepsNode
from langgraph_jury.judges.modes import Mode, choose_mode, choose_tie_band
from langgraph_jury.judges.panel import MADE, PANEL, Panel
from langgraph_jury.judges.prompts import WIDEDEEP
from langgraph_jury.judges.reviewer import Reviewer
from langgraph_jury.judges.reviewing.criteria import require_unique
from langgraph_jury.judges.reviewing.forms import Form
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.loading import ModelLike, client_for
from langgraph_jury.records import PairTexts, Verdict
from langgraph_jury.scoring.tally import Tally

Chair = Literal["vote", "last_layer_vote", "average", "model", "human"]

_SCALE = 10
_PRIVATE = {PANEL: Any, MADE: Collected}


def create_widedeep_judge(
    model: ModelLike,
    *,
    mode: Mode | None = None,
    reviewers: Sequence[Reviewer] | None = None,
    max_reviewers: int = 5,
    layers: int = 2,
    chair: Chair = "vote",
    tie_band: float | None = None,
    prompts: Mapping[str, str] | None = None,
    name: str = "widedeep_judge",
    checkpointer: Checkpointer = None,
    output_key: str | None = None,
) -> Graph:
    """A graph from a pair to a verdict: reviewers with roles, layers of discussion, a chair.

    Unlike the paper, a reviewer reads only the scores, not the prose, of the other order.

    Args:
        model: Recruits, chairs, and reviews for each reviewer without a model or an agent.
        mode: As for `create_bsm_judge`. The paper pools the orders, so "paper" is "written".
        reviewers: Seats in place of roles generated for each pair.
        max_reviewers: The most roles that the model may generate.
        layers: 1 is blind review alone; each further layer is a round of discussion.
        chair: "vote" over all layers, "last_layer_vote", "average" of all scores, a "model" that
            writes a meta-review, or a "human", for whom the graph pauses.
        prompts: Wording for the steps "recruit", "review", "discuss" and "chair".
    """
    require_count("max_reviewers", max_reviewers)
    require_count("layers", layers)
    require_choice("chair", chair, get_args(Chair))
    if chair == "human" and checkpointer is False:
        raise InputError('chair="human" needs a checkpointer. Leave `checkpointer=False` out.')
    client = client_for(model)
    seats = {} if reviewers is None else _seats(reviewers, client)
    clients = [seat for seat in seats.values() if isinstance(seat, ModelClient)]
    not_fast = "an agent as reviewer" if len(clients) < len(seats) else None
    mode = choose_mode(mode, clients or [client], not_fast)
    form = Form("probabilities") if mode == "fast" else Form("scores", _SCALE)
    tally = Tally(
        form,
        choose_tie_band(tie_band),
        vote=chair != "average",
        last_layer_only=chair == "last_layer_vote",
    )
    chosen = choose_prompts(WIDEDEEP, prompts)
    roles = [{"name": r.name, "description": r.focus, "weight": r.weight} for r in reviewers or ()]
    settings = {
        "method": "widedeep",
        "mode": mode,
        "reviewers": [role | _identity(seats[str(role["name"])]) for role in roles] or None,
        "max_reviewers": max_reviewers,
        "layers": layers,
        "chair": chair,
        "tie_band": tally.tie_band,
    }
    builder = GraphBuilder(
        PairTexts, Verdict, _PRIVATE, Recipe(client, settings, chosen, seats), output_key
    )
    panel = Panel(builder, client, chosen, form, tally, chair, max_reviewers, roles or None, seats)

    builder.add_node("recruit", StepsNode(panel.recruit))
    builder.add_node("review", StepsNode(panel.review))
    if layers > 1:
        builder.add_node("discuss", _discussion(panel, layers))
    builder.add_node("chair", StepsNode(panel.chair))
    builder.add_edge(START, "recruit")
    builder.add_conditional_edges(
        "recruit", lambda state: panel.assign(state, 1, "review") or "chair", ["review", "chair"]
    )
    if layers > 1:
        builder.add_edge("review", "discuss")
    builder.add_edge("discuss" if layers > 1 else "review", "chair")
    builder.add_edge("chair", END)
    return builder.finish(name, checkpointer)


def _seats(
    reviewers: Sequence[Reviewer], client: ModelClient
) -> dict[str, ModelClient | Runnable[Any, Any]]:
    is_list = isinstance(reviewers, list | tuple)
    if not is_list or not reviewers or not all(isinstance(r, Reviewer) for r in reviewers):
        raise InputError(
            "reviewers must be a list of one or more Reviewer(name, focus). "
            "Leave it out to have roles generated for each pair."
        )
    require_unique("reviewers", [reviewer.name for reviewer in reviewers])
    # Reviewers who name the same model share its limit.
    clients = {client.backend.name: client}

    def seat(model: ModelLike | None) -> ModelClient:
        if isinstance(model, str):
            return clients.setdefault(model, client_for(model))
        return client if model is None else client_for(model)

    return {r.name: seat(r.model) if r.agent is None else _forgetful(r.agent) for r in reviewers}


def _forgetful(agent: Runnable[Any, Any]) -> Runnable[Any, Any]:
    """`checkpointer=True` would have an agent read one pair's reviews while judging the next."""
    if isinstance(agent, Pregel) and agent.checkpointer is True:
        return agent.copy({"checkpointer": None})
    return agent


def _identity(seat: ModelClient | Runnable[Any, Any]) -> dict[str, Any]:
    return seat.backend.identity if isinstance(seat, ModelClient) else {"agent": seat.get_name()}


def _discussion(panel: Panel, layers: int) -> Runnable[Any, Any]:
    """Layers 2 and up as a subgraph, so that a caller's recursion limit does not bound them."""
    builder: Builder = StateGraph(state_type("Discussion", _PRIVATE))
    last = START
    for layer in range(2, layers + 1):
        share, reviews = f"share_layer_{layer - 1}", f"layer_{layer}"
        builder.add_node(share, lambda state: {})
        builder.add_node(reviews, StepsNode(panel.review))
        builder.add_edge(last, share)
        builder.add_conditional_edges(
            share, partial(panel.assign, layer=layer, node=reviews), [reviews]
        )
        last = reviews
    builder.add_edge(last, END)
    discussion = builder.compile(name="discuss")

    def roomy(config: RunnableConfig) -> RunnableConfig:
        return {**config, "recursion_limit": 2 * layers + 2}

    def added(before: State, after: State) -> State:
        return {MADE: after[MADE][len(before[MADE]) :]}

    def discuss(state: State, config: RunnableConfig) -> State:
        return added(state, discussion.invoke(state, roomy(config)))

    async def adiscuss(state: State, config: RunnableConfig) -> State:
        return added(state, await discussion.ainvoke(state, roomy(config)))

    return RunnableLambda(discuss, afunc=adiscuss)
