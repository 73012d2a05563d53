"""Chat: answers with the help of a calculator."""

from graphs.serving import served
from langgraph_jury.agents import create_calculator_agent

graph = served(create_calculator_agent)
