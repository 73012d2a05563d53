"""A support agent whose refunds and replies a panel reviews."""

from agents.support import create_support_agent
from graphs.serving import served

graph = served(create_support_agent)
