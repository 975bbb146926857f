"""A relocatable object in memory: what the assembler makes, ELF files hold and the linker joins."""

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntFlag
from typing import Literal, NamedTuple

SectionKind = Literal["code", "data", "constant", "zero"]
FORMAT_VERSION = 2
TEMPORARY_PREFIX = ".L"  # Symbols named so serve relocations and are never shown.
SUPERVISOR_SUFFIX = ".supervisor"  # Names the copy of a function that is compiled for the supervisor.


class Frame(NamedTuple):
    """A place in the source."""

    file: str
    line: int
    function: str = ""


class Traits(IntFlag):
    """What our compiler knows about an instruction. Assembly and the objects of other tools have none."""

    COMPILED = 1  # Our back end chose it. The text of an `asm` statement does not count.
    VOLATILE = 2  # An access that is volatile or atomic in the source.
    STRICT_FLOAT = 4  # Floating-point exceptions happen only where the source has them.
    SPILL = 8  # It stores or reloads a value for which there was no register.


NO_TRAITS = Traits(0)


class LineRow(NamedTuple):
    """Code from `offset` up to the next row comes from `frames`: innermost inlined call or macro first."""

    offset: int
    frames: tuple[Frame, ...]
    traits: Traits = NO_TRAITS
    view: int = 0  # In the section's table of variables.


class LocalRow(NamedTuple):
    """The instruction at `offset` adds to `$sp` to reach a local variable."""

    offset: int
    start: int  # From `$sp`.
    size: int
    item: int  # The bytes of an element.
    name: str


class StatementRow(NamedTuple):
    """The code of an `asm` statement."""

    offset: int
    end: int
    writable: int  # A bit for each register that it may change. Aux ones start at 16.


class UnwindRow(NamedTuple):
    """How to find the caller, from `offset` up to the next row. Code without a row is a frameless leaf."""

    offset: int
    cfa_register: int  # The caller's $sp is this main register plus `cfa_offset`.
    cfa_offset: int
    saved: tuple[tuple[int, int], ...]  # Main registers on the stack, at offsets from the caller's $sp.


class Relocation(NamedTuple):
    offset: int
    type: int  # An R_COLOSSUS_ number.
    symbol: str
    addend: int = 0


class StackUsage(NamedTuple):
    size: int | None  # None: unknown, because of an indirect call or a dynamic allocation.
    includes_callees: bool


@dataclass
class Section:
    name: str
    kind: SectionKind
    data: bytes
    alignment: int = 4
    relocations: list[Relocation] = field(default_factory=list)
    lines: list[LineRow] = field(default_factory=list)
    unwind: list[UnwindRow] = field(default_factory=list)
    locals: list[LocalRow] = field(default_factory=list)
    statements: list[StatementRow] = field(default_factory=list)
    variables: str = ""  # A `VariableTable`, with `-g`.

    def _line_at(self, offset: int) -> LineRow:
        index = bisect_right(self.lines, offset, key=lambda row: row.offset)
        return self.lines[index - 1] if index else LineRow(0, ())

    def frames_at(self, offset: int) -> tuple[Frame, ...]:
        return self._line_at(offset).frames

    def traits_at(self, offset: int) -> Traits:
        """Each half of a bundle has its own."""
        return self._line_at(offset).traits

    def view_at(self, offset: int) -> int:
        return self._line_at(offset).view

    def unwind_at(self, offset: int) -> UnwindRow | None:
        index = bisect_right(self.unwind, offset, key=lambda row: row.offset)
        return self.unwind[index - 1] if index else None


@dataclass
class Symbol:
    name: str
    section: int | None  # An index into the object's sections; None for an absolute value.
    value: int
    size: int = 0
    binding: Literal["local", "global", "weak"] = "local"
    kind: Literal["none", "function", "object"] = "none"


@dataclass
class ObjectFile:
    name: str  # For messages: the file that it came from.
    arch: str
    sections: list[Section] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)  # Defined symbols only.
    stack_usage: dict[str, StackUsage] = field(default_factory=dict)  # By function or section name.
    initializers: list[str] = field(default_factory=list)  # Global symbols of constructors to run at load.
    version: int = FORMAT_VERSION  # Less if it was read from the file of an earlier release.
    warnings: list[str] = field(
        default_factory=list, compare=False
    )  # The assembler's. ELF does not keep them.
