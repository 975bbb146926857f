"""Integer arithmetic, logic and permutations. Where a mnemonic has aux forms, they do the same."""

from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.host.ir import F32, I1, I8, I32, Value
from ipusim.machine.semantics.registry import instruction

SHIFT_MASK = 31


def _leading_zeros(value: Value) -> Value:
    return value.b.intrinsic("ctlz.i32", I32, [value, value.b.constant(I1, 0)])


@instruction("setzi")
def setzi(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Set a register to a 20-bit constant."""
    dst.write(x.value)


@instruction("atom")
def atom(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Copy the bits of an aux register to a main register."""
    dst.write(x.value)


@instruction("add")
def add(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Add, modulo 2^32."""
    dst.write(x.value + y.value)


@instruction("sub")
def sub(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Subtract the last operand from the one before it."""
    dst.write(x.value - y.value)


@instruction("mul")
def mul(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The low 32 bits of the product."""
    dst.write(x.value * y.value)


@instruction("abs")
def abs_(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """The magnitude of a signed integer."""
    dst.write(abs(x.value))


@instruction("min")
def min_(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The lesser of two signed integers."""
    dst.write(x.value.apply("smin", y.value))


@instruction("max")
def max_(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The greater of two signed integers."""
    dst.write(x.value.apply("smax", y.value))


@instruction("and and64")
def and_(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Bitwise and."""
    dst.write(x.value & y.value)


@instruction("andc andc64")
def andc(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Clear the bits that are set in the last operand."""
    dst.write(x.value & ~y.value)


@instruction("or or64")
def or_(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Bitwise or."""
    dst.write(x.value | y.value)


@instruction("xor")
def xor(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Bitwise exclusive or."""
    dst.write(x.value ^ y.value)


@instruction("xnor")
def xnor(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Set the bits in which the operands agree."""
    dst.write(~(x.value ^ y.value))


@instruction("not not64")
def not_(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Invert every bit."""
    dst.write(~x.value)


@instruction("shl")
def shl(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Shift left by the low five bits of the count."""
    dst.write(x.value << (y.value & SHIFT_MASK))


@instruction("shr")
def shr(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Shift right by the low five bits of the count, filling with zeros."""
    dst.write(x.value >> (y.value & SHIFT_MASK))


@instruction("shrs")
def shrs(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Shift right by the low five bits of the count, filling with the sign."""
    dst.write(x.value.sar(y.value & SHIFT_MASK))


@instruction("cmpeq")
def cmpeq(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """1 if equal, else 0."""
    dst.write(x.value.eq(y.value).to(I32))


@instruction("cmpne")
def cmpne(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """1 if different, else 0."""
    dst.write(x.value.ne(y.value).to(I32))


@instruction("cmpslt")
def cmpslt(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """1 if less as signed integers, else 0."""
    dst.write(x.value.slt(y.value).to(I32))


@instruction("cmpult")
def cmpult(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """1 if less as unsigned integers, else 0."""
    dst.write(x.value.lt(y.value).to(I32))


@instruction("movz")
def movz(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Copy the last operand if the one before it is not zero. Also written `movnz`."""
    dst.write(x.value.ne(0).select(y.value, dst.value))


@instruction("clz")
def clz(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Count the zero bits above the highest one."""
    dst.write(_leading_zeros(x.value))


@instruction("cms")
def cms(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Count the bits after the sign bit that repeat it."""
    dst.write(_leading_zeros(x.value ^ x.value.sar(31)) - 1)


@instruction("popc")
def popc(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Count the bits that are set."""
    dst.write(x.value.apply("ctpop"))


@instruction("bitrev8")
def bitrev8(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Reverse the bits within each byte."""
    dst.write(x.value.apply("bitreverse").apply("bswap"))


@instruction("swap8")
def swap8(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Bytes 1, 0, 3, 2 of the source, lowest first."""
    dst.write(x.read(I8).pick([1, 0, 3, 2]))


@instruction("sort8")
def sort8(cpu: Cpu, dst: Arg, x: Arg) -> None:
    """Bytes 0, 2, 1, 3 of the source, lowest first."""
    dst.write(x.read(I8).pick([0, 2, 1, 3]))


@instruction("roll8r")
def roll8r(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Bits 8 to 39 of the two sources joined, the first one lowest."""
    dst.write(y.value.apply("fshr", x.value, 8))


@instruction("roll16")
def roll16(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Bits 16 to 47 of the two sources joined, the first one lowest."""
    dst.write(y.value.apply("fshr", x.value, 16))


@instruction("roll8l")
def roll8l(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Bits 24 to 55 of the two sources joined, the first one lowest."""
    dst.write(y.value.apply("fshr", x.value, 24))


@instruction("roll32")
def roll32(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The first pair's high word, then the second's low word."""
    dst.write(x.read(F32).pick([1, 2], y.read(F32)))


@instruction("sort4x16lo")
def sort4x16lo(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The low half of each source."""
    dst.write(x.value & 0xFFFF | y.value << 16)


@instruction("sort4x16hi")
def sort4x16hi(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The high half of each source."""
    dst.write(x.value >> 16 | y.value & 0xFFFF0000)


@instruction("sort4x32lo")
def sort4x32lo(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The low word of each pair."""
    dst.write(x.read(F32).pick([0, 2], y.read(F32)))


@instruction("sort4x32hi")
def sort4x32hi(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The high word of each pair."""
    dst.write(x.read(F32).pick([1, 3], y.read(F32)))


@instruction("sort8x8lo")
def sort8x8lo(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The even bytes of the first source, then those of the second."""
    dst.write(x.read(I8).pick([0, 2, 4, 6], y.read(I8)))


@instruction("sort8x8hi")
def sort8x8hi(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """The odd bytes of the first source, then those of the second."""
    dst.write(x.read(I8).pick([1, 3, 5, 7], y.read(I8)))


@instruction("shuf8x8lo")
def shuf8x8lo(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Interleave the two low bytes of each source."""
    dst.write(x.read(I8).pick([0, 4, 1, 5], y.read(I8)))


@instruction("shuf8x8hi")
def shuf8x8hi(cpu: Cpu, dst: Arg, x: Arg, y: Arg) -> None:
    """Interleave the two high bytes of each source."""
    dst.write(x.read(I8).pick([2, 6, 3, 7], y.read(I8)))
