"""Reviews for LangChain's `create_agent`."""

from langgraph_jury.middleware.agent import ReviewMiddleware

__all__ = ["ReviewMiddleware"]
