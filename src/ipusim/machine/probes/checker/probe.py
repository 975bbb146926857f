"""The sanitizer's share of each instruction.

Every register and every word of memory has two shadows. Its *poison* has a bit for each bit that was never
written, or was read out of bounds. Its *label* says where the poison came from, or if there is none, is the
tag of a pointer. Translated code that speculates leaves poison to the interpreter, and follows only tags.
"""

import functools
from collections.abc import Callable, Iterator, Sequence

from ipusim.arch import floating_point as fp
from ipusim.arch.registers import LINK_REGISTER, STACK_POINTER, WORKER_BASE, WRITABLE
from ipusim.arch.target import WORKERS
from ipusim.isa import Form, Kind, Role
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.core.passes import Pass, Voucher
from ipusim.machine.core.probe import Probe, code_row
from ipusim.machine.host.builder import Variable
from ipusim.machine.host.ir import I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.probes.checker import bounds, calls, fields, passes, stacks, traffic
from ipusim.machine.probes.checker.accesses import stamp
from ipusim.machine.probes.checker.derivation import Derivation, greatest
from ipusim.machine.probes.checker.registers import (
    ACCUMULATORS,
    RegisterShadows,
    Shadow,
    shadow_field,
    spoil_context,
)
from ipusim.machine.probes.checker.shortcuts import Shadows, Shortcuts
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.probe_records import Origin, Plane, Problem, Site, Traffic
from ipusim.machine.state.records import NEVER, SUPERVISOR

ANOMALIES = (fp.INVALID, fp.DIVIDE, fp.OVERFLOW)
_ARGUMENTS = (1, LINK_REGISTER)  # What the supervisor is given at the start of a step.


class Checker(Probe):
    record = "checks"
    table_bytes = 12 << 20
    shadows_registers = True
    can_be_undone = True
    looks_for_races = True

    def __init__(self, cpu: Cpu) -> None:
        super().__init__(cpu)
        self._checks = self.tile.member("checks")
        self._thread = self._checks.member(("threads", cpu.index))
        self._registers = RegisterShadows(cpu)
        self._shortcuts = Shortcuts(cpu)

    def begin_block(self) -> None:
        self._registers.begin_block()
        self._shortcuts.begin_block()

    def begin(self, form: Form, args: Sequence[Arg]) -> None:
        super().begin(form, args)
        self._derivation = Derivation()
        self.b.history = self._derivation.history
        self._fields_before = dict(self.cpu.field_writes)
        self._load_tags: Iterator[Value] = iter(())  # Of a paced instruction, as is the next.
        self._store_tag: Value | None = None
        if Kind.PACED in form.kinds:
            pair = next(arg.number for arg in args if Role.STEPPED in arg.operand.role)
            *load_tags, self._store_tag = self._packed_tags(pair)
            self._load_tags = iter(load_tags)

    def voucher_for(self, one: Pass) -> Voucher | None:
        self.b.history = None
        return (
            passes.Passes(self.cpu, one, self._registers, self._packed_tags)
            if passes.can_check(one)
            else None
        )

    @property
    def _site(self) -> Record:
        return self._checks.row("sites", probe_records.SITE, code_row(self.pc))

    # Inputs

    def _note(self, value: Value, poisons: list[Value], labels: list[Value]) -> None:
        self._derivation.add_input(value, tag=labels[0])
        spoiled = functools.reduce(Value.__or__, poisons)
        if self.cpu.speculates:
            self.cpu.expect(spoiled.eq(0))
        elif spoiled.known != 0 and value.known is None:
            self._derivation.add_poison(value, poisons, labels)

    def _label(self, number: Value) -> Value:
        """Of a main register."""
        return self._registers.get("m", number, Shadow.LABEL)

    def register_read(self, file: str, number: Value, value: Value) -> None:
        lanes = [number + lane for lane in range(value.type.lanes)]
        poisons = [self._registers.get(file, lane, Shadow.POISON) for lane in lanes]
        labels = [self._registers.get(file, lane, Shadow.LABEL) for lane in lanes]
        if file == "m" and len(lanes) == 1 and self._may_reach_local(number):
            labels = [self._tag_for_local(number, value, labels[0])]
        self._note(value, poisons, labels)
        if self.cpu.speculates:
            for lane in lanes:
                self._registers.assume_defined(file, lane)

    def _may_reach_local(self, number: Value) -> bool:
        makes_address = self.form.mnemonic == "add" or bool(self.form.kinds & (Kind.LOAD | Kind.STORE))
        return makes_address and number.known in (None, STACK_POINTER)

    def _tag_for_local(self, number: Value, value: Value, label: Value) -> Value:
        tag = self.b.variable(label)
        with self.b.when(number.eq(STACK_POINTER)):
            tag.set(bounds.tag_of_local(self.cpu.journal, self._site, code_row(self.pc), value, label))
        return tag.get()

    def field_read(self, name: str, value: Value) -> None:
        if name in ACCUMULATORS:
            self._note(value, [self._thread[name]], [self._thread["accumulator_label"]])

    # Uses that must be defined

    def _require_defined(self, value: Value, problem: Problem) -> None:
        if (spoiled := self._derivation.poison_of(value)) is not None:
            with self.b.when(spoiled.ne(0), likely=False):
                self._checks["problem"] = problem
                self._checks["label"] = self._derivation.origin_of(value)
                self.cpu.require((self._site["flags"] & 1 << problem).ne(0), Fault.CHECK)

    def addressing(self, address: Value) -> None:
        self._require_defined(address, Problem.POISONED_ADDRESS)

    def branching(self, target: Value, condition: Value) -> None:
        for value in (condition, target):
            self._require_defined(value, Problem.POISONED_BRANCH)
        if self.form.kinds & (Kind.JUMP | Kind.CALL):
            poison_of = functools.partial(self._registers.get, shadow=Shadow.POISON)
            calls.Jump(self.cpu, self.form, self._site, self._thread, target, poison_of).check()

    # Memory

    def _packed_tags(self, pair: Value) -> list[Value]:
        """The tags of a paced instruction's three addresses: two to load from, and one to store at."""
        first, second = (self._label(pair + lane) for lane in (0, 1))
        index = pair.min(WRITABLE["m"] - 2)
        intact = self._thread["third_tags", index + 1].eq(first ^ second * 3)
        third = intact.select(self._thread["third_tags", index], 0)
        return [first, second, third]

    def _check_access(
        self,
        address: Value,
        packed_tag: Value | None,
        usual: Callable[[Value, str], None],
        in_full: Callable[[Value], None],
    ) -> None:
        """Both ways are given the pointer's tag, and the first a label that leads to the second."""
        tag = self._derivation.tag_of(address) if packed_tag is None else packed_tag
        self.b.history = None
        unusual, done = self.b.label(), self.b.label()
        if self.pc.known is not None:  # The interpreter's handlers are kept small.
            usual(tag, unusual)
            self.b.jump(done)
        self.b.begin(unusual)
        in_full(tag)
        self.b.begin(done)
        self.b.history = self._derivation.history

    def _stamp(self) -> Value:
        return stamp(self.cpu.clock, self.cpu.index, self.pc)

    def _call(self, functions: str, size: int, address: Value, tag: Value) -> None:
        """`functions` is the field of `CHECKS` that has a check for each size."""
        function = self._checks[functions, probe_records.ACCESS_SIZES.index(size)]
        problem = self.b.call(function, self.tile.pointer, address, tag, self._stamp())
        with self.b.when(problem.ne(0), likely=False):
            self._checks["problem"] = problem
            self.cpu.fault(Fault.CHECK)

    def loaded(self, address: Value, value: Value) -> None:
        size = value.type.size
        words = range(max(size // 4, 1))
        poisons, labels = ([Variable(self.b, I32) for _ in words] for _ in Shadow)

        def keep(shadows: Shadows) -> None:
            for index, (spoiled, label) in enumerate(shadows):
                poisons[index].set(spoiled)
                labels[index].set(label)

        def in_full(tag: Value) -> None:
            self._call("load", size, address, tag)
            keep(
                [
                    (self._checks["value_poison", index], self._checks["value_labels", index])
                    for index in words
                ]
            )

        def usual(tag: Value, otherwise: str) -> None:
            keep(self._shortcuts.load(address, size, tag, otherwise))

        self._check_access(address, next(self._load_tags, None), usual, in_full)
        self._note(value, [each.get() for each in poisons], [each.get() for each in labels])

    def storing(self, address: Value, value: Value) -> None:
        size = value.type.size
        shadows = self._derivation.shadows_of(value)

        def in_full(tag: Value) -> None:
            for index, (spoiled, label) in enumerate(shadows):
                self._checks["value", index] = value.view(I32)[index]
                self._checks["value_poison", index] = spoiled
                self._checks["value_labels", index] = label
            self._call("store", size, address, tag)

        def usual(tag: Value, otherwise: str) -> None:
            self._shortcuts.store(address, tag, shadows, otherwise)

        self._check_access(address, self._store_tag, usual, in_full)

    # Results

    def register_written(self, file: str, number: Value, value: Value) -> None:
        if number.known is not None and number.known >= WRITABLE[file]:
            return
        shadows = self._derivation.shadows_of(value)
        if file == "m" and len(shadows) == 2:
            labels = self._pack_tags(number)
            pairs = zip(shadows, labels, strict=True)
            shadows = [(poison, poison.ne(0).select(origin, tag)) for (poison, origin), tag in pairs]
        elif file == "m" and self.form.mnemonic == "setzi":
            shadows = [(shadows[0][0], self._site["tag"])]
        elif file == "m" and self.form.mnemonic == "add" and number.known in (None, STACK_POINTER):
            top = self.cpu.peek_register("m", number.like(STACK_POINTER), 1)
            own = number.eq(STACK_POINTER) & self.args[1].number.eq(STACK_POINTER)
            self.cpu.defer(lambda: self._grow_stack(own & value.lt(top), value, top))

        def write() -> None:
            for lane, pair in enumerate(shadows):
                self._registers.set(file, number + lane, pair)

        self.cpu.defer(write)

    def _pack_tags(self, pair: Value) -> list[Value]:
        if self.form.mnemonic != "tapack":
            return [self._label(pair + lane) for lane in (0, 1)]
        first, second, third = (self._label(arg.number) for arg in self.args[1:])
        index = pair.min(WRITABLE["m"] - 2)
        self._thread["third_tags", index] = third
        self._thread["third_tags", index + 1] = first ^ second * 3
        return [first, second]

    def _grow_stack(self, grows: Value, bottom: Value, top: Value) -> None:
        """A new frame holds nothing yet, whatever earlier calls have left there."""
        with self.b.when(grows):
            stack = self._checks.row("extents", probe_records.EXTENT, self._checks["stacks"] + self.cpu.index)
            with self.b.when(stack["start"].le(bottom) & top.le(stack["end"])):
                stacks.spoil(self.cpu.journal, bottom, top)

    def end(self) -> None:
        written = {
            name: value
            for name, value in self.cpu.field_writes.items()
            if value is not self._fields_before.get(name)
        }
        if accumulators := [name for name in ACCUMULATORS if name in written]:
            self._write_accumulators({name: written[name] for name in accumulators})
        if "FP_STS" in written and not self.cpu.speculates:
            self._check_traps(written["FP_STS"])
            self._note_anomalies(written["FP_STS"] & ~self.cpu.peek_field("FP_STS"))

    def _check_traps(self, status: Value) -> None:
        """Junk that is harmless in this run can trap in another, even if the result is dropped."""
        raised = status
        while (operation := self._derivation.history.get(raised.text)) and operation.name == "or":
            raised, flag = operation.operands  # Each flag by itself, since one that is set hides its poison.
            self._require_defined(flag & self.cpu.peek_field("FP_CTL"), Problem.POISONED_TRAP)

    def _write_accumulators(self, values: dict[str, Value]) -> None:
        derived = {name: self._derivation.poison_of(value) for name, value in values.items()}
        poisons = {name: poison for name, poison in derived.items() if poison is not None}
        labels = [self._derivation.origin_of(values[name]) | Origin.COMPUTED for name in poisons]

        def write() -> None:
            for name in values:
                self._thread[name] = poisons.get(name, 0)
            if labels:
                label = greatest(labels)
                earlier = self._thread["accumulator_label"]
                self._thread["accumulator_label"] = label.eq(Origin.COMPUTED).select(earlier, label)

        self.cpu.defer(write)

    def _note_anomalies(self, raised: Value) -> None:
        pc = self.pc
        clock = self.cpu.clock
        with self.b.when(raised.ne(0), likely=False):
            for index, flag in enumerate(ANOMALIES):
                first = self._checks.member(("anomalies", index))
                with self.b.when((raised & flag).ne(0) & (first["pc"].eq(0) | clock.lt(first["clock"]))):
                    first["clock"] = clock
                    first["pc"] = pc
                    first["context"] = self.cpu.index

    # Outside instructions

    @staticmethod
    def step_began(tile: Record, cycle: Value) -> None:
        checks = tile.member("checks")
        checks["joined"] = cycle
        checks.member(("threads", SUPERVISOR))["open_call_count"] = 0
        with tile.b.each(tile.b.constant(I32, WORKERS + 1)) as index:
            stack = checks.row("extents", probe_records.EXTENT, checks["stacks"] + index)
            spoil_context(Journal(tile), tile.member(("contexts", index)), index, stack)
        every = [checks["stacks"] + index for index in range(WORKERS + 1)]
        stacks.note_all_spoilt(checks, [checks.row("extents", probe_records.EXTENT, each) for each in every])
        fields.open_fields(checks)
        for number in _ARGUMENTS:
            for shadow in Shadow:
                tile.member(("contexts", SUPERVISOR))[shadow_field("m", number, shadow)] = 0

    @staticmethod
    def step_ended(tile: Record, chip: Record) -> None:
        checks = tile.member("checks")
        with tile.b.when(checks["is_open"].ne(0)):
            is_suspect = fields.may_be_spoilt(checks)
            with tile.b.when(is_suspect, likely=False):
                chip["needs_host"] = 1
            with tile.b.when(~is_suspect):
                fields.close_fields(checks)

    @staticmethod
    def launched(tile: Record, worker: Record) -> None:
        b = tile.b
        checks = tile.member("checks")
        index = worker["WSR"]
        site = checks.row("sites", probe_records.SITE, code_row(worker["pc"]))
        first = site["stacks"].ne(0).select(site["stacks"], checks["stacks"])
        stack = checks.row("extents", probe_records.EXTENT, first + index)
        with b.when((site["flags"] & Site.VERTEX_ENTRY).ne(0)):
            spoil_context(Journal(tile), worker, index, stack)
        is_ours = (worker["m", WORKER_BASE] - stack["start"]).le(stack["end"] - stack["start"])
        worker[shadow_field("m", WORKER_BASE, Shadow.LABEL)] = is_ours.select(stack["tag"], 0)
        thread = checks.member(("threads", index))
        thread["known"] = checks["joined"].repeat(WORKERS + 1)
        thread["known", SUPERVISOR] = NEVER
        thread["open_call_count"] = 0
        thread.member("statement")["end"] = 0

    @staticmethod
    def joined(tile: Record, cycle: Value) -> None:
        tile.member("checks")["joined"] = cycle

    @staticmethod
    def word_sent(bus_owner: Record, cycle: Value, address: Value, sender: Value) -> None:
        traffic.note(bus_owner, Traffic.SENT, cycle, sender, address)

    @staticmethod
    def mux_switched(tile: Record, cycle: Value) -> None:
        port = tile.member("port")
        traffic.note(tile, Traffic.SWITCHED, cycle, port["speaker"], port["lag"])

    @staticmethod
    def word_heard(tile: Record, sent: Value) -> None:
        traffic.note(tile, Traffic.HEARD, sent, tile.member("port")["speaker"] - 1, sent.to(I32))

    @staticmethod
    def item_received(tile: Record, cycle: Value, address: Value, size: int) -> None:
        traffic.note(tile, Traffic.STORED, cycle, tile.member("port")["speaker"] - 1, address)
        stacks.note_store(tile.member("checks"), address)
        for plane in (Plane.POISON, Plane.LABELS):
            tile.b.fill(tile.b.offset(tile.member("checks")[plane], address), 0, tile.b.constant(I64, size))
