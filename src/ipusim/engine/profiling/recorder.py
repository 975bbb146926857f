"""Runs an engine under the profiler. During a run it only keeps counts; the records are made on demand."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.engine.instruments import Instrument
from ipusim.engine.profiling.harvest import Harvest
from ipusim.engine.steps import Step
from ipusim.engine.system import LAUNCH, Linked
from ipusim.engine.transfers import Cost
from ipusim.machine.faults import Fault
from ipusim.machine.probes import layout
from ipusim.machine.state import CODE_WORDS
from ipusim.machine.tile import Context
from ipusim.profile import Profile

if TYPE_CHECKING:
    from ipusim.engine.engine import Engine


class Recorder(Instrument):
    probe, stop = "counter", Fault.SPANS_FULL

    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        self._counts = [chip.storage.tiles["counts"] for chip in self.chips.chips]
        self._tallies = [
            self._attach(number, "tallies", layout.TALLY, CODE_WORDS + 1)
            for number in range(len(self._counts))
        ]
        self._spans = [
            self._attach(number, "spans", layout.SPAN, layout.MAX_SPANS)
            for number in range(len(self._counts))
        ]
        for linked, chip, own in self._groups():
            counts, stacks = self._counts[chip], (*linked.worker_stacks, linked.supervisor_stack)
            launcher = linked.image.symbols[LAUNCH]
            counts["launcher"][own] = (
                launcher,
                next(len(data) for start, data in linked.image.segments if start == launcher),
            )
            counts["stack_tops"][own], counts["stack_sizes"][own] = (
                [each.stop for each in stacks],
                [*map(len, stacks)],
            )
        self._harvest = Harvest(self.build, 0)

    def _attach(self, chip: int, field: str, dtype: np.dtype[np.void], rows: int) -> NDArray[Any]:
        storage = self.chips.chips[chip].storage
        block = storage.attach(self._counts[chip][field], rows * dtype.itemsize)
        return block.view(dtype, len(storage.tiles) * rows).reshape(-1, rows)

    def _groups(self) -> list[tuple[Linked, int, NDArray[np.int64]]]:
        return [
            (linked, first // self.build.target.tiles, tiles[part] - first)
            for linked, tiles in self.build.tiles_by_system.items()
            for _, first, part in self.chips.by_chip(tiles)
        ]

    def _take_tallies(self) -> None:
        for linked, chip, own in self._groups():
            start, code = linked.spans[0]
            rows = slice((start - memory.BASE) // 4, (start + len(code) - memory.BASE) // 4)
            counts, tallies = (
                self._counts[chip],
                self._tallies[chip].view(np.int64).reshape(-1, CODE_WORDS + 1, 4),
            )
            tiles = own + chip * self.build.target.tiles
            self._harvest.tallies.append((linked, tiles, tallies[own, rows], counts["stack_depths"][own]))
            tallies[own, rows], counts["stack_depths"][own] = 0, 0

    def _take_spans(self, chip: int, own: NDArray[np.int64]) -> None:
        counts = self._counts[chip]["span_count"]
        spans = self._spans[chip][own, : counts[own].max(initial=0)]
        used = np.arange(spans.shape[1]) < counts[own, None]
        self._harvest.add_spans(np.repeat(own + chip * self.build.target.tiles, counts[own]), spans[used])
        counts[own] = 0

    def serve(self, tile: int, context: Context) -> bool:
        self._take_spans(tile // self.build.target.tiles, np.array([context.tile.id]))
        return True

    def begin_run(self) -> None:
        if not self._harvest.finished:  # Constructors, or a run that faulted, have left their counts.
            self._take_tallies()
        for counts in self._counts:
            counts["span_count"], counts["open_spans"]["state"] = 0, 0
        self._harvest = Harvest(self.build, self.chips.chips[0].cycles)

    def observe(self, step: Step, perform: Callable[[], Cost]) -> Cost:
        start, cost = self.chips.chips[0].cycles, perform()
        self._harvest.add_step(step, start, cost)
        return cost

    def results(self) -> dict[str, Any]:
        self._take_tallies()
        for chip, counts in enumerate(self._counts):
            self._take_spans(chip, np.flatnonzero(counts["span_count"]))
        self._harvest.finished = True
        return {"profile": Profile(self._harvest.recording)}
