"""What an instruction's definition can do. The interpreter and the translator each implement it.

An instruction reads the state from before it, and its writes take effect together at its end. That gives
bundles their meaning, and leaves the state untouched when an instruction faults.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ipusim.arch import memory, timing
from ipusim.isa import Form, Operand
from ipusim.machine.core import stalls
from ipusim.machine.core.passes import Pass, Voucher
from ipusim.machine.host.builder import Builder
from ipusim.machine.host.ir import F32, I1, I16, I32, I64, Number, Type, Value
from ipusim.machine.host.structures import Record, type_of
from ipusim.machine.state.codes import Status, Variant
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.records import CONTEXT, RETURN_ADDRESS, SUPERVISOR, TILE

REGISTER_TYPES = {"m": I32, "a": F32}


@dataclass(frozen=True)
class Arg:
    """An operand of the instruction being generated."""

    cpu: "Cpu"
    operand: Operand
    number: Value  # The register's number, or the immediate.

    @property
    def value(self) -> Value:
        """As 32-bit integers: one, or a lane for each register of a group."""
        return self.read(I32)

    def read(self, element: Type, lanes: int = 1) -> Value:
        """As lanes of `element`. A broadcast operand is repeated to fill `lanes`."""
        operand = self.operand
        if not operand.file:
            return self.number.view(element)
        value = self.cpu.read_register(operand.file, self.number, operand.count)
        if operand.broadcast in ("BL", "BU"):
            half = value.view(I16)[int(operand.broadcast == "BU")]
            return half.repeat(max(2, lanes * element.bits // 16)).view(element)
        return (value.repeat(lanes) if operand.broadcast else value).view(element)

    def write(self, value: Value) -> None:
        assert value.type.size == 4 * self.operand.count, f"{value.type} does not fill {self.operand.kind}"
        self.cpu.write_register(self.operand.file, self.number, value)

    @property
    def constant(self) -> int:
        """The immediate as a Python number. The definition must list the operand as `static`."""
        assert self.number.known is not None
        return self.number.known


@dataclass
class Branch:
    target: Value
    condition: Value
    countdown: tuple[Value, Value] | None = None  # A main register, and its value if this is taken. Else 0.


class Observer:
    """Hears what the definition of an instruction does, while its code is being generated."""

    def begin_block(self) -> None:
        """What follows can be reached from elsewhere."""

    def begin(self, form: Form, args: Sequence[Arg]) -> None: ...

    def register_read(self, file: str, number: Value, value: Value) -> None: ...

    def register_written(self, file: str, number: Value, value: Value) -> None: ...

    def field_read(self, name: str, value: Value) -> None: ...

    def addressing(self, address: Value) -> None:
        """Before the chip's own checks of a load or store."""

    def loaded(self, address: Value, value: Value) -> None: ...

    def storing(self, address: Value, value: Value) -> None: ...

    def branching(self, target: Value, condition: Value) -> None: ...

    def end(self) -> None: ...

    def voucher_for(self, one: Pass) -> Voucher | None:
        """None if it must hear every pass of this loop."""
        return None


class Cpu(ABC):
    """One context, as seen by the instruction being generated. `cpu["FP_CTL"]` is a field of `CONTEXT`."""

    pc: Value
    next_pc: Value  # After this instruction, or after its bundle.
    second_half: Value  # Whether this is the aux half of a bundle, whose `pc` is that of the main half.
    speculates = False  # Whether `expect` may be used to leave rare cases to the interpreter.

    def __init__(
        self, b: Builder, arch: str, variant: Variant, probes: Sequence[Callable[["Cpu"], Observer]]
    ) -> None:
        self.b = b
        self.arch = arch
        self.variant = variant.of_context
        self.is_worker = variant.is_worker
        self.tile = Record(b.arguments[0], TILE)
        self.context = Record(b.arguments[1], CONTEXT)
        self.journal = Journal(self.tile, self._is_tentative(variant))
        self.probes = [probe(self) for probe in probes]
        self.begin_issue()

    def _is_tentative(self, variant: Variant) -> Value | None:
        """Whether the code runs in a window, if that is known already."""
        return None

    def begin_issue(self) -> None:
        self.register_writes: list[tuple[str, Value, Value]] = []
        self.field_writes: dict[str, Value] = {}
        self.effects: list[Callable[[], None]] = []
        self.taken: Branch | None = None
        self.ends_block = False
        self.duration = self.b.constant(I32, 0)
        # The registers that a supervisor's instruction reads and writes, as `stalls` takes them.
        self._sources = self._results = self.b.constant(I64, 0)

    def issue(self, form: Form, define: Callable[..., None], numbers: Sequence[Value]) -> None:
        """Generate one instruction: the whole issue, or half of a bundle."""
        if self.is_worker:
            self.duration = self.duration.max(timing.SLOT * timing.SLOTS.get(form.mnemonic, 1))
        else:
            self.duration = self.duration.like(timing.SUPERVISOR_CYCLES.get(form.mnemonic, 1))
        args = [Arg(self, operand, n) for operand, n in zip(form.operands, numbers, strict=True)]
        for probe in self.probes:
            probe.begin(form, args)
        define(self, *args)
        for probe in self.probes:
            probe.end()

    def cycles(self, taken: Value) -> tuple[Value, Value | None]:
        """How long the issue takes, and the supervisor's results still in flight after it."""
        if self.is_worker:
            return self.duration, None
        duration = taken.select(timing.TAKEN_BRANCH, self.duration)
        return stalls.advance(self.peek_field("unready"), self._sources, self._results, duration)

    # Registers and other state

    def read_register(self, file: str, number: Value, count: int = 1) -> Value:
        if not self.is_worker:
            self._sources |= stalls.register_bit(number)
        value = self.peek_register(file, number, count)
        for probe in self.probes:
            probe.register_read(file, number, value)
        return value

    def write_register(self, file: str, number: Value, value: Value) -> None:
        if not self.is_worker:
            self._results |= stalls.register_bit(number)
        self.register_writes.append((file, number, value.view(REGISTER_TYPES[file])))
        for probe in self.probes:
            probe.register_written(*self.register_writes[-1])

    def register_file(self, file: str) -> Value:
        """Where to read the shadows of a file, which follow its registers in memory."""
        return self.context.address(file)

    def __getitem__(self, name: str) -> Value:
        """Unlike a register, a field shows what this instruction has already written to it."""
        if name in self.field_writes:
            return self.field_writes[name]
        value = self.peek_field(name)
        for probe in self.probes:
            probe.field_read(name, value)
        return value

    def __setitem__(self, name: str, value: Number) -> None:
        self.field_writes[name] = (
            value if isinstance(value, Value) else self.b.constant(field_type(name), value)
        )

    @property
    def index(self) -> Value:
        """The number of this context."""
        return self.context["WSR"] if self.is_worker else self.b.constant(I32, SUPERVISOR)

    @property
    def supervisor(self) -> Record:
        """The supervisor's context, for settings that hold across the tile."""
        return self.tile.member(("contexts", SUPERVISOR))

    def defer(self, effect: Callable[[], None]) -> None:
        """Generate a write to anything but this context once the instruction cannot fault any more."""
        self.effects.append(effect)

    def defer_write(self, record: Record, name: str, value: Value) -> None:
        def write() -> None:
            record[name] = value

        self.defer(write)

    def require_turn(self, condition: Value | None = None) -> None:
        """For what others can see besides memory. No window notes it, so it must happen in lock-step."""
        is_open = self.journal.is_open
        if is_open.known != 0:
            self.require(~(is_open if condition is None else is_open & condition), Fault.OUT_OF_TURN)

    # Memory

    def load(self, address: Value, type: Type) -> Value:
        value = self._fetch(self._probed_reach(address, type.size, False), address, type)
        self._note_load(address, type.size)
        for probe in self.probes:
            probe.loaded(address, value)
        return value

    def _fetch(self, pointer: Value, address: Value, type: Type) -> Value:
        return self.b.load(pointer, type, volatile=True)

    def store(self, address: Value, value: Value) -> None:
        pointer = self._probed_reach(address, value.type.size, True)
        for probe in self.probes:
            probe.storing(address, value)

        def store() -> None:
            self._note_store(address, value.type.size)
            self.b.store(pointer, value, volatile=True)

        self.defer(store)

    def _note_load(self, address: Value, size: int) -> None:
        self.journal.note_load(address, size)

    def _note_store(self, address: Value, size: int) -> None:
        self.journal.note_store(address, size)

    def _probed_reach(self, address: Value, size: int, stores: bool) -> Value:
        for probe in self.probes:
            probe.addressing(address)
        if not self.is_worker:
            self.tile["supervisor_accessed"] = 1
        return self.reach(address, size, stores)

    def check_access(self, address: Value, size: int) -> None:
        self.reach(address, size)

    def require_other_bank(self, address: Value, other: Value) -> None:
        """A bank is 16 KiB in region 0, and every other 64-bit word of 32 KiB in region 1."""
        bank_bits = address.lt(memory.INTERLEAVED_BASE).select(-memory.BANK_SIZE, -2 * memory.BANK_SIZE | 8)
        self.require(((address ^ other) & bank_bits).ne(0), Fault.BANK_CONFLICT, address)

    @abstractmethod
    def reach(self, address: Value, size: int, stores: bool = False) -> Value:
        """The host pointer for an access, which faults unless it is aligned and inside memory."""

    # Control

    def branch(self, target: Value, condition: Value | None = None) -> None:
        condition = self.b.constant(I1, 1) if condition is None else condition
        for probe in self.probes:
            probe.branching(target, condition)
        valid = is_executable(target)
        if not self.is_worker:
            valid |= target.eq(RETURN_ADDRESS)
        if valid.known != 1:
            self.require(valid | ~condition, Fault.BAD_TARGET, target)
        self.taken = Branch(target, condition)

    def request(self, status: Status) -> None:
        """Hand the context to the scheduler. Its definition must say `yields` or `interpreted`."""
        self["status"] = status
        self.ends_block = True

    def fault(self, fault: Fault) -> None:
        self.require(self.b.constant(I1, 0), fault)

    @abstractmethod
    def require(self, condition: Value, fault: Fault, address: Value | None = None) -> None:
        """Fault unless `condition` holds."""

    def expect(self, condition: Value) -> None:
        """Where the cpu `speculates`: what follows need only be right if `condition` holds in every lane."""
        raise NotImplementedError

    def expect_finite(self, result: Value, sources: Sequence[Value]) -> None:
        """As `expect`, for a float that cannot be finite unless all `sources` are."""
        raise NotImplementedError

    @property
    @abstractmethod
    def clock(self) -> Value:
        """The cycle in which this instruction issues."""

    @abstractmethod
    def peek_register(self, file: str, number: Value, count: int) -> Value:
        """Read without a stall, and unseen by the probes."""

    @abstractmethod
    def peek_field(self, name: str) -> Value:
        """A field as it was before this instruction."""


def field_type(name: str) -> Type:
    return type_of(CONTEXT[name])


def is_executable(address: Value) -> Value:
    return (address - memory.BASE).rotate_right(2).lt(len(memory.REGIONS[0]) // 4)
