"""Appends machine instructions to a block, folding constants and identities on the way."""

from collections.abc import Sequence

from ipusim.compiler.backend.mir.folding import FOLD, result_bits
from ipusim.compiler.backend.mir.model import (
    FLOAT_STATE,
    READS,
    Address,
    Block,
    Constraints,
    File,
    Flag,
    Function,
    Instr,
    Operand,
    Reg,
    Slot,
    bits_of,
    defined_by,
    is_in_aux,
)
from ipusim.compiler.backend.mir.opcodes import COMMUTATIVE, SHIFTS
from ipusim.compiler.backend.words import MASK, signed

_IN_BOTH_FILES = ("and", "or", "andc", "sort4x16lo", "sort4x16hi", "roll16")
_RIGHT_ZERO_IS_IDENTITY = {"add", "sub", "or", "xor", "andc", "shl", "shr", "shrs"}
_LEFT_ZERO_GIVES_ZERO = {"andc", "shl", "shr", "shrs"}
_NEUTRAL = {"or": 0, "and": MASK}
_RECENT = 24  # Instructions.
_OVERWRITES_FIRST = Constraints(ties={0: 0})


def _base_and_offset(address: Operand) -> tuple[Operand | Slot | str, int]:
    if type(address) is Address:
        return address.base, address.offset
    if (inner := defined_by(address, "add")) and type(inner[1]) is int:
        return inner[0], signed(inner[1])
    return address, 0


class BlockBuilder:
    def __init__(self, function: Function, block: Block, location: str | None = None) -> None:
        self.function = function
        self.block = block
        self.location = location

    def emit(
        self,
        op: str,
        defs: Sequence[Reg],
        uses: Sequence[Operand],
        effect: int = 0,
        constraints: Constraints | None = None,
    ) -> Instr:
        instr = Instr(op, list(defs), list(uses), self.location, effect, constraints)
        for reg in defs:
            reg.definition = instr
        self.block.body.append(instr)
        return instr

    def main(self, op: str, *uses: Operand, bits: int = 32, effect: int = 0) -> Reg:
        """An instruction with its result in the main file, exactly as given."""
        result = self.function.new_reg("m", 1, min(bits, 32))
        self.emit(op, [result], uses, effect)
        return result

    def aux(self, op: str, *uses: Operand, width: int = 1, effect: int = 0) -> Operand:
        """An instruction with its result in the aux file."""
        if op in _IN_BOTH_FILES and type(uses[0]) is int and type(uses[1]) is int:
            return FOLD[op](uses[0], uses[1]) & MASK
        if op in _NEUTRAL and _NEUTRAL[op] in uses:
            return uses[1] if uses[0] == _NEUTRAL[op] else uses[0]
        if op in ("and", "andc") and 0 in uses:
            return uses[0] if op == "andc" else 0
        if op in ("and", "andc") and (inverted := defined_by(uses[1], "not")):
            op = "andc" if op == "and" else "and"
            uses = (uses[0], inverted[0])
        result = self.function.new_reg("a", width)
        self.emit(op, [result], uses, effect)
        return result

    def op(self, op: str, a: Operand, b: Operand) -> Operand:
        """A binary operation on words."""
        if type(a) is int:
            a &= MASK
            if type(b) is int:
                return FOLD[op](a, b & MASK) & MASK
            if op in COMMUTATIVE:
                a, b = b, a
            elif a == 0 and op in _LEFT_ZERO_GIVES_ZERO:
                return 0
        if type(b) is int:
            b &= 31 if op in SHIFTS else MASK
            simpler = self._with_constant(op, a, b)
        else:
            simpler = self._with_variables(op, a, b)
        return self.main(op, a, b, bits=result_bits(op, a, b)) if simpler is None else simpler

    def _with_constant(self, op: str, a: Operand, b: int) -> Operand | None:
        if b == 0 and op in _RIGHT_ZERO_IS_IDENTITY:
            return a
        bits = bits_of(a)
        possible = (1 << bits) - 1
        match op:
            case "sub":
                return self.op("add", a, -b)
            case "andc":
                return self.op("and", a, ~b)
            # Further from its symbol, as in `table - 1000000`, an address might not fit `setzi`.
            case "add" if type(a) is Address and abs(signed(a.offset + b)) < 1 << 16:
                return Address(a.base, signed(a.offset + b))
            case "mul" if b & b - 1 == 0:
                return self.op("shl", a, b.bit_length() - 1) if b else 0
            case "and" if b & possible in (0, possible):
                return a if b & possible else 0
            case "and" if (inner := defined_by(a, "and")) and type(inner[1]) is int:
                return self.op("and", inner[0], b & inner[1])
            case "xor" if b == 1 and bits == 1:
                return self.op("cmpeq", a, 0)
            case "shr" if b % 32 >= bits:
                return 0
            case "shrs" if bits < 32:
                return self.op("shr", a, b)
            case "sext" if b == 32 or bits < b:
                return a
            case "sext" if (inner := defined_by(a, "and")) and inner[1] == (1 << b) - 1:
                return self.op("sext", inner[0], b)
            case "sext" if defined_by(a, f"lds{b}"):
                return a
            case "sext" if b == bits == 1:
                return self.op("sub", 0, a)
            case "cmpne" if b == 0 and bits == 1:
                return a
            case "cmpeq" if b == 0 and (inner := defined_by(a, "cmpeq")):
                return self.op("cmpne", *inner)
            case "cmpeq" if b == 0 and (inner := defined_by(a, "cmpne")):
                return self.op("cmpeq", *inner)
            case "cmpult" if b == 0 or b > possible:
                return int(b > 0)
        return None

    def _with_variables(self, op: str, a: Operand, b: Operand) -> Operand | None:
        if op == "and":
            for kept, other in ((a, b), (b, a)):
                if (inner := defined_by(other, "xor")) and inner[1] == MASK:
                    return self.op("andc", kept, inner[0])
        if op == "add":
            for kept, other in ((a, b), (b, a)):
                if (inner := defined_by(other, "sub")) and inner[0] == 0:
                    return self.op("sub", kept, inner[1])
        if op == "cmpult" and a == 0:
            return self.op("cmpne", b, 0)
        if a == b and op in ("sub", "xor", "cmpne", "cmpult", "cmpslt"):
            return 0
        return None

    def truncate(self, word: Operand, bits: int) -> Operand:
        return self.op("and", word, (1 << bits) - 1)

    def logical_not(self, condition: Operand) -> Operand:
        return self.op("cmpeq", condition, 0)

    def truth(self, condition: Operand) -> tuple[Operand, bool]:
        """A word that is cheaper to test against zero, and whether the condition holds when it is not."""
        holds = True
        while True:
            if type(condition) is Reg and condition.definition and Flag.OF_MASK in condition.definition.flags:
                return condition.definition.uses[0], holds
            if (inner := defined_by(condition, "cmpeq")) and inner[1] == 0:
                condition = inner[0]
                holds = not holds
            elif (inner := defined_by(condition, "cmpne")) and inner[1] == 0:
                condition = inner[0]
            # The chip has these comparisons with an immediate only the other way round.
            elif inner and type(inner[1]) is int:
                return self.op("cmpeq", *inner), not holds
            elif (inner := defined_by(condition, "cmpult")) and type(inner[0]) is int and inner[0] < 0xFFFF:
                return self.op("cmpult", inner[1], inner[0] + 1), not holds
            elif (
                (inner := defined_by(condition, "cmpslt"))
                and type(inner[0]) is int
                and abs(signed(inner[0])) < 0x7FFF
            ):
                return self.op("cmpslt", inner[1], inner[0] + 1), not holds
            else:
                return condition, holds

    def select(self, condition: Operand, chosen: Operand, otherwise: Operand) -> Operand:
        """`chosen` if the condition is not zero."""
        if type(condition) is int or chosen == otherwise:
            return chosen if condition else otherwise
        bits = max(bits_of(chosen), bits_of(otherwise))
        if bits_of(condition) == 1:
            if bits == 1 and otherwise == 0:
                return self.op("and", condition, chosen)
            if bits == 1 and chosen == 1:
                return self.op("or", condition, otherwise)
            if otherwise == 0 and type(chosen) is int and abs(signed(chosen)) < 0x8000:
                return self.op("mul", condition, chosen)
        return self._conditional_move("movz", self.function.new_reg(bits=bits), condition, chosen, otherwise)

    def select_aux(self, condition: Operand, chosen: Operand, otherwise: Operand, width: int) -> Operand:
        if type(condition) is int:
            return chosen if condition else otherwise
        result = self.function.new_reg("a", width)
        return self._conditional_move("aux_movz", result, condition, chosen, otherwise)

    def _conditional_move(
        self, op: str, result: Reg, condition: Operand, chosen: Operand, otherwise: Operand
    ) -> Reg:
        condition, holds = self.truth(condition)
        uses = [otherwise, condition, chosen] if holds else [chosen, condition, otherwise]
        self.emit(op, [result], uses, 0, _OVERWRITES_FIRST)
        return result

    def to_main(self, word: Operand) -> Operand:
        if type(word) is not Reg or word.file == "m":
            return word
        return inner[0] if (inner := defined_by(word, "mtoa")) else self.main("atom", word)

    def source_of(self, word: Operand) -> Operand:
        """The same bits before they moved between the files."""
        return inner[0] if (inner := defined_by(word, "atom", "mtoa")) else word

    def constant_register(self, constant: Operand, file: File, width: int) -> Reg:
        result = self.function.new_reg(file, width)
        self.emit("copy", [result], [constant])
        return result

    def to_aux(self, word: Operand) -> Operand:
        """The same bits in the aux file. That takes a store and a load, so bitwise work is redone there."""
        if type(word) is int or is_in_aux(word):
            return word
        if inner := defined_by(word, "atom"):
            return inner[0]
        if type(word) is Reg and word.definition and self._comes_from_aux(word, depth=4):
            op = word.definition.op
            a, b = word.definition.uses
            a = self.to_aux(a)
            b = self.to_aux(b)
            if op == "xor":
                return self.aux("not", a) if b == MASK else self.aux_xor(a, b)
            return self.aux(op, a, b)
        return self.aux("mtoa", word)

    def _comes_from_aux(self, word: Operand, depth: int) -> bool:
        if type(word) is int or defined_by(word, "atom"):
            return True
        inner = defined_by(word, "xor", *_IN_BOTH_FILES)
        return bool(depth and inner) and all(self._comes_from_aux(use, depth - 1) for use in inner)

    def aux_xor(self, a: Operand, b: Operand) -> Operand:
        return self.aux("or", self.aux("andc", a, b), self.aux("andc", b, a))

    def pack(self, words: Sequence[Operand], file: File = "a") -> Operand:
        """A register group. A constant one is a single number."""
        numbers = [word for word in words if type(word) is int]
        if len(numbers) == len(words):
            return sum(number << 32 * index for index, number in enumerate(numbers))
        first = defined_by(words[0], "part")
        if (
            first
            and type(whole := first[0]) is Reg
            and whole.width == len(words)
            and all(list(defined_by(word, "part")) == [whole, index] for index, word in enumerate(words))
        ):
            return whole
        if file == "a" and len(words) == 2:
            if pair := self._load_pair(*words):
                return pair
            for op in ("and", "or", "andc", "not"):
                low, high = (defined_by(word, op) for word in words)
                if low and high:
                    return self.aux(op + "64", *map(self.pack, zip(low, high, strict=True)), width=2)
        result = self.function.new_reg(file, len(words))
        self.emit("pack", [result], words)
        return result

    def _load_pair(self, low: Operand, high: Operand) -> Reg | None:
        """One load in place of two recent ones, from the halves of an aligned 64 bits."""
        if not (defined_by(low, "ld32") and defined_by(high, "ld32")):
            return None
        found: dict[Operand, Instr] = {}
        for instr in reversed(self.block.body[-_RECENT:]):
            if instr.effect & ~(READS | FLOAT_STATE):
                break
            found.update({reg: instr for reg in instr.defs if reg in (low, high)})
        if len(found) < 2 or Flag.STARTS_PAIR not in found[low].flags:
            return None
        (base, offset), following = (_base_and_offset(found[word].uses[0]) for word in (low, high))
        if following != (base, offset + 4):
            return None
        pair = self.function.new_reg("a", 2)
        self.emit("ld64", [pair], found[low].uses, READS).location = found[low].location
        return pair

    def part(self, group: Operand, index: int) -> Operand:
        if type(group) is int:
            return group >> 32 * index & MASK
        assert type(group) is Reg
        if inner := defined_by(group, "pack"):
            return inner[index]
        result = self.function.new_reg(group.file)
        self.emit("part", [result], [group, index])
        return result

    def terminate(self, op: str, uses: Sequence[Operand], successors: Sequence[Block] = ()) -> Instr:
        self.block.terminator = Instr(op, [], list(uses), self.location)
        self.block.successors = list(successors)
        for successor in successors:
            successor.predecessors.append(self.block)
        return self.block.terminator

    def jump(self, target: Block) -> None:
        self.terminate("bri", [], [target])

    def branch(self, condition: Operand, taken: Block, otherwise: Block) -> None:
        if type(condition) is int or taken is otherwise:
            self.jump(taken if condition else otherwise)
            return
        word, holds = self.truth(condition)
        if (inner := defined_by(word, "cmpslt")) and inner[1] == 0:
            self.terminate("brneg" if holds else "brpos", inner[:1], [taken, otherwise])
        else:
            self.terminate("brnz" if holds else "brz", [word], [taken, otherwise])
