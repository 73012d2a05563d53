"""Splits any task, and splits its parts again."""

from graphs.serving import served
from langgraph_jury import create_bsm

graph = served(create_bsm, max_depth=2)
