"""Loops whose number of passes is known on entry get a counter, for `brnzdec` or `rpt`."""

from ipusim.compiler.backend.evolution import Evolutions, Sum
from ipusim.compiler.backend.mir import MASK, Function, Instr, Loop, Operand, Reg, bits_of, defined_by

MAX_REPEATS = 0xFFFF


def _until_equal(evolutions: Evolutions, x: Operand, y: Operand) -> Operand | None:
    left, right = evolutions.of(x), evolutions.of(y)
    if left is None or right is None:
        return None
    gap, step = right.start - left.start, left.step - right.step
    if step.terms or not step.constant:
        return None
    gap, size = (gap, step.constant) if step.constant > 0 else (gap * -1, -step.constant)
    twos, b = (size & -size).bit_length() - 1, evolutions.before
    if size == 1:
        return evolutions.compute(gap + Sum(1))
    # A gap that is no multiple of the step is never closed, and C++ lets a compiler assume that loops end.
    steps = b.op("mul", b.op("shr", evolutions.compute(gap), twos), pow(size >> twos, -1, 1 << 32))
    return b.op("add", b.truncate(steps, 32 - twos), 1)


def _while_less(evolutions: Evolutions, op: str, x: Operand, y: Operand) -> Operand | None:
    left, right = evolutions.of(x), evolutions.of(y)
    if left is None or right is None or left.step.terms or right.step.terms:
        return None
    size, b = left.step.constant - right.step.constant, evolutions.before
    if (left.step.constant and right.step.constant) or size <= 0 or size & size - 1:
        return None
    promise = "nuw" if op == "cmpult" else "nsw"
    if size > 1 and not (
        type(x) is Reg and x.definition and left.step.constant and promise in x.definition.flags
    ):
        return None  # It might step over the limit and wrap around.
    first, limit = evolutions.compute(left.start), evolutions.compute(right.start)
    if op == "cmpslt":
        limit = b.op("max", limit, first)
    else:
        limit = b.select(b.op("cmpult", limit, first), first, limit)
    return b.op(
        "add", b.op("shr", b.op("add", b.op("sub", limit, first), size - 1), size.bit_length() - 1), 1
    )


def _passes(evolutions: Evolutions, loop: Loop) -> Operand | None:
    """How often the latch runs, unless the loop is left elsewhere. Zero stands for 2**32."""
    test = loop.latch.terminator
    if test.op not in ("brz", "brnz") or all(block in loop.blocks for block in loop.latch.successors):
        return None
    (word,), while_set = test.uses, (test.op == "brnz") == (loop.latch.successors[0] is loop.header)
    if inner := defined_by(word, "cmpne" if while_set else "cmpeq"):
        return _until_equal(evolutions, *inner)
    for op in ("cmpult", "cmpslt"):
        if not (inner := defined_by(word, op)):
            continue
        x, y = inner
        if while_set:
            return _while_less(evolutions, op, x, y)
        if type(y) is int and y != (0 if op == "cmpult" else 1 << 31):
            return _while_less(evolutions, op, y - 1 & MASK, x)
    return _until_equal(evolutions, word, 0) if while_set else None


def _fits_repeat(passes: Operand, loop: Loop) -> bool:
    if type(passes) is int:
        return 0 < passes <= MAX_REPEATS
    if (inner := defined_by(passes, "add")) and inner[1] == 1 and bits_of(inner[0]) < 16:
        return True
    block = loop.preheader
    while bits_of(passes) <= 16 and len(block.predecessors) == 1:
        (guard,) = block.predecessors
        if guard.terminator.op in ("brz", "brnz") and guard.terminator.uses == [passes]:
            return (guard.terminator.op == "brnz") == (guard.successors[0] is block)
        block = guard
    return False


def count_passes(function: Function) -> None:
    for loop in function.loops:
        evolutions, latch = Evolutions(function, loop), loop.latch
        if (passes := _passes(evolutions, loop)) is not None:
            counter = evolutions.before.main("count", passes)
            latch.terminator = Instr("repeat", [], [counter], latch.terminator.location)
            latch.terminator.flags = ("fits",) * _fits_repeat(passes, loop)
            latch.successors.sort(key=lambda block: block is not loop.header)
