"""The debugger's share of each instruction: breakpoints, watchpoints, and a ring of what has run.

An instruction is known by its context and its clock, which are the same in every replay.
"""

from collections.abc import Sequence

from ipusim.isa import Form
from ipusim.machine.core.cpu import Arg
from ipusim.machine.core.probe import Probe, code_row
from ipusim.machine.host.ir import I8, I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.probe_records import CONTEXTS, Access

FABRIC = CONTEXTS  # Stands for a context when the exchange writes a word.


def _fill(
    event: Record, clock: Value, context: Value | int, pc: Value | int, address: Value | int, access: int
) -> None:
    event["clock"] = clock
    event["context"] = context
    event["pc"] = pc
    event["address"] = address
    event["access"] = access


def _is_watched(watch: Record, address: Value, size: int, context: Value) -> Value:
    marks = watch.b.load(watch.b.offset(watch["watchpoints"], address // 4), I8.times(max(size // 4, 1)))
    return (marks >> context.to(I8).repeat(marks.type.lanes) & 1).ne(0).any()


class Watcher(Probe):
    record = "watch"
    table_bytes = 900 << 10

    def begin(self, form: Form, args: Sequence[Arg]) -> None:
        super().begin(form, args)
        b = self.b
        cpu = self.cpu
        watch = self.tile.member("watch")
        self._watch = watch
        self._clock = cpu.clock
        self._index = cpu.index
        self._value = b.constant(I64, 0)
        self._address = b.constant(I32, 0)
        self._access = 0
        self._has_value = 0
        if cpu.second_half.known == 1:
            return
        marks = b.load(b.offset(watch["breakpoints"], code_row(cpu.pc)), I8)
        marked = (marks.to(I32) >> self._index & 1).ne(0)
        due = self._clock.ge(watch["stop_clocks", self._index]) | watch["events"].ge(watch["drain_at"])
        with b.when((marked | due | watch["hits"].gt(watch["hits_seen"])) & ~cpu.second_half, likely=False):
            cpu.require(watch["passed", self._index].eq(self._clock + 1), Fault.WATCH)

    def register_written(self, file: str, number: Value, value: Value) -> None:
        self._note_value(value)

    def _note_value(self, value: Value) -> None:
        words = value.view(I32)
        self._has_value = probe_records.HAS_VALUE
        self._value = words.to(I64) if words.type.lanes == 1 else words[:2].view(I64)

    def loaded(self, address: Value, value: Value) -> None:
        self._address = address
        self._access = Access.READ

    def storing(self, address: Value, value: Value) -> None:
        self._address = address
        self._access = Access.WRITE
        watch = self._watch
        clock = self._clock
        index = self._index
        pc = self.pc

        def note_hit() -> None:
            with self.b.when(_is_watched(watch, address, value.type.size, index), likely=False):
                _fill(watch.member("hit"), clock, index, pc, address, Access.WRITE)
                watch["hits"] += 1

        self._stored = value
        self.cpu.defer(note_hit)

    def end(self) -> None:
        if self._access == Access.WRITE:
            self._note_value(self._stored)
        watch = self._watch
        index = self._index
        value = self._value
        details = self._clock, index, self.pc, self._address, self._access | self._has_value

        def log() -> None:
            with self.b.when((watch["recorded"] >> index & 1).ne(0)):
                event = watch.row("history", probe_records.EVENT, watch["events"] % probe_records.HISTORY)
                _fill(event, *details)
                event["value"] = value
                watch["events"] += 1

        self.cpu.defer(log)

    @staticmethod
    def item_received(tile: Record, cycle: Value, address: Value, size: int) -> None:
        watch = tile.member("watch")
        with tile.b.when(_is_watched(watch, address, size, address.like(FABRIC)), likely=False):
            sender = tile.member("port")["speaker"] - 1
            _fill(watch.member("hit"), cycle, FABRIC, sender, address, Access.WRITE)
            watch["hits"] += 1
