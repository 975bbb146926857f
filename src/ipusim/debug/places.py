"""From what users call a place in the code to addresses."""

import functools
import os
import re
from collections.abc import Iterator, Sequence

from ipusim.arch import memory
from ipusim.errors import Error, suggestion
from ipusim.executable.disassembly import decode
from ipusim.isa import Kind
from ipusim.objects.image import Image, LinkedSection
from ipusim.objects.model import Section
from ipusim.objects.variables import Located, VariableTable
from ipusim.runtime.backtrace import StackFrame, frames_at


class DebugError(Error):
    """A request to the debugger makes no sense."""


_read_table = functools.lru_cache(256)(VariableTable.from_text)


def table_of(section: Section) -> VariableTable | None:
    try:
        return _read_table(section.variables) if section.variables else None
    except (ValueError, TypeError):
        raise DebugError(f"the variables of {section.name} are damaged") from None


def located_at(part: LinkedSection, pc: int, depth: int) -> Sequence[Located]:
    """The variables in scope in one of the inlined frames there."""
    table, view = table_of(part.section), part.section.view_at(pc - part.address)
    frames = table.views[view - 1] if table and 0 < view <= len(table.views) else ()
    return frames[depth] if depth < len(frames) else ()


class CodeMap:
    """Each instruction or bundle of an image, with the user's frames at it, innermost first."""

    def __init__(self, image: Image, arch: str) -> None:
        self.image = image
        self.kinds: dict[int, Kind] = {}
        self.frames: dict[int, list[StackFrame]] = {}
        self._loop_heads: set[int] = set()
        self._bodies: dict[
            int, int
        ] = {}  # For each address in a prologue, where the parameters are in place.
        for part in image.code:
            self._add_section(part.address, part.data, arch)
            if table := table_of(part.section):
                self._find_body(part, table)

    def _find_body(self, part: LinkedSection, table: VariableTable) -> None:
        described = [
            pc
            for pc in range(part.address, part.end, 4)
            if pc in self.kinds and part.section.view_at(pc - part.address)
        ]
        body = described[0] if described else part.address
        for pc in described:
            located = located_at(part, pc, len(self.image.frames_at(pc)) - 1)
            if all(pieces for index, pieces in located if table.variables[index].is_parameter):
                body = pc
                break
            if self.line(pc) != self.line(body) or self.kinds[pc] & (Kind.BRANCH | Kind.JUMP | Kind.CALL):
                break
        self._bodies |= dict.fromkeys(range(part.address, body, 4), body)

    def is_prologue(self, pc: int) -> bool:
        return pc in self._bodies

    def _past_prologues(self, addresses: list[int]) -> list[int]:
        return list(dict.fromkeys(self._bodies.get(pc, pc) for pc in addresses))

    def _add_section(self, start: int, data: bytes, arch: str) -> None:
        pc = start
        while pc < start + len(data):
            instruction = decode(int.from_bytes(data[pc - start :][:4], "little"), arch)
            after = pc + (8 if instruction and instruction.bundled else 4)
            kinds = instruction.form.kinds if instruction else Kind.NONE
            target = instruction.target if instruction else None
            self.kinds[pc] = kinds
            self.frames[pc] = [frame for frame in frames_at(self.image, pc) if frame.is_users]
            if Kind.REPEAT in kinds:
                self._loop_heads.add(after)
            if target is not None and target <= pc and Kind.CALL not in kinds:
                self._loop_heads.add(target)
            pc = after

    def line(self, pc: int) -> tuple[str, int] | None:
        return next((frame[2:] for frame in self.frames.get(pc, ())), None)

    @functools.cached_property
    def _lines(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for frame in (frame for frames in self.frames.values() for frame in frames):
            found.setdefault(frame.file, set()).add(frame.line)
        return found

    def _arrivals(self, members: set[int]) -> Iterator[int]:
        """Where control comes to these instructions afresh: a scheduler may have mixed others among them."""
        seen = False
        for pc, kinds in self.kinds.items():
            if pc in self._loop_heads:
                seen = False
            if pc in members:
                if not seen:
                    yield pc
                seen = True
            elif Kind.BRANCH in kinds:
                seen = False
            if kinds & (Kind.JUMP | Kind.EXIT):
                seen = False

    def _at_line(self, name: str, line: int) -> list[int]:
        files = [
            file
            for file in self._lines
            if os.path.realpath(name) == os.path.realpath(file) or file.endswith(os.sep + name)
        ]
        if not files:
            names = [os.path.basename(file) for file in self._lines]
            raise DebugError(f"no code comes from a file {name!r}{suggestion(name, names)}")
        later = [each for file in files for each in self._lines[file] if each >= line]
        if not later:
            raise DebugError(f"no code comes from line {line} of {name}, or from a later one")
        wanted = {(file, min(later)) for file in files}
        members = {pc for pc, frames in self.frames.items() if any(each[2:] in wanted for each in frames)}
        return list(self._arrivals(members))

    def _at_function(self, name: str) -> list[int]:
        for symbol in (name, f"__runCodelet_{name}"):
            if self.image.symbols.get(symbol) in self.kinds:
                return [self.image.symbols[symbol]]
        entries: dict[object, int] = {}  # One for each copy, inlined or not.
        for pc, frames in self.frames.items():
            for depth, frame in enumerate(frames):
                if name.rpartition("::")[2] in (frame.function, frame.function.partition("<")[0]):
                    callers = tuple(each[1:] for each in frames[depth + 1 :])
                    entries.setdefault(((self.image.symbol_at(pc) or ("",))[0], callers), pc)
        if not entries:
            functions = {frame.function for frames in self.frames.values() for frame in frames}
            raise DebugError(f"there is no function or label {name!r}{suggestion(name, sorted(functions))}")
        return list(entries.values())

    def addresses(self, place: str | int, file: str = "") -> list[int]:
        """Of `FILE:LINE`, a line of `file`, a function, a symbol, `*ADDRESS` or a number."""
        if isinstance(place, str) and (match := re.fullmatch(r"(?:(.+):)?(\d+)", place)):
            return self._past_prologues(self._at_line(match[1] or file, int(match[2])))
        if isinstance(place, str) and not re.fullmatch(r"\*?0x[0-9a-fA-F]+|\*\d+", place):
            return self._past_prologues(self._at_function(place))
        address = int(place.lstrip("*"), 0) if isinstance(place, str) else int(place)
        if address not in memory.REGIONS[0] or address % 4:
            raise DebugError(f"{address:#x} is no word of executable memory")
        return [address - 4 if address not in self.kinds and address - 4 in self.kinds else address]
