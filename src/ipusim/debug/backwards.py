"""Going backwards, and looking into the past, by replays."""

from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.debug import history
from ipusim.debug.breakpoints import Breakpoint, mark
from ipusim.debug.execution import EVERY_CONTEXT, Moment
from ipusim.debug.history import thread_name, worker_of
from ipusim.debug.paused import PausedRun, Stop
from ipusim.debug.places import DebugError
from ipusim.debug.replays import Checkpoint
from ipusim.executable.model import Executable
from ipusim.executable.steps import HostAction, Move, Step
from ipusim.machine.probes.watcher import FABRIC
from ipusim.machine.state.records import NEVER, SUPERVISOR
from ipusim.machine.state.tile import context_index

_ENOUGH_HISTORY = 4096  # Instructions, to find the line before.


class Write(NamedTuple):
    """Who wrote a word: a thread with its place and cycle, or else only what `by` says."""

    by: str
    worker: int | None = None
    pc: int | None = None
    location: str | None = None
    cycle: int | None = None


def _copy_to(executable: Executable, step: Step, word: int) -> str | None:
    """The name of a step, if it writes the word at this chip address."""
    if isinstance(step, Move):
        written = [route.destination for route in (*step.routes, *step.echoes)]
    elif isinstance(step, HostAction):
        written = list(executable.host_ends(step)[1])
    else:
        return None
    return step.name if any(pieces.touches(word, 4) for pieces in written) else None


class Backwards(PausedRun):
    def _own_events(self) -> NDArray[Any]:
        events = self._execution.watch.tile(self.tile).events()
        is_own = events["context"] == context_index(self.worker)
        own: NDArray[Any] = events[is_own & (events["clock"] < self._inspector.context.clock)]
        return own

    def _past(self) -> NDArray[Any]:
        """The latest instructions of the thread in focus."""
        context, now = context_index(self.worker), self._execution.moment
        watch = self._execution.watch.tile(self.tile)
        is_whole = self._replays.is_from_start and watch.state["events"] <= len(watch.ring)
        if watch.state["recorded"] >> context & 1 and (
            is_whole or len(self._own_events()) >= _ENOUGH_HISTORY
        ):
            return self._own_events()
        for checkpoint in self._replays.before(now):
            self._replay(checkpoint).watch.tile(self.tile).state["recorded"] = 1 << context
            self._run_to(now)
            if len(self._own_events()) >= _ENOUGH_HISTORY:
                break
        return self._own_events()

    def _back_to(self, clock: int | None) -> Stop:
        if clock is None:
            raise DebugError(f"{thread_name(self.worker)} has run nothing before this")
        return self._go_to(Moment(self.tile, context_index(self.worker), int(clock)), "step")

    def reverse_stepi(self) -> Stop:
        return self._back_to(next(iter(self._past()["clock"][::-1]), None))

    def _reverse_line(self, over_calls: bool) -> Stop:
        code, users, past = self._code(self._image), self._users(), self._past()
        here = users[0].pc if users else 0
        here = here if here in code.frames else here - 4
        return self._back_to(
            history.earlier_line(past, code, here, over_calls) or next(iter(past["clock"]), None)
        )

    def reverse_step(self) -> Stop:
        """To the start of the line before."""
        return self._reverse_line(False)

    def reverse_next(self) -> Stop:
        return self._reverse_line(True)

    def reverse_continue(self) -> Stop:
        """Back to this tile's last breakpoint, to just before its last watched store, or to the start."""
        now = self._execution.moment
        for checkpoint in self._replays.before(now):
            if hit := self._last_hit(checkpoint, now):
                return self._go_to(
                    hit[0], "watchpoint" if hit[1].watches else "breakpoint", breakpoint=hit[1]
                )
        self._replay()
        return self._go_to_start()

    def _last_hit(self, since: Checkpoint | None, now: Moment | None) -> tuple[Moment, Breakpoint] | None:
        watch = self._replay(since).watch
        state = watch.tile(self.tile).state
        own = [
            replace(x, addresses={self.tile: x.addresses.get(self.tile, ())})
            for x in self.breakpoints.values()
        ]
        mark(watch, own, True)
        state["hits_seen"] = NEVER
        last: tuple[Moment, Breakpoint] | None = None
        stores = 0  # To watched words, before that.

        def note(moment: Moment) -> None:
            nonlocal last, stores
            if point := self._breakpoint_at(moment):
                last, stores = (moment, point), int(state["hits"])

        self._run_to(now, note)
        clock, _, _, writer, address, _ = state["hit"].tolist()
        if state["hits"] > stores and (point := self._watchpoint_at(self.tile, writer, address)):
            return Moment(self.tile, min(writer, SUPERVISOR), clock), point
        return last

    def _word(self, place: str | int) -> int:
        address = self._inspector.address(place, of_pointer=True)
        if not memory.BASE <= address < memory.END:
            raise DebugError(f"{address:#x} is outside tile memory")
        return address & ~3

    def who_wrote(self, place: str | int) -> Write:
        """The last write to a word before now."""
        address, now = self._word(place), self._execution.moment
        writes = (self._last_write(address, checkpoint, now) for checkpoint in self._replays.before(now))
        return next(filter(None, writes), Write("nothing since the run began"))

    def _last_write(self, address: int, since: Checkpoint | None, now: Moment | None) -> Write | None:
        watch = self._replay(since).watch
        state, target = watch.tile(self.tile).state, self.tile * memory.TILE_STRIDE + address
        copy: Write | None = None
        stores = 0  # Before that.

        def note(step: Step) -> None:
            nonlocal copy, stores
            if name := _copy_to(self._executable, step, target):
                copy, stores = Write(f"the step {name!r}"), int(state["hits"])

        watch.tile(self.tile).watchpoints[address // 4] = EVERY_CONTEXT
        watch.chip_of(self.tile).after_step = note
        self._run_to(now)
        watch.tile(self.tile).watchpoints[address // 4] = 0
        watch.chip_of(self.tile).after_step = lambda step: None
        if state["hits"] == stores:
            return copy
        clock, _, pc, context, *_ = state["hit"].tolist()
        cycle = clock - self._execution.origin
        if context == FABRIC:
            return Write(f"the exchange, from tile {pc}", cycle=cycle)
        line, worker = self._code(self._image).line(pc), worker_of(context)
        return Write(thread_name(worker), worker, pc, line and f"{line[0]}:{line[1]}", cycle)
