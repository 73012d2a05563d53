"""examples/shop, with the stand-in server as the agents' model and as the user's."""

import json
import re
import shutil
from pathlib import Path
from uuid import uuid4

from tests.cases.whole_runs import figures, outcome
from tests.conversations.common import replies_in, turn
from tests.loopback import Say

SHOP = Path(__file__).parents[2] / "examples/shop"


def customer(prompt):
    if not replies_in(prompt):
        return turn(re.search("goal:\n(.*)", prompt)[1])
    if "Which order?\n</agent>\n\n" in prompt:
        return turn(re.search(r"\d{4}", prompt)[0])
    return turn("", "done")


def assistant(messages):
    """It looks an order up before a refund only if its prompt says so."""
    prompt, wish, *later = (each["content"] or "" for each in messages)
    if not (order := re.search(r"\d{4}", " ".join([wish, *later]))):
        return "Which order?"
    if messages[-1]["role"] == "tool" and not later[-1].startswith("{"):
        return later[-1]
    is_refund = re.search("(?i)refund|money back", wish)
    if messages[-1]["role"] == "tool":
        if not is_refund or json.loads(later[-1])["days_since_delivery"] > 30:
            return "I have changed nothing."
        name = "refund"
    elif is_refund:
        name = "look_up" if "look_up" in prompt else "refund"
    else:
        name = "cancel" if "cancel" in wish.lower() else "look_up"
    arguments = json.dumps({"order": int(order[0])})
    function = {"name": name, "arguments": arguments}
    return Say("", tool_calls=[{"id": uuid4().hex, "type": "function", "function": function}])


def test_the_new_agent_wins_on_the_six_late_refunds(command, server, monkeypatch):
    shutil.copytree(SHOP, ".", dirs_exist_ok=True)
    source = Path("shop.py").read_text()
    assert "load_model(SPEC, " in source
    Path("shop.py").write_text(source.replace("(SPEC, ", f"(SPEC, base_url={server.url!r}, "))
    monkeypatch.setenv("SHOP_MODEL", "vllm:agent")
    server.script = lambda call: (
        customer(call.prompt) if call.body["model"] == "user" else assistant(call.body["messages"])
    )
    flags = (
        "compare goals.jsonl --system old=shop.py:old --system new=shop.py:new "
        "--setup shop.py:fresh_shop --user vllm:user --on-interrupt approve --rubric checks.toml "
        f"--gate no-regression --out run --system-option user.base_url={server.url} --json"
    )
    done = command(*flags.split(), model=())
    assert done.status == 0, done.err
    summary = json.loads(done.out)
    assert (outcome(summary), summary["gate"]["passed"]) == ((0, 14, 6), True)
    assert summary["reads_alone"], "A function has no order of reading to report on."
    old, new = figures(summary).values()
    assert (old["pass_k"], new["pass_k"]) == ([0.7], [1])
    assert old["ended"] == new["ended"] == {"done": 20}
