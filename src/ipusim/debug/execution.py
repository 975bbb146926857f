"""One run of an engine that can be paused. It has a thread of its own, but never runs beside its caller."""

import queue
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.engine.instruments import Instrument
from ipusim.engine.steps import Compute, Step
from ipusim.engine.transfers import Cost
from ipusim.machine.faults import Fault
from ipusim.machine.probes import layout
from ipusim.machine.state import CODE_WORDS, NEVER
from ipusim.machine.tile import Context, context_index

if TYPE_CHECKING:
    from ipusim.engine import Engine, Run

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
        return self.ring[np.arange(max(since, count - layout.HISTORY), count) % layout.HISTORY]


class Watch(Instrument):
    probe, stop = "watcher", Fault.WATCH

    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        self.states = [chip.storage.tiles["watch"] for chip in self.chips.chips]
        tables = {"breakpoints": (np.uint8, CODE_WORDS), "watchpoints": (np.uint8, TILE_STRIDE // 4)}
        self._tables = []
        for chip, states in zip(self.chips.chips, self.states, strict=True):
            views = []
            for name, (dtype, rows) in (tables | {"history": (layout.EVENT, layout.HISTORY)}).items():
                block = chip.storage.attach(states[name], rows * np.dtype(dtype).itemsize)
                views.append(block.view(dtype, len(states) * rows).reshape(-1, rows))
            self._tables.append(views)
            states["stop_clocks"], states["drain_at"], states["hits_seen"] = NEVER, NEVER, NEVER
        self.on_stop: Callable[[Moment], None] = lambda moment: None
        self.after_step: Callable[[Step], None] = lambda step: None
        self.step: Compute | None = None

    def tile(self, number: int) -> TileWatch:
        chip, local = divmod(number, self.build.target.tiles)
        return TileWatch(self.states[chip][local], *(table[local] for table in self._tables[chip]))

    def serve(self, tile: int, context: Context) -> bool:
        moment = Moment(tile, context_index(context.worker), context.clock)
        self.on_stop(moment)
        self.tile(tile).state["passed"][moment.context] = moment.clock + 1
        return True

    def observe(self, step: Step, perform: Callable[[], Cost]) -> Cost:
        self.step = step if isinstance(step, Compute) else self.step
        cost = perform()
        self.after_step(step)
        return cost


class Execution:
    def __init__(self, engine: "Engine", index: int, max_cycles: int | None) -> None:
        self.engine, self.watch = engine, next(each for each in engine.instruments if isinstance(each, Watch))
        self.origin = engine.chips.chips[0].cycles
        self.moment: Moment | None = None
        self.outcome: Run | Exception | None = None
        self.interrupted = False
        self._wants: Callable[[Moment], bool] = lambda moment: True
        self._go_on: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._paused = threading.Event()
        self.watch.on_stop = self._consider
        threading.Thread(
            target=self._run, args=(index, max_cycles), name="ipusim-debugged", daemon=True
        ).start()

    def _wait_for_turn(self) -> None:
        if not self._go_on.get():
            raise _Abandoned

    def _run(self, index: int, max_cycles: int | None) -> None:
        try:
            self._wait_for_turn()
            self.outcome = self.engine.run(index, max_cycles)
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
        self._go_on.put(True)
        try:
            self._paused.wait()
        except KeyboardInterrupt:
            self.interrupted = True
            self.stop_everywhere(0)
            self._paused.wait()
        self.stop_everywhere(NEVER)

    def stop_everywhere(self, clock: int) -> None:
        for states in self.watch.states:
            states["stop_clocks"] = clock

    def close(self) -> None:
        self._go_on.put(False)
