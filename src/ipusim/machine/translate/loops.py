"""Loops without a branch whose passes are known at the start: those of `rpt`, and some of `brnzdec`."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ipusim.arch.registers import WRITABLE
from ipusim.isa import Category, Instruction, Kind, Role
from ipusim.machine.core.cpu import Cpu
from ipusim.machine.core.passes import PackedAddress, Pass, Place, Stream
from ipusim.machine.host.builder import Operation
from ipusim.machine.host.ir import I1, I32, Type, Value
from ipusim.machine.semantics.catalogue import definition_of
from ipusim.machine.semantics.paced import Packed, unpack
from ipusim.machine.state.faults import Fault
from ipusim.machine.translate.progressions import Progressions
from ipusim.machine.translate.regions import issue_at
from ipusim.machine.translate.registers import Cell, HostRegisters
from ipusim.machine.translate.streams import Access, Streams

_LONGEST = 128  # Issues. A longer body is not worth translating twice.


class CountedLoop(NamedTuple):
    start: int
    issues: list[list[Instruction]]
    counter: Cell
    counted: int  # What the counter holds as the last pass begins.

    @property
    def packed_pairs(self) -> list[int]:
        """The first registers of those that paced instructions step."""
        paced = (half for issue in self.issues for half in issue if Kind.PACED in half.form.kinds)
        return sorted({half.registers(Role.STEPPED)[0][1] for half in paced} & set(range(WRITABLE["m"])))


def counted_loop_at(
    words: Mapping[int, int], leaders: Collection[int], start: int, repeat_end: int | None, arch: str
) -> CountedLoop | None:
    issues: list[list[Instruction]] = []
    pc = start
    while len(issues) < _LONGEST and (issue := issue_at(words, pc, arch, "worker")):
        issues.append(issue)
        pc += 4 * len(issue)
        if repeat_end is None and issue[0].form.mnemonic == "brnzdec" and issue[0].target == start:
            counter = ("m", issue[0].values[0])
            others = [half for each in issues for half in each if half is not issue[0]]
            is_plain = counter[1] < WRITABLE["m"] and all(
                half.form.category is Category.ORDINARY
                and counter not in half.registers(Role.WRITTEN | Role.STEPPED)
                for half in others
            )
            return CountedLoop(start, issues, counter, 0) if is_plain else None
        if not all(half.form.may_repeat for half in issue) or (repeat_end and len(issue) < 2):
            return None
        if pc == repeat_end:
            return CountedLoop(start, issues, "REPEAT_COUNT", 1)
        if pc in leaders:
            return None
    return None


class Rehearsal(Cpu):
    """One pass that touches nothing, to learn its addresses and what it does to the registers."""

    speculates = True

    def __init__(self, cpu: Cpu, registers: HostRegisters, loop: CountedLoop) -> None:
        super().__init__(cpu.b, cpu.arch, cpu.variant, ())
        self._registers = registers
        self.accesses: list[Access] = []
        self._loop = loop
        self._moments: list[tuple[int, int]] = []  # The pc and the cycle of each access.
        self._fields: set[str] = set()
        self._pairs: list[tuple[Value, Value]] = []
        self.conditions: list[Value] = []  # That translated code expects,
        self.finite: dict[str, Value] = {}  # and floats that it expects to be finite.
        self.is_pure = (
            True  # Whether it cannot fault but by an address, and changes only registers and memory.
        )
        self.cycles_of_pass = 0
        self.is_straight = True  # Whether the next pass is sure to follow, and to run the same code.
        self.pc = self.next_pc = self.b.constant(I32, 0)
        self.second_half = self.b.constant(I1, 0)
        with registers.trial():
            for pair in loop.packed_pairs:
                registers.write("m", pair, Packed(*unpack(registers.read("m", pair, 2))))
            before = self._state(loop)
            self.history: dict[str, Operation] = {}
            self.b.history = self.history
            pc = loop.start
            for issue in loop.issues:
                moment = pc, self.cycles_of_pass
                self._rehearse(issue)
                self._moments += [moment] * (len(self.accesses) - len(self._moments))
                pc += 4 * len(issue)
            self.b.history = None
            after = self._state(loop)
        self.state = {
            place: (before[place], after[place]) for place in before
        }  # Before the pass and after it.
        self.progressions = Progressions(self.history, self.state.values())
        self.streams = Streams(self.accesses, self._pairs, self.progressions)

    def describe(self) -> Pass | None:
        """None unless all its accesses are streams."""
        streams = []
        for (address, size, stores, value), moment in zip(self.accesses, self._moments, strict=True):
            if not (step := self.progressions.step_of(address)):
                return None
            if value is not None:
                streams.append(Stream(address, step.amount, size, value if stores else None, *moment))
        steady = [place for place, (before, _) in self.state.items() if self.progressions.step_of(before)]
        issues = self._loop.issues
        return Pass(issues, self.cycles_of_pass, streams, self.history, self.state, steady, self._fields)

    def _state(self, loop: CountedLoop) -> dict[Place, Value]:
        registers = self._registers
        packed = {("m", pair + lane) for pair in loop.packed_pairs for lane in (0, 1)}
        state: dict[Place, Value] = {cell: registers[cell] for cell in registers.cells if cell not in packed}
        for pair in loop.packed_pairs:
            for which, address in enumerate(unpack(registers.read("m", pair, 2))):
                state[PackedAddress(pair, which)] = address
        return state

    def _rehearse(self, issue: list[Instruction]) -> None:
        self.begin_issue()
        for half in issue:
            numbers = [self.b.constant(I32, value) for value in half.values]
            self.issue(half.form, definition_of(half.form.mnemonic).define, numbers)
        if self.taken and self.taken.countdown:  # It is taken, in all passes that another follows.
            self.register_writes.append(("m", *self.taken.countdown))
        for file, number, value in self.register_writes:
            assert number.known is not None
            self._registers.write(file, number.known, value)
        assert self.duration.known
        self.cycles_of_pass += self.duration.known
        self._fields.update(self.field_writes)
        self.is_straight &= not self.ends_block
        self.is_pure &= not self.field_writes and not self.effects

    def _unknown(self, type: Type) -> Value:
        """A value that nothing is known about."""
        return self.b.load(self.context.pointer, type)

    def load(self, address: Value, type: Type) -> Value:
        value = self._unknown(type)
        self.b.unforeseeable.add(value.text)
        self.accesses.append(Access(address, type.size, False, value))
        return value

    def store(self, address: Value, value: Value) -> None:
        self.accesses.append(Access(address, value.type.size, True, value))

    def reach(self, address: Value, size: int, stores: bool = False) -> Value:
        self.accesses.append(Access(address, size, stores, None))
        return self.tile.pointer

    def require_other_bank(self, address: Value, other: Value) -> None:
        self._pairs.append((address, other))

    def require(self, condition: Value, fault: Fault, address: Value | None = None) -> None:
        self.is_pure &= condition.known == 1

    def expect(self, condition: Value) -> None:
        self.conditions.append(condition)

    def expect_finite(self, result: Value, sources: Sequence[Value]) -> None:
        for source in sources:
            self.finite.pop(source.text, None)
        self.finite[result.text] = result

    @property
    def clock(self) -> Value:
        return self.context["clock"]

    def peek_register(self, file: str, number: Value, count: int) -> Value:
        assert number.known is not None
        return self._registers.read(file, number.known, count)

    def peek_field(self, name: str) -> Value:
        self._fields.add(name)
        return self.context[name]
