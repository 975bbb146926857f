"""What is known about the result of an operation on words before it runs."""

import operator
from collections.abc import Callable

from ipusim.compiler.backend.mir.model import Operand, bits_of
from ipusim.compiler.backend.mir.opcodes import COMPARISONS
from ipusim.compiler.backend.words import signed

FOLD: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andc": lambda a, b: a & ~b,
    "shl": lambda a, b: a << b % 32,
    "shr": lambda a, b: a >> b % 32,
    "shrs": lambda a, b: signed(a) >> b % 32,
    "sext": lambda a, b: signed(a << 32 - b) >> 32 - b,
    "cmpeq": lambda a, b: int(a == b),
    "cmpne": lambda a, b: int(a != b),
    "cmpult": lambda a, b: int(a < b),
    "cmpslt": lambda a, b: int(signed(a) < signed(b)),
    "min": lambda a, b: min(a, b, key=signed),
    "max": lambda a, b: max(a, b, key=signed),
    "sort4x16lo": lambda a, b: a & 0xFFFF | b << 16,
    "sort4x16hi": lambda a, b: a >> 16 | b & 0xFFFF0000,
    "roll16": lambda a, b: a >> 16 | b << 16,
}


def result_bits(op: str, a: Operand, b: Operand) -> int:
    """How many low bits of the result can be set."""
    left = bits_of(a)
    right = bits_of(b)
    if op in COMPARISONS:
        return 1
    match op:
        case "and":
            return min(left, right)
        case "or" | "xor" | "min" | "max":
            return max(left, right)
        case "add":
            return max(left, right) + 1
        case "mul":
            return left + right - 1 if min(left, right) == 1 else left + right
        case "andc":
            return left
        case "shr":
            return left - b % 32 if type(b) is int else left
        case "shl" if type(b) is int:
            return left + b % 32
    return 32
