"""Parsed IR: values, instructions and the things that a module defines."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ipusim.compiler.backend.llvm.types import Type

ValueKind = Literal[
    "local", "global", "number", "zero", "members", "bytes", "expression", "label", "selected"
]
Extension = Literal["", "signext", "zeroext"]


@dataclass(slots=True)
class Value:
    """An operand. Undefined values are of the kind "zero", and only selection makes "selected" ones."""

    type: Type
    kind: ValueKind
    name: str = ""  # Of a local or a global.
    number: int = 0  # The bits.
    members: Sequence["Value"] = ()
    data: bytes = b""
    expression: "Instruction | None" = None
    label: tuple[str, str] = ("", "")  # A function's name and a block's.
    extension: Extension = ""  # On an argument.
    pointee: Type | None = None  # On a `byval` argument, or an assembly operand in memory.
    align: int = 1
    undefined: bool = False  # A "zero" that stands for `undef`.
    is_restricted: bool = False  # A parameter with `noalias`.


class Scopes(NamedTuple):
    """The names of lists of alias scopes, which are what inlining makes of `noalias` parameters."""

    within: str | None = None
    apart: str | None = None
    begun: str | None = None


_NO_SCOPES = Scopes()


class DebugRecord(NamedTuple):
    """From here on a variable has this value, or lies at this address. All but `value` name metadata."""

    is_address: bool
    value: Value | None  # None if it is unknown.
    variable: str
    expression: str
    location: str

    def agrees(self, other: "DebugRecord") -> bool:
        return self[:4] == other[:4]


@dataclass(slots=True)
class Instruction:
    opcode: str
    type: Type
    operands: list[Value] = field(default_factory=list)
    name: str = ""  # Of the result.
    flags: tuple[str, ...] = ()  # Keywords: "nsw", "volatile", a predicate, "variadic".
    labels: list[str] = field(default_factory=list)  # Successors, or where a phi's operands come from.
    subject: Type | None = None  # What `alloca` allocates or `getelementptr` indexes.
    align: int = 0
    indices: tuple[int, ...] = ()
    callee: Value | None = None
    assembly: tuple[str, str] | None = None  # Template and constraints.
    location: str | None = None
    scopes: Scopes = _NO_SCOPES
    records: Sequence[DebugRecord] = ()  # That come just before it.


@dataclass(slots=True)
class Definition:
    """A function with a body."""

    name: str
    result: Type
    extension: Extension
    parameters: list[Value]
    variadic: bool
    blocks: dict[str, list[Instruction]]
    location: str | None

    def instructions(self) -> Iterator[Instruction]:
        return itertools.chain.from_iterable(self.blocks.values())

    def assembly_templates(self) -> list[str]:
        return [instruction.assembly[0] for instruction in self.instructions() if instruction.assembly]

    def types(self) -> set[Type]:
        """Those of its parameters, of its result, and of all that it computes or points to."""
        found = {self.result, *(parameter.type for parameter in self.parameters)}
        for instruction in self.instructions():
            found.add(instruction.subject or instruction.type)
            found.update(operand.type for operand in instruction.operands)
        return found


@dataclass(slots=True)
class Storage:
    """What even the declaration of a global variable says."""

    type: Type
    align: int
    thread_local: bool


@dataclass(slots=True)
class Variable:
    """A global variable, or an alias, whose initial value is the address that it stands for."""

    initial: Value
    constant: bool
    storage: Storage
    location: str | None
