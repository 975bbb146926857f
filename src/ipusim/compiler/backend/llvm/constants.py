"""Constant expressions, reduced to what a linker can compute."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.words import signed


def split_constant(value: Value) -> tuple[str | None, int]:
    """A constant word as the global that it is relative to, if any, and a number."""
    if value.kind == "global":
        return value.payload, 0
    if value.kind in ("number", "zero"):
        return None, value.payload or 0
    if value.kind == "expression":
        expression: Instruction = value.payload
        (base, number), *others = map(split_constant, expression.operands)
        if not others:
            return base, number
        if expression.opcode == "getelementptr" and not any(symbol for symbol, _ in others):
            return base, number + _offset(expression, [signed(index) for _, index in others])
        if expression.opcode in ("add", "sub") and others[0][0] is None:
            return base, number + signed(others[0][1]) * (1 if expression.opcode == "add" else -1)
        if expression.opcode == "sub" and others[0][0] == base:
            return None, number - others[0][1]
    raise Unsupported("this initial value cannot be computed when the program is linked")


def _offset(expression: Instruction, indices: list[int]) -> int:
    type = expression.subject
    assert type
    offset = indices[0] * type.size
    for index in indices[1:]:
        if type.kind == "struct":
            offset, type = offset + type.offsets[index], type.members[index]
        else:
            offset, type = offset + index * type.element.size, type.element
    return offset
