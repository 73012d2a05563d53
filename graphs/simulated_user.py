"""Writes the next message of a user who has a goal."""

from graphs.serving import served
from langgraph_jury import create_simulated_user

graph = served(create_simulated_user)
