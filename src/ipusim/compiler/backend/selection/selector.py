"""The state of instruction selection, and the table of rules: one for each opcode or intrinsic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Definition, Instruction, Value
from ipusim.compiler.backend.llvm.types import HALF, WORD, Type
from ipusim.compiler.backend.mir import arithmetic
from ipusim.compiler.backend.mir.arithmetic import Words
from ipusim.compiler.backend.mir.builder import BlockBuilder
from ipusim.compiler.backend.mir.model import (
    FLOAT_STATE,
    UNASSIGNED,
    Block,
    File,
    Function,
    Operand,
    Reg,
    defined_by,
    is_in_aux,
)
from ipusim.compiler.backend.mir.opcodes import is_floating_point
from ipusim.compiler.backend.selection import shapes
from ipusim.compiler.backend.selection.aliasing import Aliasing
from ipusim.compiler.backend.target.linkage import Linkage
from ipusim.compiler.backend.variables.tracker import Tracker

Rule = Callable[["Selector", Instruction], Words | None]
RULES: dict[str, Rule] = {}  # By opcode. That of an intrinsic is its name without "llvm." and the types.
SOFT_RULES: dict[str, Rule] = {}  # Those that take their place on the supervisor.


class Mask(NamedTuple):
    """Conditions as the aux file's comparisons give them: all ones or zero in each lane."""

    lane: Type
    words: Words


def rule(opcodes: str, lanewise: bool = False) -> Callable[[Rule], Rule]:
    """Register a rule. A `lanewise` one is written for scalars, and applied to each lane of a vector."""

    def register(select: Rule) -> Rule:
        def by_lanes(s: "Selector", instruction: Instruction) -> Words | None:
            return s.by_lanes(instruction) if instruction.type.kind == "vector" else select(s, instruction)

        RULES.update(dict.fromkeys(opcodes.split(), by_lanes if lanewise else select))
        return select

    return register


@dataclass(slots=True)
class _Selected(Value):
    words: Sequence[Operand] = ()


def selected(type: Type, words: Sequence[Operand]) -> Value:
    """A value that is in machine operands already."""
    return _Selected(type, "selected", words=list(words))


class Selector(BlockBuilder):
    def __init__(
        self, function: Function, definition: Definition, linkage: Linkage, tracker: Tracker | None
    ) -> None:
        super().__init__(function, function.new_block(), definition.location)
        self.definition = definition
        self.linkage = linkage
        self.tracker = tracker
        self.aliasing = Aliasing(definition, linkage.index)
        self.label = ""  # Of the IR block at hand.
        self.blocks: dict[str, Block] = {}
        self.entered: set[str] = set()
        self.phi_inputs: dict[Block, dict[str, list[Value]]] = {}  # By the label that they come from.
        self.values: dict[str, Words] = {}
        self.masks: dict[str, Mask] = {}
        self.users: dict[str, list[Instruction]] = {}
        self.aligned: set[Operand] = set()  # Pointers that are known to be multiples of 4.
        self.variadic_start = 0
        self.float_file: File = "m" if function.supervisor else "a"
        self._known_lanes: dict[tuple[Operand, Type], Words] = {}

    def aux(self, op: str, *uses: Operand, width: int = 1, effect: int = 0) -> Operand:
        self.require_worker()
        if self.function.strict_float and is_floating_point(op):
            effect |= FLOAT_STATE
        return super().aux(op, *uses, width=width, effect=effect)

    def require_worker(self) -> None:
        if self.function.supervisor:
            raise Unsupported("the supervisor has no floating-point unit: do this in a worker")

    def run(self, instruction: Instruction) -> Words:
        is_soft = self.function.supervisor and instruction.opcode in SOFT_RULES
        select = (SOFT_RULES if is_soft else RULES).get(instruction.opcode)
        if select is None:
            raise Unsupported(f"the operation {instruction.opcode!r} is not supported")
        return select(self, instruction) or []

    def compute(self, opcode: str, type: Type, *operands: Value, flag: str = "") -> Value:
        """Select an operation that is not in the IR, so that one rule can be written in terms of others."""
        return selected(type, self.run(Instruction(opcode, type, list(operands), flags=(flag,))))

    # Operands

    def words(self, value: Value) -> Words:
        """A value's words, in whichever file they are."""
        if isinstance(value, _Selected):
            return list(value.words)
        match value.kind:
            case "local":
                return self.values[value.name]
            case "number" if value.type is HALF:
                return [value.number * 0x10001]
            case "number":
                return arithmetic.constant(value.number, value.type.bits)
            case "zero":
                return [0] * shapes.word_count(value.type)
            case "global":
                return [self.linkage.address(value.name, self.function.supervisor)]
            case "label":
                return [self.linkage.index.label_numbers[value.label]]
            case "expression" if value.expression:
                return self.run(value.expression)
            case "bytes":
                return list(value.data)
        members = [self.words(member) for member in value.members]
        if value.type.kind == "vector":
            return self.join(value.type, members)
        return [word for member in members for word in member]

    def in_main(self, value: Value) -> Words:
        return [self.to_main(word) for word in self.words(value)]

    def in_aux(self, value: Value) -> Words:
        return [self.to_aux(word) for word in self.words(value)]

    def word(self, value: Value) -> Operand:
        """The lowest word of an integer."""
        return self.to_main(self.words(value)[0])

    def mask_of(self, value: Value) -> Mask | None:
        return self.masks.get(value.name) if value.kind == "local" else None

    def group(self, words: Sequence[Operand], file: File) -> Operand:
        """One register, or one aligned group, with these words in it."""
        moved = [self.to_aux(word) if file == "a" else self.to_main(word) for word in words]
        return moved[0] if len(moved) == 1 else self.pack(moved, file)

    def ungroup(self, group: Operand, width: int) -> Words:
        return [group] if width == 1 else [self.part(group, index) for index in range(width)]

    def in_registers(self, value: Value) -> list[Operand]:
        """A value as `shapes.registers` lays it out."""
        words = iter(self.words(value))
        layout = shapes.registers(value.type, self.function.supervisor)
        return [self.group([next(words) for _ in range(width)], file) for file, width in layout]

    def new_registers(self, type: Type) -> list[Reg]:
        layout = shapes.registers(type, self.function.supervisor)
        registers = [self.function.new_reg(file, width) for file, width in layout]
        if type.kind == "int" and type.bits % 32:
            registers[-1].bits = type.bits % 32
        return registers

    def words_of(self, registers: Sequence[Reg]) -> Words:
        return [word for reg in registers for word in self.ungroup(reg, reg.width)]

    # Lanes

    def permute(self, op: str, x: Operand, y: Operand) -> Operand:
        """A bitwise operation or a permutation, in the file where its operands are."""
        if all(type(word) is int or is_in_aux(word) for word in (x, y)):
            return BlockBuilder.aux(self, op, x, y)
        if any(is_in_aux(word) for word in (x, y)):
            return self.aux(op, self.to_aux(x), self.to_aux(y))
        return self.op(op, x, y)

    def low_half(self, word: Operand) -> Operand:
        """A word with the same low half, and anything in its high half."""
        while inner := defined_by(word, "sort4x16lo"):
            word = inner[0]
        return word & 0xFFFF if type(word) is int else word

    def _pair_of_halves(self, low: Operand, high: Operand) -> Operand:
        low = self.low_half(low)
        high = self.low_half(high)
        from_low = defined_by(low, "sort4x16hi")
        from_high = defined_by(high, "sort4x16hi")
        if from_high and from_high[0] == low:
            return low
        if from_low and from_high:
            return self.permute("sort4x16hi", from_low[0], from_high[0])
        return (
            self.permute("roll16", from_low[0], high) if from_low else self.permute("sort4x16lo", low, high)
        )

    def _unpack(self, word: Operand, lane: Type) -> Words:
        if known := self._known_lanes.get((word, lane)):
            return known
        if lane is HALF:
            return [self.permute(op, word, word) for op in ("sort4x16lo", "sort4x16hi")]
        word = self.to_main(word)
        return [self.truncate(self.op("shr", word, shift), lane.bits) for shift in range(0, 32, lane.bits)]

    def _pack_lanes(self, lanes: Words, lane: Type) -> Operand:
        if lane is HALF:
            lanes = [lanes[0], lanes[-1]]
            word = self._pair_of_halves(*lanes)
        else:
            lanes = [*map(self.to_main, lanes), 0, 0, 0][: 32 // lane.bits]
            halves = lanes
            if lane.bits == 8:
                halves = [self.op("or", lanes[i], self.op("shl", lanes[i + 1], 8)) for i in (0, 2)]
            word = halves[0] if halves[1] == 0 else self.op("sort4x16lo", *halves)
        if type(word) is Reg and word.definition and self.block.body[-1:] == [word.definition]:
            self._known_lanes[word, lane] = lanes
        return word

    def lanes(self, value: Value) -> list[Value]:
        """The lanes of a vector; a scalar is its own."""
        type = value.type
        if type.kind != "vector":
            return [value]
        if value.kind == "members":
            return list(value.members)
        words = self.words(value)
        size = shapes.word_count(type.element)
        if shapes.is_packed(type):
            words = [lane for word in words for lane in self._unpack(word, type.element)]
        return [selected(type.element, words[i * size : (i + 1) * size]) for i in range(type.count)]

    def join(self, type: Type, lanes: Sequence[Words]) -> Words:
        words = [word for lane in lanes for word in lane]
        if not shapes.is_packed(type):
            return words
        step = 32 // type.element.bits
        return [self._pack_lanes(words[i : i + step], type.element) for i in range(0, len(words), step)]

    def by_lanes(self, instruction: Instruction) -> Words:
        type = instruction.type
        columns = [
            self.lanes(operand) if operand.type.kind == "vector" else [operand] * type.count
            for operand in instruction.operands
        ]
        scalars = [
            replace(instruction, type=type.element, operands=list(row), name="")
            for row in zip(*columns, strict=True)
        ]
        return self.join(type, [self.run(scalar) for scalar in scalars])

    def constant(self, type: Type, number: int) -> Value:
        """A scalar with these bits, or a vector with them in every lane."""
        scalar = Value(type.element, "number", number=number % (1 << type.element.bits))
        return Value(type, "members", members=[scalar] * type.count) if type.kind == "vector" else scalar

    def as_word(self, value: Value, is_signed: bool) -> Value:
        """An integer extended or truncated to 32 bits."""
        extend = "sext" if is_signed else "zext"
        return self.compute("trunc" if value.type.bits >= 32 else extend, WORD, value)

    # Blocks

    def edge_to(self, label: str) -> Block:
        """Where to jump to reach an IR block from the one at hand, with the inputs of its phis on the way."""
        target = self.blocks[label]
        if not target.phis:
            return target
        source = self.block
        edge = self.function.new_block()
        # On the way back into a loop the edge stays empty, so that a loop can be a single block.
        self.block = source if label in self.entered else edge
        inputs = [reg for value in self.phi_inputs[target][self.label] for reg in self._phi_input(value)]
        self.block = edge
        for phi, operand in zip(target.phis, inputs, strict=True):
            phi.uses.append(operand)
        self.jump(target)
        self.block = source
        return edge

    def _phi_input(self, value: Value) -> list[Operand]:
        """A scalar that was never assigned comes from registers that the sanitizer knows as such."""
        if not value.undefined or value.type.members:
            return self.in_registers(value)
        layout = shapes.registers(value.type, self.function.supervisor)
        return [UNASSIGNED[file] for file, _ in layout]
