import pytest

from langgraph_jury import InputError, Verdict, create_baseline_judge
from langgraph_jury.testing import FakeJudgeModel
from tests.pairs import PAIR, is_ab, scores


@pytest.mark.parametrize("mode", ["paper", "written"])
@pytest.mark.parametrize(
    ("method", "calls", "temperature"),
    [
        ("direct", 2, 0),
        ("absolute", 2, 0),
        ("plan-and-solve", 3, 0),
        ("self-consistency", 10, 0.7),
        ("faireval", 6, 1),
    ],
)
def test_each_baseline_makes_the_papers_calls(server, mode, method, calls, temperature):
    verdict = Verdict(
        **create_baseline_judge(server.model(), method=method, mode=mode).invoke(PAIR)
    )
    assert (verdict.winner, verdict.margin, verdict.usage.calls) == ("b", -1, calls)
    assert server.calls[-1].body["temperature"] == temperature


def test_plan_and_solve_puts_all_criteria_in_one_call():
    model = FakeJudgeModel()
    create_baseline_judge(model, method="plan-and-solve").invoke(PAIR)
    assert all(name in model.prompts[-1] for name in model.criteria)


def test_only_direct_has_fast_mode():
    assert create_baseline_judge(FakeJudgeModel(), mode="fast").invoke(PAIR)["winner"] == "b"
    with pytest.raises(InputError, match="written"):
        create_baseline_judge(FakeJudgeModel(), method="absolute", mode="fast")


@pytest.mark.parametrize(("votes", "winner"), [("AAABB", "a"), ("AATTT", "tie"), ("AABBT", "tie")])
def test_self_consistency_takes_the_majority_of_each_order(server, votes, winner):
    def script(call):
        names = {"A": "A", "B": "B"} if is_ab(call) else {"A": "B", "B": "A"}
        return f"Winner: {names.get(votes[call.body['seed']], 'tie')}"

    server.script = script
    judge = create_baseline_judge(server.model(seed=0), method="self-consistency", mode="paper")
    assert judge.invoke(PAIR)["winner"] == winner


def test_faireval_averages_the_orders_in_paper_mode_too(server):
    server.script = lambda call: scores(9, 2) if is_ab(call) else scores(6, 5)
    verdict = create_baseline_judge(server.model(), method="faireval", mode="paper").invoke(PAIR)
    assert (verdict["winner"], verdict["consistent"]) == ("a", False)
