"""The shadows of a context's registers, which follow the registers in memory."""

from collections.abc import Sequence
from enum import IntEnum

from ipusim.arch.registers import FILE_SIZE, VERTEX_BASE, WORKER_BASE, WRITABLE, ZEROS
from ipusim.machine.core.cpu import Cpu
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.probes.checker import stacks
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.probe_records import Origin
from ipusim.machine.state.records import FILE_WORDS, SINK

# The label of what a register holds at the start of a vertex. No load has these rows.
UNSET_REGISTERS = Origin.FOREIGN | 0xFF00
UNSET_ACCUMULATORS = UNSET_REGISTERS + 2 * SINK
ACCUMULATORS = ("sums", "queue")
_ALWAYS_SET = ZEROS | {("m", WORKER_BASE), ("m", VERTEX_BASE)}
_ANY_REGISTER = -1  # Stands for one that is known only at run time.


class Shadow(IntEnum):
    POISON = 0
    LABEL = 1


def shadow_field(file: str, number: Value | int, shadow: int) -> tuple[str, Value | int]:
    """Where a `CONTEXT` keeps it."""
    return f"{file}_shadows", number + shadow * FILE_WORDS


def _key(file: str, number: Value, shadow: int) -> tuple[str, int, int]:
    return file, _ANY_REGISTER if number.known is None else number.known, shadow


class RegisterShadows:
    """They stay in memory, but within a block each is loaded once."""

    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self._cached: dict[tuple[str, int, int], Value] = {}

    def begin_block(self) -> None:
        self._cached = {}

    def get(self, file: str, number: Value, shadow: Shadow) -> Value:
        if (file, number.known) in ZEROS:
            return number.like(0)
        key = _key(file, number, shadow)
        if number.known is None or key not in self._cached:
            b = self._cpu.b
            pointer = b.offset(self._cpu.register_file(file), (number + (1 + shadow) * FILE_WORDS) * 4)
            self._cached[key] = b.load(pointer, I32)
        return self._cached[key]

    def set(self, file: str, number: Value, shadows: Sequence[Value]) -> None:
        index = number.lt(WRITABLE[file]).select(number, SINK)
        for shadow, value in zip(Shadow, shadows, strict=True):
            key = _key(file, index, shadow)
            if index.known is None or key not in self._cached or self._cached[key].text != value.text:
                self._cpu.context[shadow_field(file, index, shadow)] = value
                self._cached[key] = value

    def assume_defined(self, file: str, number: Value) -> None:
        """Translated code has just checked that it is."""
        self._cached[_key(file, number, Shadow.POISON)] = number.like(0)


def spoil_context(journal: Journal, context: Record, index: Value, stack: Record) -> None:
    """Nothing is left that a vertex may rely on. The registers that only `nop` writes stay so for good."""
    checks = journal.tile.member("checks")
    thread = checks.member(("threads", index))
    for file, first_label in (("m", UNSET_REGISTERS), ("a", UNSET_REGISTERS + SINK)):
        unset = {number for number in range(FILE_SIZE) if (file, number) not in _ALWAYS_SET}
        poison = [-1 if number in unset else 0 for number in range(FILE_WORDS)]
        labels = [first_label + number if number in unset else 0 for number in range(FILE_WORDS)]
        context[f"{file}_shadows"] = checks.b.vector(I32, poison + labels)
    thread["sums"] = -1
    thread["queue"] = -1
    thread["accumulator_label"] = UNSET_ACCUMULATORS
    stacks.spoil_written(journal, stack)
