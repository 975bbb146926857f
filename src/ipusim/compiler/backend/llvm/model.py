"""Parsed IR: values, instructions and the things that a module defines."""

from dataclasses import dataclass, field
from typing import Any

from ipusim.compiler.backend.llvm.types import Type


@dataclass(slots=True)
class Value:
    """An operand. What `payload` holds depends on `kind`:

    local, global: the name. number: the bits. zero (undefined values too): nothing. members: a list of
    values. bytes: bytes. expression: an Instruction. label: a function's name and a block's.
    selected: machine operands.
    """

    type: Type
    kind: str
    payload: Any = None
    extension: str = ""  # On an argument: "signext" or "zeroext".
    pointee: Type | None = None  # On a `byval` argument, or an assembly operand in memory.
    align: int = 1
    undefined: bool = False  # A "zero" that stands for `undef`.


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


@dataclass(slots=True)
class Definition:
    """A function with a body."""

    name: str
    result: Type
    extension: str
    parameters: list[Value]
    variadic: bool
    blocks: dict[str, list[Instruction]]
    location: str | None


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
