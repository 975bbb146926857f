"""Tools that watch a run from inside the generated code: the sanitizer, the profiler and the debugger.

A probe sees what an instruction's definition does, and adds code of its own. It may `require`, which calls on
the host and then tries the instruction again, so whatever cannot be done twice it must `defer`. It changes
neither bits nor cycles.

Instructions that run in a window may be undone. The probe's record is then put back, and so is each line of
its tables that it has asked the journal to `preserve`.
"""

from collections.abc import Sequence
from typing import ClassVar

from ipusim.arch import memory
from ipusim.isa import Form
from ipusim.machine.core.cpu import Arg, Cpu, Observer
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.host.structures import Record


def code_row(pc: Value) -> Value:
    """The index of an instruction in a table with a row for each word of executable memory."""
    return pc - memory.BASE >> 2


class Probe(Observer):
    """One is made for each handler and each translated region."""

    record: ClassVar[str]  # The field of `TILE` that holds its state.
    table_bytes = 0  # The address space that its tool attaches to a tile, rounded up for messages.
    shadows_registers = False  # Whether it keeps something in the shadows of a `CONTEXT`'s registers.
    can_be_undone = False  # If not, contexts that run together always do so in lock-step.
    looks_for_races = False

    form: Form
    args: Sequence[Arg]

    def __init__(self, cpu: Cpu) -> None:
        self.cpu = cpu
        self.b = cpu.b
        self.tile = cpu.tile

    @property
    def pc(self) -> Value:
        """Of the instruction at hand, also if it is the second half of a bundle."""
        return self.cpu.pc + self.cpu.second_half.to(I32) * 4

    def begin(self, form: Form, args: Sequence[Arg]) -> None:
        self.form = form
        self.args = args

    # In the scheduler

    @staticmethod
    def step_began(tile: Record, cycle: Value) -> None: ...

    @staticmethod
    def step_ended(tile: Record, chip: Record) -> None:
        """It may be told more than once."""

    @staticmethod
    def launched(tile: Record, worker: Record) -> None: ...

    @staticmethod
    def joined(tile: Record, cycle: Value) -> None:
        """The supervisor has waited for all workers."""

    # In the fabric

    @staticmethod
    def word_sent(bus_owner: Record, cycle: Value, address: Value, sender: Value) -> None: ...

    @staticmethod
    def mux_switched(tile: Record, cycle: Value) -> None: ...

    @staticmethod
    def word_heard(tile: Record, sent: Value) -> None: ...

    @staticmethod
    def item_received(tile: Record, cycle: Value, address: Value, size: int) -> None: ...
