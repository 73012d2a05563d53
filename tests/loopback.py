"""A stand-in server with the shapes of OpenAI's, Ollama's, Anthropic's and Gemini's APIs.

It answers as `FakeJudgeModel` does, unless its `script` returns something else for a call.
"""

import contextlib
import json
import re
import socket
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_core.messages import HumanMessage

from langgraph_jury import load_model
from langgraph_jury.testing import FakeJudgeModel


@dataclass
class Say:
    text: str | None
    finish: str = "stop"
    refusal: str | None = None
    logprobs: dict | None = None
    tool_calls: list | None = None
    input_tokens: int = 100


@dataclass
class Fail:
    status: int
    message: str = "Something went wrong"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    details: list = field(default_factory=list)


@dataclass
class Drop:
    """Close the connection with no reply, after hanging for so many seconds."""

    after: float = 0


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def prompt(self):
        if "contents" in self.body:
            return self.body["contents"][-1]["parts"][0]["text"]
        return (self.body.get("messages") or self.body["input"])[-1]["content"]

    @property
    def is_branch(self):
        return 'a list "criteria"' in self.prompt

    @property
    def is_second_try(self):
        return "Your last reply could not be used" in self.prompt


class Loopback(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, script=None, delay=0.0, port=0, record=True):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = script or (lambda call: None)
        self.delay, self.record = delay, record
        self.calls = []
        self.count = self.in_flight = self.peak = 0
        self.lock = threading.Lock()
        self.sockets = set()
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Die as a real server does, open connections and all."""
        self.shutdown()
        self.server_close()
        for connection in list(self.sockets):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError | json.JSONDecodeError):
            super().handle_error(request, client_address)

    def model(self, spec="openai", **options):
        """`spec` may be only a prefix."""
        prefix, _, name = spec.partition(":")
        url = self.url if prefix in ("openai", "vllm") else self.root
        key = {} if prefix in ("ollama", "vllm") else {"api_key": "sk-test"}
        return load_model(f"{prefix}:{name or 'test'}", base_url=url, **key | options)


def usual_answer(call):
    wanted = call.body.get("logprobs")
    result = FakeJudgeModel()._generate([HumanMessage(call.prompt)], logprobs=wanted)
    message = result.generations[0].message
    if not wanted:
        return Say(message.text)
    listed = message.response_metadata["logprobs"]["content"][0]["top_logprobs"]
    return Say(message.text, "length", logprobs={t["token"]: t["logprob"] for t in listed})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.sockets.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.sockets.discard(self.connection)

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path, headers, body, time.monotonic())
        with server.lock:
            server.count += 1
            server.in_flight += 1
            server.peak = max(server.peak, server.in_flight)
            if server.record:
                server.calls.append(call)
        try:
            time.sleep(server.delay)
            action = server.script(call)
        finally:
            with server.lock:
                server.in_flight -= 1
        action = Say(action) if isinstance(action, str) else action or usual_answer(call)
        endpoint = re.split("[/:]", self.path.partition("?")[0])[-1]
        if isinstance(action, Drop):
            time.sleep(action.after)
            self.close_connection = True
        elif isinstance(action, Fail):
            self._send(action.status, {"error": _error(endpoint, action)}, action.headers)
        else:
            self._send(200, _REPLIES[endpoint](call, action), {})

    def _send(self, status, payload, headers):
        data = json.dumps(payload).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _error(endpoint, fail):
    if endpoint == "chat":
        return fail.message
    if endpoint == "generateContent":
        about = {"code": fail.status, "status": fail.code, "details": fail.details}
        return {"message": fail.message, **about}
    return {"message": fail.message, "type": "error", "code": fail.code}


def _tokens(say):
    listed = [{"token": token, "logprob": p} for token, p in (say.logprobs or {}).items()]
    return [listed[0] | {"top_logprobs": listed}] if listed else None


def _openai_reply(call, say):
    message = {"role": "assistant", "content": say.text, "refusal": say.refusal}
    if say.tool_calls:
        message["tool_calls"] = say.tool_calls
    choice = {"index": 0, "message": message, "finish_reason": say.finish}
    choice["logprobs"] = {"content": _tokens(say)} if say.logprobs else None
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": call.body["model"],
        "choices": [choice],
        "usage": {
            "prompt_tokens": say.input_tokens,
            "completion_tokens": 10,
            "total_tokens": say.input_tokens + 10,
            "prompt_tokens_details": {"cached_tokens": 40},
        },
    }


def _ollama_reply(call, say):
    return {
        "model": call.body["model"],
        "message": {"role": "assistant", "content": say.text or ""},
        "done": True,
        "done_reason": say.finish,
        "logprobs": _tokens(say),
        "prompt_eval_count": say.input_tokens,
        "eval_count": 10,
    }


def _responses_reply(call, say):
    text = {"type": "output_text", "text": say.text, "annotations": []}
    reason = {"length": "max_output_tokens"}.get(say.finish, say.finish)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": call.body["model"],
        "status": "completed" if reason == "stop" else "incomplete",
        "incomplete_details": None if reason == "stop" else {"reason": reason},
        "output": [{"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}],
        "usage": {
            "input_tokens": say.input_tokens,
            "output_tokens": 10,
            "total_tokens": say.input_tokens + 10,
            "input_tokens_details": {"cached_tokens": 40},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _anthropic_reply(call, say):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": call.body["model"],
        "content": [{"type": "text", "text": say.text}],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(say.finish, say.finish),
        "usage": {
            "input_tokens": say.input_tokens - 40,
            "cache_read_input_tokens": 40,
            "output_tokens": 10,
        },
    }


def _gemini_reply(call, say):
    content = {"role": "model", "parts": [{"text": say.text}]}
    reason = {"stop": "STOP", "length": "MAX_TOKENS"}.get(say.finish, say.finish)
    return {
        "candidates": [{"content": content, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": say.input_tokens,
            "cachedContentTokenCount": 40,
            "candidatesTokenCount": 10,
            "totalTokenCount": say.input_tokens + 10,
        },
    }


_REPLIES = {
    "completions": _openai_reply,
    "responses": _responses_reply,
    "chat": _ollama_reply,
    "messages": _anthropic_reply,
    "generateContent": _gemini_reply,
}
