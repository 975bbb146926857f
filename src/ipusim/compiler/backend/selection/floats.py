"""Floating-point arithmetic: `float` and `half` in the aux file, `double` by calls."""

from collections.abc import Sequence

from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.llvm.types import DOUBLE, FLOAT, HALF, Type
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Operand, defined_by
from ipusim.compiler.backend.selection import calls, shapes
from ipusim.compiler.backend.selection.selector import Selector, rule

# The instructions that can broadcast their first operand, and what they become when the operands swap.
_SWAPPED = {"add": "add", "mul": "mul", "sub": "", "cmpeq": "cmpeq", "cmpne": "cmpne"}
_SWAPPED |= {"cmplt": "cmpgt", "cmpgt": "cmplt", "cmple": "cmpge", "cmpge": "cmple"}
ARITHMETIC = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div"}
_SHAPES = {(HALF, 1): "f16v2", (HALF, 2): "f16v4", (FLOAT, 1): "f32", (FLOAT, 2): "f32v2"}  # By words.
_ARITHMETIC_USERS = (*ARITHMETIC, "fcmp")


def _splat(s: Selector, words: Sequence[Operand], lane: Type) -> tuple[str, Operand] | None:
    """The broadcast that gives these words, if all their lanes are the same."""
    if words[0] == 0:
        return None
    if lane is FLOAT:
        return (":B", words[0]) if len(words) == 2 and words[0] == words[1] else None
    first, last = (_half_repeated_in(word) for word in (words[0], words[-1]))
    return first if first == last else None


def _half_repeated_in(word: Operand) -> tuple[str, Operand] | None:
    if type(word) is int:
        return (":BL", word & 0xFFFF) if word >> 16 == word & 0xFFFF else None
    for op, suffix in (("sort4x16lo", ":BL"), ("sort4x16hi", ":BU")):
        if (inner := defined_by(word, op)) and inner[0] == inner[1]:
            return suffix, inner[0]
    return None


def native(s: Selector, name: str, lane: Type, x: Words, y: Words) -> Words:
    """A lanewise instruction on two operands in the aux file, 64 bits at a time."""
    result = []
    for start in range(0, len(x), 2):
        left = x[start : start + 2]
        right = y[start : start + 2]
        shape = _SHAPES[lane, len(left)]
        if name in _SWAPPED and (splat := _splat(s, left, lane)):
            op = name + splat[0]
            uses = (splat[1], s.group(right, "a"))
        elif _SWAPPED.get(name) and (splat := _splat(s, right, lane)):
            op = _SWAPPED[name] + splat[0]
            uses = (splat[1], s.group(left, "a"))
        else:
            op = name
            uses = (s.group(left, "a"), s.group(right, "a"))
        result += s.ungroup(s.aux(shape + op, *uses, width=len(left)), len(left))
    return result


def through_float(s: Selector, instruction: Instruction) -> Words:
    """An operation on halves, done on floats. For `/` and `sqrt`, rounding twice changes nothing."""
    type = instruction.type
    wide = types.vector(type.count, FLOAT) if type.kind == "vector" else FLOAT
    operands = [s.compute("fpext", wide, x) if x.type is type else x for x in instruction.operands]
    return s.words(s.compute("fptrunc", type, s.compute(instruction.opcode, wide, *operands)))


@rule("fadd fsub fmul")
def add_sub_mul(s: Selector, instruction: Instruction) -> Words:
    name = ARITHMETIC[instruction.opcode]
    type = instruction.type
    if shapes.is_native_float(type):
        return native(s, name, type.element, *map(s.in_aux, instruction.operands))
    if type.kind == "vector":
        return s.by_lanes(instruction)
    return calls.helper(s, f"__{name}df3", DOUBLE, *instruction.operands)


@rule("fdiv")
def divide(s: Selector, instruction: Instruction) -> Words:
    if instruction.type.element is HALF:
        return through_float(s, instruction)
    if instruction.type.kind == "vector":
        return s.by_lanes(instruction)
    if instruction.type is DOUBLE:
        return calls.helper(s, "__divdf3", DOUBLE, *instruction.operands)
    (x,), (y,) = map(s.in_aux, instruction.operands)
    return [s.aux("f32oox", y) if x == 0x3F800000 else s.aux("f32div", x, y)]


@rule("fmuladd")
def multiply_then_add(s: Selector, instruction: Instruction) -> Words:
    x, y, z = instruction.operands
    return s.words(s.compute("fadd", x.type, s.compute("fmul", x.type, x, y), z))


@rule("canonicalize")
def canonicalize(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    return s.words(s.compute("fadd", x.type, x, s.constant(x.type, 1 << x.type.element.bits - 1)))


def _signs(s: Selector, type: Type) -> Words:
    return s.words(s.constant(type, 1 << type.element.bits - 1))


def _is_only_computed_with(s: Selector, value: Instruction, depth: int = 1) -> bool:
    users = s.users.get(value.name, ())
    return bool(users) and all(
        user.opcode in _ARITHMETIC_USERS
        or (depth and user.opcode == "select" and _is_only_computed_with(s, user, depth - 1))
        for user in users
    )


@rule("fneg")
def negate(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    signs = _signs(s, x.type)
    if not shapes.is_native_float(x.type) or s.function.supervisor:
        return [s.op("xor", word, sign) for word, sign in zip(s.in_main(x), signs, strict=True)]
    if x.type.element is FLOAT and not s.function.strict_float and _is_only_computed_with(s, instruction):
        # The aux file has no `xor`. Subtracting alters denormals and NaNs, but so do these users.
        return native(s, "sub", FLOAT, signs, s.in_aux(x))
    pairs = zip(s.in_aux(x), signs, strict=True)
    return [s.aux("andc", s.aux("or", word, sign), s.aux("and", word, sign)) for word, sign in pairs]


@rule("fabs")
def magnitude(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    return [s.permute("andc", word, sign) for word, sign in zip(s.words(x), _signs(s, x.type), strict=True)]


@rule("copysign")
def copysign(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    sizes = s.words(s.compute("fabs", x.type, x))
    triples = zip(sizes, s.words(y), _signs(s, x.type), strict=True)
    return [s.permute("or", size, s.permute("and", word, sign)) for size, word, sign in triples]
