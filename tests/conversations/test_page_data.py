from langgraph_jury.report import page_rows
from tests.conversations.test_checks import ONE, run_of

WHOLE = {
    "messages": [
        {"role": "user", "content": "Refund me."},
        {"role": "assistant", "content": "Which order?"},
        {"role": "user", "content": "The first."},
        *run_of(ONE),
    ],
    "ended": "gave_up",
    "environment": {"refunded": [1]},
}


def test_a_conversation_has_numbered_turns_and_then_its_ending_and_environment():
    steps = page_rows.response(WHOLE)["steps"]
    turns = [(step["turn"], step["text"]) for step in steps if "turn" in step]
    assert turns == [("Turn 1", "Refund me."), ("Turn 2", "The first.")]
    assert [(step["title"], step["text"]) for step in steps[-2:]] == [
        ("The conversation ended", "The user gave up."),
        ("The environment afterwards", '{"refunded": [1]}'),
    ]


def test_a_conversations_title_is_its_goal():
    row = {
        "id": "1",
        "question": "Get a refund.",
        "reference": None,
        "category": None,
        "turn": None,
    }
    assert page_rows.asked(row, WHOLE)["title"] == "Get a refund."
