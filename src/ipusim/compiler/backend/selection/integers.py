"""Integer arithmetic, comparisons and `select`."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, LONG, Type
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Operand, Reg, bits_of, defined_by
from ipusim.compiler.backend.selection import calls, shapes
from ipusim.compiler.backend.selection.selector import Mask, Selector, rule, selected
from ipusim.compiler.backend.words import MASK

_SHIFTS = {"shl": "shl", "lshr": "shr", "ashr": "shrs"}
_ARITHMETIC = {"add": arithmetic.add, "sub": arithmetic.subtract, "mul": arithmetic.multiply}


def _wrap(s: Selector, words: Words, instruction: Instruction) -> Words:
    """Clear the bits above the result's width, unless the IR promises that there are none."""
    if "nuw" in instruction.flags and instruction.type is not BOOL:
        return words
    return arithmetic.resize(s, words, instruction.type.bits)


@rule("add sub mul", lanewise=True)
def add_sub_mul(s: Selector, instruction: Instruction) -> Words:
    x, y = map(s.in_main, instruction.operands)
    words = _ARITHMETIC[instruction.opcode](s, x, y)
    if instruction.type is types.WORD and list(defined_by(words[0], "add")) in ([*x, *y], [*y, *x]):
        s.block.body[-1].flags = instruction.flags
    return _wrap(s, words, instruction)


@rule("and or xor")
def bitwise(s: Selector, instruction: Instruction) -> Words:
    left, right = instruction.operands
    op, x, y = instruction.opcode, s.mask_of(left), s.mask_of(right)
    if x and y and x.lane is y.lane and op != "xor":
        words = [s.aux(op, *pair) for pair in zip(x.words, y.words, strict=True)]
        return conditions(s, instruction, Mask(x.lane, words))
    if x and op == "xor" and all(word == 1 for word in s.words(right)):
        return conditions(s, instruction, Mask(x.lane, [s.aux("not", word) for word in x.words]))
    if "disjoint" in instruction.flags and instruction.type is types.WORD:
        op = "add"  # Which addresses and induction variables absorb.
    return arithmetic.bitwise(s, op, s.in_main(left), s.in_main(right))


def conditions(s: Selector, instruction: Instruction, mask: Mask) -> Words:
    """A comparison in the aux file, as 0 or 1 for each lane. Users may take the mask instead."""
    if instruction.name:
        s.masks[instruction.name] = mask
    result: Words = []
    for word in mask.words:
        inverted = defined_by(word, "not")
        whole = s.to_main(inverted[0] if inverted else word)
        if mask.lane.bits == 32:
            lanes = [s.main("and", whole, 1, bits=1)]
            s.block.body[-1].flags = ("of mask",)
        else:
            lanes = [s.main("and", whole, 1, bits=1), s.main("shr", whole, 31, bits=1)]
        result += map(s.logical_not, lanes) if inverted else lanes
    return result[: instruction.type.count or 1]


@rule("shl lshr ashr", lanewise=True)
def shift(s: Selector, instruction: Instruction) -> Words:
    op, x, count = (
        _SHIFTS[instruction.opcode],
        s.in_main(instruction.operands[0]),
        s.word(instruction.operands[1]),
    )
    if op == "shrs":
        x = arithmetic.sign_extend(s, x, instruction.type.bits)
    if len(x) == 1 and (inner := defined_by(count, "and")) and inner[1] == 31:
        count = inner[0]
    return _wrap(s, arithmetic.shift(s, op, x, count), instruction)


@rule("udiv urem sdiv srem", lanewise=True)
def divide(s: Selector, instruction: Instruction) -> Words:
    is_signed, remainder = instruction.opcode[0] == "s", instruction.opcode.endswith("rem")
    bits = instruction.type.bits
    x, y = map(s.in_main, instruction.operands)
    if bits > 64:
        raise Unsupported("division of integers wider than 64 bits is not supported")
    if is_signed:
        x, y = (arithmetic.sign_extend(s, words, bits) for words in (x, y))
    divisor = arithmetic.as_number(y)
    if len(x) == 2 and is_signed and divisor and divisor < 1 << 63 and divisor & divisor - 1 == 0:
        bias = arithmetic.bitwise(
            s, "and", [s.op("shrs", x[1], 31)] * 2, arithmetic.constant(divisor - 1, 64)
        )
        quotient = arithmetic.shift(s, "shrs", arithmetic.add(s, x, bias), divisor.bit_length() - 1)
    elif len(x) == 2 or (s.function.supervisor and not divisor):
        name = f"{'' if is_signed else 'u'}{'mod' if remainder else 'div'}{'di3' if len(x) == 2 else 'si3'}"
        type = LONG if len(x) == 2 else types.WORD
        prefix = "__" if len(x) == 2 else "__supervisor_"
        return arithmetic.resize(
            s, calls.helper(s, prefix + name, type, selected(type, x), selected(type, y)), bits
        )
    elif divisor and "exact" in instruction.flags and divisor < 1 << 31:
        twos = (divisor & -divisor).bit_length() - 1
        quotient = [
            s.op("mul", s.op("shrs" if is_signed else "shr", x[0], twos), pow(divisor >> twos, -1, 1 << 32))
        ]
    elif divisor:
        by_constant = arithmetic.divide_signed if is_signed else arithmetic.divide_unsigned
        quotient = [by_constant(s, x[0], divisor, bits)]
    elif is_signed:
        sizes = [word if bits_of(word) < 32 else s.main("abs", word, bits=bits) for word in (*x, *y)]
        sign = s.op("shrs", s.op("xor", *x, *y), 31)
        quotient = arithmetic.negate_if(s, sign, [_divide_by_reciprocal(s, *sizes)])
    else:
        quotient = [_divide_by_reciprocal(s, *x, *y)]
    result = arithmetic.subtract(s, x, arithmetic.multiply(s, quotient, y)) if remainder else quotient
    return arithmetic.resize(s, result, bits)


def _divide_by_reciprocal(s: Selector, x: Operand, y: Operand) -> Operand:
    """Unsigned division with the floating-point unit.

    The reciprocal is made too small by 2**-20, more than all roundings can add, so an estimate is never too
    large. One estimate is at most 1 short if `x` has 19 bits; otherwise a second one, of what is left, is.
    """
    reciprocal = s.aux("f32div", 0x3F7FFFF0, s.aux("f32fromui32", s.to_aux(y)))
    quotient: Operand = 0
    for _ in range(1 if bits_of(x) <= 19 else 2):
        product = s.aux("f32mul", s.aux("f32fromui32", s.to_aux(x)), reciprocal)
        estimate = s.to_main(s.aux("f32toui32", s.aux("f32int", product, 3)))
        quotient, x = s.op("add", quotient, estimate), s.op("sub", x, s.op("mul", estimate, y))
    return s.op("add", quotient, s.op("cmpult", s.op("add", y, MASK), x))


@rule("icmp", lanewise=True)
def icmp(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    return [arithmetic.compare(s, instruction.flags[-1], s.in_main(x), s.in_main(y), x.type.bits)]


@rule("select")
def select(s: Selector, instruction: Instruction) -> Words:
    condition, chosen, otherwise = instruction.operands
    type, mask = instruction.type, s.mask_of(condition)
    if type.element is BOOL and mask and (other := _logical_operation(s, chosen, otherwise)):
        return s.run(Instruction(other[0], type, [condition, other[1]], instruction.name))
    if mask and (masks := _masks_for(s, mask, condition.type, type)):
        x, y = s.in_aux(chosen), s.in_aux(otherwise)
        return [
            s.aux("or", s.aux("and", a, m), s.aux("andc", b, m)) for m, a, b in zip(masks, x, y, strict=True)
        ]
    if condition.type.kind == "vector":
        return s.by_lanes(instruction)
    test, result = s.word(condition), []
    layout = shapes.registers(type, s.function.supervisor)
    for (file, width), x_reg, y_reg in zip(
        layout, s.in_registers(chosen), s.in_registers(otherwise), strict=True
    ):
        picked = s.select(test, x_reg, y_reg) if file == "m" else s.select_aux(test, x_reg, y_reg, width)
        result += s.ungroup(picked, width)
    return result


def _logical_operation(s: Selector, chosen: Value, otherwise: Value) -> tuple[str, Value] | None:
    """The `and` or `or` that a `select` between conditions stands for."""
    if otherwise.kind == "zero":
        return "and", chosen
    return ("or", otherwise) if all(word == 1 for word in s.words(chosen)) else None


def _masks_for(s: Selector, mask: Mask, condition: Type, type: Type) -> Words | None:
    """A mask for each word of a value, if selecting by it beats a conditional move."""
    if condition.kind == "vector":
        return mask.words if mask.lane.bits == type.element.bits else None
    if shapes.is_native_float(type) and shapes.word_count(type) == 1 and type.bits <= mask.lane.bits:
        return mask.words
    return None


@rule("freeze")
def freeze(s: Selector, instruction: Instruction) -> Words:
    words, bits = s.words(instruction.operands[0]), instruction.type.bits % 32
    if mask := s.mask_of(instruction.operands[0]):
        s.masks[instruction.name] = mask
    if instruction.type.kind == "int" and bits > 1 and type(words[-1]) is Reg:
        # Where the promise of `nuw` was broken, the high bits are set, whatever is believed of them.
        return [*words[:-1], s.main("and", s.to_main(words[-1]), (1 << bits) - 1, bits=bits)]
    return words
