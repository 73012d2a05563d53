"""Reviews one response with a panel that it recruits."""

from graphs.serving import served
from langgraph_jury import create_panel

graph = served(create_panel)
