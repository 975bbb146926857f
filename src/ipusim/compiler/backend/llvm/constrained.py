"""Strict floating point comes as calls of `llvm.experimental.constrained.*`. Each becomes its plain twin."""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace

from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import Type

PREFIX = "llvm.experimental.constrained."
_CONVERSIONS = ("sitofp", "uitofp", "fpext", "fptrunc")
_OPCODES = ("fadd", "fsub", "fmul", "fdiv", "frem", "fptosi", "fptoui", *_CONVERSIONS)
_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
_LEAST_NORMAL_FLOAT = 2.0**-126


def plain_twin(call: Instruction, name: str, metadata: Sequence[str]) -> Instruction:
    """The flag "quiet" marks a comparison that a quiet NaN must not trap."""
    operation = name.removeprefix(PREFIX).partition(".")[0]
    if operation in ("fcmp", "fcmps"):
        flags = ("quiet", metadata[0]) if operation == "fcmp" else (metadata[0],)
        return Instruction("fcmp", call.type, call.operands, flags=flags)
    if operation in _CONVERSIONS and call.type.kind == "float":
        bits = _converted(operation, call.operands[0], call.type, "round.tonearest" in metadata)
        if bits is not None:
            return Instruction("freeze", call.type, [Value(call.type, "number", number=bits)])
    if operation in _OPCODES:
        return Instruction(operation, call.type, call.operands)
    assert call.callee
    return replace(call, callee=replace(call.callee, name="llvm." + name.removeprefix(PREFIX)))


def _converted(operation: str, x: Value, type: Type, may_round: bool) -> int | None:
    """A constant's bits in another type, if nothing is raised. Clang leaves even the 0 of `x > 0` to us."""
    if x.kind not in ("number", "zero"):
        return None
    bits = x.number
    number: float = bits
    if x.type.kind == "float":
        (number,) = struct.unpack(_FORMATS[x.type.bits], bits.to_bytes(x.type.size, "little"))
    elif operation == "sitofp" and bits >> x.type.bits - 1:
        number -= 1 << x.type.bits
    if float(number) != number or math.isinf(number) or 0 < abs(number) < _LEAST_NORMAL_FLOAT:
        return None
    try:
        packed = struct.pack(_FORMATS[type.bits], float(number))
    except OverflowError:
        return None
    is_exact = struct.unpack(_FORMATS[type.bits], packed) == (number,)
    return int.from_bytes(packed, "little") if is_exact or may_round else None
