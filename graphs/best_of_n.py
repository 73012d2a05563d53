"""Chat: replies with the best of several drafts."""

from agents.best_of_n import create_best_of_n
from graphs.serving import served

graph = served(create_best_of_n)
