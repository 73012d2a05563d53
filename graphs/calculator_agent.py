"""Chat: answers with the help of a calculator."""

from agents.calculator_reviewer import create_calculator_agent
from graphs.serving import served

graph = served(create_calculator_agent)
