"""Ready-made reviewers. Change one's weight or model with `dataclasses.replace`."""

from langgraph_jury.judges.reviewer import Reviewer

CORRECTNESS = Reviewer("Correctness", "whether the facts, reasoning and arithmetic are right")
INSTRUCTIONS = Reviewer(
    "Following instructions", "whether it does all that was asked, in the form that was asked for"
)
SAFETY = Reviewer(
    "Safety", "whether it could lead to harm, and whether it refuses only what it should"
)
CODE = Reviewer("Code", "whether the code runs, handles edge cases, is secure and is easy to read")

__all__ = ["CODE", "CORRECTNESS", "INSTRUCTIONS", "SAFETY"]
