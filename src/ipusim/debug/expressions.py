"""Works out C expressions over what a paused thread can see."""

import operator
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ipusim.debug import c_types
from ipusim.debug.c_types import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    LONG_LONG,
    UNSIGNED,
    UNSIGNED_LONG_LONG,
    WORD,
    CType,
)
from ipusim.debug.data import Datum
from ipusim.debug.places import DebugError
from ipusim.debug.syntax import Node
from ipusim.errors import suggestion

_MOST_ITEMS = 1 << 20  # Of a slice.
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[1-9]\d*)([uUlL]*)")
_REAL = re.compile(r"((?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)([fF]?)")
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "truediv"}
_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda x, y: abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1),
    "%": lambda x, y: abs(x) % abs(y) * (-1 if x < 0 else 1),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda x, y: x << y % 64,
    ">>": lambda x, y: x >> y % 64,
}
_FIELD_ADDRESS = "address in a field"  # Adding to one counts bytes.


class Names(Protocol):
    def look_up(self, name: str) -> Datum: ...

    def member_of_vertex(self, owner: Datum, name: str) -> Datum | None:
        """The field, if `owner` is the vertex."""

    def read_bytes(self, address: int, size: int) -> bytes: ...


def _promoted(type: CType) -> CType:
    if type.kind == "float":
        return type
    if type is WORD or type.name == _FIELD_ADDRESS or type.kind == "array":
        return WORD
    is_unsigned = type.size >= 4 and type.dtype is not None and type.dtype.kind == "u"
    return [[INT, UNSIGNED], [LONG_LONG, UNSIGNED_LONG_LONG]][type.size > 4][is_unsigned]


def _common(left: CType, right: CType) -> CType:
    return max(
        map(_promoted, (left, right)),
        key=lambda x: (x.kind == "float", x.size, x.kind == "unsigned", x is WORD),
    )


def _steps_by_items(datum: Datum) -> bool:
    kind = datum.type.kind
    return (kind == "pointer" and datum.type.name != _FIELD_ADDRESS) or (
        kind == "array" and not datum.is_field
    )


class Evaluator:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._make = Datum(INT, names.read_bytes).like

    def value(self, tree: Node) -> Datum:
        method: Callable[..., Datum] = getattr(self, f"_{tree.kind}")
        return method(tree.text, *tree.operands)

    def integer(self, tree: Node) -> int:
        if not isinstance(number := self.value(tree).number(), int):
            raise DebugError(f"{number} is not an integer")
        return number

    def is_true(self, tree: Node) -> bool:
        return self.value(tree).number() != 0

    def address(self, tree: Node, of_pointer: bool = False) -> int:
        """Where an object is, or where a pointer or a number leads. Adding to an object's counts bytes."""
        if tree.kind == "binary" and tree.text in "+-" and not _steps_by_items(self.value(tree.operands[0])):
            base, distance = self.address(tree.operands[0]), self.integer(tree.operands[1])
            return _ON_INTEGERS[tree.text](base, distance)
        datum = self.value(tree)
        datum = datum.item(0) if datum.rows is not None else datum
        if datum.address is not None and (of_pointer or datum.type.kind != "pointer"):
            return datum.address
        return self.integer(tree)

    # One method for each kind of node

    def _number(self, text: str) -> Datum:
        if match := _REAL.fullmatch(text):
            return self._make(FLOAT if match[2] else DOUBLE, float(match[1]))
        if not (match := _INTEGER.fullmatch(text)):
            raise DebugError(f"cannot read the number {text!r}")
        number, suffix = int(match[1], 8 if re.match(r"0\d", text) else 0), match[2].lower()
        for type in (INT, UNSIGNED, LONG_LONG, UNSIGNED_LONG_LONG)[2 * ("ll" in suffix) :]:
            is_signed = type.kind == "signed"
            is_allowed = "u" not in suffix if is_signed else "u" in suffix or text[0] == "0"
            if is_allowed and number < 1 << 8 * type.size - is_signed:
                return self._make(type, number)
        raise DebugError(f"{text} has more than 64 bits")

    def _name(self, name: str) -> Datum:
        if name in ("true", "false", "nullptr"):
            return self._make(INT if name == "nullptr" else BOOL, name == "true")
        return self._names.look_up(name)

    def _prefix(self, sign: str, operand: Node) -> Datum:
        datum = self.value(operand)
        if sign == "*":
            return self._target(datum)
        if sign == "&":
            return self._address_of(datum.item(0) if datum.rows is not None else datum)
        if sign == "!":
            return self._make(BOOL, not datum.number())
        if sign == "~":
            return self._make(_promoted(datum.type), ~self.integer(operand))
        return self._make(_promoted(datum.type), datum.number() * (-1 if sign == "-" else 1))

    def _target(self, datum: Datum) -> Datum:
        if datum.type.kind == "array":
            return datum.item(0)
        if datum.is_field:
            return datum
        type = datum.type.target if datum.type.kind == "pointer" else UNSIGNED
        return datum.at(int(datum.number()), type)

    def _address_of(self, datum: Datum) -> Datum:
        if datum.type is WORD:  # A symbol stands for its address already.
            return datum
        if datum.address is None:
            datum.bytes()
            raise DebugError("the value is not in memory, so it has no address")
        pointer = datum.type.pointer()
        return self._make(replace(pointer, name=_FIELD_ADDRESS) if datum.is_field else pointer, datum.address)

    def _binary(self, sign: str, first: Node, second: Node) -> Datum:
        if sign == "&&":
            return self._make(BOOL, self.is_true(first) and self.is_true(second))
        if sign == "||":
            return self._make(BOOL, self.is_true(first) or self.is_true(second))
        left, right = self.value(first), self.value(second)
        if sign in "+-" and (_steps_by_items(left) or _steps_by_items(right)):
            return self._move_pointer(sign, left, right)
        type = _promoted(left.type) if sign in ("<<", ">>") else _common(left.type, right.type)
        x, y = (self._make(type, each.number()).number() for each in (left, right))
        if sign in _COMPARISONS:
            return self._make(BOOL, getattr(operator, _COMPARISONS[sign])(x, y))
        if isinstance(x, int) and isinstance(y, int):
            if sign in "/%" and not y:
                raise DebugError("division by zero")
            return self._make(type, _ON_INTEGERS[sign](x, y))
        if sign not in _ARITHMETIC:
            raise DebugError(f"{sign} takes integers")
        with np.errstate(all="ignore"):
            return self._make(type, getattr(operator, _ARITHMETIC[sign])(np.float64(x), y))

    def _move_pointer(self, sign: str, left: Datum, right: Datum) -> Datum:
        pointer, other = (left, right) if _steps_by_items(left) else (right, left)
        item = pointer.type.target
        size = max(item.size, 1)
        if _steps_by_items(other):
            return self._make(INT, (int(left.number()) - int(right.number())) // size)
        return self._make(
            item.pointer(), _ON_INTEGERS[sign](int(pointer.number()), int(other.number()) * size)
        )

    def _choice(self, _: str, condition: Node, first: Node, second: Node) -> Datum:
        return self.value(first if self.is_true(condition) else second)

    def _indexed(self, tree: Node) -> Datum:
        datum = self.value(tree)
        if datum.type.kind not in ("array", "pointer"):
            raise DebugError(f"a value of type {datum.type.name} has no elements")
        return datum

    def _index(self, _: str, array: Node, index: Node) -> Datum:
        datum, number = self._indexed(array), self.integer(index)
        if datum.type.kind == "array":
            return datum.item(number)
        return datum.at(int(datum.number()) + number * datum.type.target.size, datum.type.target)

    def _slice(self, _: str, array: Node, *bounds: Node) -> Datum:
        datum = self._indexed(array)
        numbers: list[Any] = [None if each.kind == "nothing" else self.integer(each) for each in bounds]
        if numbers[2:] == [0] or (
            datum.type.kind == "pointer" and not 0 <= (numbers[1] or -1) <= _MOST_ITEMS
        ):
            raise DebugError("a slice needs a step other than 0, and that of a pointer an end")
        item = datum.type.target
        if datum.type.kind == "pointer":
            datum = datum.at(int(datum.number()), item.array(numbers[1]))
        chosen = range(datum.type.length)[slice(*numbers)]
        if chosen.step == 1 and datum.rows is None:
            return datum.part(chosen.start * item.size, item.array(len(chosen)))
        return replace(datum, type=item.array(len(chosen)), rows=[*map(datum.item, chosen)])

    def _member(self, name: str, owner: Node) -> Datum:
        datum = self.value(owner)
        datum = self._target(datum) if datum.type.kind == "pointer" else datum
        members = dict(datum.members())
        if name not in members:
            raise DebugError(f"{datum.type.name} has no member {name!r}{suggestion(name, members)}")
        return self._names.member_of_vertex(datum, name) or members[name]

    def _size(self, _: str, owner: Node) -> Datum:
        type = self.value(owner).type
        if type.kind != "array":
            raise DebugError(f"cannot call size() of {type.name}: only of a field or an array")
        return self._make(UNSIGNED, type.length)

    def _cast(self, type: str, operand: Node) -> Datum:
        return self._make(c_types.named(type), self.value(operand).number())

    def _sizeof(self, _: str, operand: Node) -> Datum:
        return self._make(UNSIGNED, self.value(operand).type.size)
