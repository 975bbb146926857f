"""A run that is paused, and the thread and frame in focus."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ipusim.debug import origins
from ipusim.debug.breakpoints import Breakpoint, points_at
from ipusim.debug.execution import EVERY_CONTEXT, Execution, Moment
from ipusim.debug.history import worker_of
from ipusim.debug.inspection import Inspector
from ipusim.debug.places import CodeMap, DebugError
from ipusim.debug.replays import Checkpoint, Replays
from ipusim.engine import Engine, Run
from ipusim.errors import Error, TileFault
from ipusim.machine.state.tile import checked_index, context_index
from ipusim.objects.image import Image
from ipusim.runtime.backtrace import StackFrame, users_location

ANY: Any = ...  # For a `worker`, since None is the supervisor.
_code_map = functools.lru_cache(256)(CodeMap)  # A program's runs have a debugger each, and the same code.


class Stop(NamedTuple):
    """`reason` is "start", "breakpoint", "watchpoint", "step", "interrupt", "fault" or "end"."""

    reason: str
    tile: int
    worker: int | None
    pc: int
    location: str | None
    cycle: int
    breakpoint: Breakpoint | None = None
    fault: TileFault | None = None


class PausedRun:
    def _open(self, origin: origins.Origin, index: int, max_cycles: int | None) -> None:
        self._replays = Replays(origin, index, max_cycles)
        self.breakpoints: dict[int, Breakpoint] = {}
        self.warning: str | None = None  # About the latest stop.
        self._made = 0
        self._frame: int | None = None
        self._record_all()
        self._executable = executable = self._execution.engine.executable
        self._code = functools.cache(functools.partial(_code_map, arch=executable.target.arch))
        linked = map(executable.memory.image_of, range(executable.target.num_tiles))
        self._images = {tile: each.image for tile, each in enumerate(linked) if each}
        self.tile = min(self._images, default=0)
        self.worker = ANY
        self._go_to_start()

    def close(self) -> None:
        self._replays.close()

    @property
    def _execution(self) -> Execution:
        return self._replays.execution

    def _record_all(self) -> None:
        for states in self._execution.watch.states:
            states["recorded"] = EVERY_CONTEXT * (len(states) <= 64)  # A ring for every tile would be large.

    def _replay(self, checkpoint: Checkpoint | None = None) -> Execution:
        self._replays.start(checkpoint)
        self._record_all()
        return self._execution

    def _go_to_start(self) -> Stop:
        self._execution.stop_everywhere(0)
        self._execution.resume(lambda moment: True)
        return self._arrive("start")

    def _run_to(self, moment: Moment | None, on_the_way: Callable[[Moment], None] = lambda _: None) -> None:
        """None is the end of the run."""

        def is_there(now: Moment) -> bool:
            if moment and now[:2] == moment[:2] and now.clock >= moment.clock:
                return True
            on_the_way(now)
            return False

        if moment:
            self._execution.watch.tile(moment.tile).state["stop_clocks"][moment.context] = moment.clock
        self._execution.resume(is_there)

    def _go_to(self, moment: Moment, reason: str, **details: Any) -> Stop:
        self._replay(next(self._replays.before(moment))).watch.tile(moment.tile).state["recorded"] = (
            1 << moment.context
        )
        self._run_to(moment)
        return self._arrive(reason, **details)

    def _arrive(self, reason: str, focus: int | None = None, **details: Any) -> Stop:
        execution, outcome = self._execution, self._execution.outcome
        self._frame = None
        if moment := execution.moment:
            self.tile, self.worker = moment.tile, worker_of(moment.context if focus is None else focus)
            reason = "interrupt" if execution.interrupted else reason
        elif isinstance(outcome, TileFault):
            self.tile, self.worker, reason, details = (
                outcome.tile,
                outcome.worker,
                "fault",
                {"fault": outcome},
            )
            if clock := getattr(outcome, "clock", None):  # It was found after the vertex had ended.
                return self._go_to(Moment(self.tile, context_index(self.worker), clock), reason, **details)
        elif isinstance(outcome, Exception):
            raise outcome
        else:
            self.worker, reason, details = None if self.worker is ANY else self.worker, "end", {}
        self.stop = self._describe(reason, **details)
        return self.stop

    def _describe(self, reason: str, **details: Any) -> Stop:
        if isinstance(run := self._execution.outcome, Run):
            return Stop(reason, self.tile, self.worker, 0, None, run.cycles)
        context = self._inspector.context
        return Stop(
            reason,
            self.tile,
            self.worker,
            context.pc,
            users_location(self.backtrace()),
            context.clock - self._execution.origin,
            **details,
        )

    def _pc(self, moment: Moment) -> int:
        return self._execution.engine.pod.tile(moment.tile).context(worker_of(moment.context)).pc

    def _watchpoint_at(self, tile: int, context: int, address: int) -> Breakpoint | None:
        return next(points_at(self.breakpoints.values(), tile, context, address, True), None)

    def _breakpoint_at(self, moment: Moment) -> Breakpoint | None:
        """The first whose condition holds, or cannot be worked out."""
        for point in points_at(
            self.breakpoints.values(), moment.tile, moment.context, self._pc(moment), False
        ):
            try:
                if (
                    not point.condition
                    or self.inspector(moment.tile, worker_of(moment.context)).value(point.condition).number()
                ):
                    return point
            except Error as error:
                self.warning = f"cannot test the condition of breakpoint {point.number}: {error}"
                return point
        return None

    def _tiles(self, tile: int | None) -> list[int]:
        if tile is None:
            return list(self._images)
        if checked_index("tile", tile, self._executable.target.num_tiles) not in self._images:
            raise DebugError(f"tile {tile} runs no code")
        return [tile]

    def focus(self, tile: int | None = None, worker: int | None = ANY) -> Stop:
        """Other threads and tiles may be somewhat ahead of the one that stopped, or behind it."""
        if worker is not ANY:
            context_index(worker)
        self.tile = self.tile if tile is None else self._tiles(tile)[0]
        self.worker = self.worker if worker is ANY else worker
        self._frame = None
        return self._describe(self.stop.reason)

    def inspector(self, tile: int, worker: int | None, frame: int | None = None) -> Inspector:
        """For front ends, which look at many threads. It holds until the debugger moves."""
        self._tiles(tile)
        chip = self._execution.watch.chip_of(tile)
        return Inspector(chip.loaded, chip.step, tile, worker, frame)

    @property
    def _inspector(self) -> Inspector:
        return self.inspector(self.tile, self.worker, self._frame)

    @property
    def frame(self) -> int:
        """The one of the backtrace whose variables are seen: at first, the innermost in the user's source."""
        return self._inspector.frame

    def select_frame(self, number: int) -> StackFrame:
        frames = self.backtrace()
        if not 0 <= number < len(frames):
            raise DebugError(f"there is no frame {number}: they are numbered from 0 to {len(frames) - 1}")
        self._frame = number
        return frames[number]

    def up(self, count: int = 1) -> StackFrame:
        """To a caller's frame."""
        return self.select_frame(self.frame + count)

    def down(self, count: int = 1) -> StackFrame:
        return self.select_frame(self.frame - count)

    @property
    def _image(self) -> Image:
        return self._inspector.image

    @property
    def engine(self) -> Engine:
        """The paused copy, for `engine.read(tensor)` and `engine.stdout`."""
        return self._execution.engine

    @property
    def tiles(self) -> list[int]:
        """Those that run code."""
        return list(self._images)

    @property
    def stdout(self) -> str:
        """What has been printed so far, with the whole lines of the step in progress."""
        return self.engine.stdout + "".join(
            runner.host_calls.held_text() for runner in self.engine.pod.runners
        )

    def backtrace(self) -> list[StackFrame]:
        """Innermost first."""
        return self._inspector.backtrace()

    def _users(self) -> list[StackFrame]:
        return [frame for frame in self.backtrace() if frame.is_users]
