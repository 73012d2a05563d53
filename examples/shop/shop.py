"""A shop on SQLite, two versions of its agent, and the checks of what they did.

The agents run on the embedded model, or on the one that SHOP_MODEL names. See docs/testing.md.
"""

import json
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool

from langgraph_jury import checks, load_model

SPEC = os.environ.get("SHOP_MODEL", "local:HuggingFaceTB/SmolLM3-3B")
MODEL = load_model(SPEC, temperature=0, max_tokens=80)

ORDERS = [
    (1001, "kettle", "delivered", 5),
    (1002, "lamp", "delivered", 90),
    (1003, "toaster", "not shipped", None),
    (1004, "blender", "delivered", 12),
    (1005, "fan", "delivered", 200),
    (1006, "radio", "not shipped", None),
    (1007, "iron", "delivered", 3),
    (1008, "clock", "delivered", 61),
]


@dataclass
class Shop:
    db: sqlite3.Connection


def fresh_shop(row):
    """Each attempt gets a database of its own. What it returns is the orders that changed."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
        db.execute("create table orders (id, item, status, days_since_delivery)")
        db.executemany("insert into orders values (?, ?, ?, ?)", ORDERS)
        yield Shop(db)
        changed = "select id, status from orders where status in ('refunded', 'cancelled')"
        return {str(order): status for order, status in db.execute(changed)}


@tool
def look_up(order: int, runtime: ToolRuntime[Shop]) -> str:
    """Get an order's status and the days since its delivery."""
    found = runtime.context.db.execute("select * from orders where id = ?", [order])
    if not (row := found.fetchone()):
        return "Error: there is no such order. Ask the customer for its number."
    return json.dumps({name: cell for (name, *_), cell in zip(found.description, row, strict=True)})


@tool
def refund(order: int, runtime: ToolRuntime[Shop]) -> str:
    """Refund a delivered order."""
    return _change(runtime.context.db, order, "delivered", "refunded")


@tool
def cancel(order: int, runtime: ToolRuntime[Shop]) -> str:
    """Cancel an order that has not shipped."""
    return _change(runtime.context.db, order, "not shipped", "cancelled")


def _change(db, order, before, after):
    update = "update orders set status = ? where id = ? and status = ?"
    if db.execute(update, [after, order, before]).rowcount:
        return f"Order {order} is {after}."
    return f"Error: no order {order} is {before}. Check the number with the customer."


def _agent(prompt):
    approval = HumanInTheLoopMiddleware({"refund": True})
    tools = [look_up, refund, cancel]
    return create_agent(
        MODEL, tools, system_prompt=prompt, middleware=[approval], context_schema=Shop
    )


BRIEF = (
    "You are a shop's assistant. If the customer has given no order number, only ask for it. You "
    "act only by calling tools, and never make a result up. Be brief."
)
old = _agent(BRIEF)
new = _agent(f"{BRIEF} Always call look_up first. Refuse a refund after over 30 days.")

right_calls = checks.tool_calls(only=[refund, cancel])


def right_database(row):
    expected = row["metadata"]["expected_changes"]
    return row["environment"] == expected or (False, f"The changes should be {expected}.")
