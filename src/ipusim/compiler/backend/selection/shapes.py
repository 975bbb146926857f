"""How values of each type are held in registers.

Every value is a list of 32-bit words, lowest first:

- an integer, or the bits of a `double`, is padded with zeros;
- a `half` is the low lane of its word. The high lane holds a copy, so it raises no exception of its own;
- lanes of 8 and 16 bits are packed as in memory, and any other lane has words of its own;
- an aggregate is its members, one after the other.

A word may be in either register file, whatever its type, and moves when an instruction needs it to.
"""

import functools

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.types import FLOAT, HALF, Type
from ipusim.compiler.backend.mir.model import File

MAX_WORDS = 1 << 14


def is_packed(type: Type) -> bool:
    return type.kind == "vector" and type.element.bits in (8, 16)


def is_native_float(type: Type) -> bool:
    """Whether this is `float`, `half` or a vector of them: what the aux file computes with."""
    return not type.is_aggregate and type.element in (HALF, FLOAT)


@functools.cache
def word_count(type: Type) -> int:
    if type.kind == "struct":
        count = sum(map(word_count, type.members))
    elif type.members and not is_packed(type):
        count = type.count * word_count(type.element)
    else:
        count = (type.bits + 31) // 32
    if count > MAX_WORDS:
        raise Unsupported(f"a single value of more than {4 * MAX_WORDS} bytes is not supported")
    return count


@functools.cache
def leaves(type: Type) -> tuple[tuple[int, Type], ...]:
    """The offset in memory and the type of each scalar or vector in a type."""
    if not type.is_aggregate:
        return ((0, type),) if type.bits else ()
    return tuple((start + offset, leaf) for start, member in type.fields() for offset, leaf in leaves(member))


@functools.cache
def registers(type: Type, supervisor: bool) -> tuple[tuple[File, int], ...]:
    """The file and width of each register that holds a value between blocks."""
    result: list[tuple[File, int]] = []
    for _, leaf in leaves(type):
        count = word_count(leaf)
        if is_native_float(leaf) and not supervisor:
            result += [("a", min(count - start, 2)) for start in range(0, count, 2)]
        else:
            result += [("m", 1)] * count
    return tuple(result)


def member_words(type: Type, indices: tuple[int, ...]) -> slice:
    """Where a member of an aggregate is among its words."""
    start = 0
    for index in indices:
        if type.kind == "struct":
            start = start + sum(map(word_count, type.members[:index]))
            type = type.members[index]
        else:
            start = start + index * word_count(type.element)
            type = type.element
    return slice(start, start + word_count(type))
