"""Running and stepping forwards."""

from collections.abc import Callable, Collection
from typing import Any

from ipusim.debug.breakpoints import Breakpoint, mark
from ipusim.debug.execution import EVERY_CONTEXT, Moment
from ipusim.debug.paused import PausedRun, Stop
from ipusim.debug.places import DebugError
from ipusim.machine.state.records import SUPERVISOR
from ipusim.machine.state.tile import context_index
from ipusim.runtime.backtrace import StackFrame


class Forwards(PausedRun):
    keeps_to_thread = False  # Whether a step passes the breakpoints of other threads, while its own runs.

    def _forward(
        self, marks: Collection[int] = (), accepts: Callable[[], bool] | None = None, any_place: bool = False
    ) -> Stop:
        """Run to a breakpoint, or until the thread in focus is somewhere marked that is accepted."""
        execution = self._execution
        focus = self.tile, context_index(self.worker)
        found: dict[str, Any] = {}
        marks = set(marks)
        if execution.outcome is not None:
            raise DebugError("the run has ended: go backwards, or start it again")

        stepped = self._inspector.context if accepts and self.keeps_to_thread else None

        def is_passed(moment: Moment) -> bool:
            return stepped is not None and stepped.active and moment[:2] != focus

        def wants(moment: Moment) -> bool:
            state = execution.watch.tile(moment.tile).state
            if state["hits"] > state["hits_seen"]:
                writer = int(state["hit"]["context"])
                point = self._watchpoint_at(moment.tile, writer, int(state["hit"]["address"]))
                found.update(reason="watchpoint", breakpoint=point, focus=min(writer, SUPERVISOR))
            elif not is_passed(moment) and (point := self._breakpoint_at(moment)):
                found.update(reason="breakpoint", breakpoint=point)
            is_marked = moment[:2] == focus and (any_place or self._pc(moment) in marks)
            return bool(found or (accepts and is_marked and accepts()))

        points = [*self.breakpoints.values(), Breakpoint(0, "", False, {self.tile: marks}, 1 << focus[1])]
        self.warning = None
        mark(execution.watch, points, True)
        execution.resume(wants)
        mark(execution.watch, points, False)
        return self._arrive(found.pop("reason", "step"), **found)

    def run(self) -> Stop:
        """From the start to the first breakpoint, watchpoint or fault, or to the end."""
        if self.stop.reason != "start":
            self._replay()
        return self._forward()

    def continue_(self) -> Stop:
        return self._forward()

    def interrupt(self) -> None:
        """From another thread, to stop a run forwards as Ctrl-C does."""
        self._execution.interrupt()

    def stepi(self) -> Stop:
        """One instruction or bundle of the thread in focus."""
        self._execution.watch.tile(self.tile).state["stop_clocks"][context_index(self.worker)] = 0
        return self._forward(accepts=lambda: True, any_place=True)

    def _marks_in(self, frames: list[StackFrame]) -> list[int]:
        """Other lines than the present one, within the functions that are running and not inlined deeper."""
        code, here = self._code(self._image), self._inspector.context.pc
        depths = {
            (code.image.symbol_at(frame.pc) or ("",))[0]: len(code.frames.get(frame.pc, ()))
            for frame in frames
        }
        return [
            pc
            for pc, inlined in code.frames.items()
            if 0 < len(inlined) <= depths.get((code.image.symbol_at(pc) or ("",))[0], 0)
            and code.line(pc) != code.line(here)
            and not code.is_prologue(pc)
        ]

    def step(self) -> Stop:
        """To the next source line of the thread in focus, into calls. Before any vertex, to its first."""
        code, users = self._code(self._image), self._users()
        marks = [pc for pc in code.frames if code.line(pc) not in (None, users[0][2:] if users else None)]
        marks = [pc for pc in marks if not code.is_prologue(pc)]
        if users:
            return self._forward(marks, lambda: True)
        self.breakpoints[0] = Breakpoint(0, "", False, {self.tile: marks}, EVERY_CONTEXT)
        try:
            stop = self._forward()
        finally:
            del self.breakpoints[0]
        self.stop = (
            stop._replace(reason="step", breakpoint=None)
            if stop.breakpoint and not stop.breakpoint.number
            else stop
        )
        return self.stop

    def next(self) -> Stop:
        """To the next source line, over calls."""
        if not (users := self._users()):
            return self.step()
        return self._forward(self._marks_in(users), lambda: len(self._users()) <= len(users))

    def finish(self) -> Stop:
        """Until the innermost function has returned."""
        if len(users := self._users()) < 2:
            raise DebugError("there is no caller to return to")
        return self._forward(self._marks_in(users), lambda: len(self._users()) < len(users))

    def until(self, place: str | int | None = None) -> Stop:
        """Until a place is reached in this frame, or the frame has returned. Without one, a later line is."""
        if not (users := self._users()):
            return self.step()
        code, here = self._code(self._image), users[0]
        goals = set() if place is None else set(code.addresses(place, here.file))

        def is_there() -> bool:
            now = self._users()
            if len(now) != len(users):
                return len(now) < len(users) or (now[0].pc in goals and now[0].function != here.function)
            return now[0].line > here.line if place is None else now[0].pc in goals

        return self._forward([*self._marks_in(users), *goals], is_there)
