"""One run of an engine that can be paused. It has a thread of its own, but never runs beside its caller."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Ints
from ipusim.engine import Engine, Run
from ipusim.executable.steps import Compute, Step
from ipusim.machine.core.probe import Probe
from ipusim.machine.probes.watcher import Watcher
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import CODE_WORDS, NEVER
from ipusim.machine.state.tile import Context, context_index
from ipusim.runtime.clocks import Cost
from ipusim.runtime.instrument import Instrument
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.position import Position

EVERY_CONTEXT = 0xFF


class Moment(NamedTuple):
    """Just before a context issues an instruction. It is the same in every replay."""

    tile: int
    context: int
    clock: int


class _Abandoned(BaseException):
    """Unwinds the thread of a run that nobody will resume."""


class TileWatch(NamedTuple):
    """Live views of what the watcher reads and writes for one tile."""

    state: Any
    breakpoints: NDArray[np.uint8]
    watchpoints: NDArray[np.uint8]
    ring: NDArray[Any]

    def events(self, since: int = 0) -> NDArray[Any]:
        """Those that the ring still holds, oldest first."""
        count = int(self.state["events"])
        return self.ring[np.arange(max(since, count - probe_records.HISTORY), count) % probe_records.HISTORY]


@dataclass(frozen=True)
class Watching:
    probe: type[Probe] = Watcher
    shadows: int = 0

    def attach(self, loaded: LoadedChip) -> Instrument:
        return ChipWatch(loaded)


class ChipWatch(Instrument):
    stop = Fault.WATCH

    def __init__(self, loaded: LoadedChip) -> None:
        super().__init__(loaded)
        self.states = loaded.chip.state_of(Watcher)
        self._tables = (
            loaded.chip.attach_table(Watcher, "breakpoints", np.uint8, CODE_WORDS),
            loaded.chip.attach_table(Watcher, "watchpoints", np.uint8, TILE_STRIDE // 4),
            loaded.chip.attach_table(Watcher, "history", probe_records.EVENT, probe_records.HISTORY),
        )
        for name in ("stop_clocks", "drain_at", "hits_seen"):
            self.states[name] = NEVER
        self.on_stop: Callable[[Moment], None] = lambda moment: None
        self.after_step: Callable[[Step], None] = lambda step: None
        self.step: Compute | None = None  # The latest that ran vertices here.

    def tile(self, number: int) -> TileWatch:
        local = number - self.loaded.tiles.start
        return TileWatch(self.states[local], *(table[local] for table in self._tables))

    def serve(self, tile: int, context: Context) -> bool:
        moment = Moment(tile, context_index(context.worker), context.clock)
        self.on_stop(moment)
        self.tile(tile).state["passed"][moment.context] = moment.clock + 1
        return True

    def around(self, step: Compute, launch: Callable[[], Ints]) -> Ints:
        self.step = step
        return launch()

    def after(self, step: int, cost: Cost, position: Position) -> None:
        self.after_step(self.executable.steps[step])


class Watch:
    """Of all the chips of an engine."""

    def __init__(self, engine: Engine) -> None:
        self._tiles_per_chip = engine.executable.target.tiles
        self.chips = [
            each
            for runner in engine.pod.runners
            for each in runner.instruments
            if isinstance(each, ChipWatch)
        ]
        self.states = [chip.states for chip in self.chips]

    def chip_of(self, tile: int) -> ChipWatch:
        return self.chips[tile // self._tiles_per_chip]

    def tile(self, number: int) -> TileWatch:
        return self.chip_of(number).tile(number)


class Execution:
    def __init__(self, engine: Engine, index: int, max_cycles: int | None) -> None:
        self.engine = engine
        self.watch = Watch(engine)
        self.origin = engine.pod.runners[0].loaded.chip.cycles
        self.moment: Moment | None = None
        self.outcome: Run | Exception | None = None
        self.interrupted = False
        self._wants: Callable[[Moment], bool] = lambda moment: True
        self._go_on: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._paused = threading.Event()
        self._is_resumed = False
        self._interrupting = threading.Lock()
        for chip in self.watch.chips:
            chip.on_stop = self._consider
        threading.Thread(
            target=self._run, args=(index, max_cycles), name="ipusim-debugged", daemon=True
        ).start()

    def _wait_for_turn(self) -> None:
        if not self._go_on.get():
            raise _Abandoned

    def _run(self, index: int, max_cycles: int | None) -> None:
        try:
            self._wait_for_turn()
            self.outcome = self.engine.run_unattended(index, max_cycles)
        except _Abandoned:
            return
        except Exception as error:
            self.outcome = error
        self.moment = None
        self._paused.set()

    def _consider(self, moment: Moment) -> None:
        if self.interrupted or self._wants(moment):
            self.moment = moment
            self._paused.set()
            self._wait_for_turn()

    def resume(self, wants: Callable[[Moment], bool]) -> None:
        """Run until the watcher stops somewhere that is wanted, until Ctrl-C, or to the end."""
        if self.outcome is not None:
            return
        self._wants, self.interrupted = wants, False
        self._paused.clear()
        self._is_resumed = True
        self._go_on.put(True)
        try:
            self._paused.wait()
        except KeyboardInterrupt:
            self.interrupt()
            self._paused.wait()
        with self._interrupting:
            self._is_resumed = False
            self.stop_everywhere(NEVER)

    def interrupt(self) -> None:
        """From any thread. Nothing happens to a run that is paused."""
        with self._interrupting:
            if self._is_resumed and not self._paused.is_set():
                self.interrupted = True
                self.stop_everywhere(0)

    def stop_everywhere(self, clock: int) -> None:
        for states in self.watch.states:
            states["stop_clocks"] = clock

    def close(self) -> None:
        self._go_on.put(False)
