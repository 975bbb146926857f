"""Turns a planned region of machine code into one host function, from the instructions' definitions.

Translated code never faults. It runs short groups of instructions as transactions: if a check fails, it
abandons the group, and the interpreter runs it again and settles what happened.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ipusim.arch.registers import LINK_REGISTER
from ipusim.isa import Instruction, Kind, Role, decode
from ipusim.machine.core.cpu import Cpu
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Type, Value
from ipusim.machine.semantics.catalogue import definition_of
from ipusim.machine.state.codes import Outcome, Variant
from ipusim.machine.state.faults import Fault
from ipusim.machine.translate.access_checks import AccessChecks
from ipusim.machine.translate.loops import CountedLoop, Rehearsal, counted_loop_at
from ipusim.machine.translate.regions import MAX_INSTRUCTIONS, RegionPlan, issue_at, repeat_before
from ipusim.machine.translate.registers import HostRegisters
from ipusim.machine.translate.speculation import are_finite
from ipusim.machine.translate.stretches import Stretch
from ipusim.machine.translate.tracking import TrackingBuilder

# A group keeps the old values of the registers that it writes, so long groups would run the host out of them.
_MAX_PENDING = 3


class _RepeatBody(NamedTuple):
    start: int
    end: int


class _ProgramPoint(NamedTuple):
    """An address, with what is known on the way there. A block is translated once for each."""

    pc: int
    unready: int = 0
    repeat: _RepeatBody | None = None  # The one that it is in.
    link: int | None = None  # Where a leaf function will return to, which in effect inlines it.
    is_looping: bool = False  # It starts a pass of a counted loop that is checked pass by pass.


class _Checkpoint(NamedTuple):
    label: str
    point: _ProgramPoint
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
    b: TrackingBuilder

    def __init__(
        self, b: TrackingBuilder, setup: Setup, variant: Variant, plan: RegionPlan, speculates: bool
    ) -> None:
        super().__init__(b, setup.arch, variant, setup.probes)
        self.speculates = speculates
        self._plan = plan
        self._words = dict(plan.words)
        self._leaders = set(plan.leaders)
        instructions = [decode(word, self.arch, self.variant.mode) for word in self._words.values()]
        self._registers = HostRegisters(self.context, _paired_registers(instructions))
        self._accesses = AccessChecks(b, self.tile)
        self._budget = b.variable(self.tile["deadline"] - self.context["clock"])
        self._outcome = b.variable(b.constant(I32, Outcome.REFUSED))
        self._exit = b.label()
        self._labels: dict[object, str] = {}
        self._unwritten: list[tuple[str, Callable[[], None]]] = []
        self._inlining_allowance = min(MAX_INSTRUCTIONS, 2 * len(self._words) + 100)
        self._unchecked: dict[str, Value] = {}  # Floats that must turn out finite.
        self._all_probes = self.probes  # A stretch runs unwatched.
        self._tries_again = b.variable(b.constant(I1, 0))  # To begin a stretch, after the pass at hand.
        self._stretch: Stretch | None = None
        self._looping: _ProgramPoint | None = None  # The start of the block, if that `is_looping`.
        self._last_store: tuple[object, Value] | None = None  # Its address as a sum, and its value.
        self._point = _ProgramPoint(0)
        self._elapsed = b.constant(I64, 0)
        self._checkpoint = _Checkpoint("", self._point, self._elapsed)

    def _is_tentative(self, variant: Variant) -> Value | None:
        return self.b.constant(I1, variant.is_tentative) if variant.is_worker else None

    def generate(self) -> None:
        b = self.b
        prologue = self.b.label()
        b.jump(prologue)
        entries = {}
        for pc in self._plan.entries:
            repeat = repeat_before(self._words, pc, self.arch, self.variant.mode)
            if repeat is None:
                entries[pc] = self._block_label(_ProgramPoint(pc))
            else:
                entries[pc | repeat.end << 32] = self._block_label(
                    _ProgramPoint(pc, repeat=_RepeatBody(pc, repeat.end))
                )
        while self._unwritten:
            label, write = self._unwritten.pop()
            with b.block(label):
                write()
        self._accesses.finish()
        with b.block(self._exit):
            self._registers.store_all()
            self.context["clock"] = self.tile["deadline"] - self._budget.get()
            b.give(self._outcome.get())
        with b.block(prologue):
            self._enter(entries)

    def _enter(self, entries: dict[int, str]) -> None:
        b = self.b
        context = self.context
        refusal = self.b.label()
        pc = context["pc"]
        if not self.is_worker:
            b.jump_if(context["unready"].ne(0), refusal, likely=False)
        repeating = context["REPEAT_COUNT"].ne(0)
        b.jump_if(repeating & context["REPEAT_FIRST"].ne(pc), refusal, likely=False)
        self._registers.load_all()
        b.switch(pc.to(I64) | repeating.select(context["REPEAT_END"], 0).to(I64) << 32, entries, refusal)
        with b.block(refusal):
            b.give(Outcome.REFUSED)

    # Control flow

    def _later(self, key: object, write: Callable[[], None]) -> str:
        """The label of code that is written once, after the current block."""
        if key not in self._labels:
            self._labels[key] = self.b.label()
            self._unwritten.append((self._labels[key], write))
        return self._labels[key]

    def _block_label(self, point: _ProgramPoint) -> str:
        return self._later(point, lambda: self._block(point))

    def _leave(self, pc: Value | int, unready: int, outcome: Value | Outcome) -> None:
        self.context["pc"] = pc
        if not self.is_worker:
            self.context["unready"] = unready
        self._outcome.set(outcome)
        self.b.jump(self._exit)

    def _spend(self, cycles: Value) -> None:
        """Every way out of a block comes through here."""
        if self._registers.pending or self._unchecked:
            raise AssertionError(f"the block at {self._point.pc:#x} is left in the middle of a group")
        self._budget.set(self._budget.get() - cycles)

    def _way_to(self, point: _ProgramPoint, backward: bool) -> str:
        """The label to jump to, once the cycles so far are spent."""
        outcome = Outcome.BACKWARD if backward else Outcome.FORWARD
        head = point
        if point == self._looping:
            point = point._replace(is_looping=True)
        if point.pc not in self._words:
            return self._later(
                (point.pc, point.unready, outcome), lambda: self._leave(point.pc, point.unready, outcome)
            )

        def latch() -> None:
            if point.is_looping and self._all_probes:
                self.b.jump_if(self._tries_again.get() & ~self._budget.get().slt(1), self._block_label(head))
            self.b.jump_if(~self._budget.get().slt(1), self._block_label(point), likely=True)
            self._leave(point.pc, point.unready, outcome)

        return self._later((point, "latch"), latch) if backward else self._block_label(point)

    def _go(self, point: _ProgramPoint, elapsed: Value, backward: bool = False) -> None:
        self._spend(elapsed)
        self.b.jump(self._way_to(point, backward))

    def _go_indirect(self, pc: int, target: Value, elapsed: Value) -> None:
        elsewhere = self.b.label()
        known = [to for source, to in self._plan.indirect if source == pc]
        self._spend(elapsed)
        self.b.switch(target, {to: self._way_to(_ProgramPoint(to), to <= pc) for to in known}, elsewhere)
        with self.b.block(elsewhere):
            self.context["jumped_from"] = pc
            self._leave(target, 0, target.le(pc).select(Outcome.BACKWARD, Outcome.FORWARD))

    def _block(self, point: _ProgramPoint) -> None:
        link = point.link
        with self._registers.block({("m", LINK_REGISTER): self.b.constant(I32, link)} if link else {}):
            self._begin_block(point._replace(is_looping=False))
            self._looping = self._point if point.is_looping else None
            if not point.is_looping and (loop := self._counted_loop()):
                self._begin_stretch(loop)
            while issue := self._next_issue():
                if not self._translate(issue):
                    return
                if self._point.pc in self._leaders:
                    break
            self._end_block(at_leader=bool(issue))

    def _begin_block(self, point: _ProgramPoint) -> None:
        self._accesses.begin_block()
        self._stretch = self._last_store = None
        self._wake_probes()
        self._point = point
        self._elapsed = self.b.constant(I64, 0)
        self._commit()

    def _next_issue(self) -> list[Instruction]:
        """Nothing if it lies outside the region, or only the interpreter can run it."""
        issue = issue_at(self._words, self._point.pc, self.arch, self.variant.mode)
        may_run = not self._point.repeat or (len(issue) == 2 and all(half.form.may_repeat for half in issue))
        return issue if may_run else []

    def _end_block(self, at_leader: bool) -> None:
        """The one end of a block that does not end in a jump of its own."""
        self._commit()
        point = self._point
        if at_leader:
            self._go(point, self._elapsed)
        elif point.repeat:
            self.b.jump(self._bail_label())  # No block starts inside a `rpt` body.
        else:
            self._spend(self._elapsed)
            self._leave(point.pc, point.unready, Outcome.FORWARD)

    def _translate(self, issue: list[Instruction]) -> bool:
        """Generate one instruction or bundle. Returns whether the next can be reached."""
        b = self.b
        after = self._point.pc + 4 * len(issue)
        if self._registers.pending_main_registers > _MAX_PENDING:
            self._commit()
        self.begin_issue()
        self.pc = b.constant(I32, self._point.pc)
        self.next_pc = b.constant(I32, after)
        for position, half in enumerate(issue):
            self.second_half = b.constant(I1, position)
            numbers = [b.constant(I32, value) for value in half.values]
            self.issue(half.form, definition_of(half.form.mnemonic).define, numbers)
        point = self._point
        elapsed = self._elapsed
        falling, unready = self.cycles(taken=b.constant(I1, 0))
        jumping, _ = self.cycles(taken=b.constant(I1, 1))
        self._apply_writes()
        link = self._link_after(issue[0], after)
        end = issue[0].repeat_end(after)
        in_flight = 0 if unready is None else unready.known
        assert in_flight is not None
        self._point = _ProgramPoint(after, in_flight, _RepeatBody(after, end) if end else point.repeat, link)
        self._elapsed = elapsed + falling.to(I64)
        if self.effects or self.taken or self.ends_block:
            self._commit()
        if "status" in self.field_writes:
            self._spend(self._elapsed)
            self._leave(after, in_flight, Outcome.FORWARD)
            return False
        if "variant" in self.field_writes:
            with b.when(self.field_writes["variant"].ne(self.variant), likely=False):
                self._leave_for_variant(elapsed + falling.to(I64))
        if self.taken:
            self._repeat_stretch()
            always = self.taken.condition.known == 1
            self._branch(point.pc, link, elapsed + jumping.to(I64))
            return not always
        if point.repeat and after == point.repeat.end:
            self._end_pass(point.repeat)
        return True

    def _apply_writes(self) -> None:
        if self.effects:
            self._check_finite()
        for effect in self.effects:
            effect()
        for file, number, value in self.register_writes:
            assert number.known is not None
            self._registers.write(file, number.known, value)
        for name, value in self.field_writes.items():
            self._registers[name] = value

    def _link_after(self, instruction: Instruction, after: int) -> int | None:
        """A function stops counting as a leaf when it does anything with `$lr` but return."""
        if self._point.link is not None:
            self._inlining_allowance -= 1
        if ("m", LINK_REGISTER) not in instruction.registers(Role.READ | Role.WRITTEN):
            return self._point.link
        return after if Kind.CALL in instruction.form.kinds and self._inlining_allowance > 0 else None

    def _leave_for_variant(self, elapsed: Value) -> None:
        pc = self.next_pc
        outcome = self.b.constant(I32, Outcome.FORWARD)
        if self.taken:
            pc = self.taken.condition.select(self.taken.target, pc)
            outcome = pc.le(self.pc).select(Outcome.BACKWARD, Outcome.FORWARD)
        self._spend(elapsed)
        self._leave(pc, 0, outcome)

    def _branch(self, source: int, link: int | None, elapsed: Value) -> None:
        assert self.taken
        target = self.taken.target.known
        countdown = self.taken.countdown
        with self.b.when(self.taken.condition, likely=False if target not in self._words else None):
            if countdown:
                self._settle_counter(*countdown)
            if target is None:
                self._go_indirect(source, self.taken.target, elapsed)
            else:
                self._go(_ProgramPoint(target, link=link), elapsed, backward=target <= source)
        if countdown:
            self._settle_counter(countdown[0], countdown[1].like(0))
        self._accesses.pass_branch()

    def _settle_counter(self, number: Value, value: Value) -> None:
        """On either way from the branch it is simpler than before it."""
        assert number.known is not None
        self._registers.write("m", number.known, value)
        self._registers.commit()

    def _end_pass(self, repeat: _RepeatBody) -> None:
        self._registers["REPEAT_COUNT"] -= 1
        body = self._point._replace(pc=repeat.start)
        self._point = self._point._replace(repeat=None)
        self._commit()
        self._repeat_stretch()
        with self.b.when(self._registers["REPEAT_COUNT"].ne(0)):
            self._go(body, self._elapsed, backward=True)
        self._accesses.pass_branch()

    # Counted loops

    def _counted_loop(self) -> CountedLoop | None:
        point = self._point
        if not self.is_worker or len(self.probes) > 1 or (point.repeat and point.repeat.start != point.pc):
            return None
        return counted_loop_at(
            self._words, self._leaders, point.pc, point.repeat and point.repeat.end, self.arch
        )

    def _begin_stretch(self, loop: CountedLoop) -> None:
        self._registers.forget()
        rehearsal = Rehearsal(self, self._registers, loop)
        if not rehearsal.is_straight:
            return
        voucher = self.probes[0].voucher_for(one) if self.probes and (one := rehearsal.describe()) else None
        if self.probes and not voucher:
            return
        one_by_one = self._block_label(self._point._replace(is_looping=True))
        if voucher:
            self._tries_again.set(~voucher.are_registers_clean())
            self.b.jump_if(self._tries_again.get(), one_by_one)
        self._stretch = Stretch(self, self._registers, self._budget, loop, rehearsal, one_by_one, voucher)
        self.probes = []
        self._commit()

    def _repeat_stretch(self) -> None:
        if self._stretch:
            self._stretch.repeat()
            self._stretch = None
            self._wake_probes()
            self._commit()

    def _wake_probes(self) -> None:
        self.probes = self._all_probes
        for probe in self.probes:
            probe.begin_block()

    # Transactions

    def _commit(self) -> None:
        """End the group before the instruction at `self._point`."""
        self._check_finite()
        self._registers.commit()
        self._checkpoint = _Checkpoint(self.b.label(), self._point, self._elapsed)

    def _bail_label(self) -> str:
        label, point, elapsed = self._checkpoint
        stretch = self._stretch

        def bail() -> None:
            if stretch:
                with self._registers.block({}):
                    stretch.keep_count()
            self._spend(elapsed)
            self._leave(point.pc, point.unready, Outcome.BAILED)

        return self._later(label, bail)

    def expect(self, condition: Value) -> None:
        if condition.known != 1:
            self.b.jump_if(~condition.all(), self._bail_label(), likely=False)

    def expect_finite(self, result: Value, sources: Sequence[Value]) -> None:
        for source in sources:
            self._unchecked.pop(source.text, None)
        self._unchecked[result.text] = result

    def _check_finite(self) -> None:
        unchecked, self._unchecked = self._unchecked, {}
        for condition in are_finite(unchecked.values()):
            self.expect(condition)

    # What definitions use

    def require(self, condition: Value, fault: Fault, address: Value | None = None) -> None:
        self.expect(condition)

    @property
    def clock(self) -> Value:
        return self.tile["deadline"] - self._budget.get() + self._elapsed

    def peek_register(self, file: str, number: Value, count: int) -> Value:
        assert number.known is not None
        return self._registers.read(file, number.known, count)

    def peek_field(self, name: str) -> Value:
        return self.b.constant(I64, self._point.unready) if name == "unready" else self._registers[name]

    def require_other_bank(self, address: Value, other: Value) -> None:
        if not (self._stretch and next(self._stretch.is_pair_covered)):
            super().require_other_bank(address, other)

    def store(self, address: Value, value: Value) -> None:
        super().store(address, value)

        def remember() -> None:
            self._last_store = self.b.sum_of(address), value

        self.defer(remember)

    def _fetch(self, pointer: Value, address: Value, type: Type) -> Value:
        """Memory is the only way from main registers to aux ones, so a load often follows its store."""
        where, value = self._last_store or (None, address)
        if where == self.b.sum_of(address) and value.type.size == type.size and not self.probes:
            return Value(self.b, value.type, value.text).view(type.times(1))
        return super()._fetch(pointer, address, type)

    def reach(self, address: Value, size: int, stores: bool = False) -> Value:
        if self._stretch and next(self._stretch.is_access_covered):
            return self.b.offset(self.tile.pointer, address)
        pointer = self._accesses.covered(address, size, stores)
        return self._accesses.check(address, size, stores, self._bail_label()) if pointer is None else pointer


def translate(
    module: Module, name: str, setup: Setup, variant: Variant, plan: RegionPlan, speculates: bool
) -> None:
    """Define a function of a tile and a context that returns an `Outcome`."""
    _Translator(TrackingBuilder(module, name, (PTR, PTR)), setup, variant, plan, speculates).generate()
