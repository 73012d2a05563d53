"""The outside that all our graphs share: input, output, and a record of how each was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer
from pydantic import BaseModel, create_model
from typing_extensions import TypedDict

from langgraph_jury.errors import InputError
from langgraph_jury.graph.prompting import Prompt
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import validated

Graph = CompiledStateGraph[Any, Any, Any, Any]
Builder = StateGraph[Any, Any, Any, Any]
State = dict[str, Any]

_THREADS = 128
"""Parallel nodes of a sync run. They only wait: the model's own limit is the one that counts."""


def collect(kept: list[Any], new: list[Any] | None) -> list[Any]:
    """A reducer that gathers parallel results. None empties it, for the next run on a thread."""
    return [] if new is None else kept + new


Collected = Annotated[list[Any], collect]


def state_type(name: str, fields: Mapping[str, Any]) -> Any:
    make: Any = TypedDict
    return make(name, dict(fields), total=False)


@dataclass(frozen=True)
class Recipe:
    """What decides a graph's results."""

    client: ModelClient | None
    settings: dict[str, Any] = field(default_factory=dict)
    """Plain JSON data."""
    prompts: Mapping[str, Prompt] = field(default_factory=dict)
    seats: Mapping[str, Any] = field(default_factory=dict)
    """The client or the agent of each reviewer that was given, by name."""


class GraphBuilder(StateGraph[Any, Any, Any, Any]):
    """A builder with narrow input and output. Compiled graphs keep it as `builder`."""

    def __init__(
        self,
        given: type[BaseModel],
        result: type[BaseModel],
        private: Mapping[str, Any],
        source: object,
        output_key: str | None,
    ) -> None:
        taken = [*given.model_fields, *private]
        if output_key is not None and not (
            isinstance(output_key, str)
            and output_key[:1].isalpha()
            and not {":", "|"} & set(output_key)
            and output_key not in taken
        ):
            raise InputError(
                f"output_key is {output_key!r}. Give a plain name other than {', '.join(taken)}."
            )
        self.given, self.result, self.source, self.output_key = given, result, source, output_key
        wrapped: dict[str, Any] = {output_key: (result, ...)} if output_key else {}
        output = create_model(f"Keyed{result.__name__}", **wrapped) if wrapped else result
        # These last one step, so that nothing of one run is seen by the next on its thread.
        passing = dict.fromkeys(
            (*given.model_fields, *output.model_fields), Annotated[Any, EphemeralValue]
        )
        super().__init__(
            state_type("State", passing | dict(private)), input_schema=given, output_schema=output
        )

    def read(self, state: State) -> State:
        """The run's input, checked and made plain."""
        fields = {name: state[name] for name in self.given.model_fields if name in state}
        return validated(self.given, fields).model_dump()

    def write(self, result: State) -> State:
        """The last node's update."""
        plain = self.result.model_validate(result).model_dump()
        return {self.output_key: plain} if self.output_key else plain

    def finish(self, name: str, checkpointer: Checkpointer) -> Graph:
        compiled = self.compile(name=name, checkpointer=checkpointer)
        return compiled.with_config(max_concurrency=_THREADS)


def result_of(graph: Any, output: State) -> State:
    """A graph's result, whether or not it was made with an `output_key`."""
    key = getattr(getattr(graph, "builder", None), "output_key", None)
    return dict(output.get(key, output) if key else output)
