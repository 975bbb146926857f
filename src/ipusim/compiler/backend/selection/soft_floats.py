"""`float` and `half` on the supervisor, which has no floating-point unit: calls that give a worker's results.

Only the operations that workers have an instruction for are here. The other rules are built on these.
"""

from collections.abc import Callable

from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, DOUBLE, FLOAT, HALF, WORD, integer
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.selection import calls, floats, shapes
from ipusim.compiler.backend.selection.float_comparisons import compare_by_call
from ipusim.compiler.backend.selection.float_functions import EXTREMES, ROUNDING_MODES, UNARY_INSTRUCTIONS
from ipusim.compiler.backend.selection.selector import RULES, SOFT_RULES, Rule, Selector, selected

# Classes of `is.fpclass`.
_INFINITE = 0x204
_FINITE = 0x1F8


def _soft_rule(opcodes: str) -> Callable[[Rule], Rule]:
    """Register a rule for scalars. Operations that involve neither `float` nor `half` keep their own."""

    def register(select: Rule) -> Rule:
        def choose(s: Selector, instruction: Instruction) -> Words | None:
            if not any(map(shapes.is_native_float, (instruction.type, instruction.operands[0].type))):
                return RULES[instruction.opcode](s, instruction)
            return s.by_lanes(instruction) if instruction.type.kind == "vector" else select(s, instruction)

        SOFT_RULES.update(dict.fromkeys(opcodes.split(), choose))
        return select

    return register


def _as_float(s: Selector, x: Value) -> Value:
    return s.compute("fpext", FLOAT, x) if x.type is HALF else x


def _half_from(s: Selector, routine: str, *arguments: Value) -> Words:
    bits = selected(integer(16), calls.helper(s, routine, integer(16), *arguments))
    return s.words(s.compute("bitcast", HALF, bits))


@_soft_rule(" ".join(floats.ARITHMETIC))
def calculate(s: Selector, instruction: Instruction) -> Words:
    if instruction.type is HALF:
        return floats.through_float(s, instruction)
    return calls.helper(s, f"__{floats.ARITHMETIC[instruction.opcode]}sf3", FLOAT, *instruction.operands)


@_soft_rule("fcmp")
def compare(s: Selector, instruction: Instruction) -> Words:
    x, y = (_as_float(s, operand) for operand in instruction.operands)
    return compare_by_call(s, "__ipusim_compare_floats", instruction.flags[-1], x, y)


@_soft_rule(" ".join(EXTREMES))
def extreme(s: Selector, instruction: Instruction) -> Words:
    name = EXTREMES[instruction.opcode]
    if instruction.type is HALF:
        return _half_from(s, f"__ipusim_{name}_half", *instruction.operands)
    return calls.helper(s, f"__ipusim_{name}_float", FLOAT, *instruction.operands)


@_soft_rule(" ".join([*ROUNDING_MODES, *UNARY_INSTRUCTIONS]))
def through_double(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    wide = s.compute("fpext", DOUBLE, s.compute("canonicalize", FLOAT, _as_float(s, x)))
    result = s.compute("fptrunc", FLOAT, s.compute(instruction.opcode, DOUBLE, wide))
    result = s.compute("canonicalize", FLOAT, result)
    if x.type is FLOAT:
        return s.words(result)
    # From a finite half, an infinity is only an overflow. The float below it narrows as one.
    is_infinite = s.compute("is.fpclass", BOOL, result, s.constant(WORD, _INFINITE))
    was_finite = s.compute("is.fpclass", BOOL, x, s.constant(WORD, _FINITE))
    bounded = s.op("sub", s.word(result), s.op("and", s.word(is_infinite), s.word(was_finite)))
    return s.words(s.compute("fptrunc", HALF, selected(FLOAT, [bounded])))


@_soft_rule("fpext")
def extend(s: Selector, instruction: Instruction) -> Words | None:
    if instruction.type is FLOAT:
        return calls.helper(s, "__extendhfsf2", FLOAT, *instruction.operands)
    return RULES["fpext"](s, instruction)


@_soft_rule("fptrunc")
def narrow(s: Selector, instruction: Instruction) -> Words | None:
    if instruction.operands[0].type is FLOAT:
        return _half_from(s, "__truncsfhf2", *instruction.operands)
    return RULES["fptrunc"](s, instruction)
