"""The profiler's counts.

Workers count only where control jumps: one less from there on, one more from the target on. A running sum on
the host then gives each instruction's count. The supervisor's stalls vary, so it counts every instruction.
"""

from ipusim.arch import timing
from ipusim.arch.registers import STACK_POINTER, VERTEX_BASE
from ipusim.isa import Kind
from ipusim.machine.core.cpu import is_executable
from ipusim.machine.core.probe import Probe, code_row
from ipusim.machine.host.ir import I1, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.records import RETURN_ADDRESS, SUPERVISOR


def _tally(journal: Journal, row: Value) -> Record:
    """To be written."""
    counts = journal.tile.member("counts")
    journal.preserve("tallies", counts["tallies"], row * probe_records.TALLY.itemsize)
    return counts.row("tallies", probe_records.TALLY, row)


def _charge_supervisor(journal: Journal, clock: Value) -> None:
    """Its last instruction took until now, any waiting included."""
    counts = journal.tile.member("counts")
    _tally(journal, counts["last_row"])["supervisor_cycles"] += clock - counts["last_clock"]
    counts["last_clock"] = clock


def _open_span(tile: Record, context: Value | int, start: Value, state: Value) -> None:
    span = tile.member("counts").member(("open_spans", context))
    span["start"] = start
    span["state"] = state
    span["context"] = context


def _supervisor_vertex(tile: Record) -> Value:
    """The state of the one that is running, or zero."""
    return tile.member("counts").member(("open_spans", SUPERVISOR))["state"]


class Counter(Probe):
    record = "counts"
    table_bytes = 1800 << 10
    can_be_undone = True

    def _enter(self, pc: Value, times: Value | int) -> None:
        _tally(self.cpu.journal, code_row(pc))["entered"] += times

    def _close_span(self, end: Value, closes: Value) -> None:
        counts = self.tile.member("counts")
        self.cpu.require(counts["span_count"].lt(probe_records.MAX_SPANS) | ~closes, Fault.SPANS_FULL)

        def close() -> None:
            with self.b.when(closes):
                opened = counts.member(("open_spans", self.cpu.index))
                span = counts.row("spans", probe_records.SPAN, counts["span_count"])
                for name in ("start", "state", "context"):
                    span[name] = opened[name]
                span["end"] = end
                counts["span_count"] += 1
                opened["state"] = 0

        self.cpu.defer(close)

    def branching(self, target: Value, condition: Value) -> None:
        if not self.cpu.is_worker:
            if Kind.INDIRECT in self.form.kinds:
                self._cross_launcher(target)
            return
        after = self.cpu.next_pc

        def count() -> None:
            with self.b.when(condition):
                self._enter(after, -1)
                self._enter(target, 1)

        self.cpu.defer(count)

    def _cross_launcher(self, target: Value) -> None:
        """A supervisor vertex runs from the launcher's jump to it until it returns, to there or past it."""
        cpu = self.cpu
        counts = self.tile.member("counts")
        here, there = ((pc - counts["launcher", 0]).lt(counts["launcher", 1]) for pc in (cpu.pc, target))
        clock = cpu.clock
        state = cpu.peek_register("m", target.like(0), 1)
        supervising = _supervisor_vertex(self.tile).ne(0)
        self._close_span(clock, supervising & (there | target.eq(RETURN_ADDRESS)))

        def open() -> None:
            with self.b.when(here & ~there & is_executable(target)):
                _open_span(self.tile, SUPERVISOR, clock, state)

        cpu.defer(open)

    def register_written(self, file: str, number: Value, value: Value) -> None:
        if file == "m" and value.type.lanes == 1 and number.known in (None, STACK_POINTER):
            counts = self.tile.member("counts")
            index = self.cpu.index
            with self.b.when(number.eq(STACK_POINTER)):
                depth = counts["stack_tops", index] - value
                with self.b.when(depth.le(counts["stack_sizes", index])):
                    counts["stack_depths", index] = counts["stack_depths", index].max(depth)

    def end(self) -> None:
        cpu = self.cpu
        row = code_row(cpu.pc)
        after = cpu.next_pc
        extra = (cpu.duration - timing.SLOT).to(I64)
        if not cpu.is_worker:
            clock = cpu.clock
            cpu.defer(lambda: self._supervise(row, clock))
        elif Kind.EXIT in self.form.kinds:
            self._close_span(cpu.clock + timing.SLOT, self.b.constant(I1, 1))
            cpu.defer(lambda: self._enter(after, -1))
        elif Kind.REPEAT in self.form.kinds:
            more = (cpu["REPEAT_COUNT"].max(1) - 1).to(I64)
            end = cpu["REPEAT_END"]
            cpu.defer(lambda: self._enter(after, more))
            cpu.defer(lambda: self._enter(end, -more))
        elif extra.known != 0:

            def charge() -> None:
                _tally(cpu.journal, row)["extra_cycles"] += extra

            cpu.defer(charge)

    def _supervise(self, row: Value, clock: Value) -> None:
        _charge_supervisor(self.cpu.journal, clock)
        self.tile.member("counts")["last_row"] = row
        _tally(self.cpu.journal, row)["supervised"] += 1

    @staticmethod
    def step_began(tile: Record, cycle: Value) -> None:
        tile.member("counts")["last_clock"] = cycle

    @staticmethod
    def launched(tile: Record, worker: Record) -> None:
        _tally(Journal(tile), code_row(worker["pc"]))["entered"] += 1
        # What a supervisor vertex starts belongs to that vertex.
        owner = _supervisor_vertex(tile)
        _open_span(tile, worker["WSR"], worker["clock"], owner.ne(0).select(owner, worker["m", VERTEX_BASE]))

    @staticmethod
    def joined(tile: Record, cycle: Value) -> None:
        _charge_supervisor(Journal(tile), cycle)
