"""Scripted users and systems, and ways to read a conversation."""

import json
import re

from langgraph_jury import create_grader, grade
from tests.cases.whole_runs import Acts

SCRIPT = {"turns": ["One.", "Two.", "Three."]}
GOAL = {"goal": "Get a refund.", "facts": "Your order number is 1001."}


def turn(message, status="continue"):
    move = {"continue": "asks", "done": "fulfils the goal", "gave_up": "refuses"}[status]
    return json.dumps({"last_message": move, "user_says": message})


def replies_in(prompt):
    return len(re.findall(r"<agent\w*>", prompt))


def user(*lines):
    """A model that says its next line after each reply, and then repeats the last."""
    return Acts(act=lambda asked: lines[min(replies_in(asked[0].text), len(lines) - 1)])


def brief_user():
    return user(turn("Refund me."), turn("", "done"))


def noted(question):
    return "Noted."


def said(row, *roles):
    return [m["content"] for m in row["messages"] if not roles or m["role"] in roles]


def graded(system, rows, criteria=None, **options):
    grader = create_grader(None, criteria=criteria or {"Any": lambda row: True})
    return grade(system, rows, grader=grader, **{"out": "run"} | options)


def own(summary):
    [figures] = summary["by_system"]
    return figures
