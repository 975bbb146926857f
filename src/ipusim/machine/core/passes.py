"""One pass of a counted loop, as translated code describes it to a probe that can check many at once."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from ipusim.isa import Instruction
from ipusim.machine.host.builder import Operation
from ipusim.machine.host.ir import Value


class PackedAddress(NamedTuple):
    pair: int
    which: int


Place = tuple[str, int] | PackedAddress  # The first is a file and a register.


class Stream(NamedTuple):
    """A load or store whose address moves by a fixed step."""

    address: Value
    step: Value
    size: int
    stored: Value | None
    pc: int
    cycle: int  # From the start of the pass.


class Pass(NamedTuple):
    issues: Sequence[Sequence[Instruction]]
    cycles: int
    streams: Sequence[Stream]  # It makes no other access.
    history: Mapping[str, Operation]
    state: Mapping[Place, tuple[Value, Value]]  # Before it and after it.
    steady: Collection[Place]  # Those that move by a fixed step.
    fields: Collection[str]  # That it reads or writes.


class Voucher(Protocol):
    """Generates the checks of the passes to come."""

    def are_registers_clean(self) -> Value:
        """If not, it is worth asking again after one pass."""

    def count_usual(self, passes: Value) -> Value:
        """How many of so many may run unwatched."""

    def note(self, passes: Value) -> None:
        """Before those run."""
