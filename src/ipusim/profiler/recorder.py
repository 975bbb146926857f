"""Runs one chip under the profiler. During a run it only keeps counts; the records are made on demand."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arrays import Ints, ints, segment_of
from ipusim.executable.steps import Compute, Repeat, Undefine, While
from ipusim.machine.core.probe import Probe
from ipusim.machine.probes.counter import Counter
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import SUPERVISOR
from ipusim.machine.state.tile import Context
from ipusim.profiler.harvest import TIMELINE_SPANS, TIMELINE_STEPS, Harvest, Totals
from ipusim.profiler.tallies import Rows, path_of_step
from ipusim.runtime.clocks import Cost
from ipusim.runtime.instrument import Instrument
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.position import Position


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
        attach = functools.partial(loaded.chip.attach_table, Counter)
        self._tallies = attach("tallies", probe_records.TALLY, probe_records.TALLY_SLOTS)
        self._evicted = attach("evicted", probe_records.TALLY, probe_records.MAX_EVICTED)
        frames = probe_records.CONTEXTS * probe_records.MAX_CALL_FRAMES
        self._frames = attach("frames", probe_records.CALL_FRAME, frames)  # Held only to keep its memory.
        self._counts["step_path"] = 1  # For constructors.
        self._spans = attach("spans", probe_records.SPAN, probe_records.MAX_SPANS)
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
        self._span_allowance = TIMELINE_SPANS // max(
            int((self.executable.memory.image_of_tile >= 0).sum()), 1
        )
        self._is_clean = False  # Whether the tallies are all zero.
        self._start_harvest()

    def _start_harvest(self) -> None:
        cycles, depths = (
            np.zeros((2, len(self._vertices)), np.int64),
            np.zeros_like(self._counts["stack_depths"]),
        )
        self._harvest = Harvest(self.loaded.tiles, self._vertices, cycles, depths)
        self._passes: dict[int, tuple[list[int], int]] = {}  # Of each loop, the frame and visit last seen.
        self._origin = self.loaded.chip.cycles
        self._elapsed = 0
        self._spans_seen = np.zeros(len(self.loaded.tiles), np.int64)

    def _take_evicted(self, local: int) -> None:
        counts = self._counts["evicted_count"]
        self._keep(self._evicted[local, : counts[local]].copy(), local)
        counts[local] = 0

    def _keep(self, rows: Rows, local: int) -> None:
        rows["tile"] = local
        self._harvest.tallies.add_raw(rows)

    def _take_tallies(self) -> None:
        for local in np.flatnonzero(self._counts["last_path"]).tolist():
            self._take_evicted(local)
            slots = self._tallies[local]
            used = np.flatnonzero(slots["path"])
            self._keep(slots.take(used), local)
            slots["path"][used] = 0
        self._counts["last_path"] = 0
        self._harvest.stack_depths[:] = self._counts["stack_depths"]
        self._counts["stack_depths"] = 0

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
        harvest.vertex_paths[vertex] = spans["path"]
        rank = self._spans_seen[local] + np.arange(len(local)) - np.searchsorted(local, local)
        self._spans_seen += np.bincount(local, minlength=len(self._spans_seen))
        rows = np.column_stack([tiles, spans["context"], start, cycles, self._vertices[vertex]])
        harvest.spans.append(rows[rank < self._span_allowance])

    def serve(self, tile: int, context: Context) -> bool:
        if self._counts["span_count"][context.tile.id] == probe_records.MAX_SPANS:
            self._take_spans(ints([context.tile.id]))
        self._take_evicted(context.tile.id)
        return True

    def around(self, step: Compute, launch: Callable[[], Ints]) -> Ints:
        self._counts["step_path"] = path_of_step(step)
        return launch()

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

    def _count_passes(self, cost: Cost, position: Position) -> None:
        for frame in position.stack:
            number, visit = frame
            if isinstance(loop := self.executable.steps[number], Repeat | While):
                last_frame, last_visit = self._passes.get(number, (None, 0))
                is_new_pass = loop.is_in_body(visit) and (last_frame is not frame or last_visit != visit)
                self._passes[number] = frame, visit
                self._harvest.loops.setdefault(number, Totals()).add(cost, is_new_pass)

    def after(self, step: int, cost: Cost, position: Position) -> None:
        if isinstance(self.executable.steps[step], Undefine):
            return
        self._count_passes(cost, position)
        harvest, tiles = self._harvest, self.loaded.tiles
        if step not in harvest.steps:
            harvest.steps[step], harvest.busy[step] = Totals(), np.zeros(len(tiles), np.int64)
        harvest.steps[step].add(cost, 1)
        if cost.tiles is not None and cost.busy is not None:
            own = slice(*np.searchsorted(cost.tiles, [tiles.start, tiles.stop]))
            harvest.busy[step][cost.tiles[own] - tiles.start] += cost.busy[own]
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
        self._take_tallies()
        self._is_clean = True
        self._take_spans(np.flatnonzero(self._counts["span_count"]))
        self._harvest.is_complete &= bool(self._spans_seen.max() <= self._span_allowance)
        return self._harvest
