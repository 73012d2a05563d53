"""Shows a graph's progress events in the terminal as they arrive, as a tree."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text
from rich.tree import Tree

from langgraph_jury.cli.console import err
from langgraph_jury.graph.builder import Graph, State
from langgraph_jury.text import one_line


class LiveTree:
    """One run: a branch for each criterion, part or reviewer, and a leaf for each review."""

    def __init__(self, title: str) -> None:
        self.tree = Tree(Spinner("dots", _line(title)), guide_style="dim")
        self._branches: dict[str | None, Tree] = {None: self.tree}

    async def follow(self, graph: Graph, given: State) -> State:
        """Run the graph, and return its result."""
        result: State = {}
        async for event in graph.astream(given, stream_mode="custom"):
            self.add(event)
            result = event
        return {name: value for name, value in result.items() if name not in ("event", "graph")}

    def add(self, event: State) -> None:
        parent = self._branches.get(event.get("parent"), self.tree)
        if (kind := event["event"]) in ("criteria", "reviewers"):
            for each in event[kind]:
                label = _line(each["name"], "bold") + " " + _line(each["description"], "dim")
                self._branches[each["name"]] = parent.add(label)
        elif kind == "review":
            branch = self._branches.get(event["criterion"], parent)
            branch.add(_line(_outcome(event), "red" if event["error"] else ""))


@contextmanager
def showing(trees: Group) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Leaves nothing behind, and writes nothing to a log. Yields a way to clear it for a while."""
    live = Live(trees, console=err, transient=True, redirect_stdout=False, refresh_per_second=8)

    @contextmanager
    def aside() -> Iterator[None]:
        if is_shown := live.is_started:
            live.stop()
        yield
        if is_shown:
            live.start()

    with live if err.is_interactive else nullcontext():
        yield aside


def run_live(title: str, graph: Graph, given: State) -> State:
    shown = LiveTree(title)
    with showing(Group(shown.tree)):
        return asyncio.run(shown.follow(graph, given))


def _line(text: str, style: str = "") -> Text:
    return Text(one_line(text, 300), style, no_wrap=True, overflow="ellipsis")


def _outcome(review: State) -> str:
    if "order" not in review:
        return str(review["answer"] or review["error"])
    reading = f"Layer {review['layer']}, " * (review["layer"] > 1) + review["order"][0].upper()
    if review["error"] or review["score_a"] is None:
        return f"{reading} first: {review['error'] or review['choice'].upper()}"
    return f"{reading} first: A {round(review['score_a'], 2):g}, B {round(review['score_b'], 2):g}"
