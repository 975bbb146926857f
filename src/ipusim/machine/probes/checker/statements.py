"""Checks that an `asm` statement leaves the registers that it does not declare as they were."""

from collections.abc import Sequence

from ipusim.arch.registers import WRITABLE
from ipusim.isa import Form
from ipusim.machine.core.cpu import Arg
from ipusim.machine.core.passes import Pass, Voucher
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.probes.checker.probe import Checker
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.probe_records import FIRST_AUX_BIT, Problem


class StatementChecker(Checker):
    """It looks at each instruction's site, so it serves only programs that have a suspect statement."""

    def voucher_for(self, one: Pass) -> Voucher | None:
        return None

    def _values(self) -> dict[int, Value]:
        """By the register's bit."""
        files = {"m": 0, "a": FIRST_AUX_BIT} if self.cpu.is_worker else {"m": 0}
        return {
            first + number: self.cpu.peek_register(file, self.b.constant(I32, number), 1).view(I32)
            for file, first in files.items()
            for number in range(WRITABLE[file])
        }

    def begin(self, form: Form, args: Sequence[Arg]) -> None:
        cpu = self.cpu
        super().begin(form, args)
        if cpu.second_half.known == 1:
            return
        self.b.history = None
        statement = self._thread.member("statement")
        values = self._values()
        with self.b.when(statement["end"].eq(cpu.pc) & ~cpu.second_half, likely=False):
            changes = (statement["values", bit].ne(value).to(I32) << bit for bit, value in values.items())
            changed = sum(changes, cpu.pc.like(0)) & statement["kept"]
            with self.b.when(changed.ne(0)):
                self._checks["problem"] = Problem.UNDECLARED_REGISTER
                self._checks["label"] = changed
                self._checks.member("details")["pc"] = statement["start"]
                cpu.require((self._site["flags"] & 1 << Problem.UNDECLARED_REGISTER).ne(0), Fault.CHECK)
            statement["end"] = 0
        site = self._site
        # A statement may loop back to its own start.
        with self.b.when(
            site["statement_end"].ne(0) & statement["end"].ne(site["statement_end"]) & ~cpu.second_half,
            likely=False,
        ):
            statement["start"] = cpu.pc
            statement["end"] = site["statement_end"]
            statement["kept"] = site["statement_keeps"]
            for bit, value in values.items():
                statement["values", bit] = value
        self.b.history = self._derivation.history
