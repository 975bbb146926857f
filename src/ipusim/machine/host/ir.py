"""Typed values that write LLVM IR text as Python expressions use them.

Scalar integer constants fold as they go, so one definition can serve the interpreter, where operands
are run-time values, and the translator, where it can test them in Python through `Value.known`.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from ipusim.machine.host.builder import Builder

_FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}


class Type(NamedTuple):
    kind: Literal["int", "float", "ptr"]
    bits: int  # Of one lane.
    lanes: int = 1

    def __str__(self) -> str:
        if self.kind == "ptr":
            return "ptr"
        name = _FLOAT_NAMES[self.bits] if self.is_float else f"i{self.bits}"
        return name if self.lanes == 1 else f"<{self.lanes} x {name}>"

    def times(self, lanes: int) -> Type:
        return Type(self.kind, self.bits, lanes)

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def size(self) -> int:
        return self.bits * self.lanes // 8

    @property
    def integer(self) -> Type:
        return Type("int", self.bits, self.lanes)

    @property
    def suffix(self) -> str:
        """How the type is spelled in the name of an intrinsic."""
        lane = f"{self.kind[0]}{self.bits}"
        return lane if self.lanes == 1 else f"v{self.lanes}{lane}"


I1, I8, I16, I32, I64 = (Type("int", bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64 = (Type("float", bits) for bits in (16, 32, 64))
PTR = Type("ptr", 64)

Number: TypeAlias = "Value | int | float"


def literal(type: Type, number: float) -> str:
    """The text of one lane of a constant."""
    if type.kind == "int":
        return str(int(number) & (1 << type.bits) - 1)
    if type.bits == 32:
        (number,) = struct.unpack("f", struct.pack("f", number))
    return "0x" + struct.pack(">d", number).hex()


class Value:
    """An SSA value. Integers have no sign: `>>`, `//` and `%` are unsigned, and methods say otherwise."""

    __slots__ = ("b", "known", "text", "type")

    def __init__(self, b: Builder, type: Type, text: str, known: int | None = None) -> None:
        self.b = b
        self.type = type
        self.text = text
        self.known = known

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("a generated value has no truth in Python: use `known`, `select` or `Builder.when`")

    def like(self, other: Number) -> Value:
        return other if isinstance(other, Value) else self.b.constant(self.type, other)

    def _arithmetic(self, integer: str, floating: str, other: Number) -> Value:
        return self.b.binary(floating if self.type.is_float else integer, self, self.like(other))

    def __add__(self, other: Number) -> Value:
        return self._arithmetic("add", "fadd", other)

    def __sub__(self, other: Number) -> Value:
        return self._arithmetic("sub", "fsub", other)

    def __rsub__(self, other: Number) -> Value:
        return self.like(other) - self

    def __mul__(self, other: Number) -> Value:
        return self._arithmetic("mul", "fmul", other)

    def __truediv__(self, other: Number) -> Value:
        return self.b.binary("fdiv", self, self.like(other))

    def __rtruediv__(self, other: Number) -> Value:
        return self.like(other) / self

    def __floordiv__(self, other: Number) -> Value:
        return self.b.binary("udiv", self, self.like(other))

    def __mod__(self, other: Number) -> Value:
        return self.b.binary("urem", self, self.like(other))

    def __and__(self, other: Number) -> Value:
        return self.b.binary("and", self, self.like(other))

    def __or__(self, other: Number) -> Value:
        return self.b.binary("or", self, self.like(other))

    def __xor__(self, other: Number) -> Value:
        return self.b.binary("xor", self, self.like(other))

    def __lshift__(self, other: Number) -> Value:
        return self.b.binary("shl", self, self.like(other))

    def __rshift__(self, other: Number) -> Value:
        return self.b.binary("lshr", self, self.like(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return (self.bits ^ 1 << self.type.bits - 1).view(self.type) if self.type.is_float else 0 - self

    def __abs__(self) -> Value:
        return self.apply("fabs") if self.type.is_float else self.slt(0).select(-self, self)

    def sar(self, other: Number) -> Value:
        return self.b.binary("ashr", self, self.like(other))

    def rotate_right(self, count: int) -> Value:
        if not count:
            return self
        if self.known is not None:
            return self >> count | self << -count % self.type.bits
        return self.apply("fshr", self, count)

    def compare(self, predicate: str, other: Number) -> Value:
        """`predicate` is LLVM's: "ult" and so on for integers, "olt" and so on for floats."""
        return self.b.compare(predicate, self, self.like(other))

    def eq(self, other: Number) -> Value:
        return self.compare("oeq" if self.type.is_float else "eq", other)

    def ne(self, other: Number) -> Value:
        return self.compare("une" if self.type.is_float else "ne", other)

    def lt(self, other: Number) -> Value:
        """Unsigned for integers; false for a NaN."""
        return self.compare("olt" if self.type.is_float else "ult", other)

    def le(self, other: Number) -> Value:
        return self.compare("ole" if self.type.is_float else "ule", other)

    def gt(self, other: Number) -> Value:
        return self.like(other).lt(self)

    def ge(self, other: Number) -> Value:
        return self.like(other).le(self)

    def slt(self, other: Number) -> Value:
        return self.compare("slt", other)

    def min(self, other: Number) -> Value:
        return self.lt(other).select(self, other)

    def max(self, other: Number) -> Value:
        return self.gt(other).select(self, other)

    def select(self, if_true: Number, if_false: Number) -> Value:
        """Choose by this condition, lane by lane. Two Python numbers make 32-bit integers."""
        typed = [choice for choice in (if_true, if_false) if isinstance(choice, Value)]
        model = typed[0] if typed else self.b.constant(I32.times(self.type.lanes), 0)
        return self.b.select(self, model.like(if_true), model.like(if_false))

    def apply(self, intrinsic: str, *others: Number) -> Value:
        """An LLVM intrinsic whose operands and result all have this value's type."""
        operands = [self, *map(self.like, others)]
        return self.b.intrinsic(f"{intrinsic}.{self.type.suffix}", self.type, operands)

    def to(self, element: Type, signed: bool = False) -> Value:
        """Each lane's number in another type."""
        source = self.type
        target = element.times(self.type.lanes)
        if source == target:
            return self
        sign = "s" if signed else "u"
        wider = target.bits > source.bits
        operation = {
            ("int", "int"): ("sext" if signed else "zext") if wider else "trunc",
            ("int", "float"): f"{sign}itofp",
            ("float", "int"): f"fpto{sign}i",
            ("float", "float"): "fpext" if wider else "fptrunc",
        }[source.kind, target.kind]
        return self.b.cast(operation, self, target)

    def view(self, element: Type) -> Value:
        """The same bits, as however many lanes of `element` they fill."""
        target = element.times(self.type.bits * self.type.lanes // element.bits)
        return self if target == self.type else self.b.cast("bitcast", self, target)

    @property
    def bits(self) -> Value:
        return self.view(self.type.integer)

    def __getitem__(self, lanes: int | slice) -> Value:
        chosen = range(self.type.lanes)[lanes]
        return self.pick([chosen] if isinstance(chosen, int) else chosen)

    def pick(self, lanes: Sequence[int], other: Value | None = None) -> Value:
        """The given lanes of this value, followed by those of `other`."""
        if list(lanes) == list(range(self.type.lanes)):
            return self
        return self.b.shuffle(self, self if other is None else other, lanes)

    def repeat(self, count: int) -> Value:
        return self.pick(list(range(self.type.lanes)) * count)

    def join(self, other: Value) -> Value:
        """This value's lanes, then those of another of the same type."""
        return self.pick(range(2 * self.type.lanes), other)

    def any(self) -> Value:
        return self if self.type.lanes == 1 else self.view(Type("int", self.type.lanes)).ne(0)

    def all(self) -> Value:
        return self if self.type.lanes == 1 else self.view(Type("int", self.type.lanes)).eq(-1)
