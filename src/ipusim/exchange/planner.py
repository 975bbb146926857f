"""A plan, and the two ways to run it: on a bare chip, and as a compute set of a graph."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.arch.memory import FETCH_AHEAD
from ipusim.exchange.messages import Message, PlanError, Span, Traffic, elements
from ipusim.exchange.rows import SIT_OUT, duration, encode_row
from ipusim.exchange.schedule import schedule_traffic
from ipusim.exchange.vertices import add_compute_set

_ROW_ALIGNMENT = 8


class Plan:
    """The rows that deliver a set of messages after one barrier. Made by `plan`.

    `rows` has the machine code of each tile that takes part, and `cycles` the length of the longest row.
    """

    def __init__(self, traffic: Traffic, wide: bool = False) -> None:
        self._traffic = traffic
        timelines = schedule_traffic(traffic, wide)
        self.rows = {tile: np.array(encode_row(timeline), np.uint32) for tile, timeline in timelines.items()}
        self.cycles = max(map(duration, timelines.values()), default=0)

    def __repr__(self) -> str:
        return (
            f"<Plan of {len(self._traffic.transfers)} messages, {len(self.rows)} tiles, {self.cycles} cycles>"
        )

    def row(self, tile: int) -> NDArray[np.uint32]:
        """The row of any tile: one that takes no part sits the barrier out."""
        return self.rows[tile] if tile in self.rows else np.array(SIT_OUT, np.uint32)

    def load(self, chip: Any, address: int = memory.BASE) -> dict[int, int]:
        """Write each row at `address` on its tile of a `Chip`, and return what `chip.call` takes."""
        self._check_tiles(chip.target.tiles)
        if not isinstance(address, numbers.Integral) or address % _ROW_ALIGNMENT:
            raise PlanError(f"a row must begin at a multiple of {_ROW_ALIGNMENT} bytes, not at {address!r}")
        for tile in self.rows:
            self._check_place(tile, address)
        for tile, row in self.rows.items():
            chip.tile(tile).write(address, row)
        return dict.fromkeys(self.rows, address)

    def add_to(self, graph: Any, source: Any, destination: Any, name: str = "exchange") -> Any:
        """Add a compute set that runs this relative plan to a `Graph`, and return it.

        On tile `t`, addresses count from the start of `source[t]` and of `destination[t]`.
        """
        if not self._traffic.relative:
            raise PlanError("a graph chooses its own addresses: give offsets, and plan with relative=True")
        self._check_tiles(graph.target.tiles)
        return add_compute_set(graph, name, self._traffic, self.rows, source, destination)

    def _check_tiles(self, count: int) -> None:
        if (last := max(self.rows, default=0)) >= count:
            raise PlanError(f"the plan uses tile {last}, but the target has tiles 0 to {count - 1}")

    def _check_place(self, tile: int, address: int) -> None:
        stop = address + self.rows[tile].nbytes
        if address < memory.BASE or stop > memory.INTERLEAVED_BASE:
            raise PlanError(
                f"the row of tile {tile}, {address:#x} to {stop:#x}, is not within executable memory, "
                f"{memory.BASE:#x} to {memory.INTERLEAVED_BASE:#x}"
            )
        if self._traffic.relative:
            return
        fetched = elements([Span(address, stop + FETCH_AHEAD, 0)])
        data = self._traffic.reads.get(tile, []) + self._traffic.writes.get(tile, [])
        if fetched & elements(data):
            number = next(span.message for span in data if fetched & elements([span]))
            raise PlanError(
                f"at {address:#x} the row of tile {tile} shares a memory element with the data of "
                f"message {number}; load it at another address"
            )


def plan(messages: Iterable[Message], *, relative: bool = False, wide: bool = False) -> Plan:
    """Time the rows that deliver `messages` after one barrier.

    With `relative`, addresses count from `$OUTGOING_BASE` and `$INCOMING_BASE`, and on each tile the words
    sent and the words received must lie in different memory elements. `Plan.add_to` arranges both.
    With `wide`, a message of 128 words or more to pairs of partner tiles goes as 64-bit items, if all its
    addresses are multiples of 8.
    """
    return Plan(Traffic(messages, relative), wide)
