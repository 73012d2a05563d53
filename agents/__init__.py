"""How to use each agent of `langgraph_jury.agents`, and which file to copy to change it."""
