"""Loops whose number of passes is known on entry get a counter, for `brnzdec` or `rpt`."""

from ipusim.compiler.backend.mir.arithmetic import divide_unsigned
from ipusim.compiler.backend.mir.dominators import immediate_dominators
from ipusim.compiler.backend.mir.model import Flag, Function, Instr, Loop, Operand, Reg, bits_of, defined_by
from ipusim.compiler.backend.mir.opcodes import ORDERINGS, ZERO_TESTS
from ipusim.compiler.backend.optimise.evolution import Evolution, Evolutions, Sum
from ipusim.compiler.backend.optimise.facts import Facts
from ipusim.compiler.backend.target.encoding import MAX_REPEATS
from ipusim.compiler.backend.words import MASK


def _is_cheap(divisor: int, bits: int) -> bool:
    """A full division takes 15 instructions, more than counting saves in the short loops of six workers."""
    return divisor & divisor - 1 == 0 or bits <= 16


class _Counter:
    """Computes how often a loop's latch runs, unless it is left elsewhere. Zero stands for 2**32."""

    def __init__(self, function: Function, loop: Loop, facts: Facts) -> None:
        self._function = function
        self._loop = loop
        self._facts = facts
        self._evolutions = Evolutions(function, loop)
        self.before = self._evolutions.before
        self._compute = self._evolutions.compute

    def passes(self) -> Operand | None:
        latch = self._loop.latch
        if latch.terminator.op not in ZERO_TESTS or latch not in self._loop.exiting():
            return None
        (word,) = latch.terminator.uses
        while_set = (latch.terminator.op == "brnz") == (latch.successors[0] is self._loop.header)
        if inner := defined_by(word, "cmpne" if while_set else "cmpeq"):
            return self._until_equal(*inner)
        for op in ORDERINGS:
            if not (inner := defined_by(word, op)):
                continue
            x, y = inner
            if while_set:
                return self._while_less(op, x, y)
            if type(y) is int and y != (0 if op == "cmpult" else 1 << 31):
                return self._while_less(op, y - 1 & MASK, x)
        return self._until_equal(word, 0) if while_set else None

    def _until_equal(self, x: Operand, y: Operand) -> Operand | None:
        bits = 32
        left = self._evolutions.of(x)
        right = self._evolutions.of(y)
        if (left is None or right is None) and (bits := max(bits_of(x), bits_of(y))) < 32:
            narrow = Evolutions(self._function, self._loop, bits)
            left = narrow.of(x)
            right = narrow.of(y)
        if left is None or right is None:
            return None
        gap = (right.start - left.start).simplified()
        step = left.step - right.step
        size = (step.constant + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
        if step.terms or not size:
            return None
        if size < 0:
            gap *= -1
            size = -size
        twos = (size & -size).bit_length() - 1
        b = self.before
        if size == 1:
            passes = b.truncate(self._compute(gap + Sum(1)), bits)
            if bits == 32 or self._facts.is_nonzero(passes):
                return passes
        if (whole := gap.divided(1 << twos)) is not None:
            steps = self._compute(whole)
        elif self._loop.exiting() == [self._loop.latch]:
            # A gap that is no multiple of the step is never closed, and C++ lets us assume that loops end.
            steps = b.op("shr", self._compute(gap), twos)
        else:
            return None
        return b.op("add", b.truncate(b.op("mul", steps, pow(size >> twos, -1, 1 << 32)), bits - twos), 1)

    def _while_less(self, op: str, x: Operand, y: Operand) -> Operand | None:
        left = self._evolutions.of(x)
        right = self._evolutions.of(y)
        if left is None or right is None or left.step.terms or right.step.terms:
            return None
        size = left.step.constant - right.step.constant
        b = self.before
        if (left.step.constant and right.step.constant) or size <= 0:
            return None
        earlier = [self._compute(side.start - side.step) for side in (left, right)]
        if not self._stops_at_limit(op, x, left, earlier[1], size):
            return None
        if self._facts.is_less(op, *earlier):  # As when the same test guards the loop.
            distance = b.op("sub", earlier[1], earlier[0])
            if size == 1:
                return distance
            rest = b.op("add", distance, -1)
            bits = self._facts.largest(rest).bit_length()
            return b.op("add", divide_unsigned(b, rest, size, bits), 1) if _is_cheap(size, bits) else None
        if not _is_cheap(size, 32):
            return None
        first = self._compute(left.start)
        limit = self._compute(right.start)
        steps = divide_unsigned(b, b.op("add", b.op("sub", limit, first), -1), size)
        return b.select(b.op(op, first, limit), b.op("add", steps, 2), 1)

    def _stops_at_limit(self, op: str, x: Operand, rising: Evolution, limit: Operand, size: int) -> bool:
        """Whether the variable cannot step over its limit and wrap around."""
        if size == 1:
            return True
        if not rising.step.constant:
            return False
        promise = Flag.NO_UNSIGNED_WRAP if op == "cmpult" else Flag.NO_SIGNED_WRAP
        if type(x) is Reg and x.definition and promise in x.definition.flags:
            return True
        if op == "cmpult" and self._facts.largest(limit) + size <= MASK:
            earlier = self._compute(rising.start - rising.step)
            return self._facts.is_less(op, earlier, limit)
        # With such a step it would meet the same values again, for ever.
        return size & size - 1 == 0 and self._loop.exiting() == [self._loop.latch]


def count_passes(function: Function) -> None:
    dominators = immediate_dominators(function.blocks) if function.loops else {}
    for loop in function.loops:
        facts = Facts(loop.preheader, dominators)
        latch = loop.latch
        counter = _Counter(function, loop, facts)
        if (passes := counter.passes()) is not None:
            latch.terminator = Instr(
                "repeat", [], [counter.before.main("count", passes)], latch.terminator.location
            )
            if facts.is_nonzero(passes):
                latch.terminator.flags = (Flag.EXACT,)
                if facts.largest(passes) <= MAX_REPEATS:
                    latch.terminator.flags += (Flag.FITS,)
            latch.successors.sort(key=lambda block: block is not loop.header)
