"""Conversions between types."""

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, DOUBLE, FLOAT, FRACTION_BITS, HALF, LONG, WORD, Type
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import Operand, defined_by
from ipusim.compiler.backend.selection import calls, shapes
from ipusim.compiler.backend.selection.selector import Selector, rule, selected

_MODE_NAMES = {HALF: "hf", FLOAT: "sf", DOUBLE: "df", WORD: "si", LONG: "di"}  # As in libgcc.


@rule("trunc zext ptrtoint ptrtoaddr inttoptr addrspacecast", lanewise=True)
def resize(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    count = shapes.word_count(type)
    words = [*s.words(x), *[0] * count][:count]
    if type.bits < x.type.bits and type.bits % 32 and (type is BOOL or "nuw" not in instruction.flags):
        words[-1] = s.truncate(s.to_main(words[-1]), type.bits % 32)
    return words


@rule("sext")
def sext(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    if (mask := s.mask_of(x)) and mask.lane.bits == type.element.bits and type.bits % 32 == 0:
        return mask.words
    if type.kind == "vector":
        return s.by_lanes(instruction)
    words = arithmetic.sign_extend(s, s.in_main(x), x.type.bits, shapes.word_count(type))
    return arithmetic.resize(s, words, type.bits)


def _has_gaps(type: Type) -> bool:
    return type.kind == "vector" and type.element.bits not in (8, 16) and type.element.bits % 32 != 0


def to_bits(s: Selector, value: Value) -> Words:
    """A scalar or vector as the integer with the same bits."""
    type = value.type
    if _has_gaps(type):
        whole = types.integer(type.bits)
        result = s.constant(whole, 0)
        for index, lane in enumerate(s.lanes(value)):
            placed = s.compute(
                "shl", whole, s.compute("zext", whole, lane), s.constant(whole, index * lane.type.bits)
            )
            result = s.compute("or", whole, result, placed)
        return s.words(result)
    words = s.words(value)
    if type.element is HALF and type.bits % 32:
        return [*words[:-1], s.truncate(s.to_main(s.low_half(words[-1])), 16)]
    return words


def from_bits(s: Selector, type: Type, words: Words) -> Words:
    if _has_gaps(type):
        whole = selected(types.integer(type.bits), words)
        starts = range(0, type.bits, type.element.bits)
        shifted = (s.compute("lshr", whole.type, whole, s.constant(whole.type, start)) for start in starts)
        return [word for lane in shifted for word in s.words(s.compute("trunc", type.element, lane))]
    if type.element is HALF and type.bits % 32:
        last = words[-1]
        if (inner := defined_by(last, "and")) and inner[1] == 0xFFFF:
            last = inner[0]
        return [*words[:-1], s.permute("sort4x16lo", last, last)]
    return words


@rule("bitcast")
def bitcast(s: Selector, instruction: Instruction) -> Words:
    return from_bits(s, instruction.type, to_bits(s, instruction.operands[0]))


@rule("fpext")
def extend(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    if type is FLOAT:
        return [s.aux("f16tof32", s.low_half(s.in_aux(x)[0]))]
    if type.element is FLOAT:
        pairs = [s.aux("f16v2tof32", word, width=2) for word in s.in_aux(x)]
        return [word for pair in pairs for word in s.ungroup(pair, 2)][: type.count]
    if type.kind == "vector":
        return s.by_lanes(instruction)
    if x.type is HALF:
        x = s.compute("fpext", FLOAT, x)
    return calls.helper(s, "__extendsfdf2", DOUBLE, x)


@rule("fptrunc")
def narrow(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    if x.type.element is FLOAT:
        words = s.in_aux(x)
        groups = [words[start : start + 2] for start in range(0, len(words), 2)]
        return [
            s.aux("f32v2tof16" if len(group) == 2 else "f32tof16", s.group(group, "a")) for group in groups
        ]
    if type.kind == "vector":
        return s.by_lanes(instruction)
    return calls.helper(s, f"__truncdf{_MODE_NAMES[type]}2", type, x)


def _integer_mode(type: Type) -> Type:
    if type.bits > 64:
        raise Unsupported(
            "conversion between floating point and integers wider than 64 bits is not supported"
        )
    return WORD if type.bits <= 32 else LONG


@rule("sitofp uitofp", lanewise=True)
def integer_to_real(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    is_signed = instruction.opcode == "sitofp"
    if type is HALF:  # What `float` cannot hold exactly overflows `half` anyway.
        return s.words(s.compute("fptrunc", HALF, s.compute(instruction.opcode, FLOAT, x)))
    mode = _integer_mode(x.type)
    if x.type is not mode:
        x = s.compute("sext" if is_signed else "zext", mode, x)
    if mode is WORD and type is FLOAT and not s.function.supervisor:
        return [s.aux("f32fromi32" if is_signed else "f32fromui32", *s.in_aux(x))]
    return calls.helper(
        s, f"__float{'' if is_signed else 'un'}{_MODE_NAMES[mode]}{_MODE_NAMES[type]}", type, x
    )


@rule("fptosi fptoui", lanewise=True)
def real_to_integer(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    is_signed = instruction.opcode == "fptosi"
    if x.type is HALF:
        x = s.compute("fpext", FLOAT, x)
    mode = _integer_mode(type)
    if x.type is FLOAT and type.bits < 32:
        is_signed = True
    if mode is WORD and x.type is FLOAT and not s.function.supervisor:
        word: Operand = s.in_aux(x)[0]
        if not defined_by(word, "f32int"):
            word = s.aux("f32int", word, 3)  # The conversion itself rounds as $FP_CTL says.
        words = [s.aux("f32toi32" if is_signed else "f32toui32", word)]
    else:
        words = calls.helper(
            s, f"__fix{'' if is_signed else 'uns'}{_MODE_NAMES[x.type]}{_MODE_NAMES[mode]}", mode, x
        )
    return s.words(s.compute("trunc", type, selected(mode, words)))


@rule("fptosi.sat fptoui.sat", lanewise=True)
def saturate_to_integer(s: Selector, instruction: Instruction) -> Words:
    (x,) = instruction.operands
    type = instruction.type
    is_signed = instruction.opcode == "fptosi.sat"
    if x.type is HALF:
        x = s.compute("fpext", FLOAT, x)
    fraction = FRACTION_BITS[x.type]
    bias = (1 << x.type.bits - fraction - 2) - 1
    power = type.bits - 1 if is_signed else type.bits
    limit = power + bias << fraction
    sign = 1 << x.type.bits - 1
    result = s.compute(instruction.opcode.removesuffix(".sat"), type, x)
    low = ("ole", sign | limit, -1 << power) if is_signed else ("ole", sign, 0)
    for predicate, bound, instead in (("oge", limit, (1 << power) - 1), low, ("uno", 0, 0)):
        beyond = s.compute("fcmp", BOOL, x, s.constant(x.type, bound), flag=predicate)
        result = s.compute("select", type, beyond, s.constant(type, instead), result)
    return s.words(result)


@rule("convert.to.fp16")
def to_half_bits(s: Selector, instruction: Instruction) -> Words:
    return to_bits(s, s.compute("fptrunc", HALF, instruction.operands[0]))


@rule("convert.from.fp16")
def from_half_bits(s: Selector, instruction: Instruction) -> Words:
    return s.words(s.compute("fpext", instruction.type, s.compute("bitcast", HALF, instruction.operands[0])))
