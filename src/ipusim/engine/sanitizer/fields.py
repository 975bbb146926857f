"""What a compute set may touch: opened before its step, inspected and closed after it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.engine.arrays import reach_before
from ipusim.engine.build import Build
from ipusim.engine.chips import Chips
from ipusim.engine.sanitizer.extents import INPUT, MEMBER, OUTPUT, SHARED, access_of_rows
from ipusim.engine.state import Bytes
from ipusim.engine.steps import Compute
from ipusim.graph.runs import Ints, segment_of, starts_of
from ipusim.machine import transfers
from ipusim.machine.probes.layout import Access
from ipusim.machine.probes.shadows import Shadows

Runs = tuple[Ints, Ints]  # Chip addresses and sizes.


class Planes:
    """The shadows of all chips, as one row of tiles."""

    def __init__(self, chips: Chips) -> None:
        self._chips = chips
        self.shadows: Sequence[Shadows] = [Shadows(chip.storage) for chip in chips.chips]

    def _parts(self, runs: Runs) -> Iterator[tuple[Shadows, Ints, Ints, Any]]:
        for chip, addresses, sizes, which in self._chips.spread(*runs) if len(runs[0]) else ():
            yield self.shadows[self._chips.chips.index(chip)], addresses, sizes, which

    def fill(self, plane: str, runs: Runs, byte: int) -> None:
        for shadows, addresses, sizes, _ in self._parts(runs):
            transfers.fill(shadows.storage, addresses, sizes, byte, shadows.planes[plane])

    def write(self, plane: str, runs: Runs, data: Bytes) -> None:
        for shadows, addresses, sizes, which in self._parts(runs):
            transfers.write(shadows.storage, addresses, sizes, data[which], shadows.planes[plane])

    def read(self, plane: str, runs: Runs) -> Bytes:
        data = np.empty(runs[1].sum(), np.uint8)
        for shadows, addresses, sizes, which in self._parts(runs):
            data[which] = transfers.read(shadows.storage, addresses, sizes, shadows.planes[plane])
        return data


class Fields:
    def __init__(self, build: Build, step: Compute, planes: Planes) -> None:
        self._planes, wiring = planes, build.wiring
        rows = np.flatnonzero((wiring.row_step == step.number) & (wiring.row_bytes > 0))
        starts, sizes = wiring.row_tile[rows] * TILE_STRIDE + build.row_address[rows], wiring.row_bytes[rows]
        written, read = wiring.row_written[rows], wiring.row_read[rows]
        self._inputs, self._outputs = ((starts[which], sizes[which]) for which in (~written, written))
        is_member = access_of_rows(wiring)[rows] == MEMBER
        self._members = starts[is_member], sizes[is_member]
        launches = np.flatnonzero(build.states.step == step.number)
        self._states = step.tiles * TILE_STRIDE + step.tables, build.states.size[launches]
        first = self._outputs[0] // 4 * 4
        self._output_words = first, (sum(self._outputs) - first + 3) // 4 * 4
        # An output starts without a value, unless the same memory is also connected as an input.
        order = np.argsort(starts[read], kind="stable")
        reach = np.append(reach_before((starts + sizes)[read][order]), (starts + sizes)[read].max(initial=0))
        fresh = ~read & (reach[np.searchsorted(starts[read][order], starts + sizes)] <= starts)
        self._fresh = starts[fresh], sizes[fresh]
        self._before = np.zeros(0, np.uint8)

    def open(self) -> None:
        for runs, access in ((self._states, SHARED), (self._inputs, INPUT), (self._outputs, OUTPUT)):
            self._planes.fill("access", runs, access)
        self._planes.fill("access", self._members, MEMBER)
        self._before = self._planes.read("poison", self._outputs)
        self._planes.fill("poison", self._fresh, 0xFF)

    def spoiled_outputs(self) -> tuple[Ints, Ints]:
        """The chip address and label of the first poisoned byte in each word that a store poisoned."""
        labels = self._planes.read("labels", self._output_words).view(np.uint32)
        places, offsets = np.flatnonzero(labels) * 4, starts_of(self._output_words[1])
        run = segment_of(offsets, places)
        words = self._output_words[0][run] + places - offsets[run], np.full(len(places), 4)
        inside = self._planes.read("access", words) & Access.OUTPUT != 0
        spoiled = (inside & (self._planes.read("poison", words) != 0)).reshape(-1, 4)
        found = spoiled.any(axis=1)
        return (words[0] + spoiled.argmax(axis=1))[found], labels[places // 4][found].astype(np.int64)

    def close(self) -> None:
        """What was left unwritten keeps its value, and what has been reported is not reported again."""
        self._planes.write("poison", self._outputs, self._planes.read("poison", self._outputs) & self._before)
        self._planes.fill("labels", self._output_words, 0)
        for runs in (self._states, self._inputs, self._outputs):
            self._planes.fill("access", runs, 0)
        self._before = np.zeros(0, np.uint8)
