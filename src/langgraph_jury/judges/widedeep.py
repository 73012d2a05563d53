"""WideDeep (Zhang et al., arXiv 2308.01862) as a graph.

    recruit --Send--> review (each role, blind) --> discuss (each further layer) --> chair

A `Panel` supplies the steps: judges/pair_panel.py for two responses, as in the paper, and
judges/panel.py for one. Their prompts are in judges/prompts.py.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, Protocol

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer, Send
from pydantic import BaseModel
from typing_extensions import TypedDict

from langgraph_jury.graph.builder import Builder, Graph, GraphBuilder, State, collect
from langgraph_jury.graph.steps import CallBudget, NodeWithSubgraph, Steps, StepsNode, invoke
from langgraph_jury.judges.criterion import CriterionData, Listed
from langgraph_jury.judges.method import JudgeSource
from langgraph_jury.judges.own_answer import noted, work_out
from langgraph_jury.judges.reviewing.decision import require_checkpointer
from langgraph_jury.judges.spec import HUMAN
from langgraph_jury.models.calls import CallFailedError
from langgraph_jury.records import Order, Usage

Role = CriterionData


class PanelState(TypedDict, total=False):
    """The names are long because `astream_events` writes a subgraph's keys to its parent's."""

    under_review: State
    panel_roles: list[Role]
    panel_reviews: Annotated[list[State], collect]
    panel_usage: Annotated[list[State], collect]
    spent_on_recruiting: State
    recruiting_errors: list[str]
    panel_working: State


class Seat(TypedDict):
    """One review to be made. `earlier` is the layer before, and `own` this role's part of it."""

    texts: State
    role: Role
    layer: int
    order: Order
    earlier: list[str]
    own: list[State]


class Panel(Protocol):
    """The steps of one use of WideDeep. Texts, reviews and results are plain data."""

    given: ClassVar[type[BaseModel]]
    result: ClassVar[type[BaseModel]]

    def recruit(self, texts: State, budget: CallBudget) -> Steps[Listed]:
        """The roles. With none, the chair still decides."""

    def briefings(self, reviews: list[State]) -> dict[Order, list[str]]:
        """For each order of reading, a layer's reviews as the next layer reads them."""

    def review(self, seat: Seat, budget: CallBudget) -> Steps[list[State]]:
        """Return a failure as a review: an exception cancels the others."""

    def chair(
        self, texts: State, reviews: list[State], errors: list[str], budget: CallBudget
    ) -> Steps[State]:
        """The result. `usage` is added afterwards."""


def build(
    panel: Panel,
    source: JudgeSource,
    *,
    name: str,
    checkpointer: Checkpointer,
    output_key: str | None,
) -> Graph:
    layers = source.spec.settings["layers"]
    graph = GraphBuilder(PanelState, panel.given, panel.result, source, output_key)

    def recruit(state: State) -> Steps[State]:
        if source.spec.settings["chair"] == HUMAN:
            require_checkpointer('chair="human"')
        texts, budget, errors = graph.read(state), CallBudget(), []
        try:
            recruited = yield from panel.recruit(texts, budget)
        except CallFailedError as failure:
            recruited, errors = Listed([]), [f"No reviewers. {failure}"]
        worked = yield from work_out(source, texts, recruited, budget)
        roles = recruited.criteria + worked["criteria"]
        listed = [{"name": role["name"], "description": role["description"]} for role in roles]
        graph.report("reviewers", reviewers=listed, layers=layers)
        return {
            "under_review": texts,
            "panel_roles": roles,
            "panel_reviews": None,
            "panel_usage": None,
            "spent_on_recruiting": budget.usage.model_dump(),
            "recruiting_errors": errors + worked["errors"],
            "panel_working": worked,
        }

    def fan_out(state: PanelState, layer: int, node: str) -> list[Send]:
        texts, roles = state["under_review"], state["panel_roles"]
        before, seats = _in_order(state, layer - 1), []
        for order, earlier in panel.briefings(before).items():
            for role in roles:
                own = [each for each in before if each["criterion"] == role["name"]]
                seats.append(
                    Seat(texts=texts, role=role, layer=layer, order=order, earlier=earlier, own=own)
                )
        return [Send(node, seat) for seat in seats]

    def review(seat: Seat) -> Steps[PanelState]:
        budget = CallBudget()
        made = yield from panel.review(seat, budget)
        for each in made:
            graph.report("review", **each)
        return {"panel_reviews": made, "panel_usage": [budget.usage.model_dump()]}

    def share(state: PanelState, layer: int) -> PanelState:
        if reviews := _in_order(state, layer):
            graph.report("layer", layer=layer, reviews=reviews)
        return {}

    def chair(state: PanelState) -> Steps[State]:
        share(state, layers)
        budget, texts = CallBudget(), state["under_review"]
        result = yield from panel.chair(texts, _in_order(state), state["recruiting_errors"], budget)
        spent = [state["spent_on_recruiting"], *state["panel_usage"]]
        usage = sum((Usage(**each) for each in spent), budget.usage)
        return graph.write(noted(result, state["panel_working"]) | {"usage": usage})

    graph.add_node("recruit", StepsNode(recruit))
    graph.add_node("review", StepsNode(review))
    if layers > 1:
        graph.add_node("discuss", _discussion(layers, share, fan_out, review))
    graph.add_node("chair", StepsNode(chair))

    graph.add_edge(START, "recruit")
    graph.add_conditional_edges(
        "recruit", lambda state: fan_out(state, 1, "review") or "chair", ["review", "chair"]
    )
    if layers > 1:
        graph.add_edge("review", "discuss")
    graph.add_edge("discuss" if layers > 1 else "review", "chair")
    graph.add_edge("chair", END)
    return graph.finish(name, checkpointer)


def _discussion(
    layers: int,
    share: Callable[..., PanelState],
    fan_out: Callable[..., list[Send]],
    review: Callable[[Seat], Steps[PanelState]],
) -> Runnable[Any, Any]:
    """Layers 2 and up. They are a subgraph, so that a caller's recursion limit spares them."""
    graph: Builder = StateGraph(PanelState)
    last = START
    for layer in range(2, layers + 1):
        sharing, reviews = f"share_layer_{layer - 1}", f"layer_{layer}"
        graph.add_node(sharing, partial(share, layer=layer - 1))
        graph.add_node(reviews, StepsNode(review))
        graph.add_edge(last, sharing)
        graph.add_conditional_edges(sharing, partial(fan_out, layer=layer, node=reviews), [reviews])
        last = reviews
    subgraph = graph.add_edge(last, END).compile(name="discuss")

    def discuss(state: State) -> Steps[State]:
        after = yield from invoke(subgraph, state, recursion_limit=2 * layers + 2)
        return {key: after[key][len(state[key]) :] for key in ("panel_reviews", "panel_usage")}

    return NodeWithSubgraph(discuss, subgraph)


def _in_order(state: PanelState, layer: int | None = None) -> list[State]:
    """The reviews of one layer, or of all, however they arrived."""
    names = [role["name"] for role in state["panel_roles"]]
    reviews = (each for each in state["panel_reviews"] if layer in (None, each["layer"]))
    return sorted(reviews, key=lambda r: (r["layer"], r.get("order"), names.index(r["criterion"])))
