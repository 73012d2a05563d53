import os

# Read when LangGraph is imported: a checkpoint must hold plain data only.
os.environ["LANGGRAPH_STRICT_MSGPACK"] = "true"
