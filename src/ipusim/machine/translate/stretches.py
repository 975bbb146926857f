"""Passes of a counted loop that run with no look at the deadline, their streams checked beforehand."""

from ipusim.arch import floating_point as fp
from ipusim.machine.core.cpu import Cpu
from ipusim.machine.core.passes import PackedAddress, Voucher
from ipusim.machine.host.builder import Variable
from ipusim.machine.host.ir import I32, I64, Value
from ipusim.machine.semantics.paced import Packed, unpack
from ipusim.machine.translate.loops import CountedLoop, Rehearsal
from ipusim.machine.translate.registers import HostRegisters
from ipusim.machine.translate.widening import Widening

_FEWEST_PASSES = 6  # That repay the checks.
_FEWEST_BATCHES = 3


class Stretch:
    """The code from here to `repeat` is the body of a host loop."""

    def __init__(
        self,
        cpu: Cpu,
        registers: HostRegisters,
        budget: Variable,
        loop: CountedLoop,
        rehearsal: Rehearsal,
        one_by_one: str,
        voucher: Voucher | None,
    ) -> None:
        """`one_by_one` is the label of the same loop with checks in each pass."""
        b = self._b = cpu.b
        self._registers = registers
        self._budget = budget
        self._counter = loop.counter
        self._cost = rehearsal.cycles_of_pass
        further = registers[loop.counter] - loop.counted
        b.jump_if(further.lt(_FEWEST_PASSES - 1), one_by_one)
        affordable = budget.get().apply("smax", 0).min(1 << 30).to(I32) // self._cost
        passes = further.min(affordable) + 1
        b.jump_if(~rehearsal.streams.hold(cpu.tile, passes), one_by_one, likely=False)
        if voucher:
            passes = voucher.count_usual(passes.min(further))
            b.jump_if(passes.eq(0), one_by_one)
            voucher.note(passes)

        self.is_access_covered = iter(rehearsal.streams.covers_access)
        self.is_pair_covered = iter(rehearsal.streams.covers_pair)
        self._last_counter = registers[loop.counter] - passes
        self._last_budget = budget.get() - passes.to(I64) * self._cost
        self._left = b.variable(passes)  # With the one at hand.
        self._addresses = {
            PackedAddress(pair, which): b.variable(address)
            for pair in loop.packed_pairs
            for which, address in enumerate(unpack(registers.read("m", pair, 2)))
        }
        if (widening := Widening(cpu, rehearsal)).is_possible:
            self._run_batches(cpu, widening, rehearsal, passes)
        self._label = b.label()
        b.begin(self._label)
        registers.forget()
        self.keep_count()
        for pair in loop.packed_pairs:
            registers.write(
                "m", pair, Packed(*(self._addresses[PackedAddress(pair, which)].get() for which in range(3)))
            )

    def _run_batches(self, cpu: Cpu, widening: Widening, rehearsal: Rehearsal, passes: Value) -> None:
        """They leave dead registers stale. With no trap enabled, the next pass is sure to set them."""
        cannot_trap = (cpu.context["FP_CTL"] & fp.EXCEPTIONS).eq(0)
        with (
            self._b.when(passes.gt(_FEWEST_BATCHES * widening.width) & cannot_trap),
            self._b.when(widening.is_safe()),
        ):
            done, afterwards = widening.run(passes)
            self._left.set(passes - done)
            for place, (before, after) in rehearsal.state.items():
                if before.text == after.text or (value := afterwards(before)) is None:
                    continue
                if isinstance(place, PackedAddress):
                    self._addresses[place].set(value)
                else:
                    self._registers[place] = value
            self._registers.commit()

    def keep_count(self, left: Value | None = None) -> None:
        """Set the counter and the budget as at the start of a pass. Each way out does, to spare the loop."""
        left = self._left.get() if left is None else left
        self._registers[self._counter] = self._last_counter + left
        self._registers.commit()
        self._budget.set(self._last_budget + left.to(I64) * self._cost)

    def repeat(self) -> None:
        """What follows is the end of the last pass."""
        registers = self._registers
        for (pair, which), variable in self._addresses.items():
            variable.set(unpack(registers.read("m", pair, 2))[which])
        self._left.set(self._left.get() - 1)
        self._b.jump_if(self._left.get().ne(0), self._label, likely=True)
        counter = registers[self._counter]
        self.keep_count(counter.like(1))
        registers[self._counter] = counter
