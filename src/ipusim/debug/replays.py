"""Runs the same run again and again, each time from the latest checkpoint before the place that is wanted."""

import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import Ints, ints, join
from ipusim.debug.execution import Execution, Moment
from ipusim.debug.origins import Origin, ReplayedHost
from ipusim.engine import Engine
from ipusim.machine.run.orders import FIRST_ROUND
from ipusim.machine.state.snapshot import Snapshot, snapshot_bytes
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.runner import Progress, Runner

INTERVAL = 0.05  # Seconds between checkpoints, at least.
_BYTES_A_SECOND = 1 << 27  # Of running. Copying them takes about a tenth of that.
_MOST_BYTES = 1 << 29
_MOST_CHECKPOINTS = 64
_FEW_TILES = 16  # With more, only the memory that is allocated is saved.
_GAP = 4096  # Bytes that are not worth leaving out.


def _memory_in_use(loaded: LoadedChip) -> tuple[Ints, Ints]:
    """Chip addresses and sizes."""
    first, count = loaded.tiles.start, len(loaded.tiles)
    if count <= _FEW_TILES:
        return np.arange(count) * memory.TILE_STRIDE + memory.BASE, np.full(count, memory.SIZE)
    blocks, own = loaded.executable.memory.blocks, loaded.executable.memory.blocks_on(loaded.tiles)
    starts = [(blocks.tile[own] - first) * memory.TILE_STRIDE + np.maximum(blocks.address[own], memory.BASE)]
    sizes = [blocks.size[own] * (blocks.address[own] >= 0)]
    for linked, tiles in loaded.images:
        stacks = (range(each.start, each.stop + memory.WORKER_SCRATCH) for each in linked.worker_stacks)
        for each in (
            linked.supervisor_stack,
            *stacks,
            *(range(at, at + len(data)) for at, data in linked.spans),
        ):
            starts.append((tiles - first) * memory.TILE_STRIDE + each.start)
            sizes.append(np.full(len(tiles), len(each)))
    order = np.argsort(join(starts))
    start = join(starts)[order]
    reach = np.maximum.accumulate(start + join(sizes)[order])
    opens = np.flatnonzero(start > np.append(ints([-_GAP]), reach[:-1]) + _GAP)
    return start[opens], np.append(reach[opens[1:] - 1], reach[-1:]) - start[opens]


@dataclass
class Checkpoint:
    """Each chip adds its part as it comes to the same action."""

    place: tuple[int, int]  # The actions that have ended, and the end of the round in the next.
    requests: int  # That the host has answered.
    stdout: str
    chips: dict[int, tuple[Progress, Snapshot, int]] = field(default_factory=dict)  # With each one's cycles.


class Replays:
    def __init__(self, origin: Origin, index: int, max_cycles: int | None) -> None:
        self._origin = origin
        self._run = index, max_cycles
        self._checkpoints: list[Checkpoint] = []
        self._in_use: dict[int, tuple[Ints, Ints]] = {}
        self._bytes = 0  # Of one checkpoint.
        self._stride = 1  # It doubles whenever half are dropped.
        self._due = 0.0
        self._close: Callable[[], object] = lambda: None
        self.start()

    def close(self) -> None:
        self._close()

    def apart(self) -> Execution:
        """From the start, beside the present one."""
        return Execution(self._origin(), *self._run)

    def start(self, checkpoint: Checkpoint | None = None) -> Execution:
        """In place of the present one."""
        self._close()
        self.execution = self.apart()
        self.is_from_start = checkpoint is None
        self._close = weakref.finalize(self, self.execution.close)
        engine = self.execution.engine
        owner = weakref.proxy(self)  # The run's thread must not keep it alive.
        for chip, runner in enumerate(engine.pod.runners):
            runner.loaded.chip.stepper.longest_round = FIRST_ROUND  # Wherever the run began.
            if engine.executable.replicas == 1:
                runner.now_and_then = lambda chip=chip, runner=runner: owner._consider(chip, runner)  # type: ignore[misc]
            if checkpoint:
                runner.skip_ahead = _Skipper(checkpoint, engine, chip)
        if not self._bytes:
            self._measure(engine)
        self._postpone()
        return self.execution

    def _measure(self, engine: Engine) -> None:
        for chip, runner in enumerate(engine.pod.runners):
            self._in_use[chip] = _memory_in_use(runner.loaded)
            self._bytes += snapshot_bytes(runner.loaded.chip.storage, self._in_use[chip][1])

    def _postpone(self) -> None:
        self._due = time.monotonic() + self._stride * max(INTERVAL, self._bytes / _BYTES_A_SECOND)

    def _consider(self, chip: int, runner: Runner) -> None:
        latest = self._checkpoints[-1] if self._checkpoints else None
        is_awaited = (
            latest is not None and chip not in latest.chips and latest.place[0] == runner.actions_ended
        )
        if not is_awaited and (chip or time.monotonic() < self._due):
            return
        progress, storage = runner.progress(), runner.loaded.chip.storage
        if not progress or (progress.has_begun and len(self._in_use) > 1):
            return
        place = progress.actions_ended, int(storage.chip["horizon"]) * progress.has_begun
        if not is_awaited:
            if latest and place <= latest.place:
                return
            self._add(place)
        snapshot = Snapshot(storage, *self._in_use[chip])
        self._checkpoints[-1].chips[chip] = progress, snapshot, runner.loaded.chip.cycles
        self._postpone()

    def _add(self, place: tuple[int, int]) -> None:
        if len(self._checkpoints) >= min(_MOST_CHECKPOINTS, max(_MOST_BYTES // self._bytes, 2)):
            del self._checkpoints[-2::-2]
            self._stride = min(2 * self._stride, 16)
        engine = self.execution.engine
        host = engine.pod.host
        self._checkpoints.append(
            Checkpoint(place, host.answered if isinstance(host, ReplayedHost) else 0, engine.stdout)
        )

    def before(self, moment: Moment | None) -> Iterator[Checkpoint | None]:
        """Those from which a moment can be reached, ever further back. None is the start, or the end."""
        tiles = self.execution.engine.executable.target.tiles
        found = [each for each in self._checkpoints if len(each.chips) == len(self._in_use)]
        if moment:
            chip, tile = divmod(moment.tile, tiles)
            found = [
                each for each in found if each.chips[chip][1].clocks[tile, moment.context] <= moment.clock
            ]
        distance = 1
        while distance <= len(found):
            yield found[-distance]
            distance *= 2
        yield None


@dataclass
class _Skipper:
    checkpoint: Checkpoint
    engine: Engine
    chip: int

    def __call__(self) -> Progress:
        progress, snapshot, cycles = self.checkpoint.chips[self.chip]
        chip, host = self.engine.pod.runners[self.chip].loaded.chip, self.engine.pod.host
        snapshot.restore(chip.storage)
        chip.stepper.cycles = cycles
        if self.chip == 0:
            host.print_text(self.checkpoint.stdout)
            if isinstance(host, ReplayedHost):
                host.answered = self.checkpoint.requests
        return progress
