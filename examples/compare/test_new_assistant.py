from pathlib import Path

from langgraph_jury import compare, create_bsm_judge, testing


def test_the_new_assistant_is_not_worse(here=Path(__file__).parent):
    systems = {name: f"{here}/assistants.py:{name}" for name in ("old", "new")}
    judge = create_bsm_judge("local:HuggingFaceTB/SmolLM3-3B")
    summary = compare(systems, here / "questions.csv", judge=judge, gate="not-worse")
    testing.assert_gate_passed(summary)
