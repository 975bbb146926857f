"""The loop that runs one context for a turn, and enters translated code where there is some."""

from ipusim.arch import memory
from ipusim.machine.core.cpu import is_executable
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.interpret.issuer import Issuer
from ipusim.machine.state import watermark
from ipusim.machine.state.codes import TENTATIVE_STEP, Outcome, Status, Stop, Variant
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.records import CHIP, CODE_WORDS, CONTEXT, TILE


def translated_variant(tile: Record, context: Record) -> Value:
    """That of the translations which the context may enter now."""
    variant = context["variant"]
    return variant.eq(Variant.SUPERVISOR).select(variant, variant + tile["tentative"] * TENTATIVE_STEP)


def _define_compare(module: Module) -> Builder:
    """Whether a tile's memory holds the words that a region was translated from."""
    b = Builder(module, "compare", (PTR, PTR, I32))
    chip = Record(b.arguments[0], CHIP)
    tile = Record(b.arguments[1], TILE)
    number = b.arguments[2]
    region = chip.member(("regions", number))
    tile["verdicts", number] = tile["epoch"] * 2
    journal = Journal(tile)
    with b.each(region["count"]) as index:
        pair = b.load(b.offset(region["words"], index * 8), I32.times(2))
        journal.note_load(pair[0], 4)  # It stands for the fetches that translated code leaves out.
        b.give_if(b.load(b.offset(tile.pointer, pair[0]), I32).ne(pair[1]), 0)
    tile["verdicts", number] += 1
    watermark.move(tile, tile["code_end"].max(region["end"]))
    b.give(0)
    return b


class _Interpreter:
    """Returns a `Stop`: none if the context has used its turn or has made a request."""

    def __init__(self, module: Module, setup: Setup) -> None:
        self.compare = _define_compare(module)
        b = self.b = Builder(module, "interpret", (PTR, PTR, PTR))
        self.chip = Record(b.arguments[0], CHIP)
        self.tile = Record(b.arguments[1], TILE)
        self.context = Record(b.arguments[2], CONTEXT)
        # The labels of the loop's three parts.
        self.block, self.instruction, self.ended = (b.label() for _ in range(3))
        self.outcome = b.variable(b.constant(I32, Outcome.NEXT))
        issuer = Issuer(b, setup, self.context)

        inside = self.context["inside_block"]
        self.context["inside_block"] = 0
        b.jump_if(inside.ne(0), self.instruction, likely=False)
        b.begin(self.block)
        self._start_block()
        b.begin(self.instruction)
        self.outcome.set(issuer.issue())
        b.jump_if(self.outcome.get().eq(Outcome.NEXT), self.instruction, likely=True)
        b.begin(self.ended)
        self._end_block()

    def _site(self, pc: Value) -> Record:
        index = self.b.variable(
            translated_variant(self.tile, self.context) * CODE_WORDS + (pc - memory.BASE) // 4
        )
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
                    self.context["inside_block"] = 1
                    b.give(Stop.MISPREDICTED)

    def _end_block(self) -> None:
        late = self.outcome.get().eq(Outcome.BACKWARD) & self.context["clock"].ge(self.tile["deadline"])
        self.b.give_if(late | self.context["status"].ne(Status.RUNNING), Stop.NONE)
        self.b.jump(self.block)


def define_interpreter(module: Module, setup: Setup) -> Builder:
    return _Interpreter(module, setup).b
