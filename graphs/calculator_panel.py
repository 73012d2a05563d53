"""Judges a pair with a panel on which one reviewer has a calculator."""

from graphs.serving import served
from langgraph_jury.agents import create_calculator_panel

graph = served(create_calculator_panel)
