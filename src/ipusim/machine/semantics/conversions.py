"""Conversions between floats, halves and integers."""

from ipusim.arch import floating_point as fp
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I16, I32, Value
from ipusim.machine.semantics.numerics import (
    Rounding,
    is_nan,
    narrow,
    opaque,
    round_by_mode,
    settle,
    signal,
    widen_exactly,
)
from ipusim.machine.semantics.registry import instruction
from ipusim.machine.state.faults import Fault


@instruction("f16tof32 f16v2tof32")
def to_floats(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert the low half, or both halves, to floats."""
    dst.write(widen_exactly(cpu, x.read(I16)[: dst.operand.count]))


@instruction("f32tof16 f32v2tof16 f32v4tof16")
def to_halves(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert to halves, rounding as `$FP_CTL` says. A single result fills both halves."""
    halves = narrow(cpu, x.read(F32))
    dst.write(halves.repeat(2) if x.operand.count == 1 else halves)


@instruction("f32fromi32")
def f32fromi32(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert a signed integer to the nearest float, whatever `$FP_CTL` says."""
    dst.write(x.value.to(F32, signed=True))


@instruction("f32fromui32")
def f32fromui32(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert an unsigned integer to the nearest float, whatever `$FP_CTL` says."""
    dst.write(x.value.to(F32))


def _to_integer(cpu: Cpu, x: Value, least: int) -> Value:
    rounded = round_by_mode(cpu, opaque(x))
    fits = rounded.ge(float(least)) & rounded.lt(float(least + (1 << 32)))
    if cpu.speculates:
        cpu.expect(fits)
        return cpu.b.freeze(rounded.to(I32, signed=least < 0))
    signal(cpu, fp.INVALID, ~fits)
    limit = (is_nan(x) | x.bits.slt(0)).select(least, least - 1)
    return fits.select(rounded.to(I32, signed=least < 0), limit)


@instruction("f32toi32")
def f32toi32(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert to a signed integer, rounding as `$FP_CTL` says and saturating. A NaN gives -2^31."""
    dst.write(_to_integer(cpu, x.read(F32), -(1 << 31)))


@instruction("f32toui32")
def f32toui32(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Convert to an unsigned integer, rounding as `$FP_CTL` says and saturating. A NaN gives 0."""
    dst.write(_to_integer(cpu, x.read(F32), 0))


@instruction("f32int", static=(2,))
def f32int(cpu: Cpu, dst: Arg, x: Arg, mode: Arg) -> None:
    """Round to an integral float. Mode 0: to nearest even; 1: up; 2: down; 3: toward zero; 4: halves away."""
    if mode.constant > max(Rounding):
        cpu.fault(Fault.BAD_OPERAND)
    else:
        dst.write(settle(cpu, opaque(x.read(F32)).apply(Rounding(mode.constant).name), x.read(F32)))
