"""Pointer tags: which extent of memory a pointer was made for.

Tags add and subtract as the values do, so `a + (b - a)` has the tag of `b`. They are scrambled, so that a
meaningless combination is not a tag at all, and such a pointer may reach whatever the step may.
"""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ipusim.machine.host.ir import I32, Value
from ipusim.machine.probes.checker.poison import History

_FIRST = 0x9E3779B1
_SECOND = 0x85EBCA77
_ADDRESS_BIT = 1 << 16  # A mask without it, or a shift this far, leaves a count or an offset, not a pointer.
_LONG_SHIFT = 16
Number = TypeVar("Number", Value, NDArray[np.uint32])


def _scramble(x: Number, first: int, second: int) -> Number:
    x = x * first
    return (x ^ x >> 16) * second


def tags_of(extents: Number) -> Number:
    return _scramble(extents, pow(_SECOND, -1, 2**32), pow(_FIRST, -1, 2**32))


def extent_of(tag: Value) -> Value:
    return _scramble(tag, _FIRST, _SECOND)


def derive(history: History, value: Value, sources: Mapping[str, Value]) -> Value:
    """The tag of a 32-bit result, given those of what the instruction read."""
    none = value.b.constant(I32, 0)
    if value.text in sources or value.text not in history or value.type != I32:
        return sources.get(value.text, none)
    name, operands, *_ = history[value.text]
    tags = [derive(history, operand, sources) for operand in operands]
    if len(tags) < 2 or all(tag.known == 0 for tag in tags):
        return none
    x, y, *_ = operands
    first, second, *_ = tags

    def kept(tag: Value, condition: Value) -> Value:
        return none if tag.known == 0 else condition.select(tag, none)

    match name:
        case "add" | "or":
            return first + second
        case "sub":
            return first - second
        case "xor":
            return first ^ second
        case "and":
            return kept(first, (y & _ADDRESS_BIT).ne(0)) + kept(second, (x & _ADDRESS_BIT).ne(0))
        case "shl" | "lshr" | "ashr":
            return kept(first, y.lt(_LONG_SHIFT))
        case "mul":
            return kept(first, (y - 1).lt(16) & (y & y - 1).eq(0))
        case "select":
            return x.select(second, tags[2])
    return none
