"""Floating-point functions: an instruction where the chip has one, and otherwise a call."""

from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction
from ipusim.compiler.backend.llvm.types import BOOL, DOUBLE, FLOAT, HALF, WORD, Type
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Address
from ipusim.compiler.backend.selection import calls, shapes
from ipusim.compiler.backend.selection.floats import native, through_float
from ipusim.compiler.backend.selection.selector import Selector, rule, selected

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
EXTREMES = {"minnum": "min", "maxnum": "max", "minimumnum": "min", "maximumnum": "max"}
_LIBRARY_NAMES = {"frem": "fmod", "trunc.real": "trunc"}
_LIBRARY_NAMES |= {opcode: "f" + name for opcode, name in EXTREMES.items()}


@rule(" ".join(EXTREMES))
def extreme(s: Selector, instruction: Instruction) -> Words | None:
    if shapes.is_native_float(instruction.type):
        return native(
            s, EXTREMES[instruction.opcode], instruction.type.element, *map(s.in_aux, instruction.operands)
        )
    return library_function(s, instruction)


@rule("minimum maximum", lanewise=True)
def extreme_or_nan(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    number = s.compute("minnum" if instruction.opcode == "minimum" else "maxnum", x.type, x, y)
    return s.words(
        s.compute("select", x.type, s.compute("fcmp", BOOL, x, y, flag="uno"), s.constant(x.type, -1), number)
    )


@rule(" ".join([*ROUNDING_MODES, *UNARY_INSTRUCTIONS]))
def unary_function(s: Selector, instruction: Instruction) -> Words | None:
    name = instruction.opcode
    lane = instruction.type.element
    if lane is HALF and name in UNARY_INSTRUCTIONS and name != "sqrt":
        return [s.aux("f16v2" + UNARY_INSTRUCTIONS[name], word) for word in s.in_aux(instruction.operands[0])]
    if lane is not FLOAT:
        return library_function(s, instruction)
    words = s.in_aux(instruction.operands[0])
    if name in ROUNDING_MODES:
        return [s.aux("f32int", word, ROUNDING_MODES[name]) for word in words]
    return [s.aux("f32" + UNARY_INSTRUCTIONS[name], word) for word in words]


def _in_library(name: str, type: Type) -> str:
    return name + "f" if type is FLOAT else name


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
    return calls.helper(s, _in_library(name, type), type, *instruction.operands)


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
    rounded = s.compute("round" if instruction.opcode in ("lround", "llround") else "rint", x.type, x)
    return s.words(s.compute("fptosi", instruction.type, rounded))


@rule("frexp modf sincos")
def two_results(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    first, second = instruction.type.members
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
    words = calls.helper(s, _in_library(instruction.opcode, first), first, x, place)
    return words + s.run(Instruction("load", second, [place], align=second.align))
