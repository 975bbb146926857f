"""The debugger as a Python object. To go backwards, it replays the run from its checkpoint."""

import functools
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.arch import memory
from ipusim.debug import checkpoints, history
from ipusim.debug.execution import EVERY_CONTEXT, Execution, Moment
from ipusim.debug.history import Traced, thread_name, worker_of
from ipusim.debug.inspection import Inspector
from ipusim.debug.places import CodeMap, DebugError
from ipusim.engine import Engine, Run
from ipusim.errors import TileFault
from ipusim.executable.model import Executable
from ipusim.executable.steps import HostAction, Move, Step
from ipusim.library import Library
from ipusim.machine.probes.watcher import FABRIC
from ipusim.machine.state.records import NEVER, SUPERVISOR
from ipusim.machine.state.tile import checked_index, context_index
from ipusim.objects.image import Image
from ipusim.runtime.backtrace import StackFrame, users_location

ANY: Any = ...  # For a `worker`, since None is the supervisor.


@dataclass(frozen=True)
class Breakpoint:
    """Or a watchpoint. `addresses` are by tile, and `contexts` has a bit for each thread."""

    number: int
    place: str
    watches: bool
    addresses: Mapping[int, Collection[int]]
    contexts: int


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


class Debugger:
    """Starts paused, before the first instruction. One thread is in focus: it steps and is inspected."""

    def __init__(
        self,
        library: Library,
        vertex: str,
        fields: Mapping[str, Any] | None = None,
        *,
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        """Takes the arguments of `Library.run`."""
        self._open(checkpoints.before_vertex(library, vertex, fields or {}, options), 0, max_cycles)

    @classmethod
    def of(cls, engine: Engine, index: int = 0, max_cycles: int | None = None) -> "Debugger":
        """Debug what `engine.run(index)` would do now, on a copy of the engine."""
        debugger = cls.__new__(cls)
        debugger._open(checkpoints.before_next_run(engine), index, max_cycles)
        return debugger

    def _open(self, checkpoint: checkpoints.Checkpoint, index: int, max_cycles: int | None) -> None:
        self._launch: Callable[[], Execution] = lambda: Execution(checkpoint(), index, max_cycles)
        self.breakpoints: dict[int, Breakpoint] = {}
        self._made = 0
        self._close: Callable[[], object] = lambda: None
        self._replay()
        self._executable = executable = self._execution.engine.executable
        self._code = functools.cache(functools.partial(CodeMap, arch=executable.target.arch))
        linked = map(executable.memory.image_of, range(executable.target.num_tiles))
        self._images = {tile: each.image for tile, each in enumerate(linked) if each}
        self.tile = min(self._images, default=0)
        self.worker = ANY
        self._go_to_start()

    def close(self) -> None:
        self._close()

    def __enter__(self) -> "Debugger":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Moving about

    def _replay(self) -> Execution:
        self._close()
        self._execution = self._launch()
        self._close = weakref.finalize(self, self._execution.close)
        for states in self._execution.watch.states:
            states["recorded"] = EVERY_CONTEXT * (len(states) <= 64)  # A ring for every tile would be large.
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
        self._replay().watch.tile(moment.tile).state["recorded"] = 1 << moment.context
        self._run_to(moment)
        return self._arrive(reason, **details)

    def _arrive(self, reason: str, focus: int | None = None, **details: Any) -> Stop:
        execution, outcome = self._execution, self._execution.outcome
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

    def _mark(self, points: Collection[Breakpoint], on: bool) -> None:
        for point in points:
            for tile, addresses in point.addresses.items():
                watch = self._execution.watch.tile(tile)
                table, origin = (watch.watchpoints, 0) if point.watches else (watch.breakpoints, memory.BASE)
                rows = (np.array(list(addresses), np.int64) - origin) // 4
                table[rows] = table[rows] | point.contexts if on else 0
                if point.watches:
                    watch.state["hits_seen"] = watch.state["hits"] if on else NEVER

    def _point_at(self, tile: int, context: int, address: int, watches: bool) -> Breakpoint | None:
        points = (
            each
            for each in self.breakpoints.values()
            if each.watches == watches and each.contexts >> context & 1
        )
        reach = (address, address + 4) if watches else (address,)
        return next(
            (each for each in points if any(at in each.addresses.get(tile, ()) for at in reach)), None
        )

    def _pc(self, moment: Moment) -> int:
        return self._execution.engine.pod.tile(moment.tile).context(worker_of(moment.context)).pc

    def _forward(self, marks: Collection[int] = (), accepts: Callable[[], bool] | None = None) -> Stop:
        """Run to a breakpoint, or until the thread in focus is somewhere marked that is accepted."""
        execution, focus, found = self._execution, (self.tile, context_index(self.worker)), dict[str, Any]()
        if execution.outcome is not None:
            raise DebugError("the run has ended: go backwards, or start it again")

        def wants(moment: Moment) -> bool:
            state = execution.watch.tile(moment.tile).state
            if state["hits"] > state["hits_seen"]:
                writer = int(state["hit"]["context"])
                point = self._point_at(moment.tile, writer, int(state["hit"]["address"]), True)
                found.update(reason="watchpoint", breakpoint=point, focus=min(writer, SUPERVISOR))
            elif point := self._point_at(moment.tile, moment.context, self._pc(moment), False):
                found.update(reason="breakpoint", breakpoint=point)
            return bool(found or (accepts and moment[:2] == focus and accepts()))

        points = [*self.breakpoints.values(), Breakpoint(0, "", False, {self.tile: marks}, 1 << focus[1])]
        self._mark(points, True)
        execution.resume(wants)
        self._mark(points, False)
        return self._arrive(found.pop("reason", "step"), **found)

    def run(self) -> Stop:
        """From the start to the first breakpoint, watchpoint or fault, or to the end."""
        if self.stop.reason != "start":
            self._replay()
        return self._forward()

    def continue_(self) -> Stop:
        return self._forward()

    def stepi(self) -> Stop:
        """One instruction or bundle of the thread in focus."""
        self._execution.watch.tile(self.tile).state["stop_clocks"][context_index(self.worker)] = 0
        return self._forward(accepts=lambda: True)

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
        ]

    def _users(self) -> list[StackFrame]:
        return [frame for frame in self.backtrace() if frame.is_users]

    def step(self) -> Stop:
        """To the next source line of the thread in focus, into calls. Before any vertex, to its first."""
        code, users = self._code(self._image), self._users()
        marks = [pc for pc in code.frames if code.line(pc) not in (None, users[0][2:] if users else None)]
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

    def _past(self) -> NDArray[Any]:
        """The latest instructions of the thread in focus."""
        context, now = context_index(self.worker), self._execution.moment
        if (state := self._execution.watch.tile(self.tile).state)["recorded"] != 1 << context and (
            not state["recorded"] or state["events"] > len(self._execution.watch.tile(self.tile).ring)
        ):
            self._replay().watch.tile(self.tile).state["recorded"] = 1 << context
            self._run_to(now)
        events = self._execution.watch.tile(self.tile).events()
        own: NDArray[Any] = events[
            (events["context"] == context) & (events["clock"] < self._inspector.context.clock)
        ]
        return own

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
        now, state, hits = (
            self._execution.moment,
            self._replay().watch.tile(self.tile).state,
            list[tuple[Moment, int, int]](),
        )
        points = [
            Breakpoint(
                each.number,
                each.place,
                each.watches,
                {self.tile: each.addresses.get(self.tile, ())},
                each.contexts,
            )
            for each in self.breakpoints.values()
        ]
        self._mark(points, True)
        state["hits_seen"] = NEVER

        def note(moment: Moment) -> None:
            hits[:] = [(moment, self._pc(moment), int(state["hits"]))]

        self._run_to(now, note)
        if state["hits"] > (hits[0][2] if hits else 0):
            clock, _, _, writer, address, _ = state["hit"].tolist()
            point = self._point_at(self.tile, writer, address, True)
            return self._go_to(
                Moment(self.tile, min(writer, SUPERVISOR), clock), "watchpoint", breakpoint=point
            )
        for moment, pc, _ in hits:
            return self._go_to(moment, "breakpoint", breakpoint=self._point_at(*moment[:2], pc, False))
        self._replay()
        return self._go_to_start()

    def who_wrote(self, place: str | int) -> Write:
        """The last write to a word before now."""
        address, now = self._word(place), self._execution.moment
        watch, copies = self._replay().watch, list[tuple[int, str]]()
        state, target = watch.tile(self.tile).state, self.tile * memory.TILE_STRIDE + address

        def note(step: Step) -> None:
            if name := _copy_to(self._executable, step, target):
                copies[:] = [(int(state["hits"]), f"the step {name!r}")]

        watch.tile(self.tile).watchpoints[address // 4] = EVERY_CONTEXT
        watch.chip_of(self.tile).after_step = note
        self._run_to(now)
        watch.tile(self.tile).watchpoints[address // 4] = 0
        watch.chip_of(self.tile).after_step = lambda step: None
        if state["hits"] == (copies[0][0] if copies else 0):
            return Write(copies[0][1] if copies else "nothing since the run began")
        clock, _, pc, context, *_ = state["hit"].tolist()
        if context == FABRIC:
            return Write(f"the exchange, from tile {pc}", cycle=clock - self._execution.origin)
        line, worker = self._code(self._image).line(pc), worker_of(context)
        return Write(
            thread_name(worker), worker, pc, line and f"{line[0]}:{line[1]}", clock - self._execution.origin
        )

    def trace(
        self, tiles: Collection[int] | None = None, workers: Collection[int | None] | None = None
    ) -> Iterator[Traced]:
        """Every instruction of the run, on these tiles and workers. A fault is raised after its trace."""
        chosen = self._tiles(None) if tiles is None else [self._tiles(tile)[0] for tile in tiles]
        contexts = (
            EVERY_CONTEXT if workers is None else sum({1 << context_index(worker) for worker in workers})
        )
        execution = self._launch()
        try:
            yield from history.trace(execution, chosen, contexts)
        finally:
            execution.close()
        if isinstance(execution.outcome, Exception):
            raise execution.outcome

    # Breakpoints

    def _tiles(self, tile: int | None) -> list[int]:
        if tile is None:
            return list(self._images)
        if checked_index("tile", tile, self._executable.target.num_tiles) not in self._images:
            raise DebugError(f"tile {tile} runs no code")
        return [tile]

    def _add(
        self, place: object, watches: bool, addresses: Mapping[int, Collection[int]], worker: int | None
    ) -> Breakpoint:
        contexts = EVERY_CONTEXT if worker is ANY else 1 << context_index(worker)
        self._made += 1
        self.breakpoints[self._made] = Breakpoint(self._made, str(place), watches, addresses, contexts)
        return self.breakpoints[self._made]

    def break_at(self, place: str | int, *, tile: int | None = None, worker: int | None = ANY) -> Breakpoint:
        """At `FILE:LINE`, `LINE`, a function, a symbol or an address. `worker=None` is the supervisor."""
        users, declared = self._users(), self._executable.vertices.classes.vertices
        file = users[0].file if users else declared[0].file if declared else ""
        images = {number: self._images[number] for number in self._tiles(tile)}
        found, failures = dict[Image, list[int]](), []
        for image in dict.fromkeys(images.values()):
            try:
                found[image] = self._code(image).addresses(place, file)
            except DebugError as failure:
                failures.append(failure)
        if failures and not found:
            raise failures[0]
        return self._add(
            place, False, {number: found[image] for number, image in images.items() if image in found}, worker
        )

    def _word(self, place: str | int) -> int:
        address = self._inspector.address(place)
        if not memory.BASE <= address < memory.END:
            raise DebugError(f"{address:#x} is outside tile memory")
        return address & ~3

    def watch(self, place: str | int, *, worker: int | None = ANY) -> Breakpoint:
        """Stop after a store to a word of the tile in focus: an address, or an element such as `out[3]`."""
        return self._add(place, True, {self.tile: [self._word(place)]}, worker)

    def delete(self, number: int | None = None) -> None:
        """One breakpoint or watchpoint, or all."""
        if number is not None and number not in self.breakpoints:
            raise DebugError(f"there is no breakpoint {number}")
        self.breakpoints = {key: each for key, each in self.breakpoints.items() if number not in (None, key)}

    # Looking

    def focus(self, tile: int | None = None, worker: int | None = ANY) -> Stop:
        """Other threads and tiles may be somewhat ahead of the one that stopped, or behind it."""
        if worker is not ANY:
            context_index(worker)
        self.tile = self.tile if tile is None else self._tiles(tile)[0]
        self.worker = self.worker if worker is ANY else worker
        return self._describe(self.stop.reason)

    @property
    def _inspector(self) -> Inspector:
        chip = self._execution.watch.chip_of(self.tile)
        return Inspector(chip.loaded, chip.step, self.tile, self.worker)

    @property
    def _image(self) -> Image:
        return self._inspector.image

    @property
    def engine(self) -> Engine:
        """The paused copy, for `engine.read(tensor)` and `engine.stdout`."""
        return self._execution.engine

    def backtrace(self) -> list[StackFrame]:
        """Innermost first."""
        return self._inspector.backtrace()

    def registers(self) -> dict[str, int]:
        return self._inspector.registers()

    def address(self, place: str | int) -> int:
        """Of a symbol or a field's element. A register or a number stands for itself."""
        return self._inspector.address(place)

    def memory(self, place: str | int, count: int = 1, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        return self._inspector.read(self._inspector.address(place), count, dtype)

    def disassemble(self, place: str | int = "$pc", count: int = 8) -> list[tuple[int, str]]:
        return self._inspector.disassemble(self._inspector.address(place), count)

    def fields(self) -> dict[str, Any]:
        """Those of the vertex in focus, as arrays."""
        return {name: self._inspector.field(name) for name in self._inspector.fields()}

    def evaluate(self, expression: str) -> Any:
        """A field with any indices or slices, `&` and an element, a register such as `$m0`, or a symbol."""
        return self._inspector.evaluate(expression)
