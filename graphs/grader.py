"""Scores one response on criteria written for its question."""

from graphs.serving import served
from langgraph_jury import create_grader

graph = served(create_grader)
