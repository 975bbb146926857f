"""Runs one chip under the profiler. During a run it only keeps counts; the records are made on demand."""

from dataclasses import dataclass

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arrays import Ints, ints, segment_of
from ipusim.executable.steps import Undefine
from ipusim.machine.core.probe import Probe
from ipusim.machine.probes.counter import Counter
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import CODE_WORDS, SUPERVISOR
from ipusim.machine.state.tile import Context
from ipusim.profiler.harvest import TIMELINE_SPANS, TIMELINE_STEPS, Harvest, StepTotals, Tallies
from ipusim.runtime.clocks import Cost
from ipusim.runtime.instrument import Instrument
from ipusim.runtime.loaded_chip import LoadedChip


@dataclass(frozen=True)
class Profiling:
    probe: type[Probe] = Counter
    shadows: int = 0
    spans_runs: bool = False  # Whether counts add up from run to run, until `Recorder.collect` takes them.

    def attach(self, loaded: LoadedChip) -> Instrument:
        return Recorder(loaded, self.spans_runs)


class Recorder(Instrument):
    stop = Fault.SPANS_FULL

    def __init__(self, loaded: LoadedChip, spans_runs: bool = False) -> None:
        super().__init__(loaded)
        self._spans_runs = spans_runs
        self.has_counts = False  # Whether a run has begun since they were last collected.
        self._first = loaded.tiles.start
        self._counts = loaded.chip.state_of(Counter)
        tallies = loaded.chip.attach_table(Counter, "tallies", probe_records.TALLY, CODE_WORDS + 1)
        self._tallies = tallies.view(np.int64).reshape(len(tallies), CODE_WORDS + 1, -1)
        self._spans = loaded.chip.attach_table(Counter, "spans", probe_records.SPAN, probe_records.MAX_SPANS)
        for linked, tiles in loaded.images:
            start = linked.image.symbols[launcher.LAUNCH]
            size = next(len(each.data) for each in linked.image.code if each.address == start)
            stacks = *linked.worker_stacks, linked.supervisor_stack
            own = tiles - self._first
            self._counts["launcher"][own] = start, size
            self._counts["stack_tops"][own] = [each.stop for each in stacks]
            self._counts["stack_sizes"][own] = [len(each) for each in stacks]

        table = self.executable.vertices
        self._vertices = np.flatnonzero((table.tile >= loaded.tiles.start) & (table.tile < loaded.tiles.stop))
        states = (table.tile * memory.TILE_STRIDE + table.state)[self._vertices]
        self._by_state = np.argsort(states)
        self._states = states[self._by_state]
        self._span_allowance = TIMELINE_SPANS // self.executable.target.num_tiles
        self._is_clean = False  # Whether the tallies are all zero.
        self._start_harvest()

    def _start_harvest(self) -> None:
        self._harvest = Harvest(self._vertices, np.zeros((2, len(self._vertices)), np.int64))
        self._origin = self.loaded.chip.cycles
        self._elapsed = 0
        self._spans_seen = np.zeros(len(self.loaded.tiles), np.int64)

    def _take_tallies(self) -> list[Tallies]:
        taken = []
        for linked, tiles in self.loaded.images:
            code, own = linked.code_range, tiles - self._first
            rows = slice((code.start - memory.BASE) // 4, (code.stop - memory.BASE) // 4)
            taken.append(Tallies(tiles, self._tallies[own, rows], self._counts["stack_depths"][own]))
            self._tallies[own, rows] = 0
            self._counts["stack_depths"][own] = 0
        return taken

    def _take_spans(self, own: Ints) -> None:
        """`own` ascends."""
        counts, harvest = self._counts["span_count"], self._harvest
        held = self._spans[own, : counts[own].max(initial=0)]
        spans = held[np.arange(held.shape[1]) < counts[own, None]]
        local = np.repeat(own, counts[own])
        counts[own] = 0
        tiles = local + self._first
        vertex = self._by_state[segment_of(self._states, tiles * memory.TILE_STRIDE + spans["state"])]
        start = ints(spans["start"]) - self._origin
        cycles = ints(spans["end"] - spans["start"])
        np.add.at(harvest.vertex_cycles, (ints(spans["context"] == SUPERVISOR), vertex), cycles)
        rank = self._spans_seen[local] + np.arange(len(local)) - np.searchsorted(local, local)
        self._spans_seen += np.bincount(local, minlength=len(self._spans_seen))
        rows = np.column_stack([tiles, spans["context"], start, cycles, self._vertices[vertex]])
        harvest.spans.append(rows[rank < self._span_allowance])

    def serve(self, tile: int, context: Context) -> bool:
        self._take_spans(ints([context.tile.id]))
        return True

    def begin_run(self) -> None:
        self._counts["open_spans"]["state"] = 0
        if self._spans_runs and self.has_counts:
            return
        self.has_counts = True
        if not self._is_clean:  # Constructors, or a run that faulted, have left their counts.
            self._take_tallies()
        self._is_clean = False
        self._counts["span_count"] = 0
        self._start_harvest()

    def after(self, step: int, cost: Cost) -> None:
        if isinstance(self.executable.steps[step], Undefine):
            return
        harvest, tiles = self._harvest, self.loaded.tiles
        if step not in harvest.steps:
            harvest.steps[step] = StepTotals(np.zeros(len(tiles), np.int64))
        totals = harvest.steps[step]
        totals.runs += 1
        totals.compute += cost.compute
        totals.exchange += cost.exchange
        totals.sync += cost.sync
        totals.host += cost.host
        if cost.tiles is not None and cost.busy is not None:
            own = slice(*np.searchsorted(cost.tiles, [tiles.start, tiles.stop]))
            totals.busy[cost.tiles[own] - tiles.start] += cost.busy[own]
        if len(harvest.timeline) < TIMELINE_STEPS:
            harvest.timeline.append([step, self._elapsed, cost.compute, cost.exchange, cost.sync])
        else:
            harvest.is_complete = False
        self._elapsed += cost.total

    def report(self) -> Harvest | None:
        return None if self._spans_runs else self._take_harvest()

    def collect(self) -> Harvest | None:
        return self._take_harvest() if self.has_counts else None

    def _take_harvest(self) -> Harvest:
        self.has_counts = False
        self._harvest.tallies = self._take_tallies()
        self._is_clean = True
        self._take_spans(np.flatnonzero(self._counts["span_count"]))
        self._harvest.is_complete &= bool(self._spans_seen.max() <= self._span_allowance)
        return self._harvest
