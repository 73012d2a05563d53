import pytest

from langgraph_jury import compare
from tests.cli.conftest import command  # noqa: F401
from tests.experiments.helpers import lines_of, quokka_judge, wombat


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def answer_of(run):
    """Asks a system one question, and returns its stored answer."""

    def ask(system, question="Name an animal.", **options):
        compare(
            {"old": wombat, "new": system}, [question], judge=quokka_judge(), out=run, **options
        )
        return next(line for line in lines_of(run / "answers.jsonl") if line["system"] == "new")

    return ask
