"""The 8-bit floats of ipu21, with sign, exponent and fraction of 1-4-3 (bias 8) or 1-5-2 bits (bias 16).

Neither has infinities or a negative zero, and 0x80 is the only NaN. Bit 1 of `$FP_NFMT` is set for 1-4-3.
Conversions in both directions multiply by 2 to the power of the signed low six bits of `$FP_SCL`.
"""

from ipusim.arch import floating_point as fp
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I8, I16, I32, Value
from ipusim.machine.semantics.numerics import (
    FLOAT_NAN,
    Class,
    finite_class,
    is_finite,
    is_nan,
    is_signalling,
    narrow,
    round_to_format,
    signal,
    widen,
)
from ipusim.machine.semantics.registry import instruction

WEIGHT_FORMAT = 1 << 0
REGISTER_FORMAT = 1 << 1
NAN = 0x80
LARGEST = 0x7F


def _power_of_two(exponent: Value) -> Value:
    return (exponent + 127 << 23).view(F32)


def scale_factor(register: Value) -> Value:
    return _power_of_two((register << 26).sar(26))


def _format(format_bit: Value, lanes: int) -> tuple[Value, Value]:
    """The number of fraction bits, and the exponent's bias."""
    return format_bit.ne(0).select(3, 2).repeat(lanes), format_bit.ne(0).select(8, 16).repeat(lanes)


def decode(quarters: Value, format_bit: Value) -> Value:
    """Bytes as the floats that they stand for."""
    codes = quarters.to(I32)
    fraction_bits, bias = _format(format_bit, quarters.type.lanes)
    normal = (((codes & LARGEST) << 23 - fraction_bits) + (127 - bias << 23)).view(F32)
    size = normal.min(normal + normal - _power_of_two(1 - bias))  # A denormal has no leading one.
    return codes.eq(NAN).select(FLOAT_NAN, size.bits | (codes & NAN) << 24).view(F32)


def _encode(cpu: Cpu, halves: Value) -> Value:
    lanes = halves.type.lanes
    fraction_bits, bias = _format(cpu["FP_NFMT"] & REGISTER_FORMAT, lanes)
    scaled = widen(halves) * scale_factor(cpu["FP_SCL"]).repeat(lanes)
    size = abs(round_to_format(cpu, scaled, fraction_bits, 1 - bias))
    least_normal = _power_of_two(1 - bias)
    # Adding the least normal number gives a denormal the exponent field 1, which is then taken off again.
    tiny = size.lt(least_normal)
    shifted = tiny.select(size + least_normal, size).bits >> 23 - fraction_bits
    codes = shifted - (127 - bias + tiny.to(I32) << fraction_bits)
    finite = is_finite(halves)
    fits = codes.le(LARGEST)
    signal(cpu, fp.INVALID, ~finite & ~is_nan(halves) | is_signalling(halves))
    signal(cpu, fp.OVERFLOW, finite & ~fits)
    signed = codes.min(LARGEST) | codes.ne(0).select(scaled.bits >> 24 & NAN, 0)
    saturates = (cpu["FP_CTL"] & fp.NAN_ON_OVERFLOW).eq(0).repeat(lanes)
    return (finite & (fits | saturates)).select(signed, NAN).to(I8)


@instruction("f8v2tof16 f8v4tof16")
def from_quarters(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert the two low quarters, or all four, to scaled halves."""
    lanes = 2 * dst.operand.count
    floats = decode(x.read(I8)[:lanes], cpu["FP_NFMT"] & REGISTER_FORMAT)
    dst.write(narrow(cpu, floats * scale_factor(cpu["FP_SCL"]).repeat(lanes)))


@instruction("f16v2tof8 f16v8tof8")
def to_quarters(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert scaled halves to quarters, which saturate or, under NANOO, overflow to NaN.

    Two results fill both halves.
    """
    quarters = _encode(cpu, x.read(I16))
    dst.write(quarters.repeat(2) if x.operand.count == 1 else quarters)


@instruction("f8v4class")
def classify_quarters(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """As `f16v4class`. The NaN counts as quiet."""
    codes = x.read(I8)
    least_normal = (cpu["FP_NFMT"] & REGISTER_FORMAT).ne(0).select(8, 4).to(I8).repeat(4)
    dst.write(codes.eq(NAN).select(Class.QUIET_NAN, finite_class(codes, least_normal)))
