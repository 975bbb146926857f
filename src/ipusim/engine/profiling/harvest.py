"""The counts of one run, and the records that they become."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import timing
from ipusim.arch.memory import TILE_STRIDE
from ipusim.engine import steps
from ipusim.engine.build import Build
from ipusim.engine.profiling.listing import Listing
from ipusim.engine.profiling.memory import layouts
from ipusim.engine.system import Linked
from ipusim.engine.transfers import Cost
from ipusim.graph.runs import Ints, ints, segment_of
from ipusim.machine.state import SUPERVISOR
from ipusim.profile import records

TIMELINE_STEPS, TIMELINE_SPANS = 20_000, 400_000  # The spans are shared out among the tiles.
_KINDS = {steps.Compute: "compute set", steps.Move: "copy", steps.Transfer: "stream"}
_UNLISTED = "(code written at run time)"


class _StepTotals:
    def __init__(self, number: int, tiles: int) -> None:
        self.number, self.runs, self.parts = number, 0, (0, 0, 0)
        self.busy = np.zeros(tiles, np.int64)


class Harvest:
    def __init__(self, build: Build, origin: int) -> None:
        self._build, self._origin, self.finished = build, origin, False
        self.tallies: list[tuple[Linked, Ints, Ints, NDArray[np.uint32]]] = []  # With tiles and stack depths.
        self._steps: dict[steps.Step, _StepTotals] = {}
        self._timeline: list[list[int]] = []
        self._spans: list[Ints] = []
        self._spans_seen = np.zeros(build.target.num_tiles, np.int64)
        self._span_allowance = TIMELINE_SPANS // build.target.num_tiles
        self._vertex_cycles = np.zeros(
            (2, len(build.wiring.tile)), np.int64
        )  # Of workers, and of supervisors.
        states = build.wiring.tile * TILE_STRIDE + build.state_address
        self._by_state = np.argsort(states)
        self._states = states[self._by_state]

    def add_step(self, step: steps.Step, start: int, cost: Cost) -> None:
        if step not in self._steps:
            self._steps[step] = _StepTotals(len(self._steps), self._build.target.num_tiles)
        totals = self._steps[step]
        totals.runs += 1
        totals.parts = (
            totals.parts[0] + cost.compute,
            totals.parts[1] + cost.exchange,
            totals.parts[2] + cost.sync,
        )
        if cost.busy is not None:
            totals.busy[cost.tiles] += cost.busy
        if len(self._timeline) <= TIMELINE_STEPS:
            self._timeline.append(
                [totals.number, start - self._origin, cost.compute, cost.exchange, cost.sync]
            )

    def add_spans(self, tiles: Ints, spans: NDArray[Any]) -> None:
        """`tiles` ascend."""
        vertex = self._by_state[segment_of(self._states, tiles * TILE_STRIDE + spans["state"])]
        start, cycles = ints(spans["start"]) - self._origin, ints(spans["end"] - spans["start"])
        np.add.at(self._vertex_cycles, (ints(spans["context"] == SUPERVISOR), vertex), cycles)
        rank = self._spans_seen[tiles] + np.arange(len(tiles)) - np.searchsorted(tiles, tiles)
        self._spans_seen += np.bincount(tiles, minlength=len(self._spans_seen))
        self._spans.append(
            np.column_stack([tiles, spans["context"], start, cycles, vertex])[rank < self._span_allowance]
        )

    def _step_records(self) -> Iterator[records.Step]:
        for step, totals in self._steps.items():
            tiles = np.flatnonzero(totals.busy)
            vertices = step.vertices if isinstance(step, steps.Compute) else range(0)
            workers = int(self._vertex_cycles[0, vertices.start : vertices.stop].sum())
            kind, busy = _KINDS.get(type(step), "control"), totals.busy[tiles].tolist()
            yield records.Step(step.name, kind, totals.runs, *totals.parts, tiles.tolist(), busy, workers)

    def _vertex_records(self) -> tuple[list[records.Vertices], Ints]:
        """With the index of each vertex's record."""
        wiring, found = self._build.wiring, list[records.Vertices]()
        homes = np.zeros(len(wiring.tile), np.int64)
        for step, totals in self._steps.items():
            members = ints(step.vertices if isinstance(step, steps.Compute) else ())
            for kind in np.unique(wiring.kind[members]).tolist():
                group = members[wiring.kind[members] == kind]
                homes[group], cycles = len(found), self._vertex_cycles[:, group].tolist()
                found.append(
                    records.Vertices(
                        wiring.classes[kind].name, totals.number, wiring.tile[group].tolist(), *cycles
                    )
                )
        return found, homes

    def _count_records(self, listing: Listing) -> Iterator[records.Counts]:
        build, unlisted = self._build, listing.add_unlisted(_UNLISTED)
        spent = np.zeros((2, build.target.num_tiles), np.int64)
        np.add.at(spent[0], build.wiring.tile, self._vertex_cycles[0])
        for step, totals in self._steps.items():
            spent[1] += totals.busy * isinstance(step, steps.Compute)
        for linked, tiles, tallies, _ in self.tallies:
            entered, extra, supervised, supervisor_cycles = tallies.transpose(2, 0, 1)
            runs, origin = entered.cumsum(axis=1), linked.spans[0][0]
            ran = (runs | supervised).any(axis=0)
            listed = [
                pair
                for section, (start, data) in zip(linked.image.sections, linked.image.segments, strict=True)
                if section.kind == "code" and ran[(start - origin) // 4 :][: len(data) // 4].any()
                for pair in listing.add_section(linked.image, start, data)
            ]
            addresses, indices = ints(listed).reshape(-1, 2).T
            rows, indices = (addresses - origin) // 4, np.append(indices, unlisted)
            for role, (count, cycles) in enumerate(
                ((runs, runs * timing.SLOT + extra), (supervised, supervisor_cycles))
            ):
                rest = spent[role, tiles] - cycles[:, rows].sum(axis=1)
                table = np.column_stack([count[:, rows], 0 * rest, cycles[:, rows], rest])
                alike: dict[bytes, list[int]] = {}
                for tile, row in zip(tiles.tolist(), table, strict=True):
                    alike.setdefault(row.tobytes(), []).append(tile)
                for key, numbers in alike.items():
                    columns = np.frombuffer(key, np.int64).reshape(2, -1)
                    if len(used := np.flatnonzero(columns.any(axis=0))):
                        yield records.Counts(
                            numbers, bool(role), indices[used].tolist(), *columns[:, used].tolist()
                        )

    def _stacks(self) -> records.Stacks:
        stacks = records.Stacks([], [], [], [], [])
        for linked, tiles, _, depths in self.tallies:
            stacks.tiles.extend(tiles.tolist())
            stacks.worker_used.extend(depths[:, :SUPERVISOR].max(axis=1).tolist())
            stacks.supervisor_used.extend(depths[:, SUPERVISOR].tolist())
            stacks.worker_size.extend([len(linked.worker_stacks[0])] * len(tiles))
            stacks.supervisor_size.extend([len(linked.supervisor_stack)] * len(tiles))
        return stacks

    def recording(self) -> records.Recording:
        target, listing, (vertices, homes) = (
            self._build.target,
            Listing(self._build.target.arch),
            self._vertex_records(),
        )
        counts, spans = (
            list(self._count_records(listing)),
            np.concatenate([np.zeros((0, 5), np.int64), *self._spans]),
        )
        spans[:, -1] = homes[spans[:, -1]]
        complete = len(self._timeline) <= TIMELINE_STEPS and self._spans_seen.max() <= self._span_allowance
        return records.Recording(
            arch=target.arch,
            tile_count=target.num_tiles,
            fits=True,
            steps=list(self._step_records()),
            vertices=vertices,
            instructions=listing.instructions,
            counts=counts,
            sources=listing.sources,
            layouts=layouts(self._build),
            stacks=self._stacks(),
            timeline=records.Timeline(self._timeline[:TIMELINE_STEPS], spans.tolist(), bool(complete)),
        )
