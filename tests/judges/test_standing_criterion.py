import math

import pytest

from langgraph_jury import create_bsm_judge
from langgraph_jury.judges.reviewing.standing import NAME
from langgraph_jury.testing import FakeJudgeModel
from tests.loopback import Say
from tests.pairs import PAIR


def judged(server, yes_to_a, yes_to_b):
    """Side by side, the stand-in prefers B by odds of nine to one."""

    def script(call):
        if "Yes or No" in call.prompt:
            assert (PAIR["response_a"] in call.prompt) != (
                "<response_a>\n" + PAIR["response_b"] in call.prompt
            )
            odds = yes_to_b if PAIR["response_b"] in call.prompt else yes_to_a
            no = -math.log1p(math.exp(odds or 0))
            return Say("Yes", logprobs={"Yes": odds + no, "No": no} if odds else {"Hm": -1})
        return None

    server.script = script
    return create_bsm_judge(server.model(), mode="fast").invoke(PAIR)


def test_doing_what_was_asked_weighs_twice_the_other_criteria_together(server):
    verdict = judged(server, yes_to_a=3, yes_to_b=-3)
    assert verdict["winner"] == "a"
    assert verdict["margin"] == pytest.approx(math.tanh((2 * 3 - math.log(9)) / 3 / 2))


def test_a_yes_to_both_is_no_disagreement_between_the_orders(server):
    verdict = judged(server, yes_to_a=9, yes_to_b=9)
    assert (verdict["winner"], verdict["consistent"]) == ("b", True)
    assert [r["choice"] for r in verdict["reviews"] if r["criterion"] == NAME] == ["tie", "tie"]


def test_one_response_rated_alone_counts_for_nothing(server):
    verdict = judged(server, yes_to_a=9, yes_to_b=None)
    assert (verdict["status"], verdict["margin"]) == ("partial", pytest.approx(-0.8))


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"max_criteria": 2}, {NAME, "Accuracy"}),
        ({"max_criteria": 1}, {"Accuracy"}),
        ({"criteria": ["Tone"]}, {"Tone"}),
        ({"max_criteria": 2, "prompts": {"branch": "List some."}}, {"Accuracy", "Relevance"}),
        ({"max_criteria": 2, "mode": "paper"}, {"Accuracy", "Relevance"}),
        (
            {"max_criteria": 2, "max_depth": 2},
            {NAME, "Accuracy / Accuracy", "Accuracy / Relevance"},
        ),
    ],
)
def test_it_joins_only_our_own_generated_criteria_in_fast_mode(settings, names):
    verdict = create_bsm_judge(FakeJudgeModel(), **{"mode": "fast"} | settings).invoke(PAIR)
    assert {review["criterion"] for review in verdict["reviews"]} == names


def test_a_generated_criterion_cannot_take_its_name():
    verdict = create_bsm_judge(FakeJudgeModel(criteria=[NAME, "Tone"]), mode="fast").invoke(PAIR)
    assert [review["criterion"] for review in verdict["reviews"]] == [NAME, "Tone"] * 2
