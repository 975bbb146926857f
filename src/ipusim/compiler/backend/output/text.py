"""How names, strings and addresses are written in assembly."""

import re

from ipusim import clang
from ipusim.compiler.backend.llvm.locations import Locations, Position
from ipusim.compiler.backend.mir.model import Address, Operand
from ipusim.objects.model import NO_TRAITS, Traits
from ipusim.objects.variables import VariableTable

_LINE = 1000  # Characters of a table.
_PLAIN_NAME = re.compile(r"[A-Za-z_.][\w.]*", re.ASCII)


def quoted(text: str | bytes) -> str:
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in data) + '"'


def symbol(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else quoted(name)


def operand_text(operand: Operand) -> str:
    if isinstance(operand, Address):
        assert isinstance(operand.base, str)
        return symbol(operand.base) + (f"{operand.offset:+}" if operand.offset else "")
    return str(operand)


class Listing:
    """Lines of assembly, with directives for the source position and the traits wherever those change."""

    def __init__(self, locations: Locations) -> None:
        self.lines: list[str] = []
        self._locations = locations
        self._files: set[int] = set()
        self._current: tuple[Position, ...] = ()
        self._traits = NO_TRAITS
        self._view = 0

    def add(self, *lines: str) -> None:
        self.lines += [line if line.endswith(":") else "\t" + line for line in lines]

    def mark(self, traits: Traits) -> None:
        if traits != self._traits:
            self._traits = traits
            names = (name.lower() for name, trait in Traits.__members__.items() if trait in traits)
            self.add(f".traits {', '.join(names)}".rstrip())

    def show(self, view: int) -> None:
        if view != self._view:
            self._view = view
            self.add(f".view {view}")

    def add_variables(self, table: VariableTable | None) -> None:
        text = table.as_text() if table and table.variables else ""
        self.add(*(f".variables {quoted(text[at : at + _LINE])}" for at in range(0, len(text), _LINE)))

    def is_users(self, location: str | None) -> bool:
        return any(not clang.is_bundled(each.file) for each in self._locations.positions(location)[:1])

    def locate(self, location: str | None) -> None:
        positions = self._locations.positions(location)
        if not positions or positions == self._current:
            return
        self._current = positions
        for depth, (number, file, line, function) in enumerate(positions):
            if number not in self._files:
                self._files.add(number)
                self.add(f".file {number} {quoted(file)}")
            self.add(f"{'.inlined_at' if depth else '.loc'} {number} {line} {quoted(function)}")
