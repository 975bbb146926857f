"""The counts of one run on one chip, as plain data."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arrays import Ints

TIMELINE_STEPS = 20_000
TIMELINE_SPANS = 400_000  # They are shared out among the tiles.


@dataclass
class StepTotals:
    busy: Ints  # For each tile of the chip.
    runs: int = 0
    compute: int = 0
    exchange: int = 0
    sync: int = 0
    host: int = 0


class Tallies(NamedTuple):
    """Of the tiles that share an image."""

    tiles: Ints
    counts: Ints  # For each tile and word of code: the fields of a `TALLY`.
    stack_depths: NDArray[np.uint32]  # For each tile and context.


@dataclass
class Harvest:
    vertices: Ints  # Those of this chip.
    vertex_cycles: Ints  # For each of them: a row for workers, and one for supervisors.
    steps: dict[int, StepTotals] = field(default_factory=dict)  # In the order in which they first ran.
    timeline: list[list[int]] = field(default_factory=list)  # Step, start, compute, exchange, sync.
    spans: list[Ints] = field(default_factory=list)  # Rows of tile, context, start, cycles, vertex.
    tallies: list[Tallies] = field(default_factory=list)
    is_complete: bool = True  # Whether the timeline and the spans cover the whole run.

    @property
    def cycles(self) -> int:
        return sum(each.compute + each.exchange + each.sync for each in self.steps.values())

    def add(self, later: "Harvest") -> None:
        """Take in the counts of later runs on the same chip, as if they had followed at once."""
        elapsed = self.cycles
        self.vertex_cycles += later.vertex_cycles
        for step, more in later.steps.items():
            totals = self.steps.setdefault(step, StepTotals(np.zeros_like(more.busy)))
            totals.busy += more.busy
            totals.runs += more.runs
            totals.compute += more.compute
            totals.exchange += more.exchange
            totals.sync += more.sync
            totals.host += more.host
        self.tallies = [
            Tallies(own.tiles, own.counts + more.counts, np.maximum(own.stack_depths, more.stack_depths))
            for own, more in zip(self.tallies, later.tallies, strict=True)
        ]
        span_count = sum(map(len, [*self.spans, *later.spans]))
        has_room = len(self.timeline) + len(later.timeline) <= TIMELINE_STEPS and span_count <= TIMELINE_SPANS
        if self.is_complete and has_room:
            self.timeline += [[step, start + elapsed, *costs] for step, start, *costs in later.timeline]
            self.spans += [rows + np.array([0, 0, elapsed, 0, 0]) for rows in later.spans]
        self.is_complete &= has_room and later.is_complete
