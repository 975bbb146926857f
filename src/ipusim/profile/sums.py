"""The records of a run, summed at each level.

Steps and tiles are in elapsed cycles. Vertices, functions, lines and instructions are in *thread cycles*: the
time that one worker or the supervisor spent on them, summed over all threads of all tiles.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ipusim.arch.target import WORKERS
from ipusim.profile.records import Allocation, Instruction, Recording, Step

PEAK_FLOP = 128  # Per tile and cycle, with half inputs. Float reaches a quarter of it.


class TileCycles(NamedTuple):
    """The three parts add up to the cycles of the run. `sync` includes waiting for other tiles."""

    tile: int
    compute: int
    exchange: int
    sync: int
    worker_cycles: int


class TileMeans(NamedTuple):
    """Cycles for each tile on average, as Poplar reports them. They add up to those of the run."""

    compute: float
    exchange: float
    host_exchange: float
    waiting: float  # At barriers, for the host, and for the run to end.


class Share(NamedTuple):
    name: str
    worker_cycles: int
    supervisor_cycles: int


class Executed(NamedTuple):
    instruction: Instruction
    supervisor: bool
    runs: int
    cycles: int


class Sums:
    def __init__(self, recording: Recording | Callable[[], Recording]) -> None:
        self._recording = recording

    @functools.cached_property
    def recording(self) -> Recording:
        """The raw records, which are put together on first use."""
        source, self._recording = self._recording, lambda: self.recording
        return source if isinstance(source, Recording) else source()

    # Elapsed cycles

    @property
    def steps(self) -> list[Step]:
        return self.recording.steps

    @property
    def compute_cycles(self) -> int:
        return sum(step.compute for step in self.steps)

    @property
    def exchange_cycles(self) -> int:
        return sum(step.exchange for step in self.steps)

    @property
    def sync_cycles(self) -> int:
        return sum(step.sync for step in self.steps)

    @property
    def cycles(self) -> int:
        return sum(step.cycles for step in self.steps)

    @property
    def host_cycles(self) -> int:
        return sum(step.host for step in self.steps)

    @property
    def estimated_cycles(self) -> int:
        """Those of steps that a formula has timed. The others are counted."""
        return sum(step.cycles for step in self.steps if step.is_estimated)

    @property
    def tile_means(self) -> TileMeans:
        busy, compute, host = (
            sum(sum(getattr(step, part)) for step in self.steps) / self.recording.tile_count
            for part in ("busy", "computing", "hosting")
        )
        return TileMeans(compute, busy - compute - host, host, self.cycles - busy)

    @functools.cached_property
    def tiles(self) -> list[TileCycles]:
        compute, exchange, workers = ([0] * self.recording.tile_count for _ in range(3))
        for step in self.steps:
            for tile, busy, computing in zip(step.tiles, step.busy, step.computing, strict=True):
                compute[tile] += computing
                exchange[tile] += busy - computing
        for vertices in self.recording.vertices:
            for tile, cycles in zip(vertices.tiles, vertices.worker_cycles, strict=True):
                workers[tile] += cycles
        total = self.cycles
        rows = enumerate(zip(compute, exchange, workers, strict=True))
        return [TileCycles(tile, own, moved, total - own - moved, work) for tile, (own, moved, work) in rows]

    # Thread cycles, the most first

    def instructions(self, tile: int | None = None) -> list[Executed]:
        """In the order of the code."""
        runs: Counter[tuple[int, bool]] = Counter()
        cycles: Counter[tuple[int, bool]] = Counter()
        for counts in self.recording.counts:
            times = len(counts.tiles) if tile is None else int(tile in counts.tiles)
            for index, count, spent in zip(*counts[2:], strict=True) if times else ():
                runs[index, counts.supervisor] += times * count
                cycles[index, counts.supervisor] += times * spent
        return [
            Executed(self.recording.instructions[key[0]], key[1], runs[key], cycles[key])
            for key in sorted(runs)
        ]

    def location(self, instruction: Instruction) -> str:
        if instruction.source < 0:
            return instruction.function
        return f"{self.recording.sources[instruction.source].path}:{instruction.line}"

    def functions(self, tile: int | None = None) -> list[Share]:
        return self._shares(lambda instruction: instruction.function, tile)

    def lines(self, tile: int | None = None) -> list[Share]:
        """Named `file:line`."""
        return self._shares(self.location, tile)

    def _shares(self, name: Callable[[Instruction], str], tile: int | None) -> list[Share]:
        return _summed(
            Share(name(instruction), cycles * (not supervisor), cycles * supervisor)
            for instruction, supervisor, _, cycles in self.instructions(tile)
        )

    def vertices(self, tile: int | None = None) -> list[Share]:
        """By class. `recording.vertices` has each one."""
        return _summed(
            Share(group.name, *cycles)
            for group in self.recording.vertices
            for home, *cycles in zip(group.tiles, group.worker_cycles, group.supervisor_cycles, strict=True)
            if tile in (None, home)
        )

    # Ratios

    @property
    def worker_cycles(self) -> int:
        return sum(step.worker_cycles for step in self.steps)

    @property
    def idle_workers(self) -> float:
        """The share of workers' time that goes unused while their tiles run compute sets."""
        available = WORKERS * sum(sum(step.busy) for step in self.steps if step.kind == "compute set")
        return 1 - self.worker_cycles / available if available else 0.0

    def _share_of_issues(self, mark: str) -> float:
        issues = [each for each in self.instructions() if not each.supervisor]
        marked = sum(each.runs for each in issues if mark in each.instruction.marks)
        return marked / max(sum(each.runs for each in issues), 1)

    @property
    def bundled(self) -> float:
        """The share of workers' issues that use both lanes."""
        return self._share_of_issues("bundle")

    @property
    def repeated(self) -> float:
        """The share of workers' issues that are in the body of a `rpt`."""
        return self._share_of_issues("rpt")

    @property
    def flop(self) -> int:
        return sum(each.runs * each.instruction.flop for each in self.instructions())

    @property
    def share_of_peak(self) -> float:
        return self.flop / max(PEAK_FLOP * self.cycles * self.recording.tile_count, 1)

    # Memory

    def memory(self, tile: int = 0) -> list[Allocation]:
        """What a tile holds, the largest first."""
        found = (layout.allocations for layout in self.recording.layouts if tile in layout.tiles)
        return sorted(next(found, []), key=lambda allocation: -allocation.size)

    @property
    def bytes_needed(self) -> list[int]:
        """For each tile, when it is fullest."""
        needed = [0] * self.recording.tile_count
        for tiles, allocations in self.recording.layouts:
            size = sum(allocation.size for allocation in allocations if allocation.at_peak)
            for tile in tiles:
                needed[tile] = size
        return needed

    @property
    def stack_used(self) -> dict[str, int]:
        """The most bytes that any worker, and any supervisor, has had on its stack."""
        stacks = self.recording.stacks
        return {
            "worker": max(stacks.worker_used, default=0),
            "supervisor": max(stacks.supervisor_used, default=0),
        }


def _summed(shares: Iterator[Share]) -> list[Share]:
    totals: dict[str, tuple[int, int]] = {}
    for name, workers, supervisor in shares:
        before = totals.get(name, (0, 0))
        totals[name] = before[0] + workers, before[1] + supervisor
    return [
        Share(name, *cycles)
        for name, cycles in sorted(totals.items(), key=lambda item: item[1], reverse=True)
    ]
