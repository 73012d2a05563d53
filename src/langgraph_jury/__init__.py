"""Judges that can be trusted, for LangGraph: Branch-Solve-Merge and WideDeep."""
