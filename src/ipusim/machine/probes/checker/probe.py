"""The sanitizer's share of each instruction.

Every register and every word of memory has two shadows. Its *poison* has a bit for each bit that was never
written, or was read out of bounds. Its *label* says where the poison came from, or if there is none, is the
tag of a pointer. Translated code that speculates leaves poison to the interpreter, and follows only tags.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ipusim.arch import floating_point as fp
from ipusim.arch.registers import LINK_REGISTER, STACK_POINTER, WORKER_BASE, WRITABLE
from ipusim.arch.target import WORKERS
from ipusim.isa import Form, Kind, Role
from ipusim.machine.core.cpu import Arg, Cpu
from ipusim.machine.core.probe import Probe, code_row
from ipusim.machine.host.builder import Operation
from ipusim.machine.host.ir import I32, I64, Type, Value
from ipusim.machine.host.records import Record
from ipusim.machine.probes.checker import calls, poison, tags, traffic
from ipusim.machine.probes.checker.accesses import stamp
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.probe_records import Origin, Problem, Site, Traffic
from ipusim.machine.state.records import FILE_WORDS, NEVER, SINK, SUPERVISOR

ANOMALIES = (fp.INVALID, fp.DIVIDE, fp.OVERFLOW)
ACCUMULATORS = ("sums", "queue")
# The label of what a register holds at the start of a vertex. No load has these rows.
UNSET_REGISTERS = Origin.FOREIGN | 0xFF00
UNSET_ACCUMULATORS = UNSET_REGISTERS + 2 * SINK
_POISON, _LABEL = range(2)
_ARGUMENTS = (1, LINK_REGISTER)  # What the supervisor is given at the start of a step.


class _Source(NamedTuple):
    """The shadows of something that the instruction has read: word by word, or accumulators as a whole."""

    type: Type
    poison: list[Value]
    labels: list[Value]

    def origins(self) -> list[Value]:
        """The label of each part that is poisoned, and otherwise zero."""
        return [p.ne(0).any().select(label, 0) for p, label in zip(self.poison, self.labels, strict=True)]

    def as_bits(self, only: int | None = None) -> Value:
        words = [p if only in (None, index) else p.like(0) for index, p in enumerate(self.poison)]
        while len(words) > 1:
            words = [low.join(high) for low, high in zip(words[::2], words[1::2], strict=True)]
        return words[0].to(self.type.integer) if self.type.size < 4 else words[0].view(self.type.integer)


def _greatest(labels: Sequence[Value]) -> Value:
    return functools.reduce(Value.max, labels)


def _spoil_stack(checks: Record, start: Value, end: Value) -> None:
    for plane, byte in (("poison", 0xFF), ("labels", 0)):
        checks.b.fill(checks.b.offset(checks[plane], start), byte, end - start)


def _spoil_context(checks: Record, context: Record, index: Value, stack: Record) -> None:
    """Nothing is left that a vertex may rely on. The registers that only `nop` writes stay so for good."""
    b, thread = checks.b, checks.member(("threads", index))
    for file, first, unset in (("m", 0, {*range(12), 14}), ("a", SINK, set(range(14)))):
        spoiled = [-(number in unset) for number in range(FILE_WORDS)]
        labels = [(UNSET_REGISTERS + first + number) * (number in unset) for number in range(FILE_WORDS)]
        context[f"{file}_shadows"] = b.vector(I32, spoiled + labels)
    thread["sums"], thread["queue"], thread["accumulator_label"] = -1, -1, UNSET_ACCUMULATORS
    _spoil_stack(checks, stack["start"], stack["end"])


class Checker(Probe):
    table_bytes = 10 << 20
    shadows_registers = True

    def __init__(self, cpu: Cpu) -> None:
        super().__init__(cpu)
        self._checks = self.tile.member("checks")
        self._history: dict[str, Operation] = {}
        self.b.history = self._history
        self._cached: dict[tuple[str, int, int], Value] = {}

    def begin_block(self) -> None:
        self._cached = {}

    def begin(self, form: Form, args: Sequence[Arg]) -> None:
        super().begin(form, args)
        self._history.clear()
        self._sources: dict[str, _Source] = {}
        self._tags: dict[str, Value] = {}
        self._fields_before = dict(self.cpu.field_writes)
        self._load_tags: Iterator[Value] = iter(())  # Of a paced instruction, as is the next.
        self._store_tag: Value | None = None
        if Kind.PACED in form.kinds:
            *load_tags, self._store_tag = self._packed_tags()
            self._load_tags = iter(load_tags)

    @property
    def _thread(self) -> Record:
        return self._checks.member(("threads", self.cpu.index))

    @property
    def _site(self) -> Record:
        return self._checks.row("sites", probe_records.SITE, code_row(self.pc))

    # The shadows of registers. They stay in memory, but within a block each is loaded once.

    def _shadow(self, file: str, number: Value, which: int) -> Value:
        key = file, -1 if number.known is None else number.known, which
        if key[1:] == (15, which) or key[:2] == ("a", 14):
            return number.like(0)
        if number.known is None or key not in self._cached:
            place = self.b.offset(self.cpu.register_file(file), (number + (1 + which) * FILE_WORDS) * 4)
            self._cached[key] = self.b.load(place, I32)
        return self._cached[key]

    def _set_shadows(self, file: str, number: Value, shadows: Sequence[Value]) -> None:
        index = number.lt(WRITABLE[file]).select(number, SINK)
        for which, value in enumerate(shadows):
            key = file, -1 if index.known is None else index.known, which
            if index.known is None or key not in self._cached or self._cached[key].text != value.text:
                self.cpu.context[f"{file}_shadows", index + which * FILE_WORDS] = self._cached[key] = value

    def _note(self, value: Value, poisons: list[Value], labels: list[Value]) -> None:
        self._history.pop(value.text, None)
        if value.type == I32:
            self._tags[value.text] = labels[0]
        spoiled = functools.reduce(Value.__or__, poisons)
        if self.cpu.speculates:
            self.cpu.expect(spoiled.eq(0))
        elif spoiled.known != 0 and value.known is None:
            self._sources[value.text] = _Source(value.type, poisons, labels)

    def register_read(self, file: str, number: Value, value: Value) -> None:
        lanes = [number + lane for lane in range(value.type.lanes)]
        self._note(
            value, *([self._shadow(file, lane, which) for lane in lanes] for which in (_POISON, _LABEL))
        )
        for lane in lanes if self.cpu.speculates else ():
            self._cached[file, lane.known or 0, _POISON] = lane.like(0)

    def field_read(self, name: str, value: Value) -> None:
        if name in ACCUMULATORS:
            self._note(value, [self._thread[name]], [self._thread["accumulator_label"]])

    # What follows from them

    def _poison(self, value: Value, sources: dict[str, Value | None] | None = None) -> Value | None:
        if sources is None:
            sources = {text: source.as_bits() for text, source in self._sources.items()}
        return poison.derive(self._history, value, sources)

    def _origin_candidates(self, value: Value) -> Iterator[tuple[Value, Value]]:
        """Labels, each with the bits of the value that it may account for."""
        found = poison.influences(self._history, value, {text: {text: False} for text in self._sources})
        for text, computed in found.items():
            source = self._sources[text]
            for index, label in enumerate(source.origins()):
                share = None if computed else self._poison(value, {text: source.as_bits(index)})
                if share is None:
                    yield label.ne(0).select(label | self._computes(value), 0), label.like(-1)
                else:
                    yield label, share.view(I32)

    def _computes(self, value: Value) -> Value | int:
        """An `add` of separate bits is only a move, and so is an `xor` that flips no poisoned bit."""
        name, operands, _ = self._history.get(value.text) or Operation("", ())
        if name not in ("add", "xor") or value.type != I32:
            return Origin.COMPUTED
        p, q = (value.like(0) if (spoiled := self._poison(each)) is None else spoiled for each in operands)
        x, y = operands[0] | p, operands[1] | q
        return (x & y if name == "add" else p & y | q & x).ne(0).select(Origin.COMPUTED, 0)

    def _shadows_of(self, value: Value) -> list[tuple[Value, Value]]:
        """The poison and the label of each word."""
        count, tag = value.type.size // 4, tags.derive(self._history, value, self._tags)
        if (spoiled := self._poison(value)) is None:
            return [(tag.like(0), tag)] * count
        candidates, shadows = list(self._origin_candidates(value)), []
        for index in range(count):
            word = spoiled.view(I32)[index]
            labels = [share[index % share.type.lanes].ne(0).select(label, 0) for label, share in candidates]
            shadows.append((word, word.ne(0).select(_greatest(labels), tag)))
        return shadows

    def _origin(self, value: Value) -> Value:
        found = poison.influences(self._history, value, {text: {text: False} for text in self._sources})
        return _greatest([label for text in found for label in self._sources[text].origins()])

    def _require_defined(self, value: Value, problem: Problem) -> None:
        if (spoiled := self._poison(value)) is not None:
            with self.b.when(spoiled.ne(0), likely=False):
                self._checks["problem"] = problem
                self._checks["label"] = self._origin(value)
                self.cpu.require((self._site["flags"] & 1 << problem).ne(0), Fault.CHECK)

    def addressing(self, address: Value) -> None:
        self._require_defined(address, Problem.POISONED_ADDRESS)

    def branching(self, target: Value, condition: Value) -> None:
        for value in (condition, target):
            self._require_defined(value, Problem.POISONED_BRANCH)
        if self.form.kinds & (Kind.JUMP | Kind.CALL):
            poison_of = functools.partial(self._shadow, which=_POISON)
            calls.Jump(self.cpu, self.form, self._site, target, poison_of).check()

    # Memory

    def _packed_tags(self) -> list[Value]:
        """The tags of a paced instruction's three addresses: two to load from, and one to store at."""
        pair = next(arg.number for arg in self.args if Role.STEPPED in arg.operand.role)
        first, second = (self._shadow("m", pair + lane, _LABEL) for lane in (0, 1))
        index = pair.min(WRITABLE["m"] - 2)
        intact = self._thread["third_tags", index + 1].eq(first ^ second * 3)
        third = intact.select(self._thread["third_tags", index], 0)
        return [first, second, third]

    def _check_access(self, kind: str, address: Value, size: int, tag: Value | None) -> None:
        tag = tags.derive(self._history, address, self._tags) if tag is None else tag
        function = self._checks[kind, probe_records.ACCESS_SIZES.index(size)]
        moment = stamp(self.cpu.clock, self.cpu.index, self.pc)
        problem = self.b.call(function, self.tile.pointer, address, tag, moment)
        with self.b.when(problem.ne(0), likely=False):
            self._checks["problem"] = problem
            self.cpu.fault(Fault.CHECK)

    def loaded(self, address: Value, value: Value) -> None:
        self._check_access("load", address, value.type.size, next(self._load_tags, None))
        words = range(max(value.type.size // 4, 1))
        self._note(
            value, *([self._checks[name, i] for i in words] for name in ("value_poison", "value_labels"))
        )

    def storing(self, address: Value, value: Value) -> None:
        for index, (spoiled, label) in enumerate(self._shadows_of(value)):
            self._checks["value", index] = value.view(I32)[index]
            self._checks["value_poison", index], self._checks["value_labels", index] = spoiled, label
        self._check_access("store", address, value.type.size, self._store_tag)

    # Results

    def register_written(self, file: str, number: Value, value: Value) -> None:
        if number.known is not None and number.known >= WRITABLE[file]:
            return
        shadows = self._shadows_of(value)
        if file == "m" and len(shadows) == 2:
            labels = self._pack_tags(number)
            shadows = [(p, p.ne(0).select(old, new)) for (p, old), new in zip(shadows, labels, strict=True)]
        elif file == "m" and self.form.mnemonic == "setzi":
            shadows = [(shadows[0][0], self._site["tag"])]
        elif file == "m" and self.form.mnemonic == "add" and number.known in (None, STACK_POINTER):
            top = self.cpu.peek_register("m", number.like(STACK_POINTER), 1)
            own = number.eq(STACK_POINTER) & self.args[1].number.eq(STACK_POINTER)
            self.cpu.defer(lambda: self._grow_stack(own & value.lt(top), value, top))

        def write() -> None:
            for lane, pair in enumerate(shadows):
                self._set_shadows(file, number + lane, pair)

        self.cpu.defer(write)

    def _pack_tags(self, pair: Value) -> list[Value]:
        if self.form.mnemonic != "tapack":
            return [self._shadow("m", pair + lane, _LABEL) for lane in (0, 1)]
        first, second, third = (self._shadow("m", arg.number, _LABEL) for arg in self.args[1:])
        index = pair.min(WRITABLE["m"] - 2)
        self._thread["third_tags", index], self._thread["third_tags", index + 1] = third, first ^ second * 3
        return [first, second]

    def _grow_stack(self, grows: Value, bottom: Value, top: Value) -> None:
        """A new frame holds nothing yet, whatever earlier calls have left there."""
        with self.b.when(grows):
            stack = self._checks.row("extents", probe_records.EXTENT, self._checks["stacks"] + self.cpu.index)
            with self.b.when(stack["start"].le(bottom) & top.le(stack["end"])):
                _spoil_stack(self._checks, bottom, top)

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
        while (operation := self._history.get(raised.text)) and operation.name == "or":
            raised, flag = operation.operands  # Each flag by itself, since one that is set hides its poison.
            self._require_defined(flag & self.cpu.peek_field("FP_CTL"), Problem.POISONED_TRAP)

    def _write_accumulators(self, values: dict[str, Value]) -> None:
        poisons = {
            name: found for name, value in values.items() if (found := self._poison(value)) is not None
        }
        labels = [self._origin(values[name]) | Origin.COMPUTED for name in poisons]

        def write() -> None:
            for name in values:
                self._thread[name] = poisons.get(name, 0)
            if labels:
                label = _greatest(labels)
                self._thread["accumulator_label"] = label.eq(Origin.COMPUTED).select(
                    self._thread["accumulator_label"], label
                )

        self.cpu.defer(write)

    def _note_anomalies(self, raised: Value) -> None:
        pc, clock = self.pc, self.cpu.clock
        with self.b.when(raised.ne(0), likely=False):
            for index, flag in enumerate(ANOMALIES):
                first = self._checks.member(("anomalies", index))
                with self.b.when((raised & flag).ne(0) & (first["pc"].eq(0) | clock.lt(first["clock"]))):
                    first["clock"], first["pc"], first["context"] = clock, pc, self.cpu.index

    # Outside instructions

    @staticmethod
    def step_began(tile: Record, cycle: Value) -> None:
        checks = tile.member("checks")
        checks["joined"] = cycle
        checks.member(("threads", SUPERVISOR))["open_call_count"] = 0
        with tile.b.each(tile.b.constant(I32, WORKERS + 1)) as index:
            stack = checks.row("extents", probe_records.EXTENT, checks["stacks"] + index)
            _spoil_context(checks, tile.member(("contexts", index)), index, stack)
        for number in _ARGUMENTS:
            for which in (_POISON, _LABEL):
                tile.member(("contexts", SUPERVISOR))["m_shadows", number + which * FILE_WORDS] = 0

    @staticmethod
    def launched(tile: Record, worker: Record) -> None:
        b, checks, index = tile.b, tile.member("checks"), worker["WSR"]
        site = checks.row("sites", probe_records.SITE, code_row(worker["pc"]))
        stacks = site["stacks"].ne(0).select(site["stacks"], checks["stacks"])
        stack = checks.row("extents", probe_records.EXTENT, stacks + index)
        with b.when((site["flags"] & Site.VERTEX_ENTRY).ne(0)):
            _spoil_context(checks, worker, index, stack)
        is_ours = (worker["m", WORKER_BASE] - stack["start"]).le(stack["end"] - stack["start"])
        worker["m_shadows", FILE_WORDS + WORKER_BASE] = is_ours.select(stack["tag"], 0)
        thread = checks.member(("threads", index))
        thread["known"] = checks["joined"].repeat(WORKERS + 1)
        thread["known", SUPERVISOR] = NEVER
        thread["open_call_count"] = 0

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
        for plane in ("poison", "labels"):
            tile.b.fill(tile.b.offset(tile.member("checks")[plane], address), 0, tile.b.constant(I64, size))
