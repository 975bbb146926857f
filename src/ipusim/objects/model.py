"""A relocatable object in memory: what the assembler makes, ELF files hold and the linker joins."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

SectionKind = Literal["code", "data", "constant", "zero"]
TEMPORARY_PREFIX = ".L"  # Symbols named so serve relocations and are never shown.
SUPERVISOR_SUFFIX = ".supervisor"  # Names the copy of a function that is compiled for the supervisor.


class Frame(NamedTuple):
    """A place in the source."""

    file: str
    line: int
    function: str = ""


class LineRow(NamedTuple):
    """Code from `offset` up to the next row comes from `frames`: innermost inlined call or macro first."""

    offset: int
    frames: tuple[Frame, ...]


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

    def frames_at(self, offset: int) -> tuple[Frame, ...]:
        index = bisect_right(self.lines, offset, key=lambda row: row.offset)
        return self.lines[index - 1].frames if index else ()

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
