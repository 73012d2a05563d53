"""Chat: replies with the best of several drafts."""

from graphs.serving import served
from langgraph_jury.agents import create_best_of_n

graph = served(create_best_of_n)
