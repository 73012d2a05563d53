"""The builder of all our graphs: checked input, a fixed output, and private state between."""

from typing import Annotated, Any, get_type_hints

from langchain_core.runnables import RunnableBinding
from langgraph.channels import EphemeralValue
from langgraph.config import get_config
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer
from pydantic import BaseModel, create_model
from typing_extensions import TypedDict

from langgraph_jury.errors import InputError
from langgraph_jury.graph.steps import progress_writer
from langgraph_jury.records import validated

Graph = CompiledStateGraph[Any, Any, Any, Any]
Builder = StateGraph[Any, Any, Any, Any]
State = dict[str, Any]

_THREADS = 128
"""Threads for the parallel nodes of a sync run. They only wait: each model has its own limit."""
_OPTIONAL_INPUTS = ("context", "messages", "metadata")


def collect(kept: list[Any], new: list[Any] | None) -> list[Any]:
    """A reducer that gathers parallel results. None empties it, for the next run on a thread."""
    return [] if new is None else kept + new


class GraphBuilder(StateGraph[Any, Any, Any, Any]):
    """Adds a checked input and a fixed output to the `state` that a graph declares.

    A compiled graph keeps it as `builder`. `source` is what its factory made it from.
    """

    def __init__(
        self,
        state: type,
        given: type[BaseModel],
        result: type[BaseModel],
        source: object,
        output_key: str | None,
    ) -> None:
        private = get_type_hints(state, include_extras=True)
        # An `output_key` may take the name of these optional inputs, which are then not read.
        taken = [name for name in (*given.model_fields, *private) if name not in _OPTIONAL_INPUTS]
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
        if "messages" in given.model_fields and output_key != "messages":
            # A graph that reads a chat also replies to it.
            output = create_model(output.__name__, __base__=output, messages=(list[Any], []))
        # Input and output last one step, so that the next run on a thread does not see them.
        passing = dict.fromkeys(
            (*given.model_fields, *output.model_fields), Annotated[Any, EphemeralValue]
        )
        make: Any = TypedDict
        whole = make(state.__name__, passing | private, total=False)
        super().__init__(whole, input_schema=given, output_schema=output)
        self.name = ""

    def read(self, state: State) -> State:
        """The run's input, checked and made plain."""
        fields = {name: state[name] for name in self.given.model_fields if name in state}
        fields.pop(self.output_key or "", None)
        return validated(self.given, fields).model_dump()

    def report(self, event: str, /, **fields: Any) -> None:
        """Write an event to the `custom` stream."""
        progress_writer(get_config())({"event": event, "graph": self.name, **fields})

    def write(self, result: State) -> State:
        """The last node's update."""
        plain = self.result.model_validate(result).model_dump()
        self.report("result", **plain)
        return {self.output_key: plain} if self.output_key else plain

    def finish(self, name: str, checkpointer: Checkpointer) -> Graph:
        self.name = name
        compiled = self.compile(name=name, checkpointer=checkpointer)
        return compiled.with_config(max_concurrency=_THREADS)


def builder_of(graph: object) -> GraphBuilder | None:
    """None for anything but one of our graphs."""
    if isinstance(graph, RunnableBinding):
        return builder_of(graph.bound)
    if isinstance(graph, CompiledStateGraph) and isinstance(graph.builder, GraphBuilder):
        return graph.builder
    return None


def result_of(graph: Any, output: State) -> State:
    """A graph's result, whether or not it was made with an `output_key`."""
    builder = builder_of(graph)
    key = builder.output_key if builder else None
    return dict(output.get(key, output) if key else output)
