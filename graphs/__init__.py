"""What `langgraph dev` serves. langgraph.json lists these files."""
