"""Turns a planned region of machine code into one host function, from the instructions' definitions.

Translated code never faults. It runs short groups of instructions as transactions: if a check fails, it
abandons the group, and the interpreter runs it again and settles what happened.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ipusim.arch.registers import LINK_REGISTER
from ipusim.isa import Instruction, Kind, Role, decode
from ipusim.machine.core.cpu import Cpu
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Type, Value
from ipusim.machine.semantics.catalogue import definition_of
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import Flow, Variant
from ipusim.machine.translate.access_checks import AccessChecks, SummingBuilder
from ipusim.machine.translate.regions import MAX_INSTRUCTIONS, Plan, issue_at, repeat_before
from ipusim.machine.translate.registers import Cells

# A group keeps the old values of the registers that it writes, so long groups would run the host out of them.
_MAX_PENDING = 3


class Place(NamedTuple):
    """A block is translated once for each state in which it is reached."""

    pc: int
    unready: int = 0
    repeat: tuple[int, int] | None = None  # The first address and the end of the `rpt` body that it is in.
    link: int | None = None  # Where a leaf function will return to, which in effect inlines it.


class _Checkpoint(NamedTuple):
    label: str
    place: Place
    elapsed: Value


def _paired_registers(instructions: Sequence[Instruction | None]) -> set[int]:
    return {
        first
        for instruction in filter(None, instructions)
        for operand, number in instruction.operands
        if operand.file == "a" and operand.count > 1
        for first in range(number, number + operand.count, 2)
    }


class _Translator(Cpu):
    b: SummingBuilder

    def __init__(
        self, b: SummingBuilder, setup: Setup, variant: Variant, plan: Plan, speculates: bool
    ) -> None:
        super().__init__(b, setup.arch, variant, setup.probes)
        self.speculates, self._plan = speculates, plan
        self._words, self._leaders = dict(plan.words), set(plan.leaders)
        instructions = [decode(word, self.arch, self.mode) for word in self._words.values()]
        self._cells = Cells(self.context, _paired_registers(instructions))
        self._accesses = AccessChecks(b, self.tile)
        self._budget = b.variable(self.tile["deadline"] - self.context["clock"])
        self._flow = b.variable(b.constant(I32, Flow.REFUSED))
        self._exit = b.label()
        self._labels: dict[object, str] = {}
        self._unwritten: list[tuple[str, Callable[[], None]]] = []
        self._inlining_allowance = min(MAX_INSTRUCTIONS, 2 * len(self._words) + 100)
        self._unchecked: dict[str, Value] = {}  # Floats that must turn out finite.
        self._place, self._elapsed = Place(0), b.constant(I64, 0)
        self._checkpoint = _Checkpoint("", self._place, self._elapsed)

    def generate(self) -> None:
        b, prologue = self.b, self.b.label()
        b.jump(prologue)
        entries = {}
        for pc in self._plan.entries:
            body = repeat_before(self._words, pc, self.arch, self.mode)
            place = Place(pc, repeat=(pc, body[1]) if body else None)
            entries[pc | (body[1] << 32 if body else 0)] = self._block_label(place)
        while self._unwritten:
            label, write = self._unwritten.pop()
            with b.block(label):
                write()
        self._accesses.finish()
        with b.block(self._exit):
            self._cells.store_all()
            self.context["clock"] = self.tile["deadline"] - self._budget.get()
            b.give(self._flow.get())
        with b.block(prologue):
            self._enter(entries)

    def _enter(self, entries: dict[int, str]) -> None:
        b, context, refusal = self.b, self.context, self.b.label()
        pc = context["pc"]
        if self.mode == "supervisor":
            b.jump_if(context["unready"].ne(0), refusal, likely=False)
        repeating = context["REPEAT_COUNT"].ne(0)
        b.jump_if(repeating & context["REPEAT_FIRST"].ne(pc), refusal, likely=False)
        self._cells.load_all()
        b.switch(pc.to(I64) | repeating.select(context["REPEAT_END"], 0).to(I64) << 32, entries, refusal)
        with b.block(refusal):
            b.give(Flow.REFUSED)

    # Control flow

    def _later(self, key: object, write: Callable[[], None]) -> str:
        """The label of code that is written once, after the current block."""
        if key not in self._labels:
            self._labels[key] = self.b.label()
            self._unwritten.append((self._labels[key], write))
        return self._labels[key]

    def _block_label(self, place: Place) -> str:
        return self._later(place, lambda: self._block(place))

    def _leave(self, pc: Value | int, unready: int, flow: Value | Flow) -> None:
        self.context["pc"] = pc
        if self.mode == "supervisor":
            self.context["unready"] = unready
        self._flow.set(flow)
        self.b.jump(self._exit)

    def _spend(self, cycles: Value) -> None:
        """Every way out of a block comes through here."""
        if self._cells.pending or self._unchecked:
            raise AssertionError(f"the block at {self._place.pc:#x} is left in the middle of a group")
        self._budget.set(self._budget.get() - cycles)

    def _way_to(self, place: Place, backward: bool) -> str:
        """The label to jump to, once the cycles so far are spent."""
        flow = Flow.BACKWARD if backward else Flow.FORWARD
        if place.pc not in self._words:
            return self._later((place[:2], flow), lambda: self._leave(place.pc, place.unready, flow))

        def latch() -> None:
            self.b.jump_if(~self._budget.get().slt(1), self._block_label(place), likely=True)
            self._leave(place.pc, place.unready, flow)

        return self._later((place, "latch"), latch) if backward else self._block_label(place)

    def _go(self, place: Place, elapsed: Value, backward: bool = False) -> None:
        self._spend(elapsed)
        self.b.jump(self._way_to(place, backward))

    def _go_indirect(self, target: Value, elapsed: Value) -> None:
        pc, elsewhere = self._place.pc, self.b.label()
        known = [to for source, to in self._plan.indirect if source == pc]
        self._spend(elapsed)
        self.b.switch(target, {to: self._way_to(Place(to), to <= pc) for to in known}, elsewhere)
        with self.b.block(elsewhere):
            self.context["jumped_from"] = pc
            self._leave(target, 0, target.le(pc).select(Flow.BACKWARD, Flow.FORWARD))

    def _block(self, place: Place) -> None:
        link = place.link
        with self._cells.block({("m", LINK_REGISTER): self.b.constant(I32, link)} if link else {}):
            self._begin_block(place)
            while issue := self._next_issue():
                if not self._translate(issue):
                    return
                if self._place.pc in self._leaders:
                    break
            self._end_block(at_leader=bool(issue))

    def _begin_block(self, place: Place) -> None:
        self._accesses.begin_block()
        for probe in self.probes:
            probe.begin_block()
        self._place, self._elapsed = place, self.b.constant(I64, 0)
        self._commit()

    def _next_issue(self) -> list[Instruction]:
        """Nothing if it lies outside the region, or only the interpreter can run it."""
        issue = issue_at(self._words, self._place.pc, self.arch, self.mode)
        may_run = not self._place.repeat or (len(issue) == 2 and all(half.form.may_repeat for half in issue))
        return issue if may_run else []

    def _end_block(self, at_leader: bool) -> None:
        """The one end of a block that does not end in a jump of its own."""
        self._commit()
        place = self._place
        if at_leader:
            self._go(place, self._elapsed)
        elif place.repeat:
            self.b.jump(self._bail_label())  # No block starts inside a `rpt` body.
        else:
            self._spend(self._elapsed)
            self._leave(place.pc, place.unready, Flow.FORWARD)

    def _translate(self, issue: list[Instruction]) -> bool:
        """Generate one instruction or bundle. Returns whether the next can be reached."""
        b, after = self.b, self._place.pc + 4 * len(issue)
        if sum(cell[0] == "m" for cell in self._cells.pending) > _MAX_PENDING:
            self._commit()
        self.begin_issue()
        self.pc, self.next_pc = b.constant(I32, self._place.pc), b.constant(I32, after)
        for position, half in enumerate(issue):
            self.second_half = b.constant(I1, position)
            numbers = [b.constant(I32, value) for value in half.values]
            self.issue(half.form, definition_of(half.form.mnemonic).define, numbers)
        place, elapsed = self._place, self._elapsed
        (falling, unready), (jumping, _) = (self.cycles(b.constant(I1, taken)) for taken in (0, 1))
        self._apply_writes()
        link = self._link_after(issue[0], after)
        end = issue[0].repeat_end(after)
        in_flight = 0 if unready is None else unready.known
        assert in_flight is not None
        self._place = Place(after, in_flight, (after, end) if end else place.repeat, link)
        self._elapsed = elapsed + falling.to(I64)
        if self.effects or self.taken or self.ends_block:
            self._commit()
        if "variant" in self.field_writes:
            with b.when(self.field_writes["variant"].ne(self.variant), likely=False):
                self._leave_for_variant(elapsed + falling.to(I64))
        if self.taken:
            always = self.taken.condition.known == 1
            self._branch(place, link, elapsed + jumping.to(I64))
            return not always
        if place.repeat and after == place.repeat[1]:
            self._end_pass(place.repeat)
        return True

    def _apply_writes(self) -> None:
        if self.effects:
            self._check_finite()
        for effect in self.effects:
            effect()
        for file, number, value in self.register_writes:
            assert number.known is not None
            self._cells.write(file, number.known, value)
        for name, value in self.field_writes.items():
            self._cells[name] = value

    def _link_after(self, instruction: Instruction, after: int) -> int | None:
        """A function stops counting as a leaf when it does anything with `$lr` but return."""
        if self._place.link is not None:
            self._inlining_allowance -= 1
        if ("m", LINK_REGISTER) not in instruction.registers(Role.READ | Role.WRITTEN):
            return self._place.link
        return after if Kind.CALL in instruction.form.kinds and self._inlining_allowance > 0 else None

    def _leave_for_variant(self, elapsed: Value) -> None:
        pc, flow = self.next_pc, self.b.constant(I32, Flow.FORWARD)
        if self.taken:
            pc = self.taken.condition.select(self.taken.target, pc)
            flow = pc.le(self.pc).select(Flow.BACKWARD, Flow.FORWARD)
        self._spend(elapsed)
        self._leave(pc, 0, flow)

    def _branch(self, source: Place, link: int | None, elapsed: Value) -> None:
        assert self.taken
        target = self.taken.target.known
        with self.b.when(self.taken.condition, likely=False if target not in self._words else None):
            if target is None:
                self._place, resumed = source, self._place
                self._go_indirect(self.taken.target, elapsed)
                self._place = resumed
            else:
                self._go(Place(target, link=link), elapsed, backward=target <= source.pc)
        self._accesses.pass_branch()

    def _end_pass(self, repeat: tuple[int, int]) -> None:
        self._cells["REPEAT_COUNT"] -= 1
        body, self._place = self._place._replace(pc=repeat[0]), self._place._replace(repeat=None)
        self._commit()
        with self.b.when(self._cells["REPEAT_COUNT"].ne(0)):
            self._go(body, self._elapsed, backward=True)
        self._accesses.pass_branch()

    # Transactions

    def _commit(self) -> None:
        """End the group before the instruction at `self._place`."""
        self._check_finite()
        self._cells.commit()
        self._checkpoint = _Checkpoint(self.b.label(), self._place, self._elapsed)

    def _bail_label(self) -> str:
        label, place, elapsed = self._checkpoint

        def bail() -> None:
            self._spend(elapsed)
            self._leave(place.pc, place.unready, Flow.BAILED)

        return self._later(label, bail)

    def expect(self, condition: Value) -> None:
        if condition.known != 1:
            self.b.jump_if(~condition.all(), self._bail_label(), likely=False)

    def expect_finite(self, result: Value, sources: Sequence[Value]) -> None:
        for source in sources:
            self._unchecked.pop(source.text, None)
        self._unchecked[result.text] = result

    def _check_finite(self) -> None:
        """A sum is finite only if all its terms are."""
        by_type: dict[Type, list[Value]] = {}
        for value in self._unchecked.values():
            by_type.setdefault(value.type, []).append(value)
        self._unchecked = {}
        for values in by_type.values():
            total = functools.reduce(operator.add, values)
            self.expect((total - total).compare("ord", 0.0))

    # What definitions use

    def require(self, condition: Value, fault: Fault, address: Value | None = None) -> None:
        self.expect(condition)

    @property
    def clock(self) -> Value:
        return self.tile["deadline"] - self._budget.get() + self._elapsed

    def peek_register(self, file: str, number: Value, count: int) -> Value:
        assert number.known is not None
        return self._cells.read(file, number.known, count)

    def peek_field(self, name: str) -> Value:
        return self.b.constant(I64, self._place.unready) if name == "unready" else self._cells[name]

    def reach(self, address: Value, size: int, stores: bool = False) -> Value:
        pointer = self._accesses.covered(address, size, stores)
        return self._accesses.check(address, size, stores, self._bail_label()) if pointer is None else pointer


def translate(
    module: Module, name: str, setup: Setup, variant: Variant, plan: Plan, speculates: bool
) -> None:
    """Define a function of a tile and a context that returns a `Flow`."""
    _Translator(SummingBuilder(module, name, (PTR, PTR)), setup, variant, plan, speculates).generate()
