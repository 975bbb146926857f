"""Integer division and remainder, for which the chip has no instruction."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.llvm.types import LONG, WORD
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Operand, bits_of
from ipusim.compiler.backend.selection import calls
from ipusim.compiler.backend.selection.selector import Selector, rule, selected
from ipusim.compiler.backend.words import MASK

_ROUTINES = {"udiv": "udiv", "urem": "umod", "sdiv": "div", "srem": "mod"}  # As in libgcc.


@rule(" ".join(_ROUTINES), lanewise=True)
def divide(s: Selector, instruction: Instruction) -> Words:
    is_signed = instruction.opcode in ("sdiv", "srem")
    bits = instruction.type.bits
    x, y = map(s.in_main, instruction.operands)
    if bits > 64:
        raise Unsupported("division of integers wider than 64 bits is not supported")
    if is_signed:
        x, y = (arithmetic.sign_extend(s, words, bits) for words in (x, y))
    divisor = arithmetic.as_number(y)
    if len(x) == 2 and is_signed and divisor and divisor < 1 << 63 and divisor & divisor - 1 == 0:
        quotient = _signed_long_by_power_of_two(s, x, divisor)
    elif len(x) == 2 or (s.function.supervisor and not divisor):
        return arithmetic.resize(s, _by_call(s, _ROUTINES[instruction.opcode], x, y), bits)
    elif divisor and "exact" in instruction.flags and divisor < 1 << 31:
        quotient = [_exactly(s, x[0], divisor, is_signed)]
    elif divisor:
        by_constant = arithmetic.divide_signed if is_signed else arithmetic.divide_unsigned
        quotient = [by_constant(s, x[0], divisor, bits)]
    elif is_signed:
        sizes = [word if bits_of(word) < 32 else s.main("abs", word, bits=bits) for word in (*x, *y)]
        sign = s.op("shrs", s.op("xor", *x, *y), 31)
        quotient = arithmetic.negate_if(s, sign, [_by_reciprocal(s, *sizes)])
    else:
        quotient = [_by_reciprocal(s, *x, *y)]
    if instruction.opcode in ("urem", "srem"):
        return arithmetic.resize(s, arithmetic.subtract(s, x, arithmetic.multiply(s, quotient, y)), bits)
    return arithmetic.resize(s, quotient, bits)


def _signed_long_by_power_of_two(s: Selector, x: Words, divisor: int) -> Words:
    sign = s.op("shrs", x[1], 31)
    bias = arithmetic.bitwise(s, "and", [sign, sign], arithmetic.constant(divisor - 1, 64))
    return arithmetic.shift(s, "shrs", arithmetic.add(s, x, bias), divisor.bit_length() - 1)


def _by_call(s: Selector, routine: str, x: Words, y: Words) -> Words:
    type = LONG if len(x) == 2 else WORD
    name = f"__{routine}di3" if type is LONG else f"__supervisor_{routine}si3"
    return calls.helper(s, name, type, selected(type, x), selected(type, y))


def _exactly(s: Selector, x: Operand, divisor: int, is_signed: bool) -> Operand:
    """With no remainder, dividing by an odd number is multiplying by its inverse modulo 2**32."""
    twos = (divisor & -divisor).bit_length() - 1
    return s.op("mul", s.op("shrs" if is_signed else "shr", x, twos), pow(divisor >> twos, -1, 1 << 32))


def _by_reciprocal(s: Selector, x: Operand, y: Operand) -> Operand:
    """Unsigned division with the floating-point unit.

    The reciprocal is made too small by 2**-20, more than all roundings can add, so an estimate is never too
    large. One estimate is at most 1 short if `x` has 19 bits; otherwise a second one, of what is left, is.
    """
    reciprocal = s.aux("f32div", 0x3F7FFFF0, s.aux("f32fromui32", s.to_aux(y)))
    quotient: Operand = 0
    for _ in range(1 if bits_of(x) <= 19 else 2):
        product = s.aux("f32mul", s.aux("f32fromui32", s.to_aux(x)), reciprocal)
        estimate = s.to_main(s.aux("f32toui32", s.aux("f32int", product, 3)))
        quotient = s.op("add", quotient, estimate)
        x = s.op("sub", x, s.op("mul", estimate, y))
    return s.op("add", quotient, s.op("cmpult", s.op("add", y, MASK), x))
