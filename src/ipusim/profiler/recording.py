"""The harvests of all chips, as the records of a profile."""

from collections.abc import Iterator, Sequence

import numpy as np

from ipusim.arrays import Ints, ints, join
from ipusim.executable import steps
from ipusim.executable.model import Executable
from ipusim.executable.timing import Exchange, HostTrip, OnTile, Timing
from ipusim.machine.state.records import SUPERVISOR
from ipusim.profile import Profile, records
from ipusim.profiler.counts import CountRecords
from ipusim.profiler.harvest import Harvest
from ipusim.profiler.listing import Listing
from ipusim.profiler.memory import memory_records
from ipusim.profiler.outline import moments_of, paths_of
from ipusim.profiler.tallies import path_of_step

_KINDS = {steps.Compute: "compute set", steps.Move: "copy", steps.CrossMove: "copy"} | dict.fromkeys(
    (steps.Transfer, steps.Fetch, steps.Store, steps.HostCall), "stream"
)
_WORKERS = 0


def profile_of(executable: Executable, harvests: Sequence[Harvest]) -> Profile:
    return Profile(lambda: _Records(executable, harvests).recording())


class _Records:
    def __init__(self, executable: Executable, harvests: Sequence[Harvest]) -> None:
        self._executable = executable
        self._harvests = harvests
        self._first = harvests[0]  # All chips take the same steps.
        self._busy = {step: join([each.busy[step] for each in harvests]) for step in self._first.steps}
        self._paths = paths_of(executable)
        self._index = {number: index for index, number in enumerate(self._first.steps)}
        self._vertex_cycles = np.zeros((2, len(executable.vertices)), np.int64)
        for harvest in harvests:
            self._vertex_cycles[:, harvest.vertices] = harvest.vertex_cycles

    def _vertices_of(self, number: int) -> Ints:
        step = self._executable.steps[number]
        return (
            np.arange(step.vertices.start, step.vertices.stop)
            if isinstance(step, steps.Compute)
            else ints(())
        )

    def _cycles_in(self, timing: Timing, kind: type[OnTile | Exchange]) -> Ints:
        """For each tile, in the phases of one kind."""
        cycles = np.zeros(self._executable.target.num_tiles, np.int64)
        for phase in timing.phases:
            if isinstance(phase, kind):
                cycles[phase.tiles] += phase.cycles
        return cycles

    def _step_records(self) -> Iterator[records.Step]:
        for number, totals in self._first.steps.items():
            step, tiles = self._executable.steps[number], np.flatnonzero(self._busy[number])
            assert isinstance(step, steps.Action)
            busy, timing = (
                self._busy[number],
                step.timing if isinstance(step, steps.TimedAction) else Timing(),
            )
            computing, rows = (totals.runs * self._cycles_in(timing, kind) for kind in (OnTile, Exchange))
            has_host = any(isinstance(phase, HostTrip) for phase in timing.phases)
            has_links = any(isinstance(phase, Exchange) and phase.crossing for phase in timing.phases)
            yield records.Step(
                name=self._executable.path_of(number),
                kind=_KINDS.get(type(step), "control"),
                runs=totals.runs,
                compute=totals.compute,
                exchange=totals.exchange,
                sync=totals.sync,
                tiles=tiles.tolist(),
                busy=self._busy[number][tiles].tolist(),
                worker_cycles=int(self._vertex_cycles[_WORKERS, self._vertices_of(number)].sum()),
                host=totals.host,
                computing=(busy if isinstance(step, steps.Compute) else computing)[tiles].tolist(),
                hosting=((busy - computing - rows) * has_host)[tiles].tolist(),
                nbytes=timing.nbytes,
                tensors=list(timing.tensors),
                is_estimated=timing.is_estimated,
                path=self._paths[number],
                link=totals.link,
                linking=((busy - computing - rows) * (has_links and not has_host))[tiles].tolist(),
            )

    def _vertex_records(self) -> tuple[list[records.Vertices], Ints]:
        """With the index of each vertex's record, or -1."""
        table = self._executable.vertices
        found: list[records.Vertices] = []
        homes = np.full(len(table), -1)
        for index, number in enumerate(self._first.steps):
            members = self._vertices_of(number)
            for vertex_class in np.unique(table.vertex_class[members]).tolist():
                group = members[table.vertex_class[members] == vertex_class]
                homes[group] = len(found)
                name = table.classes.vertices[vertex_class].name
                found.append(
                    records.Vertices(
                        name, index, table.tile[group].tolist(), *self._vertex_cycles[:, group].tolist()
                    )
                )
        return found, homes

    def _count_records(
        self, listing: Listing, vertices: list[records.Vertices], homes: Ints
    ) -> list[records.Counts]:
        launchers = {
            path_of_step(step): (index, -1)
            for number, index in self._index.items()
            if isinstance(step := self._executable.steps[number], steps.Compute)
        }
        owners = np.column_stack([ints([*(each.step for each in vertices), -1])[homes], homes])
        maker = CountRecords(self._executable, listing)
        found = [each for harvest in self._harvests for each in maker.of(harvest, launchers, owners)]
        return sorted((each for each in found if each.step >= 0), key=lambda each: (each.step, each.tiles[0]))

    def _loops(self) -> list[records.Loop]:
        return [
            records.Loop(
                self._paths[number], each.runs, each.compute, each.exchange, each.sync, each.host, each.link
            )
            for number, each in self._first.loops.items()
        ]

    def _stacks(self) -> records.Stacks:
        stacks = records.Stacks([], [], [], [], [])
        for harvest in self._harvests:
            for linked, tiles in self._executable.memory.tiles_by_image(harvest.tiles):
                depths = harvest.stack_depths[tiles - harvest.tiles.start]
                stacks.tiles.extend(tiles.tolist())
                stacks.worker_used.extend(depths[:, :SUPERVISOR].max(axis=1).tolist())
                stacks.supervisor_used.extend(depths[:, SUPERVISOR].tolist())
                stacks.worker_size.extend([len(linked.worker_stacks[0])] * len(tiles))
                stacks.supervisor_size.extend([len(linked.supervisor_stack)] * len(tiles))
        return stacks

    def _timeline(self, homes: Ints) -> records.Timeline:
        spans = np.concatenate(
            [np.zeros((0, 5), np.int64), *(rows for each in self._harvests for rows in each.spans)]
        )
        spans[:, -1] = homes[spans[:, -1]]
        spans = spans[spans[:, -1] >= 0]  # Those of a step that was cut short have none.
        listed = [[self._index[number], *rest] for number, *rest in self._first.timeline]
        return records.Timeline(listed, spans.tolist(), all(each.is_complete for each in self._harvests))

    def recording(self) -> records.Recording:
        target = self._executable.target
        classes = self._executable.vertices.classes.vertices
        listing = Listing(target.arch, classes)
        vertices, homes = self._vertex_records()
        counts = self._count_records(listing, vertices, homes)
        moments = list(moments_of(self._executable, self._paths, self._index))
        memory = memory_records(self._executable.memory, moments, classes)
        return records.Recording(
            arch=target.arch,
            tile_count=target.num_tiles,
            fits=True,
            steps=list(self._step_records()),
            vertices=vertices,
            instructions=listing.instructions,
            counts=counts,
            sources=listing.sources,
            layouts=memory.layouts,
            stacks=self._stacks(),
            timeline=self._timeline(homes),
            tiles_per_chip=target.tiles,
            loops=self._loops(),
            moments=memory.moments,
            lifetimes=memory.lifetimes,
            titles=memory.titles,
        )
