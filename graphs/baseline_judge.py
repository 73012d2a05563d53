"""Judges a pair with one question, asked in both orders."""

from graphs.serving import served
from langgraph_jury import create_baseline_judge

graph = served(create_baseline_judge)
