"""C's types as the debugger sees them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ipusim.objects.variables import Member, TypeKind, VariableTable

_LETTERS = {"signed": "i", "unsigned": "u", "float": "f", "pointer": "u", "reference": "u"}
_SIZES = {"char": 1, "short": 2, "half": 2, "double": 8, "bool": 1}


@dataclass(frozen=True)
class CType:
    kind: TypeKind
    name: str
    size: int
    get_target: Callable[[], "CType"] = lambda: VOID  # A type may lead to itself.
    length: int = 0
    members: Sequence[tuple[Member, Callable[[], "CType"]]] = ()
    enumerators: Sequence[tuple[str, int]] = ()
    own_dtype: np.dtype[Any] | None = field(default=None, compare=False)  # Of a field's element.

    @property
    def target(self) -> "CType":
        return self.get_target()

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """None unless it is a scalar."""
        if self.own_dtype is not None:
            return self.own_dtype
        if self.kind == "enum":
            return np.dtype(f"{'u' if self.target.kind == 'unsigned' else 'i'}{self.size}")
        if self.kind == "bool":
            return np.dtype(np.bool_)
        return (
            np.dtype(f"{_LETTERS[self.kind]}{self.size}")
            if self.kind in _LETTERS and self.size <= 8
            else None
        )

    def pointer(self) -> "CType":
        return CType("pointer", f"{self.name} *".replace("* *", "**"), 4, lambda: self)

    def array(self, length: int) -> "CType":
        base, bracket, rest = self.name.partition("[")
        return CType("array", f"{base}[{length}]{bracket}{rest}", self.size * length, lambda: self, length)


VOID: CType = CType("opaque", "void", 0)
BOOL = CType("bool", "bool", 1)
INT = CType("signed", "int", 4)
UNSIGNED = CType("unsigned", "unsigned int", 4)
LONG_LONG = CType("signed", "long long", 8)
UNSIGNED_LONG_LONG = CType("unsigned", "unsigned long long", 8)
FLOAT = CType("float", "float", 4)
DOUBLE = CType("float", "double", 8)
WORD = CType("signed", "word", 8)  # Of a register or an address. Sums of those count bytes, and do not wrap.


def of_dtype(dtype: np.dtype[Any], name: str) -> CType:
    kinds: dict[str, TypeKind] = {"i": "signed", "u": "unsigned", "b": "bool"}
    return CType(kinds.get(dtype.kind, "float"), name, dtype.itemsize, own_dtype=dtype)


def named(text: str) -> CType:
    """A built-in type, or a pointer to one."""
    words = text.replace("*", "").replace("const", "").split()
    name = " ".join(words)
    if name.endswith("_t") and name != "size_t":
        size = int(name.removeprefix("u").removeprefix("int").removesuffix("_t")) // 8
    else:
        size = 8 if words.count("long") > 1 else next((_SIZES[word] for word in words if word in _SIZES), 4)
    kind: TypeKind = "unsigned" if "unsigned" in words or name.startswith(("uint", "size_t")) else "signed"
    kind = "float" if name in ("half", "float", "double") else "bool" if name == "bool" else kind
    type = VOID if name == "void" else CType(kind, name, size)
    return functools.reduce(lambda inner, _: inner.pointer(), range(text.count("*")), type)


def from_table(table: VariableTable, index: int, lengths: Mapping[str, int]) -> CType:
    """`lengths` has the variables that hold those of arrays."""
    row = table.types[index]

    def later(other: int) -> Callable[[], CType]:
        return functools.partial(from_table, table, other, lengths)

    if row.kind == "alias":
        return replace(later(row.target)(), name=row.name)
    if row.kind == "array":
        length = row.length if isinstance(row.length, int) else lengths.get(row.length, 0)
        array = later(row.target)().array(length)
        return replace(array, size=row.size or array.size)
    members = [(member, later(member.type)) for member in row.members]
    target = later(row.target) if row.target >= 0 else lambda: VOID
    return CType(row.kind, row.name, row.size, target, members=members, enumerators=row.enumerators)
