"""The chip's floating-point rules, which all arithmetic goes through.

Halves travel as 16-bit integers and are computed as floats. The host flushes denormal floats. Where the cpu
speculates, these functions give the host's result and leave infinities and NaNs to the interpreter; otherwise
they settle every bit and every flag.
"""

import functools
import operator
from collections.abc import Sequence
from enum import IntEnum

from ipusim.arch import floating_point as fp
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host import jit
from ipusim.machine.host.ir import F16, F32, I8, I16, I32, I64, Number, Value
from ipusim.machine.state.codes import Variant
from ipusim.machine.state.faults import Fault

FLOAT_NAN = 0x7FC00000
FLOAT_INFINITY = 0x7F800000
HALF_NAN = 0x7E00
HALF_INFINITY = 0x7C00
HALF_MAX = 0x7BFF
HALF_OVERFLOW = 65520.0  # The least magnitude that rounds past the largest half.
_TRAPS = {fp.INVALID: Fault.INVALID_OPERATION, fp.DIVIDE: Fault.DIVISION_BY_ZERO, fp.OVERFLOW: Fault.OVERFLOW}


class Rounding(IntEnum):
    """The values of `$FP_CTL.RND` and of the operand of `f32int`, with LLVM's name for each."""

    nearbyint = 0
    ceil = 1
    floor = 2
    trunc = 3
    round = 4


class Class(IntEnum):
    """What the `class` instructions give. Each positive class follows its negative one."""

    SIGNALLING_NAN = 1
    QUIET_NAN = 2
    NEGATIVE_INFINITY = 3
    POSITIVE_INFINITY = 4
    NEGATIVE_ZERO = 5
    NEGATIVE_DENORMAL = 7
    NEGATIVE_NORMAL = 9


def magnitude(x: Value) -> Value:
    """The bits of floats or halves without their sign."""
    return x.bits & (1 << x.type.bits - 1) - 1


def infinity_bits(x: Value) -> int:
    return HALF_INFINITY if x.type.bits == 16 else FLOAT_INFINITY


def nan_bits(x: Value) -> int:
    return HALF_NAN if x.type.bits == 16 else FLOAT_NAN


def is_nan(x: Value) -> Value:
    return magnitude(x).gt(infinity_bits(x))


def is_finite(x: Value) -> Value:
    return magnitude(x).lt(infinity_bits(x))


def is_signalling(x: Value) -> Value:
    return is_nan(x) & magnitude(x).lt(nan_bits(x))


def finite_class(x: Value, least_normal: Number) -> Value:
    """A `Class` for each lane, as a byte. `least_normal` is given as bits."""
    size = magnitude(x)
    positive = (~x.bits.slt(0)).to(I8)
    small = size.eq(0).select(Class.NEGATIVE_ZERO, positive.like(Class.NEGATIVE_DENORMAL))
    return size.ge(least_normal).select(Class.NEGATIVE_NORMAL, small) + positive


def either(conditions: Sequence[Value]) -> Value:
    return functools.reduce(operator.or_, conditions)


def signal(cpu: Cpu, flag: int, lanes: Value) -> None:
    """Set a flag of `$FP_STS` if any lane is true, and fault if its trap is enabled."""
    raised = lanes.any().select(flag, 0)
    cpu.require((raised & cpu["FP_CTL"]).eq(0), _TRAPS[flag])
    cpu["FP_STS"] |= raised


def opaque(x: Value) -> Value:
    """Stop LLVM from folding `x * 1` and its like, which would skip the flushing of a denormal."""
    if x.text in x.b.unforeseeable:
        return x
    fenced = x.apply("arithmetic.fence")
    x.b.unforeseeable.add(fenced.text)
    return fenced


def settle(cpu: Cpu, result: Value, *sources: Value, pole: Value | None = None, spreads: int = 2) -> Value:
    """A float result with the chip's NaN, raising the flags that it implies.

    `pole` marks lanes that divide by zero. An infinity or NaN in the first `spreads` sources is sure to
    reach the result, which saves checking them.
    """
    if cpu.speculates:
        cpu.expect_finite(result, sources[:spreads])
        for source in sources[spreads:]:
            cpu.expect_finite(source, ())
        return result
    nan = is_nan(result)
    signal(cpu, fp.INVALID, nan & ~either([*map(is_nan, sources)]) | either([*map(is_signalling, sources)]))
    blown = ~is_finite(result) & ~nan & ~either([~is_finite(source) for source in sources])
    if pole is not None:
        signal(cpu, fp.DIVIDE, blown & pole)
    signal(cpu, fp.OVERFLOW, blown if pole is None else blown & ~pole)
    return nan.select(FLOAT_NAN, result.bits).view(F32)


def random_bits(cpu: Cpu, enabled: Value | None = None) -> Value:
    """64 bits from the worker's xoroshiro128aox generator, which steps if `enabled`."""
    first, second = (cpu[f"PRNG_{word}_0"].to(I64) | cpu[f"PRNG_{word}_1"].to(I64) << 32 for word in (0, 1))
    mixed = first ^ second
    both = first & second
    stepped = (first.rotate_right(64 - 55) ^ mixed ^ mixed << 14, mixed.rotate_right(64 - 36))
    for word, (old, new) in enumerate(zip((first, second), stepped, strict=True)):
        state = new if enabled is None else enabled.select(new, old)
        cpu[f"PRNG_{word}_0"] = state.to(I32)
        cpu[f"PRNG_{word}_1"] = (state >> 32).to(I32)
    return mixed ^ (both.rotate_right(63) | both.rotate_right(62))


def round_by_mode(cpu: Cpu, x: Value) -> Value:
    """Round to an integral float, as `$FP_CTL.RND` says."""
    rounded = x.apply("nearbyint")
    if cpu.variant is Variant.ROUNDING_WORKER:
        mode = cpu["FP_CTL"] >> fp.ROUNDING_SHIFT & fp.ROUNDING_MASK
        for rounding in list(Rounding)[1:]:
            rounded = mode.eq(rounding).select(x.apply(rounding.name), rounded)
    return rounded


def round_to_format(cpu: Cpu, x: Value, fraction_bits: Number, least_exponent: Number) -> Value:
    """Round floats to those of a narrower format, stochastically or by mode, without limiting their range."""
    exponent = (magnitude(x) >> 23).max(127 + least_exponent).min(254)
    quantum = (exponent - fraction_bits << 23).view(F32)
    units = x / quantum
    rounded = round_by_mode(cpu, units)
    if cpu.variant is Variant.ROUNDING_WORKER:
        stochastic = (cpu["FP_CTL"] & fp.STOCHASTIC).ne(0)
        noise = random_bits(cpu, stochastic).view(I16)
        if x.type.lanes > 4:
            noise = noise.join(random_bits(cpu, stochastic).view(I16))
        below = abs(units).apply("floor")
        up = (noise[: x.type.lanes].to(F32) * 2.0**-16).lt(abs(units) - below)
        rounded = stochastic.select(up.select(below + 1.0, below).apply("copysign", x), rounded)
    return rounded * quantum


def widen(halves: Value) -> Value:
    """Halves, given as their bits, as floats. A signalling NaN comes out quiet."""
    if jit.converts_halves():
        lanes = halves.type.lanes
        return _padded(halves).view(F16).to(F32)[:lanes]
    size = magnitude(halves).to(I32)
    normal = (size << 13) + size.ge(HALF_INFINITY).select(255 - 31 << 23, 127 - 15 << 23)
    quiet = is_nan(halves).select(normal | FLOAT_NAN, normal)
    unsigned = size.lt(0x400).select((size.to(F32, signed=True) * 2.0**-24).bits, quiet)
    return (unsigned | (halves & 0x8000).to(I32) << 16).view(F32)


def _padded(x: Value) -> Value:
    """LLVM converts four lanes in one host instruction, but fewer one by one."""
    return x.repeat(4 // x.type.lanes) if x.type.lanes < 4 else x


def nearest_halves(x: Value) -> Value:
    """The bits of the nearest halves, for floats within their range."""
    if jit.converts_halves():
        return _padded(x).to(F16).bits[: x.type.lanes]
    size = magnitude(x)
    normal = size - (127 - 15 << 23) + 0xFFF + (size >> 13 & 1) >> 13
    denormal = (abs(x) + 0.5).bits - x.like(0.5).bits
    return (size.lt(127 - 14 << 23).select(denormal, normal) | x.bits >> 16 & 0x8000).to(I16)


def narrow(cpu: Cpu, x: Value, *sources: Value) -> Value:
    """Floats as the bits of halves. `sources` are the halves that they were computed from, if any.

    No result is infinite: an overflow gives the largest half, and an infinity a NaN. Under NANOO an overflow
    gives a NaN too, and is an invalid operation as well.
    """
    rounded = round_to_format(cpu, x, 10, -14) if cpu.variant is Variant.ROUNDING_WORKER else x
    fits = abs(rounded).lt(HALF_OVERFLOW)
    halves = nearest_halves(rounded)
    if cpu.speculates:
        cpu.expect(fits)
        return halves
    origins = sources or (x,)
    made = ~is_finite(x) & ~either([*map(is_nan, origins)])
    signal(cpu, fp.INVALID, made | either([*map(is_signalling, origins)]))
    overflows = is_finite(x) & ~fits
    nanoo = (cpu["FP_CTL"] & fp.NAN_ON_OVERFLOW).ne(0)
    signal(cpu, fp.OVERFLOW, overflows)
    signal(cpu, fp.INVALID, overflows & nanoo.repeat(x.type.lanes))
    largest = (x.bits >> 16 & 0x8000 | HALF_MAX).to(I16)
    return fits.select(halves, is_finite(x).select(nanoo.select(HALF_NAN, largest), HALF_NAN))


def widen_exactly(cpu: Cpu, halves: Value) -> Value:
    """As `widen`, for floats that reach a register."""
    floats = widen(halves)
    if cpu.speculates:
        cpu.expect(floats.compare("ord", floats))
        return floats
    signal(cpu, fp.INVALID, is_signalling(halves))
    return is_nan(halves).select(FLOAT_NAN, floats.bits).view(F32)


def widen_operand(cpu: Cpu, halves: Value) -> Value:
    """As `widen`, for floats that are sure to reach a result that `settle` sees."""
    return widen(halves) if cpu.speculates else widen_exactly(cpu, halves)


def add(cpu: Cpu, x: Value, y: Value) -> Value:
    return settle(cpu, opaque(x) + opaque(y), x, y)


def multiply(cpu: Cpu, x: Value, y: Value) -> Value:
    return settle(cpu, opaque(x) * opaque(y), x, y)


def operands(element_bits: int, *args: Arg) -> list[Value]:
    """Float operands, or the bits of half operands, with broadcasts as wide as the last operand."""
    lanes = 32 * args[-1].operand.count // element_bits
    return [arg.read(F32 if element_bits == 32 else I16, lanes) for arg in args]
