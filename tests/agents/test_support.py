"""agents/support.py, on the stand-in server."""

import json
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from agents.support import ORDERS, PROMPT, create_support_agent
from tests.composition.cases import THREAD, sync_and_async
from tests.loopback import Say

REFUND = {"messages": [{"role": "user", "content": "Please refund order 1002 in full."}]}
SORRY = "I am sorry, that order is too old."


def shop(*replies):
    """A script: the agent gives `replies`, and Policy objects to any refund but of order 1001."""
    left = list(replies)

    def script(call):
        if "tools" not in call.body:
            response = call.prompt.partition("<response_a>")[2].partition("</response_a>")[0]
            is_late = "refund" in response and "1001" not in response
            if is_late and "criterion: Policy" in call.prompt:
                return json.dumps({"reason": "It is too late.", "score": 1})
            return json.dumps({"reason": "Fine.", "score": 10})
        if isinstance(reply := left.pop(0), str):
            return reply
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        return Say(None, tool_calls=[{"id": uuid4().hex, "type": "function", "function": function}])

    return script


@sync_and_async
def test_one_veto_stops_a_late_refund_and_a_look_up_is_not_reviewed(call, server):
    server.script = shop(
        ("look_up", {"order": 1002}), ("refund", {"order": 1002, "euros": 60}), SORRY
    )
    result = call(create_support_agent(server.model()), REFUND)
    found, refused = (each for each in result["messages"] if each.type == "tool")
    assert (found.text, found.response_metadata) == (ORDERS[1002], {})
    assert refused.status == "error" and "Policy: It is too late." in refused.text
    assert (result["messages"][-1].text, result["review"]["passed"]) == (SORRY, True)
    reviews = [each.prompt for each in server.calls if "tools" not in each.body]
    assert (server.count, len(reviews), result["review"]["usage"]["calls"]) == (15, 12, 12)
    assert all(PROMPT in prompt and ORDERS[1002] in prompt for prompt in reviews)


def test_a_reply_that_keeps_promising_a_late_refund_is_withheld(server):
    server.script = shop(*["I will refund it."] * 3)
    result = create_support_agent(server.model()).invoke(REFUND)
    assert result["messages"][-1].text == "I could not give an answer that passed review."
    assert (result["review"]["revisions"], result["review"]["blocked"]) == (2, "I will refund it.")


def test_a_person_as_chair_decides_on_the_refund_and_then_on_the_reply(server):
    server.script = shop(("refund", {"order": 1001, "euros": 40}), "Done.")
    agent = create_support_agent(server.model(), chair="human", checkpointer=InMemorySaver())
    assert [each.type for each in agent.invoke(REFUND, THREAD)["messages"]] == ["human", "ai"]
    paused = agent.invoke(Command(resume="approve"), THREAD)
    assert paused["messages"][-1].text == "Refunded 40 euros for order 1001."
    result = agent.invoke(Command(resume="approve"), THREAD)
    assert (result["messages"][-1].text, server.count) == ("Done.", 14)
