"""Which systems and judges may work at the same time, and in which order the others take turns.

Those that share a server take turns, so that none slows another. So does all code in this process,
since one agent may change a setting or a database that the next one reads.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

from langgraph_jury.models.addresses import host_of
from langgraph_jury.models.client import ModelClient
from langgraph_jury.runs.options import Options
from langgraph_jury.systems.loading import System, kind_of_spec

_HERE = "this process"
_LONGEST_TURN = 8
"""In multiples of the answers at once. A turn ends with its slowest answer, so few are best."""


class Turns:
    """`judging` is the judge's models, agents and functions, and `user` the simulated user's."""

    def __init__(
        self, systems: Sequence[System], judging: Iterable[Any], user: Any, options: Options
    ) -> None:
        self._options, self._blocks_begun = options, 0
        judging, clients = list(judging), [each.model and each.model.client for each in systems]
        has_agents = None in clients
        everything = [*clients, *judging, user]
        # Ollama serves one call at a time, and an agent may be calling it unseen.
        self._ollama_is_here = has_agents or any(
            isinstance(each, ModelClient) and each.backend.embedded for each in everything
        )
        lanes: dict[str, list[System]] = {}
        for system, client in zip(systems, clients, strict=True):
            is_served = not client and kind_of_spec(system.identity or "") == "server"
            server = host_of(system.spec) if is_served else self._server_of(client)
            is_alone = options.setup or options.concurrency == 1
            lanes.setdefault(_HERE if is_alone else server, []).append(system)
        self.lanes = list(lanes.values())
        """The systems of one lane take turns."""
        busy = {*lanes, *map(self._server_of, clients + [user] * bool(user))}
        self.judge_is_apart = options.concurrency != 1 and busy.isdisjoint(
            map(self._server_of, judging)
        )

    def _server_of(self, part: Any) -> str:
        if not isinstance(part, ModelClient) or part.backend.embedded:
            return _HERE
        return _HERE if part.backend.is_ollama and self._ollama_is_here else part.backend.server

    def blocks(self, count: int) -> list[list[int]]:
        """The numbers below `count`, in runs of equal blocks, so that all go first equally often.

        The first blocks are small, so that a wrong key or address shows before much is spent.
        """
        numbers, blocks, size = list(range(count)), [], self._options.width
        Random(self._options.seed or 0).shuffle(numbers)
        rotations, start = math.lcm(*map(len, self.lanes)), 0
        while taken := numbers[start : start + size * rotations]:
            blocks += [sorted(taken[first::rotations]) for first in range(rotations)]
            start, size = start + len(taken), min(2 * size, _LONGEST_TURN * self._options.width)
        return blocks

    def of_lanes(self, blocks: Sequence[list[int]]) -> list[Iterator[tuple[System, list[int]]]]:
        """Each lane's turns at these blocks. The next system goes first on each block."""
        begun, self._blocks_begun = self._blocks_begun, self._blocks_begun + len(blocks)

        def turns(lane: list[System]) -> Iterator[tuple[System, list[int]]]:
            for number, block in enumerate(blocks, begun):
                first = number % len(lane)
                yield from ((system, block) for system in lane[first:] + lane[:first])

        return list(map(turns, self.lanes))
