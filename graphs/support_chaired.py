"""The support agent, with a person as the chair of its panel."""

from agents.support import create_support_agent
from graphs.serving import served

graph = served(create_support_agent, chair="human")
