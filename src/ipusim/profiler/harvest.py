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
