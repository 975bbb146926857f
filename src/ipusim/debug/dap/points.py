"""The editor's breakpoints, placed in a debugger."""

from collections.abc import Callable

from ipusim.debug.breakpoints import Breakpoint
from ipusim.debug.dap.wire import Json
from ipusim.debug.debugger import Debugger
from ipusim.errors import Error


class Points:
    def __init__(self, debugger: Debugger, line_shift: int) -> None:
        """`line_shift` is what the editor's numbers of lines lack."""
        self._debugger = debugger
        self._line_shift = line_shift
        self._groups: dict[tuple[str, str], list[int]] = {}  # A request replaces all of its kind and file.
        self._ids: dict[int, int] = {}

    def id_of(self, point: Breakpoint) -> int:
        return self._ids[point.number]

    def replace(self, command: str, arguments: Json) -> Json:
        file = arguments["source"]["path"] if command == "setBreakpoints" else ""
        for number in self._groups.pop((command, file), ()):
            self._debugger.delete(number)
        group = self._groups[command, file] = []
        answers = []
        for wanted in arguments["breakpoints"]:
            try:
                point = self._place(command, file, wanted)
            except Error as error:
                answers.append({"id": wanted["id"], "verified": False, "message": str(error)})
                continue
            group.append(point.number)
            self._ids[point.number] = wanted["id"]
            answers.append({"id": wanted["id"], "verified": True} | self._where(point, file))
        return {"breakpoints": answers}

    def _place(self, command: str, file: str, wanted: Json) -> Breakpoint:
        if command == "setDataBreakpoints":
            tile, address = map(int, wanted["dataId"].split(":"))
            return self._debugger.watch(address, tile=tile)
        places: dict[str, Callable[[], str | int]] = {
            "setBreakpoints": lambda: f"{file}:{wanted['line'] + self._line_shift}",
            "setFunctionBreakpoints": lambda: wanted["name"],
            "setInstructionBreakpoints": lambda: (
                int(wanted["instructionReference"], 0) + wanted.get("offset", 0)
            ),
        }
        return self._debugger.break_at(places[command](), condition=wanted.get("condition"))

    def _where(self, point: Breakpoint, file: str) -> Json:
        """A line without code gives its breakpoint to a later one."""
        frames = [] if point.watches else self._debugger.frames_of(point)
        name = file.rpartition("/")[2]
        frame = next((each for each in frames if each.file.endswith(name)), None)
        return (
            {"line": frame.line - self._line_shift, "source": {"path": file or frame.file}} if frame else {}
        )
