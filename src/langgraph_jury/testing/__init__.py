"""Helpers for tests of code that uses the judges."""

from langgraph_jury.models.fake import FakeJudgeModel

__all__ = ["FakeJudgeModel"]
