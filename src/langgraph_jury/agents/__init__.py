"""Ready-made chat agents. Each module imports only public names, so it can be copied and edited."""

from langgraph_jury.agents.best_of_n import create_best_of_n
from langgraph_jury.agents.calculator import create_calculator_agent, create_calculator_panel
from langgraph_jury.agents.reviser import create_reviser

__all__ = [
    "create_best_of_n",
    "create_calculator_agent",
    "create_calculator_panel",
    "create_reviser",
]
