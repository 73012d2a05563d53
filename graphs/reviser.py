"""Chat: rewrites its answer, and keeps a rewrite only if it wins."""

from graphs.serving import served
from langgraph_jury.agents import create_reviser

graph = served(create_reviser)
