"""The threads, frames and variables of a paused run. Methods named `on_...` answer requests."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ipusim.debug.dap.wire import Json
from ipusim.debug.data import Datum
from ipusim.debug.debugger import Debugger
from ipusim.debug.history import thread_name, worker_of
from ipusim.debug.inspection import Inspector
from ipusim.debug.places import DebugError
from ipusim.errors import Error
from ipusim.machine.state.records import SUPERVISOR
from ipusim.machine.state.tile import context_index
from ipusim.runtime.backtrace import StackFrame

_THREADS_OF_A_TILE = SUPERVISOR + 1
_LISTED_TILES = 16  # Besides those where the run has stopped.
MOST_ROWS = 10_000  # Of variables or instructions in one answer.


class _Parts(NamedTuple):
    """What a variable or a scope opens into: given the first and a count, rows of the protocol."""

    tile: int
    rows: Callable[[int, int], Iterable[Json]]


def thread_id(tile: int, worker: int | None) -> int:
    return tile * _THREADS_OF_A_TILE + context_index(worker) + 1


def thread_of(id: int) -> tuple[int, int | None]:
    tile, context = divmod(id - 1, _THREADS_OF_A_TILE)
    return tile, worker_of(context)


def source_of(frame: StackFrame) -> Json:
    if not frame.line:
        return {}
    hint = {} if frame.is_users else {"presentationHint": "deemphasize"}
    return {"name": os.path.basename(frame.file), "path": frame.file} | hint


class Views:
    def __init__(self, debugger: Debugger, line_shift: int) -> None:
        self._debugger = debugger
        self._line_shift = line_shift
        self._tiles = debugger.tiles[:_LISTED_TILES]
        self._handles: dict[int, Any] = {}
        self._numbers = itertools.count(1)

    def moved(self) -> None:
        self._handles.clear()
        self._tiles = sorted({*self._tiles, self._debugger.tile})

    def _handle(self, subject: Inspector | _Parts) -> int:
        self._handles[number := next(self._numbers)] = subject
        return number

    def _held(self, number: int, kind: type) -> Any:
        if not isinstance(subject := self._handles.get(number), kind):
            raise DebugError(f"the reference {number} is not of this stop")
        return subject

    def _frame(self, arguments: Json) -> Inspector:
        if not arguments.get("frameId"):
            return self._debugger.inspector(self._debugger.tile, self._debugger.worker)
        inspector: Inspector = self._held(arguments["frameId"], Inspector)
        return inspector

    # Threads and frames

    def on_threads(self, _: Json) -> Json:
        workers = [*map(worker_of, range(_THREADS_OF_A_TILE))]
        return {
            "threads": [
                {"id": thread_id(tile, worker), "name": f"tile {tile} {thread_name(worker)}"}
                for tile in self._tiles
                for worker in workers
            ]
        }

    def on_stackTrace(self, arguments: Json) -> Json:
        tile, worker = thread_of(arguments["threadId"])
        inspector, stop = self._debugger.inspector(tile, worker), self._debugger.stop
        is_running = inspector.context.active or (tile, worker) == (stop.tile, stop.worker)
        frames = inspector.backtrace() if is_running else []
        users = {frame.pc for frame in frames if frame.is_users}
        # What our headers have inlined into the user's line is part of that line.
        shown = [each for each in enumerate(frames) if each[1].is_users or each[1].pc not in users]
        first = arguments.get("startFrame", 0)
        page = shown[first:][: arguments.get("levels") or None]
        rows = [
            self._frame_row(self._debugger.inspector(tile, worker, depth), frame) for depth, frame in page
        ]
        return {"stackFrames": rows, "totalFrames": len(shown)}

    def _frame_row(self, inspector: Inspector, frame: StackFrame) -> Json:
        row = {"id": self._handle(inspector), "name": frame.function, "line": 0, "column": 0}
        if source := source_of(frame):
            row |= {"source": source, "line": frame.line - self._line_shift, "column": 1}
        return row | {"instructionPointerReference": f"{frame.pc:#x}"}

    def on_exceptionInfo(self, _: Json) -> Json:
        if not (fault := self._debugger.stop.fault):
            raise DebugError("the run has not stopped at a fault")
        details = {"message": str(fault)}
        return {
            "exceptionId": fault.kind,
            "description": fault.detail,
            "breakMode": "always",
            "details": details,
        }

    # Variables

    def on_scopes(self, arguments: Json) -> Json:
        frame = self._frame(arguments)
        fields = {name: frame.field(name) for name in frame.field_names}
        scopes = [
            self._scope("Locals", frame, frame.scope.locals) | {"presentationHint": "locals"},
            *([self._scope("Fields", frame, fields)] if fields else ()),
            *([self._scope("Globals", frame, frame.scope.globals)] if frame.scope.globals else ()),
        ]
        registers = self._handle(_Parts(frame.tile, lambda first, count: _register_rows(frame)))
        row = {"name": "Registers", "presentationHint": "registers", "variablesReference": registers}
        return {"scopes": [each | {"expensive": False} for each in (*scopes, row)]}

    def _scope(self, name: str, frame: Inspector, data: dict[str, Datum]) -> Json:
        def rows(first: int, count: int) -> Iterator[Json]:
            for name, datum in list(data.items())[first : first + count]:
                yield self._row(name, name, datum, frame.tile)

        return {"name": name, "variablesReference": self._handle(_Parts(frame.tile, rows))}

    def _row(self, name: str, expression: str, datum: Datum, tile: int) -> Json:
        row = {"name": name, "evaluateName": expression, "type": datum.type.name, "variablesReference": 0}
        try:
            row["value"] = datum.text()
            address = (
                int(datum.number()) if datum.type.kind == "pointer" and datum.is_known else datum.address
            )
        except Error as error:
            return row | {"value": f"<{error}>"}
        if address:
            row["memoryReference"] = f"{address:#x}"
        is_array = datum.type.kind == "array" and datum.type.length
        if is_array:
            row["indexedVariables"] = datum.type.length
        if (
            is_array
            or datum.type.members
            or (datum.type.kind == "pointer" and address and datum.type.target.size)
        ):
            row["variablesReference"] = self._handle(
                _Parts(tile, functools.partial(self._parts, expression, datum, tile))
            )
        return row

    def _parts(self, expression: str, datum: Datum, tile: int, first: int, count: int) -> Iterator[Json]:
        whole = expression if expression.replace(".", "").isidentifier() else f"({expression})"
        if datum.type.kind == "array":
            for index in range(datum.type.length)[first : first + count]:
                yield self._row(f"[{index}]", f"{whole}[{index}]", datum.item(index), tile)
            return
        joint = "."
        if datum.type.kind == "pointer":
            datum, joint = datum.at(int(datum.number()), datum.type.target), "->"
        if datum.type.kind != "struct":
            yield self._row(f"*{whole}", f"*{whole}", datum, tile)
        for name, member in list(datum.members())[first : first + count]:
            yield self._row(name, f"{whole}{joint}{name}", member, tile)

    def on_variables(self, arguments: Json) -> Json:
        parts = self._held(arguments["variablesReference"], _Parts)
        rows = list(
            parts.rows(arguments.get("start", 0), min(arguments.get("count") or MOST_ROWS, MOST_ROWS))
        )
        if wanted := arguments.get("filter"):
            rows = [row for row in rows if row["name"].startswith("[") == (wanted == "indexed")]
        return {"variables": rows}

    def on_evaluate(self, arguments: Json) -> Json:
        frame, expression = self._frame(arguments), arguments["expression"]
        datum = frame.value(expression)
        row = self._row("", expression, datum, frame.tile)
        return {"result": datum.text()} | {
            key: row[key] for key in row.keys() - {"name", "evaluateName", "value"}
        }

    def on_dataBreakpointInfo(self, arguments: Json) -> Json:
        name, frame = arguments["name"], self._frame(arguments)
        try:
            if reference := arguments.get("variablesReference"):
                parts = self._held(reference, _Parts)
                first = int(name[1:-1]) if name.startswith("[") else 0
                row: Json = next((each for each in parts.rows(first, MOST_ROWS) if each["name"] == name), {})
                is_value = "memoryReference" in row and not row["variablesReference"]
                tile, address = parts.tile, int(row["memoryReference"], 0) if is_value else None
            else:
                tile, address = frame.tile, frame.value(name).address
        except Error as error:
            return {"dataId": None, "description": str(error)}
        if not address:
            return {"dataId": None, "description": "only a number in memory can be watched"}
        return {
            "dataId": f"{tile}:{address}",
            "description": f"{name} on tile {tile}",
            "accessTypes": ["write"],
        }


def _register_rows(frame: Inspector) -> Iterator[Json]:
    control = {name: frame.context.csr[name] for name in frame.context.csr if name != "PC"}
    for name, bits in (frame.registers() | control).items():
        number = np.uint32(bits).view(np.float32 if name.startswith("a") else np.int32)
        value = f"{bits:#010x}" + (f" ({number!s})" if name[1:].isdigit() else "")
        yield {"name": f"${name}", "value": value, "evaluateName": f"${name}", "variablesReference": 0}
