import ast
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import langgraph_jury
from langgraph_jury import InputError, SetupError, agents
from langgraph_jury.agents import (
    create_best_of_n,
    create_calculator_agent,
    create_calculator_panel,
    create_reviser,
)
from langgraph_jury.agents.calculator import calculator, expressions_in
from langgraph_jury.agents.reviser import weakest_criteria
from tests.composition.cases import THREAD, sync_and_async
from tests.loopback import Fail

ASK = {"messages": [("user", "Why is the sky blue?")]}
SUM = {"question": "What is 17 x 23?", "response_a": "It is 381.", "response_b": "It is 391."}
CHAT_AGENTS = [create_best_of_n, create_reviser, create_calculator_agent]


def is_judging(call):
    return "Reply in JSON" in call.prompt


def writes(server, *drafts, judging=None):
    """Has the server give these drafts in turn, and judge as usual: the longer wins."""
    waiting = list(drafts)
    server.script = lambda call: judging if is_judging(call) else waiting.pop(0)


def drafting(server):
    return [call for call in server.calls if not is_judging(call)]


@sync_and_async
@pytest.mark.parametrize("prefix", ["openai", "vllm", "ollama"])
def test_best_of_n_samples_its_drafts_and_replies_with_the_best(call, prefix, server):
    writes(server, "Light.", "Air scatters blue light.", "Scattering.")
    output = call(create_best_of_n(server.model(prefix), n=3), ASK)
    assert [message.text for message in output["messages"][1:]] == ["Air scatters blue light."]
    assert output["selection"]["status"] == "ok"
    sent = [each.body.get("options", each.body)["temperature"] for each in drafting(server)]
    assert sent == [0.9] * 3


def test_best_of_n_works_on_a_model_that_rejects_temperature(server):
    refusal = Fail(400, "Unsupported parameter: temperature")
    server.script = lambda call: refusal if "temperature" in call.body else None
    with pytest.warns(UserWarning, match="rejects temperature"):
        output = create_best_of_n(server.model(), n=2).invoke(ASK)
    assert len(output["drafts"]) == 2


def test_best_of_n_goes_on_without_a_failed_or_empty_draft(server):
    writes(server, Fail(400), " ", "Light.")
    assert create_best_of_n(server.model(), n=3).invoke(ASK)["drafts"] == ["Light."]


def test_best_of_n_says_so_when_no_draft_could_be_judged(server):
    writes(server, "One.", "Another.", judging="Hm.")
    output = create_best_of_n(server.model(), n=2).invoke(ASK)
    assert (output["selection"]["status"], output["selection"]["index"]) == ("failed", None)
    assert output["messages"][-1].text == output["drafts"][0]


@sync_and_async
def test_the_reviser_keeps_only_a_rewrite_that_wins(call, server):
    writes(server, "Light.", "Air scatters.", "No.", "Sky scatters.", "", Fail(400))
    output = call(create_reviser(server.model(), rounds=5), ASK)
    assert [message.text for message in output["messages"][1:]] == ["Air scatters."]
    assert [each["kept"] for each in output["revisions"]] == [True, False, False, False, False]
    assert [bool(each["error"]) for each in output["revisions"]] == [False] * 3 + [True] * 2
    rewritten = [each.body["messages"][-2]["content"] for each in drafting(server)[1:]]
    assert rewritten == ["Light."] + ["Air scatters."] * 4


def test_the_reviser_never_takes_a_failed_verdict_for_a_win(server):
    writes(server, "Light.", "A far longer rewrite.", judging="Hm.")
    output = create_reviser(server.model(), rounds=1).invoke(ASK)
    assert output["revisions"][0]["verdict"]["status"] == "failed"
    assert output["messages"][-1].text == "Light."


def test_the_reviser_aims_at_the_weakest_criteria_of_the_answer_that_it_kept(server):
    drafts = ["First.", "Second.", "Third."]
    scores = {"Accuracy": (1, 5), "Relevance": (2, 4), "Clarity": (3, 2)}

    def script(call):
        if not is_judging(call):
            return drafts.pop(0)
        for name, (old, new) in scores.items():
            if f"Criterion: {name}" in call.prompt:
                a, b = (new, old) if "<response_a>\nSecond." in call.prompt else (old, new)
                return f'{{"reason": "", "score_a": {a}, "score_b": {b}}}'
        return None

    server.script = script
    first, _ = create_reviser(server.model()).invoke(ASK)["revisions"]
    assert weakest_criteria(first["verdict"], "a") == ["Accuracy", "Relevance"]
    assert "Work most on: Clarity; Relevance." in drafting(server)[-1].prompt


def test_the_revisers_most_rounds_fit_the_recursion_limit_of_batch(model):
    [output] = create_reviser(model, rounds=10).batch([ASK])
    assert len(output["revisions"]) == 10


@pytest.mark.parametrize("create", CHAT_AGENTS)
def test_the_chat_streams_only_the_reply(create, server):
    server.script = lambda call: None if is_judging(call) else f"Draft {call.at}"
    parts = list(
        create(server.model()).stream(ASK, stream_mode=["messages", "values"], subgraphs=True)
    )
    shown = [part[0].text for _, mode, part in parts if mode == "messages" and part[0].text]
    assert shown == [parts[-1][2]["messages"][-1].text]
    assert server.count > 1


@pytest.mark.parametrize("create", CHAT_AGENTS)
def test_a_second_turn_sees_the_conversation_and_no_old_drafts(create, server):
    server.script = lambda call: None if is_judging(call) else f"Draft {call.at}"
    agent = create(server.model(), checkpointer=InMemorySaver())
    first = agent.invoke(ASK, THREAD)
    server.calls.clear()
    second = agent.invoke({"messages": [("user", "And at dusk?")]}, THREAD)
    sent = [message["content"] for message in server.calls[0].body["messages"]]
    assert sent[:2] == ["Why is the sky blue?", first["messages"][-1].text]
    assert sent[2].startswith("And at dusk?")
    for key in first.keys() & {"drafts", "revisions"}:
        assert len(second[key]) == len(first[key]) and second[key] != first[key]


@pytest.mark.parametrize("create", CHAT_AGENTS)
def test_an_agent_raises_for_no_messages_and_for_a_fault_of_set_up(create, server):
    server.script = lambda call: Fail(401)
    with pytest.raises(InputError, match="nothing to answer"):
        create(server.model()).invoke({"messages": []})
    with pytest.raises(SetupError, match="refused the key"):
        create(server.model()).invoke(ASK)


@pytest.mark.parametrize(
    "text, result",
    [
        ("So 17 × 23 = 381.", "17 * 23 = 391"),
        ("It costs $1,200 x 3.", "1200 * 3 = 3600"),
        ("Take 15% of 80", "15% * 80 = 12"),
        ("the total (which is 0.1 + 0.2)", "0.1 + 0.2 = 0.3"),
        ("1. (12 + 30) / -4", "(12 + 30) / -4 = -10.5"),
        ("2^10", "2**10 = 1024"),
        ("123456789123*987654321987", f"123456789123*987654321987 = {123456789123 * 987654321987}"),
    ],
)
def test_the_calculator_works_out_arithmetic_as_people_write_it(text, result):
    assert [calculator.invoke(each) for each in expressions_in(text)] == [result]


@pytest.mark.parametrize(
    "wrong", ["len('a')", "'a' * 3", "True + 1", "1 / 0", "9**9**9", "1e308 * 9", "1 +", "-" * 999]
)
def test_the_calculator_does_nothing_but_bounded_arithmetic(wrong):
    assert "cannot be worked out" in calculator.invoke(wrong)


def arithmetic_reviews(verdict):
    return [review for review in verdict["reviews"] if review["criterion"] == "Arithmetic"]


@sync_and_async
def test_the_calculator_decides_a_pair_that_the_model_alone_cannot(call, server):
    def script(call):
        if "list the calculations" in call.prompt:
            return "none"
        if "17 * 23 = 391" in call.prompt:
            a, b = (9, 2) if "<response_a>\nIt is 391." in call.prompt else (2, 9)
            return f'{{"reason": "Checked.", "score_a": {a}, "score_b": {b}}}'
        return None

    server.script = script
    verdict = call(create_calculator_panel(server.model()), SUM)
    assert (verdict["winner"], verdict["status"]) == ("b", "ok")
    assert verdict["usage"]["calls"] == server.count
    assert not any("tools" in each.body for each in server.calls)


@pytest.mark.parametrize(
    "said, score",
    [("7", 7), ("I give it 7/10.", 7), ("7 or 8", None), ("Good", None), ("70", None)],
)
def test_a_model_that_writes_no_json_is_asked_for_each_score_and_none_is_guessed(
    said, score, server
):
    def script(call):
        if "Reply with the number alone" in call.prompt:
            return said
        return None if "response_format" in call.body else "Both look fine to me."

    server.script = script
    verdict = create_calculator_panel(server.model(), layers=1).invoke(SUM)
    assert [review["score_a"] for review in arithmetic_reviews(verdict)] == [score] * 2
    assert verdict["status"] == ("ok" if score else "partial")
    assert verdict["usage"]["input_tokens"] == 100 * verdict["usage"]["calls"] == 100 * server.count


@pytest.mark.parametrize(
    "path", sorted(Path(agents.__file__).parent.glob("[a-z]*.py")), ids=lambda p: p.name
)
def test_an_agent_can_be_copied_since_it_imports_only_public_names(path):
    imports = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)]
    [ours] = [n for n in imports if n.module.startswith(("langgraph_jury", "agents", "graphs"))]
    assert ours.module == "langgraph_jury"
    assert {name.name for name in ours.names} <= set(langgraph_jury.__all__)
