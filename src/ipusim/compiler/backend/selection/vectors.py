"""The lanes of vectors and the members of aggregates."""

from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.selection import shapes
from ipusim.compiler.backend.selection.selector import Selector, rule, selected

_RENAMED = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}
_REDUCTIONS = {
    f"vector.reduce.{name}": _RENAMED.get(name, name)
    for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax", "fadd", "fmul", *_RENAMED)
}


@rule("extractvalue")
def extractvalue(s: Selector, instruction: Instruction) -> Words:
    (whole,) = instruction.operands
    return s.words(whole)[shapes.member_words(whole.type, instruction.indices)]


@rule("insertvalue")
def insertvalue(s: Selector, instruction: Instruction) -> Words:
    whole, member = instruction.operands
    words = list(s.words(whole))
    words[shapes.member_words(whole.type, instruction.indices)] = s.words(member)
    return words


def _if_index_is(s: Selector, index: Value, number: int, chosen: Value, otherwise: Value) -> Value:
    condition = selected(BOOL, [s.op("cmpeq", s.word(index), number)])
    return s.compute("select", chosen.type, condition, chosen, otherwise)


@rule("extractelement")
def extractelement(s: Selector, instruction: Instruction) -> Words:
    vector, index = instruction.operands
    lanes = s.lanes(vector)
    if type(number := s.word(index)) is int:
        return s.words(lanes[number % len(lanes)])
    result = lanes[0]
    for position, lane in enumerate(lanes[1:], 1):
        result = _if_index_is(s, index, position, lane, result)
    return s.words(result)


@rule("insertelement")
def insertelement(s: Selector, instruction: Instruction) -> Words:
    vector, new, index = instruction.operands
    lanes = s.lanes(vector)
    if type(number := s.word(index)) is not int:
        lanes = [_if_index_is(s, index, position, new, lane) for position, lane in enumerate(lanes)]
        return s.join(vector.type, [s.words(lane) for lane in lanes])
    number %= len(lanes)
    lanes[number] = new
    words = s.join(vector.type, [s.words(lane) for lane in lanes])
    if shapes.is_packed(vector.type):
        changed = number * new.type.bits // 32
        return [words[i] if i == changed else word for i, word in enumerate(s.words(vector))]
    return words


@rule("shufflevector")
def shufflevector(s: Selector, instruction: Instruction) -> Words:
    x, y, order = instruction.operands
    picks = [pick for pick in s.words(order) if type(pick) is int]
    step = 32 // x.type.element.bits if shapes.is_packed(x.type) else 0
    if step and x.type.count % step == len(picks) % step == 0:
        starts = picks[::step]
        if picks == [start - start % step + lane for start in starts for lane in range(step)]:
            words = s.words(x) + s.words(y)
            return [words[start // step] for start in starts]
    lanes = s.lanes(x) + s.lanes(y)
    return s.join(instruction.type, [s.words(lanes[pick]) for pick in picks])


@rule("vector.reverse")
def reverse(s: Selector, instruction: Instruction) -> Words:
    return s.join(instruction.type, [s.words(lane) for lane in s.lanes(instruction.operands[0])[::-1]])


@rule(" ".join(_REDUCTIONS))
def reduce(s: Selector, instruction: Instruction) -> Words:
    result, *lanes = (lane for operand in instruction.operands for lane in s.lanes(operand))
    for lane in lanes:
        result = s.compute(_REDUCTIONS[instruction.opcode], instruction.type, result, lane)
    return s.words(result)
