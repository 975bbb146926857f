"""Values that change by the same amount in every pass of a loop. All arithmetic is modulo 2**32."""

from dataclasses import dataclass
from typing import NamedTuple

from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.model import Address, Function, Instr, Loop, Operand, Reg, defined_by
from ipusim.compiler.backend.words import MASK, signed


@dataclass(frozen=True, slots=True)
class Sum:
    """A constant plus multiples of values that the loop does not change."""

    constant: int = 0
    terms: tuple[tuple[Operand, int], ...] = ()

    def __add__(self, other: "Sum") -> "Sum":
        factors = dict(self.terms)
        for term, factor in other.terms:
            factors[term] = signed(factors.get(term, 0) + factor)
        return Sum(signed(self.constant + other.constant), tuple(item for item in factors.items() if item[1]))

    def __mul__(self, number: int) -> "Sum":
        return Sum() + Sum(self.constant * number, tuple((term, f * number) for term, f in self.terms))

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other * -1

    def simplified(self) -> "Sum":
        """With terms spelt out where they then cancel, as in `(begin + 4 * n) - begin`."""
        best = spelt = self
        for _ in range(3):
            spelt = sum((_spelt_out(term) * factor for term, factor in spelt.terms), Sum(spelt.constant))
            if len(spelt.terms) < len(self.terms) and len(spelt.terms) <= len(best.terms):
                best = spelt
        return best

    def divided(self, divisor: int) -> "Sum | None":
        if self.constant % divisor or any(factor % divisor for _, factor in self.terms):
            return None
        return Sum(self.constant // divisor, tuple((term, factor // divisor) for term, factor in self.terms))


def _sum_of(operand: Operand) -> Sum:
    constant = 0
    while (inner := defined_by(operand, "add")) and type(inner[1]) is int:
        operand = inner[0]
        constant = constant + inner[1]
    if isinstance(operand, int):
        return Sum(signed(operand + constant))
    if isinstance(operand, Address):
        constant += operand.offset
        operand = Address(operand.base)
    return Sum(signed(constant), ((operand, 1),))


def _spelt_out(term: Operand) -> Sum:
    if inner := defined_by(term, "add", "sub"):
        return _sum_of(inner[0]) + _sum_of(inner[1]) * (1 if defined_by(term, "add") else -1)
    if (inner := defined_by(term, "shl", "mul")) and type(inner[1]) is int:
        return _sum_of(inner[0]) * (inner[1] if defined_by(term, "mul") else 1 << inner[1] % 32)
    return _sum_of(term)


class Evolution(NamedTuple):
    start: Sum  # The value in the first pass.
    step: Sum = Sum()


class Evolutions:
    """With fewer than 32 `bits`, what is said holds only of that many low bits."""

    def __init__(self, function: Function, loop: Loop, bits: int = 32) -> None:
        self._mask = (1 << bits) - 1
        self.before = BlockBuilder(function, loop.preheader, loop.header.instructions()[0].location)
        self._varying = loop.defined()
        self._known: dict[Reg, Evolution] = {}
        self._products: dict[tuple[Sum, Sum], Sum] = {}
        entry = loop.header.predecessors.index(loop.preheader)
        for phi in loop.header.phis:
            if phi.defs[0].file == "m" and (step := self._increment(phi.defs[0], phi.uses[1 - entry])):
                self._known[phi.defs[0]] = Evolution(_sum_of(phi.uses[entry]), step)
        for block in loop.blocks:
            for instr in block.body:
                if instr.op in ("add", "sub", "shl", "mul", "and") and (derived := self._derive(instr)):
                    self._known[instr.defs[0]] = derived

    def of(self, operand: Operand) -> Evolution | None:
        if type(operand) is Reg and operand in self._varying:
            return self._known.get(operand)
        return Evolution(_sum_of(operand))

    def compute(self, value: Sum) -> Operand:
        """Emit the sum before the loop."""
        b = self.before
        result: Operand = 0
        for term, factor in sorted(value.terms, key=lambda item: item[1] < 0):
            result = b.op("add" if factor > 0 else "sub", result, b.op("mul", term, abs(factor)))
        return b.op("add", result, value.constant & MASK)

    def _increment(self, variable: Reg, following: Operand) -> Sum | None:
        step = Sum()
        while following is not variable:
            if (inner := defined_by(following, "and")) and inner[1] == self._mask:
                following = inner[0]
                continue
            if inner := defined_by(following, "add"):
                following, other = inner[::-1] if inner[1] in self._varying else inner
                step += _sum_of(other)
            elif inner := defined_by(following, "sub"):
                following, other = inner
                step -= _sum_of(other)
            if not inner or other in self._varying:
                return None
        return step

    def _product(self, x: Sum, y: Sum) -> Sum:
        if not x.terms or not y.terms:
            return x * y.constant if x.terms else y * x.constant
        # Constant parts stay outside the product, so that neighbouring addresses keep a common term.
        key = Sum(0, x.terms), Sum(0, y.terms)
        if key not in self._products:
            self._products[key] = _sum_of(self.before.op("mul", *map(self.compute, key)))
        return self._products[key] + key[0] * y.constant + y * x.constant

    def _derive(self, instr: Instr) -> Evolution | None:
        x, y = map(self.of, instr.uses)
        if x is None or y is None:
            return None
        if instr.op == "and":
            return x if instr.uses[1] == self._mask else None
        if instr.op in ("add", "sub"):
            sign = 1 if instr.op == "add" else -1
            return Evolution(x.start + y.start * sign, x.step + y.step * sign)
        if instr.op == "shl":
            if type(count := instr.uses[1]) is not int:
                return None
            y = Evolution(Sum(1 << count % 32))
        if y.step != Sum():
            x, y = y, x
        if y.step != Sum():
            return None
        return Evolution(self._product(x.start, y.start), self._product(x.step, y.start))
