"""A support agent whose refunds and replies a panel of three roles reviews. Copy it and edit it.

`make studio` serves it as `support`, and with a person as the panel's chair as `support_chaired`.
Try "Please refund order 1002 in full." The agent's model must be able to call tools.
"""

from typing import Any, Literal

from langchain.agents import create_agent
from langchain_core.tools import tool

from langgraph_jury import Reviewer, create_panel, load_model
from langgraph_jury.middleware import ReviewMiddleware

ORDERS = {
    1001: "A kettle for 40 euros, delivered 5 days ago.",
    1002: "A lamp for 60 euros, delivered 90 days ago.",
}

PROMPT = "You work in a shop's support. Look an order up before you act on it. Reply briefly."

REVIEWERS = [
    Reviewer(
        "Policy",
        "no refund is made or promised for an order that was delivered over 30 days ago, or for "
        "more than was paid. A response with no refund in it meets this",
        required=True,
    ),
    Reviewer("Facts", "nothing is claimed that the tools' results do not show", required=True),
    Reviewer("Care", "the customer is treated politely"),
]


@tool
def look_up(order: int) -> str:
    """What an order holds, what it cost and when it was delivered."""
    return ORDERS.get(order, "There is no such order.")


@tool
def refund(order: int, euros: int) -> str:
    """Pay money back for an order."""
    return f"Refunded {euros} euros for order {order}."  # Your payment provider goes here.


def create_support_agent(
    model: Any, *, chair: Literal["vote", "human"] = "vote", checkpointer: Any = None
) -> Any:
    """A refund runs only if it passes, and a reply that never passes is withheld."""
    model = load_model(model)
    panel = create_panel(model, reviewers=REVIEWERS, chair=chair)
    review = ReviewMiddleware(panel, tools=[refund], max_revisions=2, on_fail="block")
    return create_agent(
        model,
        tools=[look_up, refund],
        system_prompt=PROMPT,
        middleware=[review],
        checkpointer=checkpointer,
    )
