"""The base of all writing methods: their model requests and their output."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from langgraph_jury.bsm.tree import Tree, tree_node
from langgraph_jury.graph.builder import State
from langgraph_jury.graph.prompting import Fence, Prompt
from langgraph_jury.models.calls import SAMPLING_TEMPERATURE, BrokenReplyError, Reply, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.replies import (
    json_values,
    list_schema,
    object_schema,
    text_schema,
    without_thoughts,
)
from langgraph_jury.records import Status, Usage, WritingInput
from langgraph_jury.writing.coverage import Check, complaints, missing_from
from langgraph_jury.writing.prose import read_story

_DEFAULT_NAME = "the main character"


def quoted(words: Sequence[str]) -> str:
    return ", ".join(json.dumps(word, ensure_ascii=False) for word in words)


class Writing(BaseModel):
    text: str | None
    missing: list[str] = Field(description="Concepts left out, then complaints of failed checks.")
    tree: Tree
    status: Status
    error: str | None
    usage: Usage


@dataclass(frozen=True)
class Plan:
    name: str
    topic: str
    groups: tuple[list[str], list[str]]


@dataclass(frozen=True)
class WritingProgram:
    """A task has `concepts`, `instruction`, `name`, `topic` and `error`. A result is a tree."""

    given: ClassVar[type[BaseModel]] = WritingInput
    result: ClassVar[type[BaseModel]] = Writing

    client: ModelClient
    prompts: Mapping[str, Prompt]
    checks: Sequence[Check]

    def start(self, given: State) -> State:
        return given | {"name": _DEFAULT_NAME, "topic": None, "error": None, "root": True}

    def title(self, task: State) -> tuple[str, str]:
        return ", ".join(task["concepts"]), ""

    def fill(self, step: str, task: State, stories: Sequence[str] = (), **values: str) -> str:
        fence = Fence(stories)
        return self.prompts[step].fill(
            concepts=", ".join(task["concepts"]),
            quoted=quoted(task["concepts"]),
            name=task["name"],
            instruction=f"{task['instruction'].strip()}\n\n" if task["instruction"] else "",
            topic=f" ({task['topic']})" if task["topic"] else "",
            stories="\n".join(fence("story", story) for story in stories),
            **values,
        )

    def story_request(
        self, prompt: str, task: State, max_tokens: int, sample: int = 0
    ) -> Request[str]:
        """Sample 0 has temperature 0. Each higher number gets a different random sample."""
        return Request(
            prompt,
            partial(read_story, concepts=task["concepts"]),
            max_tokens=max_tokens,
            temperature=SAMPLING_TEMPERATURE if sample else 0.0,
            sample=sample or 1,
            may_be_cut=True,
        )

    def plan_request(self, task: State, *, with_groups: bool) -> Request[Plan]:
        concepts = task["concepts"]
        fields: dict[str, Any] = {"name": text_schema(20), "topic": text_schema(100)}
        form = 'an object with "name" and "topic"'
        if with_groups:
            word = {"type": "string", "enum": concepts}
            group = list_schema(word, 1, len(concepts) // 2 + 1)
            fields |= {"first": group, "second": group}
            form += ', and the lists "first" and "second"'
        return Request(
            f"{self.fill('branch', task)}\n\nReply in JSON: {form}.",
            partial(_read_plan, with_groups=with_groups),
            object_schema(**fields),
            max_tokens=120 + len(json.dumps(concepts)),
        )

    def checked(
        self, task: State, text: str | None, *errors: str | None, parts: Sequence[State] = ()
    ) -> State:
        """A task's result, with the concepts that its text lacks and the checks that it fails."""
        missing = missing_from(text, task["concepts"])
        failed = complaints(text, self.checks) if text and task["root"] else []
        left_out = f"Left out: {', '.join(missing)}." if missing and text else None
        unique = dict.fromkeys([*errors, left_out, *failed])
        children = parts if len(parts) > 1 else ()
        tree = tree_node(", ".join(task["concepts"]), text, *unique, children=children)
        return tree | {"missing": missing + failed}

    def finish(self, result: State) -> State:
        return result | {"text": result["answer"], "tree": result}


def _read_plan(reply: Reply, with_groups: bool) -> Plan:
    answer = without_thoughts(reply.text)
    objects = [value for value, _, _ in json_values(answer) if isinstance(value, dict)]
    labelled = re.findall(r"^\W*(name|topic|first|second)\b[^:\n]*:[\s*]*(.+)", answer, re.I | re.M)
    fields = objects[-1] if objects else {key.lower(): value for key, value in labelled}
    topic = fields.get("topic")
    if not isinstance(topic, str) or not topic.strip():
        raise BrokenReplyError("named no topic")
    first, second = (_words(fields.get(key)) for key in ("first", "second"))
    if with_groups and not (first and second):
        raise BrokenReplyError("did not sort the words into two groups")
    name = str(fields.get("name") or "").strip() or _DEFAULT_NAME
    return Plan(name, " ".join(topic.split()).rstrip("."), (first, second))


def _words(group: Any) -> list[str]:
    items = group.split(",") if isinstance(group, str) else group if isinstance(group, list) else []
    return list(dict.fromkeys(filter(None, (str(item).strip(" \"'") for item in items))))
