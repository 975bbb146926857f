"""Floating-point arithmetic and comparisons: `float` and `half` in the aux file, `double` by calls."""

from collections.abc import Sequence

from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, DOUBLE, FLOAT, HALF, WORD, Type
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Address, Operand, defined_by
from ipusim.compiler.backend.selection import calls, shapes
from ipusim.compiler.backend.selection.integers import conditions
from ipusim.compiler.backend.selection.selector import Mask, Selector, rule, selected
from ipusim.compiler.backend.words import MASK

# The instructions that can broadcast their first operand, and what they become when the operands swap.
_SWAPPED = {"add": "add", "mul": "mul", "sub": "", "cmpeq": "cmpeq", "cmpne": "cmpne"}
_SWAPPED |= {"cmplt": "cmpgt", "cmpgt": "cmplt", "cmple": "cmpge", "cmpge": "cmple"}
_OPPOSITE = {
    "ult": "oge",
    "ule": "ogt",
    "ugt": "ole",
    "uge": "olt",
    "ueq": "one",
    "uno": "ord",
    "true": "false",
}
ROUNDING_MODES = {
    "rint": 0,
    "nearbyint": 0,
    "roundeven": 0,
    "ceil": 1,
    "floor": 2,
    "trunc.real": 3,
    "round": 4,
}
UNARY_INSTRUCTIONS = {
    "sqrt": "sqrt",
    "exp": "exp",
    "exp2": "exp2",
    "log": "ln",
    "log2": "log2",
    "tanh": "tanh",
}
_LIBRARY_NAMES = {"frem": "fmod", "trunc.real": "trunc", "minnum": "fmin", "maxnum": "fmax"}
_LIBRARY_NAMES |= {"minimumnum": "fmin", "maximumnum": "fmax"}
_ARITHMETIC_USERS = ("fadd", "fsub", "fmul", "fdiv", "fcmp")


def _splat(s: Selector, words: Sequence[Operand], lane: Type) -> tuple[str, Operand] | None:
    """The broadcast that gives these words, if all their lanes are the same."""
    word = words[0]
    if word == 0 or word != words[-1]:
        return None
    if lane is FLOAT:
        return (":B", word) if len(words) == 2 else None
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
        left, right = x[start : start + 2], y[start : start + 2]
        shape = (("f16v2", "f16v4") if lane is HALF else ("f32", "f32v2"))[len(left) - 1]
        if name in _SWAPPED and (splat := _splat(s, left, lane)):
            op, uses = name + splat[0], (splat[1], s.group(right, "a"))
        elif _SWAPPED.get(name) and (splat := _splat(s, right, lane)):
            op, uses = _SWAPPED[name] + splat[0], (splat[1], s.group(left, "a"))
        else:
            op, uses = name, (s.group(left, "a"), s.group(right, "a"))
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
    name, type = instruction.opcode[1:], instruction.type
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


def _compare(s: Selector, predicate: str, lane: Type, x: Words, y: Words) -> Words:
    if predicate in _OPPOSITE:
        return [s.aux("not", word) for word in _compare(s, _OPPOSITE[predicate], lane, x, y)]
    if predicate == "false":
        return [0] * len(x)
    if predicate not in ("ord", "one"):
        return native(s, "cmp" + predicate[1:], lane, x, y)
    ordered = [native(s, "cmpeq", lane, words, words) for words in (x, y) if any(word != 0 for word in words)]
    unequal = [native(s, "cmpne", lane, x, y)] if predicate == "one" else []
    result: Words = [MASK] * len(x)
    for test in ordered + unequal:
        result = [s.aux("and", *pair) for pair in zip(result, test, strict=True)]
    return result


def _compare_quietly(s: Selector, predicate: str, lane: Type, x: Words, y: Words) -> Words:
    """The instructions that order their operands trap on any NaN, so they get zeros in its place."""
    if predicate in _OPPOSITE:
        return [s.aux("not", word) for word in _compare_quietly(s, _OPPOSITE[predicate], lane, x, y)]
    if predicate not in ("olt", "ole", "ogt", "oge"):
        return _compare(s, predicate, lane, x, y)
    ordered = _compare(s, "ord", lane, x, y)

    def where_ordered(words: Words) -> Words:
        return [s.aux("and", *pair) for pair in zip(words, ordered, strict=True)]

    return where_ordered(_compare(s, predicate, lane, where_ordered(x), where_ordered(y)))


def compare_by_call(s: Selector, routine: str, predicate: str, x: Value, y: Value) -> Words:
    """The routine gives 0 for less, 1 for equal, 2 for greater and 3 for unordered."""
    outcomes = {"olt": 1, "oeq": 2, "ole": 3, "ogt": 4, "one": 5, "oge": 6, "ord": 7, "une": 13, "false": 0}
    accepted = outcomes[predicate] if predicate in outcomes else 15 - outcomes[_OPPOSITE[predicate]]
    (outcome,) = calls.helper(s, routine, WORD, x, y)
    return [s.truncate(s.op("shr", accepted, outcome), 1)]


@rule("fcmp")
def fcmp(s: Selector, instruction: Instruction) -> Words:
    (x, y), predicate = instruction.operands, instruction.flags[-1]
    if shapes.is_native_float(x.type):
        lane = x.type.element
        compare = _compare_quietly if "quiet" in instruction.flags else _compare
        return conditions(s, instruction, Mask(lane, compare(s, predicate, lane, s.in_aux(x), s.in_aux(y))))
    if x.type.kind == "vector":
        return s.by_lanes(instruction)
    return compare_by_call(s, "__ipusim_compare_doubles", predicate, x, y)


@rule("minnum maxnum minimumnum maximumnum")
def extreme(s: Selector, instruction: Instruction) -> Words | None:
    if shapes.is_native_float(instruction.type):
        return native(
            s, instruction.opcode[:3], instruction.type.element, *map(s.in_aux, instruction.operands)
        )
    return library_function(s, instruction)


@rule("minimum maximum", lanewise=True)
def extreme_or_nan(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    number = s.compute(instruction.opcode[:3] + "num", x.type, x, y)
    return s.words(
        s.compute("select", x.type, s.compute("fcmp", BOOL, x, y, flag="uno"), s.constant(x.type, -1), number)
    )


@rule(" ".join([*ROUNDING_MODES, *UNARY_INSTRUCTIONS]))
def unary_function(s: Selector, instruction: Instruction) -> Words | None:
    name, lane = instruction.opcode, instruction.type.element
    if lane is HALF and name in UNARY_INSTRUCTIONS and name != "sqrt":
        return [s.aux("f16v2" + UNARY_INSTRUCTIONS[name], word) for word in s.in_aux(instruction.operands[0])]
    if lane is not FLOAT:
        return library_function(s, instruction)
    words = s.in_aux(instruction.operands[0])
    if name in ROUNDING_MODES:
        return [s.aux("f32int", word, ROUNDING_MODES[name]) for word in words]
    return [s.aux("f32" + UNARY_INSTRUCTIONS[name], word) for word in words]


@rule("frem fma pow ldexp exp10 log10 sin cos tan asin acos atan atan2 sinh cosh")
def library_function(s: Selector, instruction: Instruction) -> Words:
    type = instruction.type
    if type.kind == "vector":
        return s.by_lanes(instruction)
    if type is HALF and instruction.opcode == "fma":
        x, y, z = (s.compute("fpext", DOUBLE, operand) for operand in instruction.operands)
        return s.words(s.compute("fptrunc", HALF, s.compute("fmuladd", DOUBLE, x, y, z)))
    if type is HALF:
        return through_float(s, instruction)
    name = _LIBRARY_NAMES.get(instruction.opcode, instruction.opcode)
    return calls.helper(s, name + "f" * (type is FLOAT), type, *instruction.operands)


@rule("powi", lanewise=True)
def integer_power(s: Selector, instruction: Instruction) -> Words:
    if instruction.type is HALF:
        return through_float(s, instruction)
    x, exponent = instruction.operands
    return calls.helper(
        s, "__powisf2" if x.type is FLOAT else "__powidf2", x.type, x, s.as_word(exponent, True)
    )


@rule("lround llround lrint llrint", lanewise=True)
def round_to_integer(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    return s.words(
        s.compute("fptosi", instruction.type, s.compute(instruction.opcode.lstrip("l"), x.type, x))
    )


@rule("frexp modf sincos")
def two_results(s: Selector, instruction: Instruction) -> Words:
    (x,), (first, second) = instruction.operands, instruction.type.members
    if x.type.kind == "vector":
        type = types.struct((first.element, second.element))
        lanes = [s.words(s.compute(instruction.opcode, type, lane)) for lane in s.lanes(x)]
        size = shapes.word_count(first.element)
        return s.join(first, [lane[:size] for lane in lanes]) + s.join(
            second, [lane[size:] for lane in lanes]
        )
    if instruction.opcode == "sincos":
        return s.words(s.compute("sin", first, x)) + s.words(s.compute("cos", first, x))
    if x.type is HALF:
        type = types.struct((FLOAT, FLOAT if second is HALF else second))
        words = s.words(s.compute(instruction.opcode, type, s.compute("fpext", FLOAT, x)))
        wide = [selected(FLOAT, [word]) for word in words[: 2 if second is HALF else 1]]
        halves = [s.words(s.compute("fptrunc", HALF, each))[0] for each in wide]
        return halves + words[len(halves) :]
    place = selected(WORD, [Address(s.function.new_slot(second.size, second.align))])
    words = calls.helper(s, instruction.opcode + "f" * (first is FLOAT), first, x, place)
    return words + s.run(Instruction("load", second, [place], align=second.align))


@rule("is.fpclass", lanewise=True)
def is_class(s: Selector, instruction: Instruction) -> Words:
    """Read as an integer, each class is one range of bit patterns."""
    x, classes = instruction.operands[0], instruction.operands[1].payload or 0
    type, fraction = types.integer(x.type.bits), {16: 10, 32: 23, 64: 52}[x.type.bits]
    sign = 1 << type.bits - 1
    infinity, quiet = sign - (1 << fraction), 1 << fraction - 1
    # The bounds of zero, denormal, normal, infinity, signalling and quiet NaN, and their bits in the test.
    bounds = (0, 1, 1 << fraction, infinity, infinity + 1, infinity + quiet, sign)
    positive, negative = (
        [classes >> bit & 1 for bit in bits] for bits in ((6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1))
    )
    bits: Value = s.compute("bitcast", type, x)
    if positive == negative:
        bits, negative = s.compute("and", type, bits, s.constant(type, sign - 1)), []
    ranges: list[list[int]] = []
    for base, wanted in ((0, positive), (sign, negative)):
        for index in (index for index, included in enumerate(wanted) if included):
            if not ranges or ranges[-1][1] != base + bounds[index]:
                ranges.append([base + bounds[index], 0])
            ranges[-1][1] = base + bounds[index + 1]
    result: Operand = 0
    for start, end in ranges:
        distance = s.compute("sub", type, bits, s.constant(type, start))
        inside = s.compute("icmp", BOOL, distance, s.constant(type, end - start), flag="ult")
        result = s.op("or", result, s.word(inside))
    return [result]
