"""A panel that checks arithmetic. Try it: python -m agents.calculator_reviewer

To change the agent, copy src/langgraph_jury/agents/calculator.py, which stands alone.
"""

import os

from langgraph_jury.agents.calculator import *  # noqa: F403
from langgraph_jury.agents.calculator import create_calculator_panel

if __name__ == "__main__":
    model = os.environ.get("LANGGRAPH_JURY_MODEL", "local:HuggingFaceTB/SmolLM3-3B")
    pair = {"question": "What is 17 * 23?", "response_a": "381", "response_b": "391"}
    print(create_calculator_panel(model).invoke(pair)["explanation"])
