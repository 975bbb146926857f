"""Fetches one instruction or bundle and calls its handlers, for both of the interpreter's loops."""

from ipusim.arch.registers import WRITABLE
from ipusim.isa import COISSUE_BIT, Lane
from ipusim.machine.core.cpu import is_executable
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder
from ipusim.machine.host.ir import F32, I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.interpret.handlers import LANE_CODES
from ipusim.machine.state.codes import Outcome, Status, Stop
from ipusim.machine.state.faults import SERVED, Fault
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.records import CHIP, FILE_WORDS, HANDLERS, MEMO_BITS, RETURN_ADDRESS, TILE

_GOLDEN_RATIO = 0x9E3779B1


class Issuer:
    """Part of a function of a chip and a tile that returns a `Stop`."""

    def __init__(self, b: Builder, setup: Setup, context: Record) -> None:
        has_shadows = any(probe.shadows_registers for probe in setup.probes)
        self._aux_words = 3 * FILE_WORDS if has_shadows else WRITABLE["a"]
        self._has_probes = bool(setup.probes)
        self.b = b
        self.chip = Record(b.arguments[0], CHIP)
        self.tile = Record(b.arguments[1], TILE)
        self.context = context
        self._journal = Journal(self.tile)
        self._faulted = b.label()
        self._outcome = b.variable(b.constant(I32, Outcome.NEXT))

    def issue(self) -> Value:
        """Run the context's next instruction or bundle, and give its `Outcome`."""
        b = self.b
        context = self.context
        pc = context["pc"]
        executed = b.label()
        word, handler = self._fetch(pc)
        repeating = context["REPEAT_COUNT"].ne(0)
        with b.when((word & COISSUE_BIT).ne(0) & handler["lane"].ne(LANE_CODES[Lane.SOLO])):
            self._run_bundle(pc, word, handler, repeating)
            b.jump(executed)
        self._fault_if(repeating, Fault.BAD_REPEAT_BODY)
        context["next_pc"] = pc + 4
        self._outcome.set(self._execute(word, handler, context.address("a")))
        b.jump(executed)
        with b.block(self._faulted):
            b.give((self.tile["fault"] - SERVED.start).lt(len(SERVED)).select(Stop.TRAPPED, Stop.FAULTED))
        b.begin(executed)
        context["pc"] = context["next_pc"]
        return self._outcome.get()

    def _fault_if(self, condition: Value, fault: Fault) -> None:
        with self.b.when(condition, likely=False):
            self.tile["fault"] = fault.code
            self.b.jump(self._faulted)

    def _fetch(self, pc: Value) -> tuple[Value, Record]:
        """The word at `pc` and its handler."""
        b = self.b
        with b.when(~is_executable(pc), likely=False):
            self._fault_if(pc.ne(RETURN_ADDRESS), Fault.BAD_PC)
            self.context["status"] = Status.RETURNED
            b.give(Stop.NONE)
        word = b.load(b.offset(self.tile.pointer, pc), I32)
        self._journal.note_load(pc, 4)  # Another context may patch it.
        table = Record(b.offset(self.chip["handlers"], self.context["variant"] * HANDLERS.itemsize), HANDLERS)
        # A memo holds a word below its handler's number plus one, so threads can share it without a lock.
        slot = table.address(("memo", word * _GOLDEN_RATIO >> 32 - MEMO_BITS))
        memo = b.load(slot, I64, volatile=True)
        number = b.variable((memo >> 32).to(I32))
        with b.when(memo.to(I32).ne(word) | number.get().eq(0), likely=False):
            found = b.label()
            with b.each(table["count"]) as index:
                entry = table.member(("entries", index))
                number.set(index + 1)
                b.jump_if((word & entry["mask"]).eq(entry["match"]), found)
            self.tile["word"] = word
            self.context["inside_block"] = 1
            b.give(Stop.UNKNOWN_WORD)
            b.begin(found)
            b.store(slot, word.to(I64) | number.get().to(I64) << 32, volatile=True)
        return word, table.member(("entries", number.get() - 1))

    def _execute(self, word: Value, handler: Record, aux: Value) -> Value:
        outcome = self.b.call(handler["function"], self.tile.pointer, self.context.pointer, word, aux)
        self.b.jump_if(outcome.eq(Outcome.FAULTED), self._faulted, likely=False)
        return outcome

    def _run_bundle(self, pc: Value, word: Value, main: Record, repeating: Value) -> None:
        b = self.b
        context = self.context
        self._fault_if(main["lane"].ne(LANE_CODES[Lane.MAIN]), Fault.BAD_BUNDLE)
        second, aux = self._fetch(pc + 4)
        self._fault_if((second & COISSUE_BIT).eq(0) | aux["lane"].ne(LANE_CODES[Lane.AUX]), Fault.BAD_BUNDLE)
        before = self.tile.address("aux_before")

        def run_main_half() -> Value:
            self._fault_if(repeating & (main["repeats"] & aux["repeats"]).eq(0), Fault.BAD_REPEAT_BODY)
            context["next_pc"] = pc + 8
            start = context["clock"]
            b.store(before, b.load(context.address("a"), F32.times(self._aux_words)))
            outcome = self._execute(word, main, before)
            context["clock"] = start  # The aux half is never the shorter one.
            return outcome

        if self._has_probes:  # One may stop in the aux half and go on. The main half must not run twice.
            with b.when(self.tile["main_half_outcome"].eq(0), likely=True):
                self.tile["main_half_outcome"] = run_main_half() + 1
            self._outcome.set(self._execute(second, aux, before).max(self.tile["main_half_outcome"] - 1))
            self.tile["main_half_outcome"] = 0
        else:
            self._outcome.set(run_main_half().max(self._execute(second, aux, before)))
        with b.when(repeating & context["next_pc"].eq(context["REPEAT_END"])):
            context["REPEAT_COUNT"] -= 1
            again = context["REPEAT_COUNT"].ne(0)
            context["next_pc"] = again.select(context["REPEAT_FIRST"], pc + 8)
            self._outcome.set(again.select(Outcome.BACKWARD, Outcome.FORWARD))
