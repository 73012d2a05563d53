from tests.cases.whole_runs import compared
from tests.conversations.common import GOAL, noted, turn, user
from tests.experiments.helpers import quokka
from tests.report.page.reading import in_order, texts


def test_a_conversation_is_shown_turn_by_turn_with_its_outcome(open_report, page, tmp_path):
    def setup(row):
        yield
        return {"refunded": [1001]}

    model = user(turn("Refund me."), turn("It is 1001."), turn("", "done"))
    compared(noted, quokka, [GOAL], user=model, setup=setup, out=tmp_path / "run")
    open_report(tmp_path / "run", "#pairs")
    assert texts(page, "#list .question") == [
        "Get a refund. What the user knows: Your order number is 1001."
    ]
    page.click("#list a")
    page.wait_for_selector(".response")
    parts = ["Turn 1", "Refund me.", "A quokka.", "Turn 2", "It is 1001.", "was done", "refunded"]
    assert in_order(texts(page, ".response")[1], parts)
