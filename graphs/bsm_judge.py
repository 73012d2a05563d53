"""Judges a pair on criteria written for its question."""

from graphs.serving import served
from langgraph_jury import create_bsm_judge

graph = served(create_bsm_judge)
