"""The counts of one run on one chip, as plain data."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ipusim.arrays import Ints
from ipusim.profiler.tallies import Tallies
from ipusim.runtime.clocks import Cost

TIMELINE_STEPS = 20_000
TIMELINE_SPANS = 400_000  # They are shared out among the tiles that run code.


@dataclass
class Totals:
    """Of a step or a loop."""

    runs: int = 0  # For a loop, its passes.
    compute: int = 0
    exchange: int = 0
    sync: int = 0
    host: int = 0
    link: int = 0

    def add(self, more: "Totals | Cost", runs: int) -> None:
        self.runs += runs
        self.compute += more.compute
        self.exchange += more.exchange
        self.sync += more.sync
        self.host += more.host
        self.link += more.link


@dataclass
class Harvest:
    tiles: range
    vertices: Ints  # Those of this chip.
    vertex_cycles: Ints  # For each of them: a row for workers, and one for supervisors.
    stack_depths: NDArray[np.uint32]  # For each tile and context.
    steps: dict[int, Totals] = field(default_factory=dict)  # In the order in which they first ran.
    busy: dict[int, Ints] = field(default_factory=dict)  # For each step and tile.
    loops: dict[int, Totals] = field(default_factory=dict)
    timeline: list[list[int]] = field(default_factory=list)  # Step, start, compute, exchange, sync.
    spans: list[Ints] = field(default_factory=list)  # Rows of tile, context, start, cycles, vertex.
    tallies: Tallies = field(default_factory=Tallies)
    vertex_paths: NDArray[np.uint64] = field(init=False)  # With which each began, or 0.
    is_complete: bool = True  # Whether the timeline and the spans cover the whole run.

    def __post_init__(self) -> None:
        self.vertex_paths = np.zeros(len(self.vertices), np.uint64)

    @property
    def cycles(self) -> int:
        return sum(each.compute + each.exchange + each.sync for each in self.steps.values())

    def add(self, later: "Harvest") -> None:
        """Take in the counts of later runs on the same chip, as if they had followed at once."""
        elapsed = self.cycles
        self.vertex_cycles += later.vertex_cycles
        self.vertex_paths |= later.vertex_paths
        self.stack_depths = np.maximum(self.stack_depths, later.stack_depths)
        for own, others in (self.steps, later.steps), (self.loops, later.loops):
            for step, more in others.items():
                own.setdefault(step, Totals()).add(more, more.runs)
        for step, busy in later.busy.items():
            self.busy[step] = self.busy.get(step, 0) + busy
        self.tallies.add(later.tallies.summed())
        span_count = sum(map(len, [*self.spans, *later.spans]))
        has_room = len(self.timeline) + len(later.timeline) <= TIMELINE_STEPS and span_count <= TIMELINE_SPANS
        if self.is_complete and has_room:
            self.timeline += [[step, start + elapsed, *costs] for step, start, *costs in later.timeline]
            self.spans += [rows + np.array([0, 0, elapsed, 0, 0]) for rows in later.spans]
        self.is_complete &= has_room and later.is_complete
