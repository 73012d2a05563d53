import pytest

from langgraph_jury.testing import FakeJudgeModel


@pytest.fixture
def model():
    return FakeJudgeModel(criteria=["Accuracy", "Clarity"])
