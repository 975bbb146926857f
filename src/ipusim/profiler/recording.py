"""The harvests of all chips, as the records of a profile."""

from collections.abc import Iterator, Sequence

import numpy as np

from ipusim.arch import timing
from ipusim.arrays import Ints, ints, join
from ipusim.executable import steps
from ipusim.executable.model import Executable
from ipusim.executable.tile_image import TileImage
from ipusim.executable.timing import Exchange, HostTrip, OnTile, Timing
from ipusim.machine.state.records import SUPERVISOR
from ipusim.profile import Profile, records
from ipusim.profiler.harvest import Harvest, Tallies
from ipusim.profiler.listing import Listing
from ipusim.profiler.memory import layouts

_KINDS = {steps.Compute: "compute set", steps.Move: "copy", steps.CrossMove: "copy"} | dict.fromkeys(
    (steps.Transfer, steps.Fetch, steps.Store, steps.HostCall), "stream"
)
_UNLISTED = "(code written at run time)"
_WORKERS, _SUPERVISORS = range(2)


def profile_of(executable: Executable, harvests: Sequence[Harvest]) -> Profile:
    return Profile(lambda: _Records(executable, harvests).recording())


class _Records:
    def __init__(self, executable: Executable, harvests: Sequence[Harvest]) -> None:
        self._executable = executable
        self._harvests = harvests
        self._first = harvests[0]  # All chips take the same steps.
        self._busy = {step: join([each.steps[step].busy for each in harvests]) for step in self._first.steps}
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

    def _tallies(self) -> Iterator[tuple[TileImage, Tallies]]:
        for tallies in (each for harvest in self._harvests for each in harvest.tallies):
            linked = self._executable.memory.image_of(int(tallies.tiles[0]))
            assert linked
            yield linked, tallies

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
            )

    def _vertex_records(self) -> tuple[list[records.Vertices], Ints]:
        """With the index of each vertex's record."""
        table = self._executable.vertices
        found: list[records.Vertices] = []
        homes = np.zeros(len(table), np.int64)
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

    def _cycles_spent(self) -> Ints:
        """By the workers and by the supervisor of each tile."""
        spent = np.zeros((2, self._executable.target.num_tiles), np.int64)
        np.add.at(spent[_WORKERS], self._executable.vertices.tile, self._vertex_cycles[_WORKERS])
        for number, busy in self._busy.items():
            if isinstance(self._executable.steps[number], steps.Compute):
                spent[_SUPERVISORS] += busy
        return spent

    def _count_records(self, listing: Listing) -> Iterator[records.Counts]:
        unlisted, spent = listing.add_unlisted(_UNLISTED), self._cycles_spent()
        for linked, (tiles, counts, _) in self._tallies():
            entered, extra, supervised, supervisor_cycles = counts.transpose(2, 0, 1)
            runs, origin = entered.cumsum(axis=1), linked.code_range.start
            ran = (runs | supervised).any(axis=0)
            parts = [
                each
                for each in linked.image.code
                if ran[(each.address - origin) // 4 : (each.end - origin) // 4].any()
            ]
            listed = [pair for part in parts for pair in listing.add(linked.image, part)]
            addresses, indices = ints(listed).reshape(-1, 2).T
            rows, indices = (addresses - origin) // 4, np.append(indices, unlisted)
            roles = {
                _WORKERS: (runs, runs * timing.SLOT + extra),
                _SUPERVISORS: (supervised, supervisor_cycles),
            }
            for role, (count, cycles) in roles.items():
                # A step that was cut short has counts, but no cost.
                rest = np.maximum(spent[role, tiles] - cycles[:, rows].sum(axis=1), 0)
                table = np.column_stack([count[:, rows], np.zeros_like(rest), cycles[:, rows], rest])
                alike: dict[bytes, list[int]] = {}
                for tile, row in zip(tiles.tolist(), table, strict=True):
                    alike.setdefault(row.tobytes(), []).append(tile)
                for key, numbers in alike.items():
                    columns = np.frombuffer(key, np.int64).reshape(2, -1)
                    if len(used := np.flatnonzero(columns.any(axis=0))):
                        yield records.Counts(
                            numbers, role == _SUPERVISORS, indices[used].tolist(), *columns[:, used].tolist()
                        )

    def _stacks(self) -> records.Stacks:
        stacks = records.Stacks([], [], [], [], [])
        for linked, (tiles, _, depths) in self._tallies():
            stacks.tiles.extend(tiles.tolist())
            stacks.worker_used.extend(depths[:, :SUPERVISOR].max(axis=1).tolist())
            stacks.supervisor_used.extend(depths[:, SUPERVISOR].tolist())
            stacks.worker_size.extend([len(linked.worker_stacks[0])] * len(tiles))
            stacks.supervisor_size.extend([len(linked.supervisor_stack)] * len(tiles))
        return stacks

    def _timeline(self, homes: Ints) -> records.Timeline:
        index = {number: index for index, number in enumerate(self._first.steps)}
        spans = np.concatenate(
            [np.zeros((0, 5), np.int64), *(rows for each in self._harvests for rows in each.spans)]
        )
        spans[:, -1] = homes[spans[:, -1]]
        listed = [[index[number], *rest] for number, *rest in self._first.timeline]
        return records.Timeline(listed, spans.tolist(), all(each.is_complete for each in self._harvests))

    def recording(self) -> records.Recording:
        target = self._executable.target
        listing = Listing(target.arch)
        vertices, homes = self._vertex_records()
        counts = list(self._count_records(listing))
        return records.Recording(
            arch=target.arch,
            tile_count=target.num_tiles,
            fits=True,
            steps=list(self._step_records()),
            vertices=vertices,
            instructions=listing.instructions,
            counts=counts,
            sources=listing.sources,
            layouts=layouts(self._executable.memory),
            stacks=self._stacks(),
            timeline=self._timeline(homes),
        )
