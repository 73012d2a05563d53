import pytest
from langchain_core.runnables import RunnableLambda

from langgraph_jury import create_baseline_judge
from tests.composition.conftest import model as model


@pytest.fixture
def judge(model):
    """Prefers the longer response, and fails on any pair that holds "unreadable"."""

    def answer(messages):
        return model.invoke(messages if "unreadable" not in messages[-1].text else "Hm")

    return create_baseline_judge(RunnableLambda(answer))
