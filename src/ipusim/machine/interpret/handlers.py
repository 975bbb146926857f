"""The interpreter's handlers: a function for each form, generated when a program first needs it."""

import functools
import threading

from ipusim.arch import memory
from ipusim.arch.registers import WRITABLE
from ipusim.isa import COISSUE_BIT, Form, Instruction, Kind, Lane, Operand
from ipusim.machine.core.cpu import REGISTER_TYPES, Cpu
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Value
from ipusim.machine.host.memory import Block
from ipusim.machine.semantics.catalogue import definition_of
from ipusim.machine.state import watermark
from ipusim.machine.state.codes import Outcome, Variant
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import HANDLERS, SINK

PARAMETERS = (PTR, PTR, I32, PTR)  # Tile, context, word, and the aux registers to read.

LANE_CODES = {lane: code for code, lane in enumerate(Lane)}  # The values of `HANDLER.lane`.


def _extract(operand: Operand, word: Value) -> Value:
    field = word.like(0)
    for low, width in operand.pieces:
        field = field << width | word >> low & (1 << width) - 1
    if operand.signed:
        field = (field << 32 - operand.width).sar(32 - operand.width)
    return field << operand.shift


class _Handler(Cpu):
    """Registers stay in memory, and operands are decoded from the word at run time."""

    def __init__(self, b: Builder, setup: Setup, variant: Variant) -> None:
        super().__init__(b, setup.arch, variant, setup.probes)
        self.word, self._aux = b.arguments[2:]
        self.pc = self.context["pc"]
        self.next_pc = self.context["next_pc"]

    def generate(self, form: Form, static: dict[int, int]) -> None:
        is_aux = form.lane is Lane.AUX
        self.second_half = (self.word & COISSUE_BIT).ne(0) if is_aux else self.b.constant(I1, 0)
        numbers = [
            self.word.like(static[index]) if index in static else _extract(operand, self.word)
            for index, operand in enumerate(form.operands)
        ]
        self.issue(form, definition_of(form.mnemonic).define, numbers)
        cycles, unready = self.cycles(self.taken.condition if self.taken else self.b.constant(I1, 0))
        for effect in self.effects:
            effect()
        for file, number, value in self.register_writes:
            self.b.store(self.context.address((file, number.lt(WRITABLE[file]).select(number, SINK))), value)
        for name, value in self.field_writes.items():
            self.context[name] = value
        self.context["clock"] += cycles.to(I64)
        if unready is not None:
            self.context["unready"] = unready
        if self.taken:
            with self.b.when(self.taken.condition):
                self.context["next_pc"] = self.taken.target
                if Kind.INDIRECT in form.kinds:
                    self.context["jumped_from"] = self.pc
                self.b.give(self.taken.target.le(self.pc).select(Outcome.BACKWARD, Outcome.FORWARD))
        self.b.give(Outcome.FORWARD if self.taken or self.ends_block else Outcome.NEXT)

    def require(self, condition: Value, fault: Fault, address: Value | None = None) -> None:
        with self.b.when(~condition, likely=False):
            self.tile["fault"] = fault.code
            self.tile["word"] = self.word
            self.tile["fault_address"] = 0 if address is None else address
            self.b.give(Outcome.FAULTED)

    @property
    def clock(self) -> Value:
        return self.context["clock"]

    def register_file(self, file: str) -> Value:
        return self._aux if file == "a" else self.context.address("m")

    def peek_register(self, file: str, number: Value, count: int) -> Value:
        pointer = self.b.offset(self.register_file(file), number * 4)
        return self.b.load(pointer, REGISTER_TYPES[file].times(count))

    def peek_field(self, name: str) -> Value:
        return self.context[name]

    def reach(self, address: Value, size: int, stores: bool = False) -> Value:
        self.require((address - memory.BASE).lt(memory.SIZE), Fault.UNMAPPED, address)
        self.require((address & size - 1).eq(0), Fault.MISALIGNED, address)
        if stores:
            self.require_turn(address.lt(self.tile["code_end"]))  # Translated code notes no fetches.
            self.defer(lambda: watermark.note_write(self.tile, address))
        return self.b.offset(self.tile.pointer, address)


class HandlerTable:
    """The handlers known to this process. Entries are only added, so running threads may read along."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.block = Block(HANDLERS.itemsize * len(Variant))
        self._tables = self.block.view(HANDLERS, len(Variant))
        self._known: set[tuple[Variant, int, int]] = set()
        self._lock = threading.Lock()

    def learn(self, variant: Variant, instruction: Instruction) -> None:
        form = instruction.form
        static = {index: instruction.values[index] for index in definition_of(form.mnemonic).static}
        mask = form.mask
        match = form.match
        for index, value in static.items():
            mask |= form.operands[index].insert(-1)
            match |= form.operands[index].insert(value)
        key = jit.key_for("handler", self._setup, int(variant), mask, match)

        def generate(module: Module) -> None:
            _Handler(Builder(module, key, PARAMETERS), self._setup, variant).generate(form, static)

        with self._lock:
            if (variant, mask, match) not in self._known:
                table = self._tables[variant]
                entry = jit.load(key, generate), mask, match, LANE_CODES[form.lane], form.may_repeat
                table["entries"][table["count"]] = entry
                table["count"] += 1
                self._known.add((variant, mask, match))


@functools.cache
def handler_table(setup: Setup) -> HandlerTable:
    return HandlerTable(setup)
