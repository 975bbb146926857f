"""Checks that a hand-written routine gives its caller back the callee-saved registers.

Only calls from compiled code and from the launcher count: among themselves, assembly routines may agree on
any convention.
"""

from collections.abc import Callable

from ipusim.arch.registers import LINK_REGISTER
from ipusim.isa import Form, Kind
from ipusim.machine.core.cpu import Cpu, is_executable
from ipusim.machine.core.probe import code_row
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state import probe_records
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.probe_records import CALLEE_SAVED, MAX_OPEN_CALLS, SAVED_FOR_LAUNCHER, Problem, Site


class Jump:
    """One unconditional branch, which may enter a routine or return from one."""

    def __init__(
        self,
        cpu: Cpu,
        form: Form,
        site: Record,
        thread: Record,
        target: Value,
        poison_of: Callable[[str, Value], Value],
    ) -> None:
        self._cpu = cpu
        self._form = form
        self._site = site
        self._target = target
        self._checks = cpu.tile.member("checks")
        self._thread = thread
        self._count = self._thread["open_call_count"]
        self._kept = [
            (slot, self._register(file, number), poison_of(file, target.like(number)))
            for slot, (file, number) in enumerate(CALLEE_SAVED)
            if file == "m" or cpu.is_worker
        ]

    @property
    def _innermost(self) -> Record:
        return self._thread.member(("open_calls", self._count - 1))

    def _register(self, file: str, number: int) -> Value:
        return self._cpu.peek_register(file, self._target.like(number), 1).view(I32)

    def _is_awaited(self, address: Value) -> Value:
        found = self._cpu.b.variable(self._count.ne(0))
        with self._cpu.b.when(found.get(), likely=False):
            found.set(self._innermost["return_address"].eq(address))
        return found.get()

    def check(self) -> None:
        cpu = self._cpu
        if Kind.INDIRECT in self._form.kinds:
            returns = self._is_awaited(self._target)
            with cpu.b.when(returns, likely=False):
                self._compare()
            cpu.defer(lambda: self._close(returns))
        link = cpu.next_pc if Kind.CALL in self._form.kinds else self._register("m", LINK_REGISTER)
        cpu.defer(lambda: self._open(link))

    def _compare(self) -> None:
        call = self._innermost
        changed = self._target.like(0)
        for slot, value, poison in self._kept:
            # A register that held junk may be given the very same bits.
            was_set = call["poison", slot].ne(0) & poison.eq(0)
            changed |= (call["values", slot].ne(value) | was_set).select(1 << slot, 0)
        changed &= call["relied_on"]
        with self._cpu.b.when(changed.ne(0), likely=False):
            self._checks["problem"] = Problem.CHANGED_REGISTER
            self._checks["label"] = changed
            self._checks.member("details")["pc"] = call["entry"]
            self._cpu.require((self._site["flags"] & 1 << Problem.CHANGED_REGISTER).ne(0), Fault.CHECK)

    def _close(self, returns: Value) -> None:
        with self._cpu.b.when(returns, likely=False):
            self._thread["open_call_count"] = self._count - 1

    def _open(self, link: Value) -> None:
        b = self._cpu.b
        row = is_executable(self._target).select(code_row(self._target), 0)
        is_routine = (self._checks.row("sites", probe_records.SITE, row)["flags"] & Site.ROUTINE_ENTRY).ne(0)
        with b.when(is_routine, likely=False):
            relies = (self._site["flags"] & Site.RELIES_ON_CONVENTION).ne(0)
            # A tail call returns for the call that is open already.
            with b.when(relies & ~self._is_awaited(link)):
                depth = self._count % MAX_OPEN_CALLS  # When they run out, the outer calls are forgotten.
                call = self._thread.member(("open_calls", depth))
                call["entry"] = self._target
                call["return_address"] = link
                launches = (self._site["flags"] & Site.LAUNCHES).ne(0)
                for_launcher = sum(1 << CALLEE_SAVED.index(each) for each in SAVED_FOR_LAUNCHER)
                call["relied_on"] = launches.select(link.like(for_launcher), -1)
                for slot, value, poison in self._kept:
                    call["values", slot] = value
                    call["poison", slot] = poison
                self._thread["open_call_count"] = depth + 1
