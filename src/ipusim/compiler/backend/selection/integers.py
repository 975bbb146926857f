"""Integer arithmetic, comparisons and `select`."""

from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, Type
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Flag, Reg, defined_by
from ipusim.compiler.backend.selection import shapes
from ipusim.compiler.backend.selection.selector import Mask, Selector, rule

_SHIFTS = {"shl": "shl", "lshr": "shr", "ashr": "shrs"}
_PROMISES = {"nsw": Flag.NO_SIGNED_WRAP, "nuw": Flag.NO_UNSIGNED_WRAP}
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
        s.block.body[-1].flags = tuple(_PROMISES[word] for word in instruction.flags if word in _PROMISES)
    return _wrap(s, words, instruction)


@rule("and or xor")
def bitwise(s: Selector, instruction: Instruction) -> Words:
    left, right = instruction.operands
    op = instruction.opcode
    x = s.mask_of(left)
    y = s.mask_of(right)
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
            s.block.body[-1].flags = (Flag.OF_MASK,)
        else:
            lanes = [s.main("and", whole, 1, bits=1), s.main("shr", whole, 31, bits=1)]
        result += map(s.logical_not, lanes) if inverted else lanes
    return result[: instruction.type.count or 1]


@rule("shl lshr ashr", lanewise=True)
def shift(s: Selector, instruction: Instruction) -> Words:
    op = _SHIFTS[instruction.opcode]
    x = s.in_main(instruction.operands[0])
    count = s.word(instruction.operands[1])
    if op == "shrs":
        x = arithmetic.sign_extend(s, x, instruction.type.bits)
    if len(x) == 1 and (inner := defined_by(count, "and")) and inner[1] == 31:
        count = inner[0]
    return _wrap(s, arithmetic.shift(s, op, x, count), instruction)


@rule("icmp", lanewise=True)
def icmp(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    return [arithmetic.compare(s, instruction.flags[-1], s.in_main(x), s.in_main(y), x.type.bits)]


@rule("select")
def select(s: Selector, instruction: Instruction) -> Words:
    condition, chosen, otherwise = instruction.operands
    type = instruction.type
    mask = s.mask_of(condition)
    if type.element is BOOL and mask and (other := _logical_operation(s, chosen, otherwise)):
        return s.run(Instruction(other[0], type, [condition, other[1]], instruction.name))
    if mask and (masks := _masks_for(s, mask, condition.type, type)):
        x = s.in_aux(chosen)
        y = s.in_aux(otherwise)
        return [
            s.aux("or", s.aux("and", a, m), s.aux("andc", b, m)) for m, a, b in zip(masks, x, y, strict=True)
        ]
    if condition.type.kind == "vector":
        return s.by_lanes(instruction)
    test = s.word(condition)
    result = []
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
    words = s.words(instruction.operands[0])
    bits = instruction.type.bits % 32
    if mask := s.mask_of(instruction.operands[0]):
        s.masks[instruction.name] = mask
    if instruction.type.kind == "int" and bits > 1 and type(words[-1]) is Reg:
        # Where the promise of `nuw` was broken, the high bits are set, whatever is believed of them.
        return [*words[:-1], s.main("and", s.to_main(words[-1]), (1 << bits) - 1, bits=bits)]
    return words
