"""The profiler's counts, by instruction and by the path of calls that has led there.

Workers count only where control jumps: one less from there on, one more from the target on. A running sum on
the host then gives each instruction's count. The supervisor's stalls vary, so it counts every instruction.
"""

from ipusim.arch import timing
from ipusim.arch.registers import LINK_REGISTER, STACK_POINTER, VERTEX_BASE
from ipusim.isa import Kind, Role
from ipusim.machine.core.cpu import is_executable
from ipusim.machine.core.passes import Pass, Voucher
from ipusim.machine.core.probe import Probe
from ipusim.machine.host.builder import Builder
from ipusim.machine.host.ir import I1, I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.probes.call_stack import CallStack, extended
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.probe_records import BY_SUPERVISOR, JUMP, TALLY
from ipusim.machine.state.records import RETURN_ADDRESS, SUPERVISOR

# What an instruction, and the scheduler after it, may evict.
_ROOM = 4 * probe_records.CONTEXTS


def _tally(journal: Journal, path: Value, address: Value) -> Record:
    """To be written. What had its slot goes to a list for the host."""
    b, counts = journal.tile.b, journal.tile.member("counts")
    index = (path >> 40).to(I32) + (address >> 1) & probe_records.TALLY_SLOTS - 1
    journal.preserve("tallies", counts["tallies"], index * TALLY.itemsize)
    slot = counts.row("tallies", TALLY, index)
    is_other = slot["path"].ne(path) | slot["address"].ne(address)
    with b.when(is_other, likely=False):
        b.copy(counts.row("evicted", TALLY, counts["evicted_count"]).pointer, slot.pointer, TALLY.itemsize)
        counts["evicted_count"] += slot["path"].ne(0).to(I32)
        slot["path"] = path
        slot["address"] = address
        slot["runs"] = slot["cycles"] = 0
    return slot


def _charge_supervisor(journal: Journal, clock: Value) -> None:
    """Its last instruction took until now, any waiting included."""
    counts = journal.tile.member("counts")
    _tally(journal, counts["last_path"], counts["last_address"] + BY_SUPERVISOR)["cycles"] += (
        clock - counts["last_clock"]
    )
    counts["last_clock"] = clock


def _open_span(tile: Record, context: Value | int, start: Value, state: Value) -> None:
    span = tile.member("counts").member(("open_spans", context))
    span["start"] = start
    span["state"] = state
    span["context"] = context
    span["path"] = tile.member("counts")["paths", context]


def _supervisor_vertex(tile: Record) -> Value:
    """The state of the one that is running, or zero."""
    return tile.member("counts").member(("open_spans", SUPERVISOR))["state"]


class _NothingToCount:
    """The voucher for a `rpt` loop, whose passes are counted as it begins."""

    def __init__(self, b: Builder) -> None:
        self._b = b

    def are_registers_clean(self) -> Value:
        return self._b.constant(I1, 1)

    def count_usual(self, passes: Value) -> Value:
        return passes

    def note(self, passes: Value) -> None: ...


class Counter(Probe):
    record = "counts"
    table_bytes = 512 << 10
    can_be_undone = True

    @property
    def _path(self) -> Value:
        return self.tile.member("counts")["paths", self.cpu.index]

    def _enter(self, pc: Value, times: Value | int) -> None:
        _tally(self.cpu.journal, self._path, pc)["runs"] += times

    def _require_room(self) -> None:
        evicted = self.tile.member("counts")["evicted_count"]
        self.cpu.require(evicted.lt(probe_records.MAX_EVICTED - _ROOM), Fault.SPANS_FULL)

    def voucher_for(self, one: Pass) -> Voucher | None:
        halves = [half for issue in one.issues for half in issue]
        moves_stack = any(
            ("m", STACK_POINTER) in half.registers(Role.WRITTEN | Role.STEPPED) for half in halves
        )
        is_plain = all(half.form.may_repeat for half in halves) and one.cycles == timing.SLOT * len(
            one.issues
        )
        return _NothingToCount(self.b) if is_plain and not moves_stack else None

    def _close_span(self, end: Value, closes: Value) -> None:
        counts = self.tile.member("counts")
        self.cpu.require(counts["span_count"].lt(probe_records.MAX_SPANS) | ~closes, Fault.SPANS_FULL)

        def close() -> None:
            with self.b.when(closes):
                opened = counts.member(("open_spans", self.cpu.index))
                span = counts.row("spans", probe_records.SPAN, counts["span_count"])
                for name in ("start", "path", "state", "context"):
                    span[name] = opened[name]
                span["end"] = end
                counts["span_count"] += 1
                opened["state"] = 0

        self.cpu.defer(close)

    def branching(self, target: Value, condition: Value) -> None:
        cpu, kinds = self.cpu, self.form.kinds
        after = cpu.next_pc
        stack = CallStack(cpu.journal, cpu.index)
        link = cpu.peek_register("m", target.like(LINK_REGISTER), 1) if Kind.INDIRECT in kinds else None

        def follow() -> None:
            if link is not None:
                stack.jump(target, after, link.eq(after))
            elif Kind.CALL in kinds:
                stack.call(after)

        def count() -> None:
            with self.b.when(condition):
                if kinds & (Kind.CALL | Kind.INDIRECT):
                    self._enter(after, -1)
                    follow()
                    self._enter(target, 1)
                else:
                    jumps = _tally(cpu.journal, self._path, after + JUMP)
                    jumps["runs"] += 1
                    jumps["cycles"] = target.to(I64)

        if cpu.is_worker:
            self._require_room()
            cpu.defer(count)
            return
        cpu.defer(follow)
        if link is not None:
            self._cross_launcher(target)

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
            stack = CallStack(cpu.journal, SUPERVISOR)
            with self.b.when(there):
                stack.begin(counts["step_path"])
            with self.b.when(here & ~there & is_executable(target)):
                stack.begin(extended(counts["step_path"], target))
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
        pc, after = cpu.pc, cpu.next_pc
        extra = (cpu.duration - timing.SLOT).to(I64)
        if cpu.is_worker and extra.known == 0 and not self.form.kinds & (Kind.EXIT | Kind.REPEAT):
            return
        self._require_room()
        path = self._path  # Before a call or a return changes it.
        if not cpu.is_worker:
            clock = cpu.clock
            cpu.defer(lambda: self._supervise(path, pc, clock))
        elif Kind.EXIT in self.form.kinds:
            self._close_span(cpu.clock + timing.SLOT, self.b.constant(I1, 1))
            cpu.defer(lambda: self._enter(after, -1))
        elif Kind.REPEAT in self.form.kinds:
            more = (cpu["REPEAT_COUNT"].max(1) - 1).to(I64)
            end = cpu["REPEAT_END"]
            cpu.defer(lambda: self._enter(after, more))
            cpu.defer(lambda: self._enter(end, -more))
        else:

            def charge() -> None:
                with self.b.when(extra.ne(0)):
                    _tally(cpu.journal, path, pc)["cycles"] += extra

            cpu.defer(charge)

    def _supervise(self, path: Value, pc: Value, clock: Value) -> None:
        _charge_supervisor(self.cpu.journal, clock)
        counts = self.tile.member("counts")
        counts["last_path"] = path
        counts["last_address"] = pc
        _tally(self.cpu.journal, path, pc + BY_SUPERVISOR)["runs"] += 1

    @staticmethod
    def step_began(tile: Record, cycle: Value) -> None:
        counts = tile.member("counts")
        counts["last_clock"] = cycle
        counts["last_path"] = counts["step_path"]
        counts["last_address"] = counts["launcher", 0]
        CallStack(Journal(tile), SUPERVISOR).begin(counts["step_path"])

    @staticmethod
    def launched(tile: Record, worker: Record) -> None:
        counts, journal = tile.member("counts"), Journal(tile)
        # What a supervisor vertex starts belongs to that vertex.
        owner = counts.member(("open_spans", SUPERVISOR))
        is_owned = owner["state"].ne(0)
        path = is_owned.select(owner["path"], extended(counts["step_path"], worker["pc"]))
        CallStack(journal, worker["WSR"]).begin(path)
        _tally(journal, path, worker["pc"])["runs"] += 1
        _open_span(
            tile, worker["WSR"], worker["clock"], is_owned.select(owner["state"], worker["m", VERTEX_BASE])
        )

    @staticmethod
    def joined(tile: Record, cycle: Value) -> None:
        _charge_supervisor(Journal(tile), cycle)
