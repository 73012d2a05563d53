"""Rewrites its answer, and keeps a rewrite that wins. Try it: python -m agents.reviser

To change the agent, copy src/langgraph_jury/agents/reviser.py, which stands alone.
"""

import os

from langgraph_jury.agents.reviser import *  # noqa: F403
from langgraph_jury.agents.reviser import create_reviser

if __name__ == "__main__":
    model = os.environ.get("LANGGRAPH_JURY_MODEL", "local:HuggingFaceTB/SmolLM3-3B")
    result = create_reviser(model).invoke({"messages": [("user", "Why is the sea salty?")]})
    print(result["messages"][-1].text)
