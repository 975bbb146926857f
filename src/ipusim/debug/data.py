"""Typed values of a paused program: their parts, their Python form and their text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ipusim.debug import c_types
from ipusim.debug.c_types import CType
from ipusim.debug.places import DebugError

_SHOWN_ITEMS = 64
_SHOWN_DEPTH = 4
Reader = Callable[[int, int], bytes]  # Of an address and a size.


class OptimisedOut(DebugError):
    """The compiler has kept no value of a variable at this point."""


class _Absent:
    def __repr__(self) -> str:
        return "<optimised out>"


OPTIMISED_OUT = _Absent()


@dataclass(frozen=True)
class Datum:
    """It lies at `address`, or else consists of `contents`, in which None is a byte that is not known."""

    type: CType
    read: Reader
    address: int | None = None
    contents: Sequence[int | None] = ()
    rows: Sequence["Datum"] | None = None  # Of a nested field, or a slice with a step.
    is_field: bool = False  # Or part of one. Those keep their NumPy types, and have bounds.
    is_outside: bool = False  # An element beyond its field. It has only an address.

    def like(self, type: CType, number: float) -> "Datum":
        """A number, converted as C would."""
        if (dtype := type.dtype) is None:
            raise DebugError(f"cannot convert a number to {type.name}")
        if dtype.kind in "iu" and not np.isfinite(float(number)):
            raise DebugError(f"cannot convert {number} to {type.name}")
        with np.errstate(over="ignore"):
            is_whole = dtype.kind in "iu"
            data = (
                (int(number) % 256**type.size).to_bytes(type.size, "little")
                if is_whole
                else dtype.type(number).tobytes()
            )
        return Datum(type, self.read, contents=tuple(data))

    def at(self, address: int, type: CType) -> "Datum":
        return Datum(type, self.read, address % 2**32).referent()

    def referent(self) -> "Datum":
        """Itself, unless it is a reference."""
        if self.type.kind != "reference":
            return self
        return (
            self.at(int(self.number()), self.type.target)
            if self.is_known
            else Datum(self.type.target, self.read)
        )

    def part(self, offset: int, type: CType) -> "Datum":
        if self.address is not None:
            return replace(self, type=type, address=self.address + offset).referent()
        return Datum(type, self.read, contents=self.contents[offset : offset + type.size]).referent()

    @property
    def is_known(self) -> bool:
        return self.address is not None or (
            len(self.contents) >= max(self.type.size, 1) and None not in self.contents
        )

    def bytes(self) -> bytes:
        if self.is_outside:
            raise DebugError("the index is outside the field")
        if self.address is not None:
            return self.read(self.address, self.type.size)
        if not self.is_known:
            raise OptimisedOut("the value is optimised out")
        return bytes(byte or 0 for byte in self.contents)

    def number(self) -> int | float:
        """Of a scalar. An array stands for its address."""
        if self.type.kind == "array" and self.rows is None:
            if self.address is None:
                self.bytes()
                raise DebugError("the array is in registers, so it has no address")
            return self.address
        if (dtype := self.type.dtype) is None:
            raise DebugError(f"a value of type {self.type.name} is no number")
        number: int | float = np.frombuffer(self.bytes(), dtype)[0].item()
        return number

    # Parts

    def item(self, index: int) -> "Datum":
        """Of an array. In a field, a negative index counts from the end."""
        length = self.type.length
        is_inside = -length * self.is_field <= index < length
        index = index % length if is_inside else index
        if not is_inside and (self.rows is not None or self.address is None):
            raise DebugError(
                f"index {index} is outside the {'field' if self.is_field else 'array'}, which has {length}"
            )
        if self.rows is not None:
            return self.rows[index]
        item = self.part(index * self.type.target.size, self.type.target)
        return replace(item, is_outside=True) if self.is_field and not is_inside else item

    def members(self) -> Iterator[tuple[str, "Datum"]]:
        """Those of bases and of unnamed unions come in their places."""
        for (name, _, offset, bits), get_type in self.type.members:
            if bits:
                yield name, self._bit_field(offset, bits, get_type())
            elif name:
                yield name, self.part(offset // 8, get_type())
            else:
                yield from self.part(offset // 8, get_type()).members()

    def _bit_field(self, offset: int, bits: int, type: CType) -> "Datum":
        holder = self.part(offset // 8, replace(c_types.VOID, size=(offset % 8 + bits + 7) // 8))
        if not holder.is_known:
            return Datum(type, self.read)
        number = int.from_bytes(holder.bytes(), "little") >> offset % 8 & (1 << bits) - 1
        return self.like(type, number - (number >> bits - 1 << bits) * (type.kind == "signed"))

    # Other forms

    def to_python(self) -> Any:
        """A number, an array, a list or a dictionary. What is unknown is `OPTIMISED_OUT`."""
        type = self.type
        if type.kind == "struct":
            return {name: member.to_python() for name, member in self.members()}
        if self.rows is not None:
            parts = [row.to_python() for row in self.rows]
            return parts if type.target.kind == "opaque" else np.array(parts)
        if not self.is_known:
            return OPTIMISED_OUT
        shape = []
        while type.kind == "array":
            shape.append(type.length)
            type = type.target
        if type.dtype is None:
            return [self.item(index).to_python() for index in range(shape[0])] if shape else self.bytes()
        values = np.frombuffer(self.bytes(), type.dtype)[: int(np.prod(shape))].reshape(shape).copy()
        return values if shape else values[()] if self.is_field else values.item()

    def text(self, depth: int = _SHOWN_DEPTH) -> str:
        """Much as gdb prints it."""
        type = self.type
        if self.address is None and self.rows is None and set(self.contents) <= {None}:
            return repr(OPTIMISED_OUT)
        if type.kind in ("array", "struct") and not depth:
            return "{...}"
        if type.kind == "array":
            items = [
                self.item(index).text(depth - 1)
                for index in range(min(type.length, _SHOWN_ITEMS >> _SHOWN_DEPTH - depth))
            ]
            return "{" + ", ".join(items + ["..."] * (len(items) < type.length)) + "}"
        if type.kind == "struct":
            return "{" + ", ".join(f"{name} = {each.text(depth - 1)}" for name, each in self.members()) + "}"
        return self._scalar_text() if self.is_known else repr(OPTIMISED_OUT)

    def _scalar_text(self) -> str:
        type = self.type
        if type.dtype is None:
            return f"<{type.name}>"
        number = self.number()
        if type.kind == "pointer" or type is c_types.WORD:
            return f"{number:#x}"
        if type.kind == "enum":
            return next((name for name, value in type.enumerators if value == number), str(number))
        return str(number).lower() if type.kind == "bool" else str(type.dtype.type(number))
