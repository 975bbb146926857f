"""Comparing and classifying floating-point values."""

from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, FRACTION_BITS, WORD, Type
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Operand
from ipusim.compiler.backend.selection import calls, shapes
from ipusim.compiler.backend.selection.floats import native
from ipusim.compiler.backend.selection.integers import conditions
from ipusim.compiler.backend.selection.selector import Mask, Selector, rule
from ipusim.compiler.backend.words import MASK

_OPPOSITE = {
    "ult": "oge",
    "ule": "ogt",
    "ugt": "ole",
    "uge": "olt",
    "ueq": "one",
    "uno": "ord",
    "true": "false",
}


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
    x, y = instruction.operands
    predicate = instruction.flags[-1]
    if shapes.is_native_float(x.type):
        lane = x.type.element
        compare = _compare_quietly if "quiet" in instruction.flags else _compare
        return conditions(s, instruction, Mask(lane, compare(s, predicate, lane, s.in_aux(x), s.in_aux(y))))
    if x.type.kind == "vector":
        return s.by_lanes(instruction)
    return compare_by_call(s, "__ipusim_compare_doubles", predicate, x, y)


@rule("is.fpclass", lanewise=True)
def is_class(s: Selector, instruction: Instruction) -> Words:
    """Read as an integer, each class is one range of bit patterns."""
    x = instruction.operands[0]
    classes = instruction.operands[1].number
    type = types.integer(x.type.bits)
    fraction = FRACTION_BITS[x.type]
    sign = 1 << type.bits - 1
    infinity = sign - (1 << fraction)
    quiet = 1 << fraction - 1
    # The bounds of zero, denormal, normal, infinity, signalling and quiet NaN, and their bits in the test.
    bounds = (0, 1, 1 << fraction, infinity, infinity + 1, infinity + quiet, sign)
    positive, negative = (
        [classes >> bit & 1 for bit in bits] for bits in ((6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1))
    )
    bits: Value = s.compute("bitcast", type, x)
    if positive == negative:
        bits = s.compute("and", type, bits, s.constant(type, sign - 1))
        negative = []
    ranges: list[list[int]] = []
    for base, wanted in ((0, positive), (sign, negative)):
        for index, included in enumerate(wanted):
            if not included:
                continue
            if not ranges or ranges[-1][1] != base + bounds[index]:
                ranges.append([base + bounds[index], 0])
            ranges[-1][1] = base + bounds[index + 1]
    result: Operand = 0
    for start, end in ranges:
        distance = s.compute("sub", type, bits, s.constant(type, start))
        inside = s.compute("icmp", BOOL, distance, s.constant(type, end - start), flag="ult")
        result = s.op("or", result, s.word(inside))
    return [result]
