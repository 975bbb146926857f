"""Intrinsics on integers, and those that are only hints."""

from ipusim.compiler.backend.llvm import types
from ipusim.compiler.backend.llvm.model import Instruction, Value
from ipusim.compiler.backend.llvm.types import BOOL, WORD
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.model import BARRIER, Operand, Reg, bits_of
from ipusim.compiler.backend.selection import shapes
from ipusim.compiler.backend.selection.selector import Selector, rule, selected
from ipusim.compiler.backend.words import MASK

CYCLE_COUNTERS = (96, 97)  # The CSRs with the low and the high word.
_EXTREMES = {"smin": ("min", "slt"), "smax": ("max", "sgt"), "umin": ("min", "ult"), "umax": ("max", "ugt")}


@rule("assume")
def assume(s: Selector, instruction: Instruction) -> None:
    s.block.assumptions.append(s.word(instruction.operands[0]))


@rule("donothing sideeffect prefetch fake.use va_end var.annotation codeview.annotation pseudoprobe")
@rule("lifetime.start lifetime.end invariant.start invariant.end experimental.noalias.scope.decl clear_cache")
@rule("dbg.declare dbg.value dbg.label dbg.assign is.constant")
def nothing(s: Selector, instruction: Instruction) -> Words:
    return [0] * shapes.word_count(instruction.type)


@rule("expect expect.with.probability annotation ptr.annotation ssa.copy arithmetic.fence")
@rule("launder.invariant.group strip.invariant.group")
def identity(s: Selector, instruction: Instruction) -> Words:
    return s.words(instruction.operands[0])


@rule("objectsize")
def unknown_size(s: Selector, instruction: Instruction) -> Words:
    wants_least = instruction.operands[1].kind != "zero"
    return arithmetic.constant(0 if wants_least else -1, instruction.type.bits)


@rule("get.rounding")
def rounding_to_nearest(s: Selector, instruction: Instruction) -> Words:
    """`FLT_ROUNDS` describes `float` addition, which ignores the mode in $FP_CTL."""
    return [1]


@rule("trap debugtrap ubsantrap")
def trap(s: Selector, instruction: Instruction) -> None:
    s.emit("trap", [], [0], BARRIER)


@rule("readcyclecounter readsteadycounter")
def cycles(s: Selector, instruction: Instruction) -> Words:
    return [s.main("get", csr, effect=BARRIER) for csr in CYCLE_COUNTERS]


@rule("ptrmask")
def ptrmask(s: Selector, instruction: Instruction) -> Words:
    return [s.op("and", *map(s.word, instruction.operands))]


def _compare(s: Selector, predicate: str, x: Value, y: Value) -> Value:
    return s.compute("icmp", BOOL, x, y, flag=predicate)


@rule(" ".join(_EXTREMES), lanewise=True)
def extreme(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    type = instruction.type
    op, predicate = _EXTREMES[instruction.opcode]
    if type.bits <= 32:
        left = s.word(x)
        right = s.word(y)
        if predicate in arithmetic.SIGNED_PREDICATES:
            left, right = (s.op("sext", word, type.bits) for word in (left, right))
            return [s.truncate(s.op(op, left, right), type.bits)]
        if bits_of(left) < 32 and bits_of(right) < 32:
            return [s.op(op, left, right)]
    result = s.words(s.compute("select", type, _compare(s, predicate, x, y), x, y))
    if instruction.opcode == "umin" and isinstance(result[-1], Reg):
        result[-1].bits = min(result[-1].bits, *(bits_of(s.words(operand)[-1]) for operand in (x, y)))
    return result


@rule("abs", lanewise=True)
def absolute(s: Selector, instruction: Instruction) -> Words:
    bits = instruction.type.bits
    x = arithmetic.sign_extend(s, s.in_main(instruction.operands[0]), bits)
    if len(x) == 1:
        return [s.main("abs", x[0], bits=bits)]
    return arithmetic.resize(s, arithmetic.negate_if(s, s.op("shrs", x[-1], 31), x), bits)


@rule("scmp ucmp", lanewise=True)
def three_way(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    type = instruction.type
    predicates = ("sgt", "slt") if instruction.opcode == "scmp" else ("ugt", "ult")
    greater, less = (s.compute("zext", type, _compare(s, predicate, x, y)) for predicate in predicates)
    return s.words(s.compute("sub", type, greater, less))


@rule("ctpop", lanewise=True)
def population(s: Selector, instruction: Instruction) -> Words:
    total: Operand = 0
    for word in s.in_main(instruction.operands[0]):
        total = s.op("add", total, s.main("popc", word, bits=6))
    return arithmetic.resize(s, [total], instruction.type.bits)


@rule("ctlz", lanewise=True)
def leading_zeros(s: Selector, instruction: Instruction) -> Words:
    low, *higher = s.in_main(instruction.operands[0])
    count: Operand = s.main("clz", low, bits=6)
    for word in higher:
        count = s.select(word, s.main("clz", word, bits=6), s.op("add", count, 32))
    return arithmetic.resize(s, [s.op("sub", count, -instruction.type.bits % 32)], instruction.type.bits)


@rule("cttz", lanewise=True)
def trailing_zeros(s: Selector, instruction: Instruction) -> Words:
    x = s.in_main(instruction.operands[0])
    type = instruction.type
    below = arithmetic.bitwise(s, "andc", arithmetic.add(s, x, [MASK] * len(x)), x)
    return s.words(s.compute("ctpop", type, selected(type, arithmetic.resize(s, below, type.bits))))


@rule("bswap bitreverse", lanewise=True)
def reverse(s: Selector, instruction: Instruction) -> Words:
    words: Words = []
    for word in s.in_main(instruction.operands[0])[::-1]:
        swapped = s.main("swap8", s.main("bitrev8", word) if instruction.opcode == "bitreverse" else word)
        words.append(s.op("roll16", swapped, swapped))
    return arithmetic.shift(s, "shr", words, -instruction.type.bits % 32)


@rule("fshl fshr", lanewise=True)
def funnel_shift(s: Selector, instruction: Instruction) -> Words:
    high, low, amount = instruction.operands
    type = instruction.type
    left = instruction.opcode == "fshl"
    if type is WORD:
        funnel = arithmetic.funnel_left if left else arithmetic.funnel_right
        return [funnel(s, s.word(low), s.word(high), s.word(amount))]
    wide = types.integer(2 * type.bits)
    width = s.constant(wide, type.bits)
    count = s.compute(
        "zext", wide, s.compute("urem", WORD, s.as_word(amount, False), s.constant(WORD, type.bits))
    )
    both = s.compute(
        "or", wide, s.compute("shl", wide, s.compute("zext", wide, high), width), s.compute("zext", wide, low)
    )
    if left:
        both = s.compute("shl", wide, both, count)
        count = width
    return s.words(s.compute("trunc", type, s.compute("lshr", wide, both, count)))


def _family(suffix: str, *ops: str) -> dict[str, tuple[str, bool]]:
    """Intrinsics by name, each with its operation and whether that is signed."""
    return {f"{sign}{op}.{suffix}": (op, sign == "s") for sign in "su" for op in ops}


_CHECKED = _family("with.overflow", "add", "sub", "mul")
_SATURATING = _family("sat", "add", "sub", "shl")


def _with_overflow(s: Selector, op: str, is_signed: bool, x: Value, y: Value) -> tuple[Value, Value]:
    """The wrapped result, and whether it differs from the true one."""
    type = x.type
    result = s.compute(op, type, x, y)
    if op == "mul":
        wide = types.integer(2 * type.bits)
        extend = "sext" if is_signed else "zext"
        exact = s.compute("mul", wide, s.compute(extend, wide, x), s.compute(extend, wide, y))
        return result, _compare(s, "ne", exact, s.compute(extend, wide, result))
    if not is_signed:
        return result, _compare(s, "ult", *((result, x) if op == "add" else (x, y)))
    shrinks = _compare(s, "slt" if op == "add" else "sgt", y, s.constant(type, 0))
    return result, s.compute("xor", BOOL, shrinks, _compare(s, "slt", result, x))


@rule(" ".join(_CHECKED))
def checked(s: Selector, instruction: Instruction) -> Words:
    op, is_signed = _CHECKED[instruction.opcode]
    pairs = zip(*map(s.lanes, instruction.operands), strict=True)
    columns = zip(*(_with_overflow(s, op, is_signed, x, y) for x, y in pairs), strict=True)
    parts = zip(instruction.type.members, columns, strict=True)
    return [word for type, lanes in parts for word in s.join(type, [s.words(lane) for lane in lanes])]


@rule(" ".join(_SATURATING), lanewise=True)
def saturating(s: Selector, instruction: Instruction) -> Words:
    x, y = instruction.operands
    type = instruction.type
    op, is_signed = _SATURATING[instruction.opcode]
    if op == "shl":
        result = s.compute("shl", type, x, y)
        overflows = _compare(s, "ne", x, s.compute("ashr" if is_signed else "lshr", type, result, y))
    else:
        result, overflows = _with_overflow(s, op, is_signed, x, y)
    if is_signed:
        sign = s.compute("ashr", type, x, s.constant(type, type.bits - 1))
        limit = s.compute("xor", type, sign, s.constant(type, (1 << type.bits - 1) - 1))
    else:
        limit = s.constant(type, 0 if op == "sub" else -1)
    return s.words(s.compute("select", type, overflows, limit, result))
