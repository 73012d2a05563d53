"""Judges a pair with a panel on which one reviewer has a calculator."""

from agents.calculator_reviewer import create_calculator_panel
from graphs.serving import served

graph = served(create_calculator_panel)
