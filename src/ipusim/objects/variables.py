"""What `-g` adds to a section: the source's variables, their types, and where each is at each instruction.

A section holds its table as JSON text, so that only a debugger pays for reading it.
"""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

TypeKind = Literal[
    "signed",
    "unsigned",
    "bool",
    "float",
    "enum",
    "pointer",
    "reference",
    "array",
    "struct",
    "alias",
    "opaque",
]
# A number; a register's word, with aux ones from 16; the word at an offset from the caller's $sp; that
# address itself; the section's address.
SourceKind = Literal["constant", "register", "stored", "frame", "section"]


class Member(NamedTuple):
    name: str  # Empty for a base class, and for a union or struct without one.
    type: int
    offset: int  # In bits.
    bits: int = 0  # Of a bit field.


class Type(NamedTuple):
    """Other types are indices into the table."""

    kind: TypeKind
    name: str
    size: int
    target: int = -1  # What it points to, holds or stands for.
    length: int | str = 0  # Of an array: a number, or the variable that holds it.
    members: Sequence[Member] = ()
    enumerators: Sequence[tuple[str, int]] = ()


class Variable(NamedTuple):
    name: str
    type: int
    is_parameter: bool = False
    function: str = ""  # Of a static local.


class Piece(NamedTuple):
    """Up to a word of a variable. Without a size it is the address of all of it, behind `offset` pointers."""

    offset: int
    size: int
    source: SourceKind
    number: int


Located = tuple[int, tuple[Piece, ...]]  # A variable. With no pieces it is optimised out.
View = tuple[tuple[Located, ...], ...]  # Those in scope, for each inlined frame. Both go from the innermost.


class VariableTable(NamedTuple):
    types: list[Type]
    variables: list[Variable]
    views: list[View]  # A line row's `view` counts from 1. A section of data has one.

    def as_text(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> "VariableTable":
        types, variables, views = json.loads(text)
        return cls([*map(_type, types)], [Variable(*each) for each in variables], [*map(_view, views)])


def _type(stored: list[Any]) -> Type:
    found = Type(*stored)
    members = [Member._make(each) for each in found.members]
    return found._replace(members=members, enumerators=[(name, number) for name, number in found.enumerators])


def _view(stored: list[Any]) -> View:
    return tuple(
        tuple((index, tuple(map(Piece._make, pieces))) for index, pieces in frame) for frame in stored
    )
