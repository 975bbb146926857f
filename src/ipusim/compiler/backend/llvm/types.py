"""LLVM types, with the sizes and alignments of the stand-in target."""

import functools
from dataclasses import dataclass
from typing import Literal

from ipusim.compiler.backend.words import round_up


@dataclass(frozen=True, slots=True, eq=False)
class Type:
    """Types are interned, so `is` compares them. A pointer is simply a 32-bit integer."""

    kind: Literal["int", "float", "vector", "array", "struct", "void"]
    size: int = 0  # Bytes from one array element to the next.
    align: int = 1
    bits: int = 0  # Of a scalar, or of all lanes of a vector.
    count: int = 0  # Of lanes or array elements.
    members: tuple["Type", ...] = ()
    offsets: tuple[int, ...] = ()

    @property
    def element(self) -> "Type":
        """The type of a lane or array element; a scalar is its own."""
        return self.members[0] if self.members else self

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct")

    def contains(self, *scalars: "Type") -> bool:
        return self in scalars or any(member.contains(*scalars) for member in self.members)

    def fields(self) -> list[tuple[int, "Type"]]:
        """The offset and type of each member of an aggregate."""
        if self.kind == "struct":
            return list(zip(self.offsets, self.members, strict=True))
        return [(index * self.element.size, self.element) for index in range(self.count)]


def _natural_size(bits: int) -> int:
    return 1 << ((bits - 1) // 8).bit_length()


@functools.cache
def integer(bits: int) -> Type:
    align = min(_natural_size(bits), 8)
    return Type("int", round_up((bits + 7) // 8, align), align, bits)


@functools.cache
def vector(count: int, element: Type) -> Type:
    size = _natural_size(count * element.bits)
    return Type("vector", size, size, count * element.bits, count, (element,))


@functools.cache
def array(count: int, element: Type) -> Type:
    return Type("array", count * element.size, element.align, 0, count, (element,))


@functools.cache
def struct(members: tuple[Type, ...], packed: bool = False) -> Type:
    offsets = []
    end = 0
    align = 1
    for member in members:
        if not packed:
            end = round_up(end, member.align)
            align = max(align, member.align)
        offsets.append(end)
        end += member.size
    return Type("struct", round_up(end, align), align, 0, len(members), members, tuple(offsets))


VOID = Type("void")
BOOL = integer(1)
WORD = integer(32)
LONG = integer(64)
HALF = Type("float", 2, 2, 16)
FLOAT = Type("float", 4, 4, 32)
DOUBLE = Type("float", 8, 8, 64)
FRACTION_BITS = {HALF: 10, FLOAT: 23, DOUBLE: 52}
