"""Writes a text that uses every concept."""

from graphs.serving import served
from langgraph_jury import create_writer

graph = served(create_writer)
