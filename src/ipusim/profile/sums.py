"""The records of a run, summed at each level.

Steps and tiles are in elapsed cycles. Vertices, functions, lines and instructions are in thread cycles.
"""

import functools
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ipusim.arch import memory
from ipusim.arch.target import WORKERS
from ipusim.errors import Error, suggestion
from ipusim.profile.records import Allocation, Instruction, Loop, Recording, Step
from ipusim.profile.shares import Executed as Executed
from ipusim.profile.shares import Share as Share
from ipusim.profile.shares import Shares, ranked, share_of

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


class Overflow(NamedTuple):
    tile: int
    excess: int  # In bytes. Unless it is positive, the tile has room, but none that meets the constraints.


class Sums:
    def __init__(self, recording: Recording | Callable[[], Recording]) -> None:
        self._recording = recording
        self._shares: dict[tuple[int | None, str | None], Shares] = {}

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
    def link_cycles(self) -> int:
        return sum(step.link for step in self.steps)

    @property
    def loops(self) -> list[Loop]:
        return self.recording.loops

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

    def shares(self, tile: int | None = None, step: str | None = None) -> Shares:
        """`step` is a path: that of one step, or of a loop, a block or an operator."""
        if (tile, step) not in self._shares:
            counts = self.recording.counts
            if step is not None:
                chosen = {at for at, each in enumerate(self.steps) if f"{each.path}/".startswith(f"{step}/")}
                if not chosen:
                    raise Error(
                        f"there is no step {step!r}{suggestion(step, [each.path for each in self.steps])}"
                    )
                counts = [each for each in counts if each.step in chosen]
            self._shares[tile, step] = Shares(self.recording, counts, tile)
        return self._shares[tile, step]

    def instructions(self, tile: int | None = None, step: str | None = None) -> list[Executed]:
        """In the order of the code."""
        return list(self.shares(tile, step).by_instruction.values())

    def location(self, instruction: Instruction) -> str:
        return self.shares().location(instruction)

    def functions(self, tile: int | None = None, step: str | None = None) -> list[Share]:
        return list(self.shares(tile, step).functions)

    def lines(self, tile: int | None = None, step: str | None = None) -> list[Share]:
        """Named `file:line`."""
        return list(self.shares(tile, step).lines)

    def vertices(self, tile: int | None = None, step: str | None = None) -> list[Share]:
        """By class. `recording.vertices` has each one."""
        if all(each.step >= 0 for each in self.recording.counts):
            return list(self.shares(tile, step).vertices)
        workers, supervisors = Counter[str](), Counter[str]()  # A file of version 1 has only their spans.
        for group in self.recording.vertices:
            for home, *cycles in zip(group.tiles, group.worker_cycles, group.supervisor_cycles, strict=True):
                if tile in (None, home):
                    workers[group.name] += cycles[0]
                    supervisors[group.name] += cycles[1]
        return ranked(share_of(name, name, [n, supervisors[name], n, n, n]) for name, n in workers.items())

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
        for tiles, allocations, _ in self.recording.layouts:
            size = sum(allocation.size for allocation in allocations if allocation.at_peak)
            for tile in tiles:
                needed[tile] = size
        return needed

    @property
    def overflows(self) -> list[Overflow]:
        """The tiles that do not fit, the worst first."""
        needed = self.bytes_needed
        stuck = (
            each for each in self.recording.layouts if any(held.address < 0 for held in each.allocations)
        )
        found = (Overflow(tile, needed[tile] - memory.SIZE) for each in stuck for tile in each.tiles)
        return sorted(found, key=lambda each: (-each.excess, each.tile))

    @property
    def stack_used(self) -> dict[str, int]:
        """The most bytes that any worker, and any supervisor, has had on its stack."""
        stacks = self.recording.stacks
        return {
            "worker": max(stacks.worker_used, default=0),
            "supervisor": max(stacks.supervisor_used, default=0),
        }
