"""Random numbers. Each worker has a xoroshiro128aox generator, which gives 64 bits in a step."""

from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, F64, I16, I32, I64, Value
from ipusim.machine.semantics.numerics import nearest_halves, random_bits
from ipusim.machine.semantics.registry import instruction

_FIELDS = 12
_FIELD_BITS = 5
_KEEP_ALL = 1 << 16


@instruction("urand32 urand64")
def urand(cpu: Cpu, dst: Arg) -> None:
    """The low 32 bits of the generator's next step, or all 64."""
    dst.write(random_bits(cpu).view(I32)[: dst.operand.count])


def _gaussian(cpu: Cpu) -> Value:
    bits = random_bits(cpu)
    largest = (1 << _FIELD_BITS) - 1
    total = sum((bits >> _FIELD_BITS * field & largest for field in range(_FIELDS)), cpu.b.constant(I64, 0))
    return (total.to(I32).to(F32, signed=True) - _FIELDS * largest / 2) * 2.0**-_FIELD_BITS


@instruction("f32v2grand f16v2grand")
def grand(cpu: Cpu, dst: Arg) -> None:
    """Two roughly Gaussian numbers. Each is the sum of twelve 5-bit fields of a step, less 186, over 32."""
    floats = _gaussian(cpu).join(_gaussian(cpu))
    dst.write(floats if dst.operand.count == 2 else nearest_halves(floats))


def _mask(cpu: Cpu, x: Value, probability: Arg) -> Value:
    lanes = x.type.lanes
    draws = random_bits(cpu).view(I16)[:lanes].to(I32)
    return draws.lt((probability.value & 2 * _KEEP_ALL - 1).repeat(lanes)).select(x, 0)


@instruction("f32v2rmask")
def f32v2rmask(cpu: Cpu, dst: Arg, x: Arg, probability: Arg) -> None:
    """Keep each lane whose 16 random bits are less than the low 17 bits of `probability`; zero the others."""
    dst.write(_mask(cpu, x.read(I32), probability))


@instruction("f16v4rmask")
def f16v4rmask(cpu: Cpu, dst: Arg, x: Arg, probability: Arg) -> None:
    """Keep each lane whose 16 random bits are less than the low 17 bits of `probability`; zero the others."""
    dst.write(_mask(cpu, x.read(I16), probability))


@instruction("f32sufromui f32v2sufromui")
def floats_from_uniform(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Spread unsigned integers evenly from -1/2 to 1/2, missing zero: `(x + 1/2) / 2^32 - 1/2`."""
    dst.write((((x.value ^ 1 << 31).to(F64, signed=True) + 0.5) * 2.0**-32).to(F32))


@instruction("f16v2sufromui f16v4sufromui")
def halves_from_uniform(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Spread unsigned integers evenly from -1/2 to 1/2, missing zero: `(x + 1/2) / 2^16 - 1/2`."""
    dst.write(nearest_halves((x.read(I16).to(F32) - 32767.5) * 2.0**-16))
