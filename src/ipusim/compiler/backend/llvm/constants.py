"""Constant expressions, reduced to what a linker can compute."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.words import signed


def split_constant(value: Value) -> tuple[str | None, int]:
    """A constant word as the global that it is relative to, if any, and a number."""
    if value.kind == "global":
        return value.name, 0
    if value.kind in ("number", "zero"):
        return None, value.number
    if expression := value.expression:
        (base, number), *others = map(split_constant, expression.operands)
        if not others:
            return base, number
        if expression.opcode == "getelementptr" and not any(symbol for symbol, _ in others):
            return base, number + _offset(expression, [signed(index) for _, index in others])
        other_base, other_number = others[0]
        if expression.opcode == "add" and other_base is None:
            return base, number + signed(other_number)
        if expression.opcode == "sub" and other_base is None:
            return base, number - signed(other_number)
        if expression.opcode == "sub" and other_base == base:
            return None, number - other_number
    raise Unsupported("this initial value cannot be computed when the program is linked")


def _offset(expression: Instruction, indices: list[int]) -> int:
    type = expression.subject
    assert type
    offset = indices[0] * type.size
    for index in indices[1:]:
        if type.kind == "struct":
            offset = offset + type.offsets[index]
            type = type.members[index]
        else:
            offset = offset + index * type.element.size
            type = type.element
    return offset
