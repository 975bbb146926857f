"""Integers of any width, as lists of words with the lowest first.

Bits above an integer's width are zero, except in what `sign_extend` returns.
"""

from collections.abc import Sequence

from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.model import Operand, bits_of
from ipusim.compiler.backend.words import MASK, signed

Words = list[Operand]

SIGNED_PREDICATES = frozenset({"slt", "sle", "sgt", "sge"})
# How each predicate comes from "differs" or "is less".
_SWAPPED_PREDICATES = frozenset({"sgt", "ugt", "sle", "ule"})
_NEGATED_PREDICATES = frozenset({"eq", "sge", "uge", "sle", "ule"})


def word_count(bits: int) -> int:
    return (bits + 31) // 32


def constant(number: int, bits: int) -> Words:
    number %= 1 << bits
    return [number >> shift & MASK for shift in range(0, bits, 32)]


def as_number(words: Sequence[Operand]) -> int | None:
    numbers = [word for word in words if type(word) is int]
    return sum(word << 32 * i for i, word in enumerate(numbers)) if len(numbers) == len(words) else None


def resize(b: BlockBuilder, words: Sequence[Operand], bits: int) -> Words:
    """Truncate, or extend with zeros."""
    count = word_count(bits)
    result = [*words, *[0] * count][:count]
    if bits % 32:
        result[-1] = b.truncate(result[-1], bits % 32)
    return result


def sign_extend(b: BlockBuilder, words: Words, bits: int, count: int = 0) -> Words:
    """Fill the top word, and any more up to `count`, with the sign."""
    top = b.op("sext", words[-1], bits % 32 or 32)
    extra = count - len(words)
    return [*words[:-1], top, *([b.op("shrs", top, 31)] * extra if extra > 0 else [])]


def sign_bit(b: BlockBuilder, words: Words, bits: int) -> Operand:
    return b.op("shr", words[-1], (bits - 1) % 32)


def bitwise(b: BlockBuilder, op: str, x: Words, y: Words) -> Words:
    return [b.op(op, left, right) for left, right in zip(x, y, strict=True)]


def select(b: BlockBuilder, condition: Operand, x: Words, y: Words) -> Words:
    return [b.select(condition, left, right) for left, right in zip(x, y, strict=True)]


def _carry(b: BlockBuilder, total: Operand, left: Operand, right: Operand) -> Operand:
    if bits_of(total) < 32 or 0 in (left, right):
        return 0
    return b.op("cmpult", total, right)


def add(b: BlockBuilder, x: Words, y: Words) -> Words:
    result: Words = []
    carry: Operand = 0
    for left, right in zip(x, y, strict=True):
        partial = b.op("add", left, right)
        result.append(b.op("add", partial, carry))
        if len(result) < len(x):
            carry = b.op("or", _carry(b, partial, left, right), _carry(b, result[-1], partial, carry))
    return result


def subtract(b: BlockBuilder, x: Words, y: Words) -> Words:
    result: Words = []
    borrow: Operand = 0
    for left, right in zip(x, y, strict=True):
        partial = b.op("sub", left, right)
        result.append(b.op("sub", partial, borrow))
        if len(result) < len(x):
            borrow = b.op("or", b.op("cmpult", left, right), b.op("cmpult", partial, borrow))
    return result


def negate_if(b: BlockBuilder, sign: Operand, x: Words) -> Words:
    """`sign` is all ones or zero."""
    signs = [sign] * len(x)
    return subtract(b, bitwise(b, "xor", x, signs), signs)


def multiply_high(b: BlockBuilder, x: Operand, y: Operand) -> Operand:
    """The upper word of an unsigned product. The chip multiplies only to 32 bits, so this goes by halves."""
    if bits_of(x) + bits_of(y) <= 32 or x in (0, 1) or y in (0, 1):
        return 0
    (x0, x1), (y0, y1) = ((b.truncate(word, 16), b.op("shr", word, 16)) for word in (x, y))
    first = b.op("add", b.op("mul", x1, y0), b.op("shr", b.op("mul", x0, y0), 16))
    if y1 == 0:
        return b.op("shr", first, 16)
    second = b.op("add", b.op("mul", x0, y1), b.truncate(first, 16))
    return b.op("add", b.op("add", b.op("mul", x1, y1), b.op("shr", first, 16)), b.op("shr", second, 16))


def multiply(b: BlockBuilder, x: Words, y: Words) -> Words:
    count = len(x)
    total: Words = [0] * count
    for i, left in enumerate(x):
        for j, right in enumerate(y[: count - i]):
            term = [b.op("mul", left, right)]
            if i + j + 1 < count:
                term.append(multiply_high(b, left, right))
            total[i + j :] = add(b, total[i + j :], resize(b, term, 32 * (count - i - j)))
    return total


def funnel_right(b: BlockBuilder, low: Operand, high: Operand, count: Operand) -> Operand:
    """The low word of `high:low` shifted right by `count` modulo 32."""
    if type(count) is not int:
        spill = b.op("shl", b.op("shl", high, 1), b.op("xor", count, MASK))
        return b.op("or", b.op("shr", low, count), spill)
    if count % 32 == 0:
        return low
    roll = {8: "roll8r", 16: "roll16", 24: "roll8l"}.get(count % 32)
    if roll and type(low) is not int and type(high) is not int:
        return b.main(roll, low, high)
    return b.op("or", b.op("shr", low, count % 32), b.op("shl", high, -count % 32))


def funnel_left(b: BlockBuilder, low: Operand, high: Operand, count: Operand) -> Operand:
    """The high word of `high:low` shifted left by `count` modulo 32."""
    if type(count) is int:
        return funnel_right(b, low, high, -count % 32) if count % 32 else high
    return b.op("or", b.op("shl", high, count), b.op("shr", b.op("shr", low, 1), b.op("xor", count, MASK)))


def shift(b: BlockBuilder, op: str, x: Words, count: Operand) -> Words:
    """`op` is shl, shr or shrs; for the last, `x` is sign-extended."""
    size = len(x)
    fill = b.op("shrs", x[-1], 31) if op == "shrs" and size > 1 else 0
    if op == "shl":
        x = [b.op(op, x[0], count), *(funnel_left(b, x[i - 1], x[i], count) for i in range(1, size))]
    else:
        x = [*(funnel_right(b, x[i], x[i + 1], count) for i in range(size - 1)), b.op(op, x[-1], count)]
    distance = 1
    while distance < size:
        filling = [fill] * distance
        moved = filling + x[:-distance] if op == "shl" else x[distance:] + filling
        x = select(b, b.op("and", count, 32 * distance), moved, x)
        distance *= 2
    return x


def differ(b: BlockBuilder, x: Words, y: Words) -> Operand:
    if len(x) == 1:
        return b.op("cmpne", x[0], y[0])
    difference: Operand = 0
    for word in bitwise(b, "xor", x, y):
        difference = b.op("or", difference, word)
    return b.op("cmpne", difference, 0)


def less(b: BlockBuilder, x: Words, y: Words, bits: int, is_signed: bool) -> Operand:
    if is_signed:
        if as_number(y) == 0 and bits != 32:
            return sign_bit(b, x, bits)
        if as_number(x) == (1 << bits) - 1 and bits != 32:
            return b.logical_not(sign_bit(b, y, bits))
        x = sign_extend(b, x, bits)
        y = sign_extend(b, y, bits)
    result: Operand = 0
    for index, (left, right) in enumerate(zip(x, y, strict=True)):
        here = b.op("cmpslt" if is_signed and index == len(x) - 1 else "cmpult", left, right)
        result = b.select(b.op("cmpeq", left, right), result, here) if result != 0 else here
    return result


def compare(b: BlockBuilder, predicate: str, x: Words, y: Words, bits: int) -> Operand:
    if predicate in ("eq", "ne"):
        result = differ(b, x, y)
    else:
        if predicate in _SWAPPED_PREDICATES:
            x, y = y, x
        result = less(b, x, y, bits, predicate in SIGNED_PREDICATES)
    return b.logical_not(result) if predicate in _NEGATED_PREDICATES else result


def divide_unsigned(b: BlockBuilder, x: Operand, divisor: int, bits: int = 32) -> Operand:
    """Divide a word below 2**bits by a constant (Granlund and Montgomery, PLDI 1994)."""
    bits = min(bits, bits_of(x))
    if divisor & divisor - 1 == 0:
        return b.op("shr", x, divisor.bit_length() - 1)
    if divisor.bit_length() >= bits:
        return b.logical_not(b.op("cmpult", x, divisor))
    for power in range(bits, 64):
        factor = -(-(1 << power) // divisor)
        if (factor * divisor - (1 << power)) << bits > 1 << power:
            continue
        if factor << bits <= 1 << 32:
            return b.op("shr", b.op("mul", x, factor), power)
        if power >= 32 and factor <= MASK:
            return b.op("shr", multiply_high(b, x, factor), power - 32)
    if divisor % 2 == 0:
        return divide_unsigned(b, b.op("shr", x, 1), divisor // 2)
    length = divisor.bit_length()
    high = multiply_high(b, x, (((1 << length) - divisor) << 32) // divisor + 1)
    return b.op("shr", b.op("add", b.op("shr", b.op("sub", x, high), 1), high), length - 1)


def divide_signed(b: BlockBuilder, x: Operand, divisor: int, bits: int) -> Operand:
    """Divide a sign-extended word by a constant."""
    magnitude = abs(signed(divisor))
    sign = b.op("shrs", x, 31)
    if magnitude & magnitude - 1 == 0:
        rounded = b.op("add", x, b.op("and", sign, magnitude - 1))
        quotient = b.op("shrs", rounded, magnitude.bit_length() - 1)
    else:
        size = x
        if sign != 0:
            size = abs(signed(x)) if type(x) is int else b.main("abs", x)
        (quotient,) = negate_if(b, sign, [divide_unsigned(b, size, magnitude, bits)])
    return b.op("sub", 0, quotient) if signed(divisor) < 0 else quotient
