"""Exponentials, logarithms and their kin, within one unit in the last place.

They are series in double precision, made only of operations that IEEE 754 fixes, so every host gives the
same bits. The chip's own last bits are not public.
"""

import math
from collections.abc import Callable, Sequence

from ipusim.arch import floating_point as fp
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, F64, I16, Value
from ipusim.machine.semantics.numerics import (
    HALF_MAX,
    HALF_NAN,
    is_finite,
    narrow,
    opaque,
    settle,
    signal,
    widen,
)
from ipusim.machine.semantics.registry import instruction

_LN_2 = 0.6931471805599453
_LOG2_E = 1.4426950408889634
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in the low bits.
_EXPONENT_LIMIT = 200.0  # Past the range of floats, and well within that of doubles.
_ROOT_OF_HALF = 0x3F3504F3
_EXPM1 = [1 / math.factorial(power + 1) for power in range(8)]
_ATANH = [1 / (2 * power + 1) for power in range(6)]
_LARGEST_HALF = 65504.0


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """By Estrin's scheme, whose terms do not wait for each other."""
    terms = [x.like(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [low + x * high for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms = pairs + terms[2 * len(pairs) :]
        x = x * x
    return terms[0]


def _split_power(exponent: Value) -> tuple[Value, Value]:
    """A whole power of two, and what is left of 2 to the `exponent` after taking that away."""
    exponent = exponent.like(-_EXPONENT_LIMIT).max(exponent.like(_EXPONENT_LIMIT).min(exponent))
    rounded = exponent + _ROUNDER
    rest = (exponent - (rounded - _ROUNDER)) * _LN_2
    whole = (rounded.bits + 1023 << 52).view(F64)
    return whole, whole * (rest * _polynomial(rest, _EXPM1))


def _power(x: Value, log2_of_base: float) -> Value:
    whole, rest = _split_power(x.to(F64) * log2_of_base)
    return whole + rest


def _tanh(x: Value) -> Value:
    whole, rest = _split_power(abs(x).to(F64) * (2 * _LOG2_E))
    grown = whole - 1.0 + rest
    return (grown / (grown + 2.0)).apply("copysign", x.to(F64))


def _log2(x: Value) -> Value:
    exponent = (x.bits - _ROOT_OF_HALF).sar(23)
    near_one = (x.bits - (exponent << 23)).view(F32).to(F64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    finite = exponent.to(F64, signed=True) + ratio * (2 * _LOG2_E) * _polynomial(ratio * ratio, _ATANH)
    wide = x.to(F64)
    other = wide.eq(0.0).select(-math.inf, wide.lt(0.0).select(math.nan, wide))
    return (wide.gt(0.0) & wide.lt(math.inf)).select(finite, other)


def _to_halves(cpu: Cpu, result: Value, halves: Value, pole: Value | None) -> Value:
    """A result that is too large for a float is still only an overflow; so, but for its flag, is a pole."""
    floats = is_finite(halves).select(result.like(2 * _LARGEST_HALF).min(result), result).to(F32)
    if pole is not None and not cpu.speculates:
        signal(cpu, fp.DIVIDE, pole)
        saturates = (cpu["FP_CTL"] & fp.NAN_ON_OVERFLOW).eq(0)
        lowest = saturates.select(0x8000 | HALF_MAX, halves.like(HALF_NAN))
        return pole.select(lowest, narrow(cpu, pole.select(0.0, floats), halves))
    return narrow(cpu, floats, halves)


def _define(
    name: str, description: str, function: Callable[[Value], Value], pole_at_zero: bool = False
) -> None:
    """Define `f32<name>` and `f16v2<name>`. `function` takes floats and gives doubles."""

    def of_float(cpu: Cpu, dst: Arg, x: Arg) -> None:
        argument = opaque(x.read(F32))
        pole = argument.eq(0.0) if pole_at_zero else None
        dst.write(settle(cpu, function(argument).to(F32), x.read(F32), pole=pole, spreads=0))

    def of_halves(cpu: Cpu, dst: Arg, x: Arg) -> None:
        argument = opaque(widen(x.read(I16)))
        pole = argument.eq(0.0) if pole_at_zero else None
        dst.write(_to_halves(cpu, function(argument), x.read(I16), pole))

    of_float.__doc__ = of_halves.__doc__ = description
    instruction(f"f32{name}")(of_float)
    instruction(f"f16v2{name}")(of_halves)


_define("exp", "e to the power x.", lambda x: _power(x, _LOG2_E))
_define("exp2", "2 to the power x.", lambda x: _power(x, 1.0))
_define("ln", "The natural logarithm. Zero divides by zero.", lambda x: _log2(x) * _LN_2, pole_at_zero=True)
_define("log2", "The logarithm to base 2. Zero divides by zero.", _log2, pole_at_zero=True)
_define("tanh", "The hyperbolic tangent.", _tanh)
_define("sigm", "The logistic function, `1 / (1 + exp(-x))`.", lambda x: 1.0 / (1.0 + _power(x, -_LOG2_E)))


@instruction("f32oorx")
def f32oorx(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """One over the square root of x."""
    argument = opaque(x.read(F32))
    result = (1.0 / argument.to(F64).apply("sqrt")).to(F32)
    dst.write(settle(cpu, result, x.read(F32), pole=argument.eq(0.0), spreads=0))
