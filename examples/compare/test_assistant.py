from pathlib import Path

from langgraph_jury import create_grader, grade, testing


def test_the_assistant_is_mostly_right(here=Path(__file__).parent):
    grader = create_grader("local:HuggingFaceTB/SmolLM3-3B", rubric="correct")
    system = f"{here}/assistants.py:new"
    summary = grade(system, here / "questions.csv", grader=grader, min_pass_rate=0.5)
    testing.assert_gate_passed(summary)
