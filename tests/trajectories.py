"""An agent's messages, for tests."""

import json


def call(name, call_id="c1", **arguments):
    """A tool call as OpenAI's chat API writes it."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def trajectory(name, call_id="c1", result="ok", answer="Done.", **arguments):
    """One call, its result, and an answer."""
    return [
        {"role": "assistant", "content": None, "tool_calls": [call(name, call_id, **arguments)]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
        {"role": "assistant", "content": answer},
    ]
