"""The loop that runs one context for a time slice, and enters translated code where there is some."""

from ipusim.arch import memory
from ipusim.arch.registers import WRITABLE
from ipusim.isa import COISSUE_BIT, Lane
from ipusim.machine.core.cpu import is_executable
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import F32, I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.interpret.handlers import LANE_CODES
from ipusim.machine.state import watermark
from ipusim.machine.state.codes import Outcome, Status, Stop
from ipusim.machine.state.faults import SERVED, Fault
from ipusim.machine.state.records import (
    CHIP,
    CODE_WORDS,
    CONTEXT,
    FILE_WORDS,
    HANDLERS,
    MEMO_BITS,
    RETURN_ADDRESS,
    TILE,
)

_GOLDEN_RATIO = 0x9E3779B1


def _define_compare(module: Module) -> Builder:
    """Whether a tile's memory holds the words that a region was translated from."""
    b = Builder(module, "compare", (PTR, PTR, I32))
    chip = Record(b.arguments[0], CHIP)
    tile = Record(b.arguments[1], TILE)
    number = b.arguments[2]
    region = chip.member(("regions", number))
    tile["verdicts", number] = tile["epoch"] * 2
    with b.each(region["count"]) as index:
        pair = b.load(b.offset(region["words"], index * 8), I32.times(2))
        b.give_if(b.load(b.offset(tile.pointer, pair[0]), I32).ne(pair[1]), 0)
    tile["verdicts", number] += 1
    watermark.move(tile, tile["code_end"].max(region["end"]))
    b.give(0)
    return b


class _Interpreter:
    """Returns a `Stop`: none if the context has used its slice or has made a request."""

    def __init__(self, module: Module, setup: Setup) -> None:
        has_shadows = any(probe.shadows_registers for probe in setup.probes)
        self._aux_words = 3 * FILE_WORDS if has_shadows else WRITABLE["a"]
        self._has_probes = bool(setup.probes)
        self.compare = _define_compare(module)
        b = self.b = Builder(module, "interpret", (PTR, PTR, PTR))
        self.chip = Record(b.arguments[0], CHIP)
        self.tile = Record(b.arguments[1], TILE)
        self.context = Record(b.arguments[2], CONTEXT)
        # The labels of the loop's four parts.
        self.block, self.instruction, self.ended, self.faulted = (b.label() for _ in range(4))
        self.outcome = b.variable(b.constant(I32, Outcome.NEXT))

        inside = self.tile["inside_block"]
        self.tile["inside_block"] = 0
        b.jump_if(inside.ne(0), self.instruction, likely=False)
        b.begin(self.block)
        self._start_block()
        b.begin(self.instruction)
        self._run_instruction()
        b.begin(self.ended)
        self._end_block()
        b.begin(self.faulted)
        b.give((self.tile["fault"] - SERVED.start).lt(len(SERVED)).select(Stop.TRAPPED, Stop.FAULTED))

    def _fault_if(self, condition: Value, fault: Fault) -> None:
        with self.b.when(condition, likely=False):
            self.tile["fault"] = fault.code
            self.b.jump(self.faulted)

    def _site(self, pc: Value) -> Record:
        index = self.b.variable(self.context["variant"] * CODE_WORDS + (pc - memory.BASE) // 4)
        shared = self.chip.member(("sites", index.get()))
        partition = shared["partition"]
        with self.b.when(partition.ne(0), likely=False):
            index.set(shared["first_group"] + self.tile["groups", partition].to(I32))
        return self.chip.member(("sites", index.get()))

    def _start_block(self) -> None:
        b = self.b
        context = self.context
        pc = context["pc"]
        b.jump_if(~is_executable(pc), self.instruction, likely=False)
        site = self._site(pc)
        source = context["jumped_from"]
        with b.when(source.ne(0), likely=False):
            context["jumped_from"] = 0
            sources = site["sources"]
            with b.when(~sources.eq(source.repeat(4)).any()):
                site["sources"] = sources.pick([4, 0, 1, 2], source.repeat(4))
        self._enter_translation(site["link"])
        count = site["count"] + 1
        site["count"] = count
        b.give_if(count.gt(site["threshold"].max(self.chip["first_threshold"])), Stop.HOT, likely=False)

    def _enter_translation(self, first: Value) -> None:
        b = self.b
        chip = self.chip
        tile = self.tile
        position = b.variable(first)
        with b.loop() as loop:
            loop.leave_if(position.get().eq(0))
            link = chip.member(("links", position.get()))
            position.set(link["next"])
            number = link["region"]
            with b.when((tile["verdicts", number] >> 1).ne(tile["epoch"] & 0x7FFFFFFF), likely=False):
                b.call(self.compare, chip.pointer, tile.pointer, number)
            with b.when((tile["verdicts", number] & 1).ne(0), likely=True):
                region = chip.member(("regions", number))
                outcome = b.call(region["function"], tile.pointer, self.context.pointer)
                self.outcome.set(outcome)
                # Written once, so that threads do not fight over the cache line.
                with b.when(region["entered"].eq(0) & outcome.le(Outcome.BACKWARD), likely=False):
                    region["entered"] = 1
                b.jump_if(outcome.le(Outcome.BACKWARD), self.ended, likely=True)
                with b.when(outcome.eq(Outcome.BAILED)):
                    region["bails"] += 1
                    b.jump_if(region["bails"].le(region["bail_limit"]), self.instruction)
                    tile["word"] = number
                    tile["inside_block"] = 1
                    b.give(Stop.MISPREDICTED)

    def _fetch(self, pc: Value) -> tuple[Value, Record]:
        """The word at `pc` and its handler."""
        b = self.b
        with b.when(~is_executable(pc), likely=False):
            self._fault_if(pc.ne(RETURN_ADDRESS), Fault.BAD_PC)
            self.context["status"] = Status.RETURNED
            b.give(Stop.NONE)
        word = b.load(b.offset(self.tile.pointer, pc), I32)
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
            self.tile["inside_block"] = 1
            b.give(Stop.UNKNOWN_WORD)
            b.begin(found)
            b.store(slot, word.to(I64) | number.get().to(I64) << 32, volatile=True)
        return word, table.member(("entries", number.get() - 1))

    def _execute(self, word: Value, handler: Record, aux: Value) -> Value:
        outcome = self.b.call(handler["function"], self.tile.pointer, self.context.pointer, word, aux)
        self.b.jump_if(outcome.eq(Outcome.FAULTED), self.faulted, likely=False)
        return outcome

    def _run_instruction(self) -> None:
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
        self.outcome.set(self._execute(word, handler, context.address("a")))
        b.begin(executed)
        context["pc"] = context["next_pc"]
        b.jump_if(self.outcome.get().eq(Outcome.NEXT), self.instruction, likely=True)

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
            self.outcome.set(self._execute(second, aux, before).max(self.tile["main_half_outcome"] - 1))
            self.tile["main_half_outcome"] = 0
        else:
            self.outcome.set(run_main_half().max(self._execute(second, aux, before)))
        with b.when(repeating & context["next_pc"].eq(context["REPEAT_END"])):
            context["REPEAT_COUNT"] -= 1
            again = context["REPEAT_COUNT"].ne(0)
            context["next_pc"] = again.select(context["REPEAT_FIRST"], pc + 8)
            self.outcome.set(again.select(Outcome.BACKWARD, Outcome.FORWARD))

    def _end_block(self) -> None:
        late = self.outcome.get().eq(Outcome.BACKWARD) & self.context["clock"].ge(self.tile["deadline"])
        self.b.give_if(late | self.context["status"].ne(Status.RUNNING), Stop.NONE)
        self.b.jump(self.block)


def define_interpreter(module: Module, setup: Setup) -> Builder:
    return _Interpreter(module, setup).b
