"""Tells a server that fails every call from one that fails a few bad rows."""

import threading
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from langgraph_jury.errors import ServerGoneError, SetupError
from langgraph_jury.models.calls import CallFailedError, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.connection import NoReplyError
from langgraph_jury.models.faults import Fault, classify

PROBE = "Reply with the word OK."

_SUSPICION = {Fault.TRANSIENT: 1, Fault.TIMED_OUT: 3}
_ENOUGH_SUSPICION = 5


class ServerWatch(BaseCallbackHandler):
    """When one call keeps failing and no other is answered, asks the server something trivial.

    It asks on the failing call's thread, so within the limit on calls. Other failing calls wait
    for the outcome instead of using up their attempts.
    """

    run_inline = True
    ignore_chain = True

    def __init__(self, client: ModelClient) -> None:
        self.gone: Future[ServerGoneError] = Future()
        self.gone.set_running_or_notify_cancel()
        self._client = client
        self._since_last_reply: Counter[int] = Counter()
        self._probing = threading.Lock()

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        """Without this, LangChain turns each prompt into text for `on_llm_start`."""

    def on_llm_end(self, *_: Any, **__: Any) -> None:
        self._since_last_reply = Counter()

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        if not isinstance(error, Exception) or not (weight := _SUSPICION.get(classify(error))):
            return
        caller = threading.get_ident()
        self._since_last_reply[caller] += weight
        with self._probing:
            if self._since_last_reply[caller] >= _ENOUGH_SUSPICION and not self.gone.done():
                self._probe()

    def _probe(self) -> None:
        silence = self._since_last_reply
        # Any other fault is a reply of a kind, or one that the run's own calls will raise.
        with suppress(CallFailedError, SetupError):
            try:
                self._client.connection.send(Request(PROBE, str, max_tokens=1), {"callbacks": []})
            except NoReplyError as error:
                if self._since_last_reply is silence:
                    cause = f"The server answers no call, not even a trivial one. {error}"
                    self.gone.set_result(ServerGoneError(cause))
        self._since_last_reply = Counter()
