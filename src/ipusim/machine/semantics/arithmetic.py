"""Arithmetic, comparisons and classification of floats and halves, lane by lane."""

import operator
from collections.abc import Callable

from ipusim.arch import floating_point as fp
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I8, I16, I32, Value
from ipusim.machine.semantics import numerics
from ipusim.machine.semantics.numerics import (
    Class,
    finite_class,
    is_finite,
    is_nan,
    is_signalling,
    magnitude,
    narrow,
    opaque,
    operands,
    settle,
    signal,
    widen,
)
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.codes import Variant

Lanewise = Callable[[Cpu, Value, Value], Value]  # Of floats, or of the bits of halves.


def _define_lanewise(name: str, description: str, compute: Lanewise) -> None:
    """Define `f32<name>`, `f32v2<name>`, `f16v2<name>` and `f16v4<name>`."""
    for bits, mnemonics in ((32, f"f32{name} f32v2{name}"), (16, f"f16v2{name} f16v4{name}")):

        def define(cpu: Cpu, dst: Arg, x: Arg, y: Arg, bits: int = bits) -> None:
            dst.write(compute(cpu, *operands(bits, x, y)))

        define.__doc__ = description
        instruction(mnemonics)(define)


def _as_floats(x: Value) -> Value:
    return widen(x) if x.type.bits == 16 else x


def _sum_of_halves(cpu: Cpu, x: Value, y: Value) -> Value:
    """A float that rounds to the same half as the exact sum does.

    Rounding to nearest needs no care. For the other modes, an inexact sum takes the odd neighbour.
    """
    total = x + y
    if cpu.variant is not Variant.ROUNDING_WORKER:
        return total
    share_of_y = total - x
    lost = (x - (total - share_of_y)) + (y - share_of_y)
    truncated = total.bits - (lost.bits ^ total.bits).slt(0).to(I32)
    return abs(lost).gt(0.0).select(truncated | 1, total.bits).view(F32)


def _sum(terms: Callable[[Value, Value], tuple[Value, Value]]) -> Lanewise:
    def compute(cpu: Cpu, x: Value, y: Value) -> Value:
        if x.type.bits == 16:
            return narrow(cpu, _sum_of_halves(cpu, *terms(widen(x), widen(y))), x, y)
        return settle(cpu, operator.add(*terms(opaque(x), opaque(y))), x, y)

    return compute


def _product(cpu: Cpu, x: Value, y: Value) -> Value:
    if x.type.bits == 16:
        return narrow(cpu, widen(x) * widen(y), x, y)
    return numerics.multiply(cpu, x, y)


def _comparison(predicate: str) -> Lanewise:
    def compute(cpu: Cpu, x: Value, y: Value) -> Value:
        left = _as_floats(x)
        right = _as_floats(y)
        if cpu.speculates:
            cpu.expect(left.compare("ord", right))
        else:
            invalid = is_signalling if predicate in ("oeq", "une") else is_nan
            signal(cpu, fp.INVALID, invalid(x) | invalid(y))
        return opaque(left).compare(predicate, opaque(right)).to(x.type.integer, signed=True)

    return compute


def _flushed(bits: Value) -> Value:
    """A denormal float becomes zero; a denormal half stays."""
    if bits.type.bits == 16:
        return bits
    return (bits & numerics.FLOAT_INFINITY).eq(0).select(bits & 1 << 31, bits)


def _extreme(cpu: Cpu, x: Value, y: Value, greater: bool) -> Value:
    """Chosen on the bits, so that -0 is less than +0."""
    first = x.bits
    second = y.bits
    both_negative = (first & second).slt(0)
    chosen = (first.slt(second) ^ both_negative).select(*((second, first) if greater else (first, second)))
    if cpu.speculates:
        cpu.expect(x.compare("ord", y) if x.type.is_float else ~(is_nan(x) | is_nan(y)))
        return _flushed(chosen).view(x.type)
    signalling = is_signalling(x) | is_signalling(y)
    signal(cpu, fp.INVALID, signalling)
    number = is_nan(x).select(second, is_nan(y).select(first, chosen))
    return (signalling | is_nan(number)).select(numerics.nan_bits(x), _flushed(number)).view(x.type)


def maximum(cpu: Cpu, x: Value, y: Value) -> Value:
    return _extreme(cpu, x, y, greater=True)


def minimum(cpu: Cpu, x: Value, y: Value) -> Value:
    return _extreme(cpu, x, y, greater=False)


def _absolute_maximum(cpu: Cpu, x: Value, y: Value) -> Value:
    return maximum(cpu, magnitude(x).view(x.type), magnitude(y).view(y.type))


_define_lanewise("add", "Add.", _sum(lambda x, y: (x, y)))
_define_lanewise("sub", "Subtract the last operand from the one before it.", _sum(lambda x, y: (x, -y)))
_define_lanewise("mul", "Multiply.", _product)
_define_lanewise("absadd", "Add the magnitudes.", _sum(lambda x, y: (abs(x), abs(y))))
_define_lanewise("max", "The greater operand; a quiet NaN loses to a number.", maximum)
_define_lanewise("min", "The lesser operand; a quiet NaN loses to a number.", minimum)
_define_lanewise("absmax", "The greater magnitude.", _absolute_maximum)
_define_lanewise("cmpeq", "All ones in the lanes that are equal, else zero.", _comparison("oeq"))
_define_lanewise("cmpne", "All ones in the lanes that differ or hold a NaN, else zero.", _comparison("une"))
_define_lanewise("cmplt", "All ones in the lanes where the first is less, else zero.", _comparison("olt"))
_define_lanewise("cmple", "All ones where the first is less or equal, else zero.", _comparison("ole"))
_define_lanewise("cmpgt", "All ones in the lanes where the first is greater, else zero.", _comparison("ogt"))
_define_lanewise("cmpge", "All ones where the first is greater or equal, else zero.", _comparison("oge"))


def _clamp(cpu: Cpu, x: Value, bounds: Value) -> Value:
    lower, upper = (bounds[lane].repeat(x.type.lanes) for lane in (0, 1))
    clamped = minimum(cpu, maximum(cpu, x, lower), upper)
    return clamped if cpu.speculates else is_nan(x).select(numerics.nan_bits(x), clamped.bits)


@instruction("f32clamp f32v2clamp")
def clamp_floats(cpu: Cpu, dst: Arg, x: Arg, bounds: Arg) -> None:
    """Limit each lane to the range from the first to the second lane of the last operand. A NaN stays one."""
    dst.write(_clamp(cpu, x.read(F32), bounds.read(F32)))


@instruction("f16v2clamp f16v4clamp")
def clamp_halves(cpu: Cpu, dst: Arg, x: Arg, bounds: Arg) -> None:
    """Limit each lane to the range from the first to the second lane of the last operand. A NaN stays one."""
    dst.write(_clamp(cpu, x.read(I16), bounds.read(I16)))


@instruction("f16v2maxc f16v4maxc")
def maxc(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """The greater of each two neighbouring lanes. A single result fills both halves."""
    halves = x.read(I16)
    greater = maximum(cpu, halves[::2], halves[1::2])
    dst.write(greater.repeat(2 // greater.type.lanes))


@instruction("f16v2sum f16v4sum")
def lateral_sum(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """The sum of each two neighbouring halves, as a float."""
    floats = numerics.widen_exactly(cpu, x.read(I16))
    dst.write(settle(cpu, floats[::2] + floats[1::2], floats[::2], floats[1::2]))


@instruction("f32div")
def f32div(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Divide, correctly rounded."""
    dividend, divisor = operands(32, x, y)
    quotient = opaque(dividend) / opaque(divisor)
    dst.write(settle(cpu, quotient, dividend, divisor, pole=opaque(divisor).eq(0.0), spreads=1))


@instruction("f32oox")
def f32oox(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """One over x."""
    divisor = x.read(F32)
    dst.write(settle(cpu, 1.0 / opaque(divisor), divisor, pole=opaque(divisor).eq(0.0), spreads=0))


@instruction("f32sqrt")
def f32sqrt(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """The square root, correctly rounded."""
    dst.write(settle(cpu, opaque(x.read(F32)).apply("sqrt"), x.read(F32)))


def _classify(x: Value, least_normal: int) -> Value:
    infinite = x.bits.slt(0).select(Class.NEGATIVE_INFINITY, x.bits.to(I8).like(Class.POSITIVE_INFINITY))
    nan = is_signalling(x).select(Class.SIGNALLING_NAN, infinite.like(Class.QUIET_NAN))
    return is_finite(x).select(finite_class(x, least_normal), is_nan(x).select(nan, infinite))


def _write_classes(dst: Arg, classes: Value) -> None:
    lanes = classes.type.lanes
    dst.write(classes.pick([min(lane, lanes) for lane in range(4)], classes.like(0)))


@instruction("f32class f32v2class")
def classify_floats(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """A byte for each lane: 1 for a signalling NaN and 2 for a quiet one.

    Then, negative before positive: 3 and 4 for infinity, 5 and 6 zero, 7 and 8 denormal, 9 and 10 normal.
    """
    _write_classes(dst, _classify(x.read(F32), 1 << 23))


@instruction("f16v2class f16v4class")
def classify_halves(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """As `f32class`."""
    _write_classes(dst, _classify(x.read(I16), 1 << 10))
