"""What a judging method provides, and the way from a judge to its spec and back."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec

from langchain_core.runnables import Runnable

from langgraph_jury.errors import InputError
from langgraph_jury.graph.builder import Graph, builder_of
from langgraph_jury.graph.prompting import Prompt
from langgraph_jury.judges.registry import method_named
from langgraph_jury.judges.spec import JudgeSpec
from langgraph_jury.models.client import ModelClient

Judge = Runnable[Any, Any]
Keywords = ParamSpec("Keywords")


@dataclass(frozen=True)
class JudgeSource:
    """What a judge is built from: its spec, and the objects that a spec can only name."""

    spec: JudgeSpec
    client: ModelClient
    reviewers: Mapping[str, Any] = field(default_factory=dict)
    """By name, each reviewer's own model client or agent, and each criterion's function."""
    explicit: dict[str, Any] = field(default_factory=dict)
    """The keywords that the user gave. When a run is resumed, its folder supplies the others."""

    @property
    def prompts(self) -> dict[str, Prompt]:
        return {name: Prompt(text) for name, text in self.spec.prompts.items()}

    def build(self, **graph_options: Any) -> Graph:
        """The judge. The options are a factory's `name`, `checkpointer` and `output_key`."""
        defaults = {"name": self.spec.method, "checkpointer": None, "output_key": None}
        return method_named(self.spec.method).build(self, **defaults | graph_options)


@dataclass(frozen=True)
class Method:
    create: Callable[..., Graph]
    """The public factory. It checks the user's arguments and makes a `JudgeSource` of them."""
    build: Callable[..., Graph]
    """Makes the graph from a `JudgeSource`. It reads no default, so old specs still hold."""
    prompts_in_use: Callable[[Mapping[str, Any]], Collection[str]]
    """The names of the prompts that a judge with these settings sends."""


def new_spec(
    method: str, client: ModelClient, settings: dict[str, Any], prompts: Mapping[str, Prompt]
) -> JudgeSpec:
    in_use = method_named(method).prompts_in_use(settings)
    # Through JSON, so that it equals the same spec read from a run folder.
    options, settings = json.loads(json.dumps([client.backend.identity, settings]))
    return JudgeSpec(
        method=method,
        model=options.pop("model"),
        model_options=options,
        settings=settings,
        prompts={name: prompt.text for name, prompt in prompts.items() if name in in_use},
    )


def judge_factory(create: Callable[Keywords, Graph]) -> Callable[Keywords, Graph]:
    """Record which keywords the caller gave, since a default's value cannot tell."""

    @wraps(create)
    def recording(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Graph:
        judge = create(*arguments, **keywords)
        given = {name: value for name, value in keywords.items() if value is not None}
        require_source(judge).explicit.update(given)
        return judge

    return recording


def source_of(judge: Judge) -> JudgeSource | None:
    """None for a Runnable that no factory of ours made."""
    builder = builder_of(judge)
    return builder.source if builder and isinstance(builder.source, JudgeSource) else None


def require_source(judge: Judge, needed_by: str = "A run folder") -> JudgeSource:
    if (source := source_of(judge)) is None:
        raise InputError(
            f"{needed_by} needs to know the judge's settings. Give a judge as a factory such as "
            "create_bsm_judge returns it."
        )
    return source
