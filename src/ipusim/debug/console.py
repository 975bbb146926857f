"""The debugger's commands, with gdb's names. A method's docstring is its help."""

import cmd
import contextlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.debug.c_types import WORD
from ipusim.debug.debugger import ANY, Debugger, Stop
from ipusim.debug.history import thread_name
from ipusim.debug.output import Output
from ipusim.debug.places import DebugError
from ipusim.debug.sources import source_lines
from ipusim.errors import Error, suggestion
from ipusim.runtime.backtrace import StackFrame

_ALIASES = {
    **{"b": "break", "c": "continue", "s": "step", "n": "next", "si": "stepi", "r": "run", "p": "print"},
    **{"bt": "backtrace", "where": "backtrace", "l": "list", "i": "info", "d": "delete", "h": "help"},
    **{"rc": "reverse-continue", "rs": "reverse-step", "rn": "reverse-next", "rsi": "reverse-stepi"},
    **{"disas": "disassemble", "fin": "finish", "u": "until", "f": "frame"},
    **{"q": "quit", "exit": "quit", "EOF": "quit"},
}
_QUALIFIED = re.compile(r"(.*?)((?:\s+(?:tile\s+\d+|worker\s+\d+|supervisor))*)")
_UNITS = {"b": 1, "h": 2, "w": 4, "g": 8}
_SUBJECTS = ("locals", "args", "registers", "fields", "breakpoints", "threads")
_MOST_ITEMS = 4096


def _number(text: str, what: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text.strip()):
        raise DebugError(f"expected {what}, not {text!r}")
    return int(text)


class Console(cmd.Cmd):
    prompt = "(ipusim) "

    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self._debugger, self._output = debugger, Output()
        self._displays: dict[int, str] = {}
        self._commands = {
            name[3:].replace("_", "-"): getattr(self, name) for name in dir(self) if name[:3] == "do_"
        }

    def onecmd(self, line: str) -> bool:
        self.lastcmd = line = line.strip() or self.lastcmd
        if not (match := re.fullmatch(r"([^\s/]+)\s*(.*)", line)):
            return False
        try:
            name = _ALIASES.get(match[1], match[1])
            if name not in self._commands:
                raise DebugError(f"there is no command {name!r}{suggestion(name, self._commands)}")
            return bool(self._commands[name](match[2]))
        except Error as error:
            print(f"error: {error}")
            return False

    def converse(self) -> None:
        while True:
            try:
                return self.cmdloop()
            except KeyboardInterrupt:
                print()

    def announce(self, stop: Stop) -> None:
        print(self._output.news(self._debugger.stdout), end="")
        if stop.reason == "end":
            print(f"The run has ended after {stop.cycle:,} cycles.")
            return
        if stop.fault:
            print(stop.fault)
        if self._debugger.warning:
            print(f"warning: {self._debugger.warning}")
        point = f"{stop.reason.title()} {stop.breakpoint.number}, " if stop.breakpoint else ""
        frame = next((each for each in self._debugger.backtrace() if each.is_users), None)
        print(
            f"{point}tile {stop.tile}, {thread_name(stop.worker)}, cycle {stop.cycle:,},",
            frame or f"at {stop.pc:#x}",
        )
        print(*(source_lines(frame.file, frame.line, 0) if frame else ()), sep="\n", end="\n" * bool(frame))
        self._display(*self._displays)

    def _display(self, *numbers: int) -> None:
        for number in numbers:
            with contextlib.suppress(Error):  # Its variables are out of scope here.
                print(f"{number}: {self._printed_form(self._displays[number])}")

    def _move(self, move: Callable[[], Stop], count: str = "", show_instruction: bool = False) -> None:
        stop = self._debugger.stop
        for _ in range(_number(count or "1", "a count")):
            if (stop := move()).reason != "step":
                break
        self.announce(stop)
        if show_instruction and stop.reason != "end":
            self.do_disassemble("$pc, 1")

    def do_run(self, _: str) -> None:
        """run: from the start to a breakpoint, a fault or the end"""
        self._output = Output()
        self._move(self._debugger.run)

    def do_continue(self, _: str) -> None:
        """continue (c): on to the next breakpoint, watchpoint or fault"""
        self._move(self._debugger.continue_)

    def do_step(self, count: str) -> None:
        """step (s) [N]: to the next line, into calls"""
        self._move(self._debugger.step, count)

    def do_next(self, count: str) -> None:
        """next (n) [N]: to the next line, over calls"""
        self._move(self._debugger.next, count)

    def do_stepi(self, count: str) -> None:
        """stepi (si) [N]: one instruction or bundle"""
        self._move(self._debugger.stepi, count, True)

    def do_finish(self, _: str) -> None:
        """finish: until this function has returned"""
        self._move(self._debugger.finish)

    def do_until(self, place: str) -> None:
        """until (u) [PLACE]: to a later line, as after a loop; or to that place, unless this returns"""
        self._move(lambda: self._debugger.until(place or None))

    def do_reverse_continue(self, _: str) -> None:
        """reverse-continue (rc): back to the last breakpoint, or to just before the last watched store"""
        self._move(self._debugger.reverse_continue)

    def do_reverse_step(self, count: str) -> None:
        """reverse-step (rs) [N]: back to the line before, into calls"""
        self._move(self._debugger.reverse_step, count)

    def do_reverse_next(self, count: str) -> None:
        """reverse-next (rn) [N]: back to the line before, over calls"""
        self._move(self._debugger.reverse_next, count)

    def do_reverse_stepi(self, count: str) -> None:
        """reverse-stepi (rsi) [N]: back one instruction or bundle"""
        self._move(self._debugger.reverse_stepi, count, True)

    def do_who_wrote(self, place: str) -> None:
        """who-wrote PLACE: the last write to a word, such as out[3], $m0+8 or 0x50000"""
        write = self._debugger.who_wrote(place)
        where = f" at {write.location or hex(write.pc)}" if write.pc else ""
        print(
            f"written by {write.by}{where}"
            + (f", in cycle {write.cycle:,}" if write.cycle is not None else "")
        )

    def _qualified(self, text: str) -> tuple[str, int | None, Any]:
        match = _QUALIFIED.fullmatch(text)
        assert match
        named = {key: _number(number, "a number") for key, number in re.findall(r"(\w+)\s+(\d+)", match[2])}
        return match[1], named.get("tile"), None if "supervisor" in match[2] else named.get("worker", ANY)

    def do_break(self, text: str) -> None:
        """break (b) [FILE:]LINE | FUNCTION | *ADDRESS [tile N] [worker N | supervisor] [if CONDITION]"""
        text, *condition = re.split(r"(?:^|\s+)if\b", text, maxsplit=1)
        place, tile, worker = self._qualified(text or f"*{self._debugger.stop.pc}")
        point = self._debugger.break_at(
            place, tile=tile, worker=worker, condition="".join(condition).strip() or None
        )
        addresses = sorted({address for addresses in point.addresses.values() for address in addresses})
        print(f"Breakpoint {point.number} at {', '.join(map(hex, addresses))}")

    def do_condition(self, text: str) -> None:
        """condition N [CONDITION]: stop at that breakpoint only where it holds"""
        number, _, condition = text.partition(" ")
        self._debugger.set_condition(_number(number, "a breakpoint's number"), condition.strip() or None)

    def do_watch(self, text: str) -> None:
        """watch PLACE [worker N | supervisor]: stop after a store to that word of this tile"""
        place, tile, worker = self._qualified(text)
        self._debugger.focus(tile)
        point = self._debugger.watch(place, worker=worker)
        print(f"Watchpoint {point.number} on the word at {min(point.addresses[self._debugger.tile]):#x}")

    def do_delete(self, number: str) -> None:
        """delete (d) [N]: one breakpoint or watchpoint, or all"""
        self._debugger.delete(_number(number, "a breakpoint's number") if number else None)

    def do_backtrace(self, _: str) -> None:
        """backtrace (bt): the calls that led here"""
        for depth, frame in enumerate(self._debugger.backtrace()):
            print(f"#{depth} {frame}")

    def _show_frame(self, frame: StackFrame) -> None:
        print(f"#{self._debugger.frame} {frame}", *source_lines(frame.file, frame.line, 0), sep="\n")

    def do_up(self, count: str) -> None:
        """up [N]: look at the caller's frame"""
        self._show_frame(self._debugger.up(_number(count or "1", "a count")))

    def do_down(self, count: str) -> None:
        """down [N]: look at the frame that this one called"""
        self._show_frame(self._debugger.down(_number(count or "1", "a count")))

    def do_frame(self, number: str) -> None:
        """frame (f) [N]: look at that frame of the backtrace"""
        debugger = self._debugger
        self._show_frame(
            debugger.select_frame(_number(number, "a frame's number") if number else debugger.frame)
        )

    def do_list(self, _: str) -> None:
        """list (l): the source around this line"""
        frame = self._debugger.backtrace()[self._debugger.frame]
        print(*source_lines(frame.file, frame.line, 5) or ["This code has no source."], sep="\n")

    def _printed_form(self, text: str) -> str:
        expression = text.removeprefix("/x").strip()
        in_hex = expression != text
        datum = self._debugger.datum(expression)
        value = datum.to_python() if datum.is_field or (datum.is_known and datum.type.dtype) else None
        if re.fullmatch(r"\$a\d+", expression):
            word = np.array([value], np.uint32)
            floats = f"float {word.view(np.float32)[0]}, half {word.view(np.float16)}"
            return f"{expression} = {value:#010x}: {floats}"
        if type(value) is int and (in_hex or datum.type is WORD):
            return f"{expression} = {value:#x}" + f" ({value})" * (not in_hex)
        if not datum.is_field:
            return f"{expression} = {datum.text()}"
        with np.printoptions(formatter={"int": hex} if in_hex else None):
            if isinstance(value, list):
                return "\n".join(f"{expression}[{index}] = {row}" for index, row in enumerate(value))
            return f"{expression} = {value}"

    def do_print(self, text: str) -> None:
        """print (p) [/x] EXPRESSION: C over variables and fields, such as p->next, in[0:4], &in[3] or $m0"""
        print(self._printed_form(text))

    def do_display(self, text: str) -> None:
        """display [EXPRESSION]: print it at each stop"""
        if text:
            printed = self._printed_form(text)
            number = max(self._displays, default=0) + 1
            self._displays[number] = text
            print(f"{number}: {printed}")
        else:
            self._display(*self._displays)

    def do_undisplay(self, number: str) -> None:
        """undisplay [N]: one display, or all"""
        if not number:
            self._displays.clear()
        elif not self._displays.pop(_number(number, "a display's number"), None):
            raise DebugError(f"there is no display {number}")

    def do_whatis(self, text: str) -> None:
        """whatis EXPRESSION: its type"""
        print(f"type = {self._debugger.datum(text).type.name}")

    def do_x(self, text: str) -> None:
        """x[/COUNT FORMAT UNIT] PLACE: memory. Formats are x, d, u, f and i; units b, h, w and g"""
        match = re.fullmatch(r"(?:/(\d*)([xdufibhwg]*)\s+)?([^/].*)", text)
        if not match:
            raise DebugError("expected something like x/8xw 0x50000, or x/4f out")
        count, letters, place = (
            min(_number(match[1] or "1", "a count"), _MOST_ITEMS),
            match[2] or "",
            match[3],
        )
        if "i" in letters:
            return self.do_disassemble(f"{place}, {count}")
        size = next((_UNITS[letter] for letter in letters if letter in _UNITS), 4)
        kind = "f" if "f" in letters and size > 1 else "i" if "d" in letters else "u"
        values, start = self._debugger.memory(place, count, f"{kind}{size}"), self._debugger.address(place)
        texts = [
            str(value) if set(letters) & set("duf") else f"{value:#0{2 + 2 * size}x}" for value in values
        ]
        for first in range(0, count, 4):
            print(f"{start + first * size:#x}:", *texts[first : first + 4], sep="  ")

    def do_disassemble(self, text: str) -> None:
        """disassemble [PLACE [, COUNT]]: the instructions from here, or from there"""
        place, _, count = (text or "$pc").partition(",")
        here = self._debugger.registers()["pc"]
        for address, line in self._debugger.disassemble(
            place, min(_number(count or "10", "a count"), _MOST_ITEMS)
        ):
            print(f"{'=>' if address == here else '  '} {address:#x}  {line}")

    def do_info(self, subject: str) -> None:
        """info (i) locals | args | registers | fields | breakpoints | threads"""
        debugger = self._debugger
        match next((name for name in _SUBJECTS if subject and name.startswith(subject)), None):
            case "locals" | "args" as which:
                scope = debugger.inspector(debugger.tile, debugger.worker, debugger.frame).scope
                names = [name for name in scope.locals if (name in scope.parameters) == (which == "args")]
                lines = [f"{name} = {scope.locals[name].text()}" for name in names]
                print(*lines or ["None. They have names only with -g."], sep="\n")
            case "registers":
                for name in debugger.registers():
                    self.do_print(f"${name}")
            case "fields":
                for name in debugger.fields():
                    self.do_print(name)
            case "breakpoints":
                for point in debugger.breakpoints.values():
                    print(
                        point.number,
                        "watchpoint" if point.watches else "breakpoint",
                        point.place,
                        *filter(None, [point.condition and f"if {point.condition}"]),
                    )
            case "threads":
                for worker in (None, *range(WORKERS)):
                    context = debugger.engine.pod.tile(debugger.tile).context(worker)
                    state = f"at {context.pc:#x}" if context.active else "idle"
                    print("*" if worker == debugger.worker else " ", f"{thread_name(worker):10}", state)
            case _:
                raise DebugError(f"expected one of {', '.join(_SUBJECTS)}")

    def do_tile(self, number: str) -> None:
        """tile N: look at another tile"""
        self.announce(self._debugger.focus(tile=_number(number, "a tile's number")))

    def do_thread(self, name: str) -> None:
        """thread N | supervisor: look at another worker of this tile, or at its supervisor"""
        worker = None if name == "supervisor" else _number(name, "a worker's number, or supervisor")
        self.announce(self._debugger.focus(worker=worker))

    def do_help(self, name: str) -> None:
        """help (h) [COMMAND]"""
        chosen = self._commands.get(_ALIASES.get(name, name))
        print(*(command.__doc__ for command in ([chosen] if chosen else self._commands.values())), sep="\n")

    def do_quit(self, _: str) -> bool:
        """quit (q)"""
        return True
