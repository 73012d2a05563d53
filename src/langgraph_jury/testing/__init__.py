"""Helpers for tests of code that uses the judges."""

from langgraph_jury.models.fake import FakeJudgeModel
from langgraph_jury.testing.gate import assert_gate_passed

__all__ = ["FakeJudgeModel", "assert_gate_passed"]
