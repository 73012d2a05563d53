"""Replies with the best of several drafts. Try it: python -m agents.best_of_n

To change the agent, copy src/langgraph_jury/agents/best_of_n.py, which stands alone.
"""

import os

from langgraph_jury.agents.best_of_n import *  # noqa: F403
from langgraph_jury.agents.best_of_n import create_best_of_n

if __name__ == "__main__":
    model = os.environ.get("LANGGRAPH_JURY_MODEL", "local:HuggingFaceTB/SmolLM3-3B")
    result = create_best_of_n(model, n=3).invoke({"messages": [("user", "Why is the sea salty?")]})
    print(result["messages"][-1].text)
