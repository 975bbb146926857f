"""After register allocation: copies, constants and frame addresses become real instructions."""

from ipusim.compiler.backend.mir.model import (
    AZEROS,
    MZERO,
    SP,
    ZEROS,
    Address,
    Function,
    Instr,
    Operand,
    Reg,
    Slot,
    part_of,
)
from ipusim.compiler.backend.mir.opcodes import ACCESS_SIZES
from ipusim.compiler.backend.target import frame
from ipusim.compiler.backend.target.encoding import LOW_BITS
from ipusim.compiler.backend.words import MASK, signed

_Step = tuple[str, Reg, list[Operand]]


def _constant(target: Reg, word: int) -> list[_Step]:
    zero = ZEROS[target.file, 1]
    low = word & LOW_BITS
    if word == low:
        return [("setzi", target, [word])]
    if not low:
        return [("or", target, [zero, word])]
    if target.file == "m" and -(1 << 15) <= signed(word) < 0:
        return [("add", target, [zero, signed(word)])]
    if word == MASK:
        return [("not", target, [zero])]
    return [("setzi", target, [low]), ("or", target, [target, word - low])]


def _sum(target: Reg, base: Reg, number: int) -> list[_Step]:
    if -(1 << 15) <= number < 1 << 16:
        return [("add", target, [base, number])]
    return [*_constant(target, number & MASK), ("add", target, [target, base])]


def _copy(function: Function, target: Reg, source: Operand) -> list[_Step]:
    if isinstance(source, Address):
        if isinstance(source.base, Slot):
            return _sum(target, frame.base_of(function, source.base), source.base.offset + source.offset)
        return [("setzi", target, [source])]
    if target.file == "a" and target.width == 2 and (source == 0 or isinstance(source, Reg)):
        return [("or64", target, [source or AZEROS, AZEROS])]
    if target.width > 1:
        half = target.width // 2
        parts = [
            part_of(source, start, half)
            if isinstance(source, Reg)
            else source >> 32 * start & (1 << 32 * half) - 1
            for start in (0, half)
        ]
        return [step for i in (0, 1) for step in _copy(function, part_of(target, i * half, half), parts[i])]
    return [("or", target, [source, 0])] if isinstance(source, Reg) else _constant(target, source)


def _lies_within(base: Address, index: int, size: int) -> bool:
    assert isinstance(base.base, Slot)
    return 0 <= base.offset + index * size <= base.base.size - size


def _expand(function: Function, instr: Instr) -> list[Instr]:
    if instr.op in ACCESS_SIZES and type(base := instr.uses[-3]) is Address:
        offset = instr.uses[-1]
        assert type(base.base) is Slot and type(offset) is int
        is_fixed = instr.uses[-2] is MZERO and _lies_within(base, offset, ACCESS_SIZES[instr.op])
        instr.slot = None if is_fixed else base.base
        instr.uses[-3] = frame.base_of(function, base.base)
        instr.uses[-1] = offset + (base.base.offset + base.offset) // ACCESS_SIZES[instr.op]
    match instr.op, instr.defs, instr.uses:
        case "arguments", _, _:
            return []
        case "copy", [target], [source]:
            steps = _copy(function, target, source)
        case "get_stack", [target], _:
            return [Instr("or", [target], [SP, MZERO], instr.location, instr.effect)]
        case "above_outgoing", [target], [source]:
            steps = [("add", target, [source, function.outgoing.size])]
        case _:
            return [instr]
    real = [Instr(op, [result], uses, instr.location) for op, result, uses in steps]
    if isinstance(source, Address) and isinstance(source.base, Slot):
        real[-1].slot = source.base
    return real


def expand_pseudos(function: Function) -> None:
    for block in function.blocks:
        block.body = [real for instr in block.body for real in _expand(function, instr)]
