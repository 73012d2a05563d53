"""Judges a pair with a panel that reviews blind, then discusses twice."""

from graphs.serving import served
from langgraph_jury import create_widedeep_judge

graph = served(create_widedeep_judge, layers=3)
