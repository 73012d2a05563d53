"""One thread a model, which gathers the calls in flight into batches."""

import atexit
import random
import threading
import time
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any
from weakref import WeakValueDictionary

import torch
from langchain_core.exceptions import ContextOverflowError
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer

from langgraph_jury.errors import SetupError
from langgraph_jury.models.local import weights
from langgraph_jury.models.local.batch import write_alone, write_together
from langgraph_jury.models.local.job import Job
from langgraph_jury.models.local.memory import return_freed_memory
from langgraph_jury.models.local.prefixes import CHUNK, Prefixes, shared_length
from langgraph_jury.models.local.tails import answer_together
from langgraph_jury.models.local.template import ChatTemplate
from langgraph_jury.records import fingerprint

_THREAD_NAME = "jury-model"
_GATHER_SECONDS = 0.03
"""A batch starts once no call has arrived for so long."""
_USUAL_REPLY = 128
"""Tokens of a batch's room that a new reply is expected to need."""
_JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}

_engines: WeakValueDictionary[tuple[str | None, ...], "Engine"] = WeakValueDictionary()
_loading = threading.Lock()


@cache
def _closing() -> threading.Event:
    """Set at exit, which then waits: a thread still inside torch would abort the process."""
    closing = threading.Event()

    @atexit.register
    def close() -> None:
        closing.set()
        for thread in threading.enumerate():
            if thread.name == _THREAD_NAME:
                thread.join()

    return closing


def engine_for(name: str, device: str | None, dtype: str | None) -> "Engine":
    """The engine of a model. While one is in use, its weights are not loaded again."""
    with _loading:
        engine = _engines.get((name, device, dtype)) or Engine(*weights.load(name, device, dtype))
        _engines[name, device, dtype] = engine
        return engine


class Engine:
    def __init__(self, model: Any, tokenizer: Any, spare_bytes: int) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._prefixes = Prefixes(model, spare_bytes)
        ends = model.generation_config.eos_token_id
        self._end_tokens = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        config = model.config.get_text_config()
        longest = getattr(config, "max_seq_len", 2**31)  # MPT's name for it.
        self._context = getattr(config, "max_position_embeddings", longest)
        self._template = ChatTemplate(tokenizer)
        self._closing = _closing()
        self._waiting: list[Job] = []
        self._last_arrival = 0.0
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def complete(
        self,
        messages: list[dict[str, Any]],
        *,
        reasoning: bool,
        temperature: float,
        max_tokens: int,
        seed: int | None,
        json_schema: dict[str, Any] | None,
        top_logprobs: int,
        family: object,
        wants_hidden: bool = False,
        start: str = "",
        schema_after: Callable[[str], bool] | None = None,
    ) -> Job:
        """Write one reply, in a batch with whatever else is waiting.

        With `schema_after`, the schema holds only once that is true of the reply so far.
        """

        def is_due(tokens: list[int]) -> bool:
            return not schema_after or schema_after(
                self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
            )

        with self._lock:
            prompt = self._template.tokens_of(messages, reasoning, start)
            if len(prompt) >= self._context:
                raise ContextOverflowError(f"{len(prompt)} tokens, of {self._context} at most")
            seed = random.getrandbits(48) if seed is None else seed
            job = Job(
                prompt=prompt,
                family=family or object(),
                max_tokens=min(max_tokens, self._context - len(prompt)),
                temperature=temperature,
                generator=torch.Generator().manual_seed(int(fingerprint([seed, prompt])[:12], 16)),
                top_logprobs=top_logprobs,
                grammar=self._grammar(json_schema) if json_schema else None,
                end_tokens=self._end_tokens,
                wants_hidden=wants_hidden,
                grammar_is_due=is_due,
            )
            self._waiting.append(job)
            self._last_arrival = time.monotonic()
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name=_THREAD_NAME, daemon=True)
                self._thread.start()
        job.done.result()
        return job

    def text_of(self, tokens: list[int]) -> str:
        plain = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(tokens, **plain))

    @cached_property
    def _grammar_tokenizer(self) -> Any:
        size = self._model.get_output_embeddings().weight.shape[0]
        return from_tokenizer(self._tokenizer, n_vocab=max(size, len(self._tokenizer)))

    def _grammar(self, schema: dict[str, Any]) -> LLMatcher:
        grammar = LLMatcher.grammar_from_json_schema(schema, overrides=_JSON_STYLE)
        if (matcher := LLMatcher(self._grammar_tokenizer, grammar, log_level=0)).is_error():
            raise SetupError(
                f"The embedded model cannot be held to this schema: {matcher.get_error():.200}. "
                "Simplify the schema."
            )
        return matcher

    def _work(self) -> None:
        while not self._closing.is_set() and (batch := self._next_batch()):
            try:
                if not self._prefixes.usable:
                    write_alone(self._model, batch[0])
                elif batch[0].max_tokens == 1:
                    answer_together(self._model, self._prefixes, batch)
                else:
                    write_together(self._model, self._prefixes, batch)
            except Exception as error:
                for job in batch:
                    if not job.done.done():
                        job.done.set_exception(error)
            return_freed_memory()
            with self._lock:
                self._waiting[:0] = [job for job in batch if not job.done.done()]

    def _next_batch(self) -> list[Job]:
        if not self._waiting:
            time.sleep(_GATHER_SECONDS)  # The replies just given may lead to more calls.
        while (quiet := time.monotonic() - self._last_arrival) < _GATHER_SECONDS:
            time.sleep(_GATHER_SECONDS - quiet)
        with self._lock:
            if not self._waiting:
                self._thread = None
                return []
            batch = self._choose()
            self._waiting = [job for job in self._waiting if job not in batch]
            return batch

    def _choose(self) -> list[Job]:
        """One-token jobs first, a family at a time; then as many longer ones as fit."""
        if not self._prefixes.usable:
            return self._waiting[:1]
        quick = [job for job in self._waiting if job.max_tokens == 1]
        batch: list[Job] = []
        for job in [job for job in quick if job.family == quick[0].family] or self._waiting:
            if not batch or self._fits([*batch, job]):
                batch.append(job)
        return batch

    def _fits(self, jobs: list[Job]) -> bool:
        if jobs[0].max_tokens == 1:
            shared = shared_length([job.prompt for job in jobs])
            return sum(len(job.prompt) - shared for job in jobs) <= CHUNK
        longest = max(
            len(job.prompt) + max(len(job.written), min(job.max_tokens, _USUAL_REPLY))
            for job in jobs
        )
        return longest * len(jobs) <= self._prefixes.room
