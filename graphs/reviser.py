"""Chat: rewrites its answer, and keeps a rewrite only if it wins."""

from agents.reviser import create_reviser
from graphs.serving import served

graph = served(create_reviser)
