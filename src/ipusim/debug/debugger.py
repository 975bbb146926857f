"""The debugger as a Python object."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.debug import history, origins
from ipusim.debug.backwards import Backwards, Write
from ipusim.debug.breakpoints import Breakpoint
from ipusim.debug.data import OPTIMISED_OUT, Datum, OptimisedOut
from ipusim.debug.execution import EVERY_CONTEXT
from ipusim.debug.forwards import Forwards
from ipusim.debug.history import Traced
from ipusim.debug.paused import ANY, Stop
from ipusim.debug.places import DebugError
from ipusim.debug.syntax import parse
from ipusim.engine import Engine
from ipusim.library import Library
from ipusim.machine.state.tile import context_index
from ipusim.objects.image import Image
from ipusim.runtime.backtrace import StackFrame

__all__ = ["ANY", "OPTIMISED_OUT", "Breakpoint", "Debugger", "OptimisedOut", "Stop", "Write"]


class Debugger(Forwards, Backwards):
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
        self._open(origins.before_vertex(library, vertex, fields or {}, options), 0, max_cycles)

    @classmethod
    def of(
        cls, engine: Engine, index: int = 0, max_cycles: int | None = None, answers: list[Any] | None = None
    ) -> "Debugger":
        """Debug what `engine.run(index)` would do now, on a copy of the engine.

        `answers` collects what the engine's host gives.
        """
        debugger = cls.__new__(cls)
        debugger._open(origins.before_next_run(engine, [] if answers is None else answers), index, max_cycles)
        return debugger

    def __enter__(self) -> "Debugger":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def trace(
        self, tiles: Collection[int] | None = None, workers: Collection[int | None] | None = None
    ) -> Iterator[Traced]:
        """Every instruction of the run, on these tiles and workers. A fault is raised after its trace."""
        chosen = self._tiles(None) if tiles is None else [self._tiles(tile)[0] for tile in tiles]
        contexts = (
            EVERY_CONTEXT if workers is None else sum({1 << context_index(worker) for worker in workers})
        )
        execution = self._replays.apart()
        try:
            yield from history.trace(execution, chosen, contexts)
        finally:
            execution.close()
        if isinstance(execution.outcome, Exception):
            raise execution.outcome

    def _add(
        self,
        place: object,
        watches: bool,
        addresses: Mapping[int, Collection[int]],
        worker: int | None,
        condition: str | None = None,
    ) -> Breakpoint:
        contexts = EVERY_CONTEXT if worker is ANY else 1 << context_index(worker)
        self._made += 1
        self.breakpoints[self._made] = Breakpoint(
            self._made, str(place), watches, addresses, contexts, condition
        )
        return self.breakpoints[self._made]

    def break_at(
        self,
        place: str | int,
        *,
        tile: int | None = None,
        worker: int | None = ANY,
        condition: str | None = None,
    ) -> Breakpoint:
        """At `FILE:LINE`, `LINE`, a function, a symbol or an address. `worker=None` is the supervisor.

        With `condition`, a C expression, it stops only where that holds.
        """
        if condition:
            parse(condition)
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
            place,
            False,
            {number: found[image] for number, image in images.items() if image in found},
            worker,
            condition,
        )

    def set_condition(self, number: int, condition: str | None) -> None:
        if number not in self.breakpoints or self.breakpoints[number].watches:
            raise DebugError(f"there is no breakpoint {number}")
        if condition:
            parse(condition)
        self.breakpoints[number] = replace(self.breakpoints[number], condition=condition)

    def watch(self, place: str | int, *, worker: int | None = ANY, tile: int | None = None) -> Breakpoint:
        """Stop after a store to an address, or to an element such as `out[3]`: by default, on this tile."""
        number = self.tile if tile is None else self._tiles(tile)[0]
        return self._add(place, True, {number: [self._word(place)]}, worker)

    def frames_of(self, point: Breakpoint) -> list[StackFrame]:
        """Where a breakpoint lies in the user's source, innermost first."""
        places = ((tile, pc) for tile, addresses in point.addresses.items() for pc in addresses)
        return next((self._code(self._images[tile]).frames.get(pc, []) for tile, pc in places), [])

    def delete(self, number: int | None = None) -> None:
        """One breakpoint or watchpoint, or all."""
        if number is not None and number not in self.breakpoints:
            raise DebugError(f"there is no breakpoint {number}")
        self.breakpoints = {key: each for key, each in self.breakpoints.items() if number not in (None, key)}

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
        inspector = self._inspector
        return {name: inspector.field(name).to_python() for name in inspector.fields()}

    def locals(self) -> dict[str, Any]:
        """With `-g`, the parameters and variables of the frame. One without a value is `OPTIMISED_OUT`."""
        return {name: datum.to_python() for name, datum in self._inspector.scope.locals.items()}

    def datum(self, expression: str) -> Datum:
        """As `evaluate`, with its type and its text."""
        return self._inspector.value(expression)

    def evaluate(self, expression: str) -> Any:
        """A C expression over variables, fields, registers such as `$m0`, and symbols. It may have slices.

        A struct comes as a dictionary, and a pointer as its address.
        """
        datum = self.datum(expression)
        is_absent = datum.type.kind == "struct" and datum.text() == repr(OPTIMISED_OUT)
        if is_absent or (value := datum.to_python()) is OPTIMISED_OUT:
            raise OptimisedOut(f"{expression} is optimised out")
        return value
