"""The sanitizer's checks of one load or store, as functions that handlers and translated code share.

A load outside its extent is no problem by itself: its value is poisoned. Races are found by vector clocks
that count in cycles. Each word has the stamp of its last store, and of the last loads by two workers.
"""

import functools
from typing import NamedTuple, TypeVar

from ipusim.arch import memory
from ipusim.arch.target import WORKERS
from ipusim.machine.core.probe import code_row
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I8, I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.probes.checker import stacks
from ipusim.machine.probes.checker.bounds import bounds_of
from ipusim.machine.state import probe_records
from ipusim.machine.state.journal import Journal
from ipusim.machine.state.probe_records import (
    ACCESS_SIZES,
    STAMP_CLOCK,
    STAMP_CONTEXT,
    STAMP_PLANES,
    Access,
    Origin,
    Plane,
    Problem,
    Site,
)
from ipusim.machine.state.records import STORE_SIZES, TILE

_EVERY_BYTE = 0x01010101
_ROW = (1 << probe_records.ROW_BITS) - 1
Label = TypeVar("Label", int, Value)


def stamp(clock: Value, context: Value, pc: Value) -> Value:
    return clock << STAMP_CLOCK | (context << STAMP_CONTEXT | code_row(pc)).to(I64)


def origin_index(label: Label) -> Label:
    """Two loads of one word, and one load of two words, have different records."""
    return ((label >> probe_records.ROW_BITS) + (label & _ROW) * 1237) % probe_records.ORIGIN_SLOTS


def context_of(stamp: Value) -> Value:
    return stamp.to(I32) >> STAMP_CONTEXT & 7


def _row_of(stamp: Value) -> Value:
    return stamp.to(I32) & _ROW


def _bytes_below(count: Value) -> Value:
    """A mask of that many bytes, which may be fewer than none or more than all."""
    clamped = count.apply("smax", 0).min(4).to(I64)
    return ((clamped.like(1) << clamped * 8) - 1).to(I32)


def _first_byte(mask: Value) -> Value:
    return mask.b.intrinsic("cttz.i32", I32, [mask, mask.b.constant(I1, 0)]) // 8


class _Check:
    """A function of a tile, an address, the pointer's tag and a stamp. It returns a `Problem`, or 0."""

    def __init__(self, module: Module, name: str, size: int) -> None:
        b = self.b = Builder(module, name, (PTR, I32, I32, I64))
        self.size = size
        self.tile = Record(b.arguments[0], TILE)
        self.address, tag, self.stamp = b.arguments[1:]
        self.checks = self.tile.member("checks")
        self.journal = Journal(self.tile)
        self.row = _row_of(self.stamp)
        self.context = context_of(self.stamp)
        self.extent = bounds_of(self.checks, tag)

    @property
    def words(self) -> list[Value]:
        return [(self.address & ~3) + offset for offset in range(0, self.size, 4)]

    def shadow(self, plane: Plane, word: Value) -> Value:
        return self.b.offset(self.checks[plane], word * plane.scale)

    def set_shadow(self, plane: Plane, word: Value, value: Value) -> None:
        self.journal.preserve(plane, self.checks[plane], word * plane.scale)
        self.b.store(self.shadow(plane, word), value)

    def access(self, word: Value) -> Value:
        """The `Access` of each byte."""
        b = self.b
        extent = self.extent
        found = b.variable(extent.access * _EVERY_BYTE)
        with b.when(word.lt(extent.start) | (word + 4).gt(extent.end), likely=False):
            inside = _bytes_below(extent.end - word) & ~_bytes_below(extent.start - word)
            is_untagged = self.extent.number.eq(0)
            found.set(is_untagged.select(b.load(self.shadow(Plane.ACCESS, word), I32), found.get() & inside))
        return found.get()

    @staticmethod
    def bytes_with(access: Value, flag: Access) -> Value:
        return (access // flag & _EVERY_BYTE) * 0xFF

    def site_has(self, row: Value, flags: int) -> Value:
        return (self.checks.row("sites", probe_records.SITE, row)["flags"] & flags).ne(0)

    def excuse(self, row: Value) -> None:
        site = self.checks.row("sites", probe_records.SITE, row)
        with self.b.when(site["excused"].eq(0)):
            # Tiles share their sites, so no journal can take this back.
            self.b.give_if(self.journal.is_open, Problem.OUT_OF_TURN)
            site["excused"] = 1

    def describe(self, details: Record, address: Value, rival: Value | int = 0) -> None:
        details["address"] = address
        details["extent"] = self.extent.number
        details["rival"] = rival
        details["pc"] = self.row * 4 + memory.BASE
        details["context"] = self.context

    def report(self, problem: Problem, address: Value, rival: Value | int = 0) -> None:
        with self.b.when(~self.site_has(self.row, 1 << problem)):
            self.describe(self.checks.member("details"), address, rival)
            self.b.give(problem)

    def slot(self, word: Value) -> Value:
        return word // 4 % probe_records.ORIGIN_SLOTS

    def origin(self, word: Value, address: Value, flags: Value | int, rival: Value | int = 0) -> Value:
        label = self.slot(word) << probe_records.ROW_BITS | self.row | flags
        index = origin_index(label)
        size = probe_records.ORIGIN.itemsize
        self.journal.preserve_range("origins", self.checks["origins"], index * size, (index + 1) * size)
        self.describe(self.checks.row("origins", probe_records.ORIGIN, index), address, rival)
        return label

    # Races

    def known(self, context: Value, other: Value | int) -> Value:
        return self.checks.member(("threads", context)).address(("known", other))

    def is_unordered(self, earlier: Value) -> Value:
        """Whether another worker made that access, and nothing has ordered it before this one."""
        other = context_of(earlier)
        ordered_until = self.b.load(self.known(self.context, other), I64)
        return other.ne(self.context) & (earlier >> STAMP_CLOCK).gt(ordered_until)

    def may_race(self, access: Value) -> Value:
        return (access & Access.SHARED * _EVERY_BYTE).ne(0) & self.context.lt(WORKERS)

    @property
    def period(self) -> Value:
        """Names the time since the workers were last all idle. Never zero."""
        return self.checks["joined"].to(I32) << 1 | 1

    def is_signalling(self, word: Value, other: Value) -> Value:
        """Whether workers wait on this word now, and neither this access nor the other is a plain one."""
        is_flag = self.b.load(self.shadow(Plane.WAITED_ON, word), I32).eq(self.period)
        return is_flag & ~self.site_has(self.row, Site.PLAIN) & ~self.site_has(_row_of(other), Site.PLAIN)

    def report_unless(self, excused: Value, row: Value, problem: Problem, word: Value, rival: Value) -> None:
        with self.b.when(excused):
            self.excuse(row)
        with self.b.when(~excused):
            self.report(problem, word, rival)

    def acquire(self, written: Value) -> None:
        """What came before a store is now ordered. So is the store itself, unless it is a plain one."""
        b = self.b
        writer = context_of(written)
        clock = written >> STAMP_CLOCK
        clock = self.site_has(_row_of(written), Site.PLAIN).select(clock.max(1) - 1, clock)
        for other in range(WORKERS):
            theirs = writer.eq(other).select(clock, b.load(self.known(writer, other), I64))
            b.store(self.known(self.context, other), b.load(self.known(self.context, other), I64).max(theirs))


class _Load(_Check):
    def generate(self) -> None:
        b = self.b
        checks = self.checks
        shift = self.address % 4 * 8 if self.size < 4 else self.address.like(0)
        wanted = shift.like((1 << 8 * min(self.size, 4)) - 1) << shift
        for index, word in enumerate(self.words):
            access = self.access(word)
            readable = self.bytes_with(access, Access.READ)
            poison = b.variable(b.load(self.shadow(Plane.POISON, word), I32) & wanted & readable)
            label = b.variable(b.load(self.shadow(Plane.LABELS, word), I32))
            outside = wanted & ~readable
            with b.when((poison.get() | outside).ne(0), likely=False):
                with b.when(outside.eq(wanted)):
                    may_wait = ~self.site_has(self.row, Site.READS_EXACTLY)
                    first = word + _first_byte(wanted)
                    self.report_unless(may_wait, self.row, Problem.BAD_LOAD, first, self.stamp.like(0))
                foreign = (access & Access.OUTPUT * _EVERY_BYTE).eq(0).select(Origin.FOREIGN, 0)
                with b.when(poison.get().eq(0) | label.get().eq(0)):
                    spoiled = poison.get().eq(0).select(outside, poison.get())
                    first = word + _first_byte(spoiled)
                    flags = foreign | poison.get().eq(0).select(Origin.OUTSIDE, 0)
                    label.set(self.origin(word, first, flags))
                poison.set(poison.get() | outside)
            with b.when(self.may_race(access & wanted)):
                rival = self._note_load(word)
                with b.when(rival.ne(0), likely=False):
                    poison.set(wanted)
                    label.set(self.origin(word, word, Origin.FOREIGN | Origin.OUTSIDE, rival))
            checks["value_poison", index] = poison.get() >> shift
            checks["value_labels", index] = label.get()
        b.give(0)

    def _note_load(self, word: Value) -> Value:
        """The stamp of a store that the value races with, if the value's use is to decide."""
        b = self.b
        rival = self.b.variable(self.stamp.like(0))
        written = b.load(self.shadow(Plane.WRITERS, word), I64)
        done = b.label()
        spins = self.site_has(self.row, Site.SPINS)
        with b.when(spins, likely=False):
            with b.when(self.is_unordered(written)):
                self.excuse(self.row)
            self.acquire(written)
            self.set_shadow(Plane.WAITED_ON, word, self.period)
        b.jump_if(spins, done, likely=False)
        with b.when(self.is_unordered(written), likely=False):
            polls = self.is_signalling(word, written)
            ahead = self.site_has(self.row, Site.READS_AHEAD)
            rival.set((ahead & ~polls).select(written, 0))
            self.report_unless(polls | ahead, self.row, Problem.LOAD_AFTER_STORE, word, written)
        # In a window, workers do not come in the order of their clocks.
        previous = b.load(self.shadow(Plane.READERS, word), I64)
        with b.when(context_of(previous).ne(self.context) & previous.ne(0), likely=False):
            earlier = b.load(self.shadow(Plane.EARLIER_READERS, word), I64)
            self.set_shadow(Plane.EARLIER_READERS, word, earlier.max(previous.min(self.stamp)))
        self.set_shadow(Plane.READERS, word, previous.max(self.stamp))
        b.begin(done)
        return rival.get()


class _Store(_Check):
    def generate(self) -> None:
        b = self.b
        checks = self.checks
        stacks.note_store(checks, self.address)
        accesses = [self.access(word) for word in self.words]
        reaches_extent = (functools.reduce(Value.__or__, accesses) & Access.WRITE * _EVERY_BYTE).ne(0)
        for index, (word, access) in enumerate(zip(self.words, accesses, strict=True)):
            poison, label = (b.variable(checks[name, index]) for name in ("value_poison", "value_labels"))
            outside = ~self.bytes_with(access, Access.WRITE)
            poison_pointer = self.shadow(Plane.POISON, word)
            with b.when((outside | poison.get()).ne(0), likely=False):
                own = (label.get() >> probe_records.ROW_BITS) % probe_records.ORIGIN_SLOTS
                from_here = own.eq(self.slot(word)) & label.get().lt(Origin.COMPUTED)
                changed = checks["value", index] ^ b.load(b.offset(self.tile.pointer, word), I32)
                kept = poison.get() & ~changed
                # The rest of a word that a narrow store reads and writes back is no store at all.
                excused = reaches_extent & (from_here | (poison.get() & ~outside).ne(0))
                stray = excused.select(outside & ~kept, outside)
                with b.when(stray.ne(0)):
                    self.report(Problem.BAD_STORE, word + _first_byte(stray))
                # Whole bytes of an output that come back as they were have still never been written.
                in_bytes = poison.get().view(I8).eq(0) | poison.get().view(I8).eq(0xFF)
                unwritten = from_here & label.get().lt(Origin.OUTSIDE) & in_bytes.all()
                label.set((unwritten | (poison.get() & ~outside).eq(0)).select(0, label.get()))
                poison.set(poison.get() & ~outside | b.load(poison_pointer, I32) & outside & ~stray)
            with b.when(self.may_race(access)):
                self._check_race(word, checks["value", index])
            with b.when((access & Access.SHARED * _EVERY_BYTE).ne(0)):
                self.set_shadow(Plane.WRITERS, word, self.stamp)
            self.set_shadow(Plane.POISON, word, poison.get())
            self.set_shadow(Plane.LABELS, word, label.get())
        b.give(0)

    def _check_race(self, word: Value, value: Value) -> None:
        b = self.b
        written, *reads = (b.load(self.shadow(plane, word), I64) for plane in STAMP_PLANES)
        with b.when(self.is_unordered(written), likely=False):
            # Stores of one value leave the same in any order.
            repeats = value.eq(b.load(b.offset(self.tile.pointer, word), I32))
            both_clear = self.site_has(self.row, Site.CLEARS) & self.site_has(_row_of(written), Site.CLEARS)
            excused = both_clear | repeats & self.is_signalling(word, written)
            self.report_unless(excused, self.row, Problem.STORE_AFTER_STORE, word, written)
        for read in reads:
            with b.when(self.is_unordered(read), likely=False):
                excused = self.site_has(_row_of(read), Site.SPINS | Site.MAY_DISCARD)
                excused |= self.is_signalling(word, read)
                self.report_unless(excused, _row_of(read), Problem.STORE_AFTER_LOAD, word, read)


class Functions(NamedTuple):
    """The addresses of the checks, for each of `ACCESS_SIZES`; 0 for a size that no store has."""

    loads: list[int]
    stores: list[int]


def functions() -> Functions:
    key = jit.key_for("accesses")

    def generate(module: Module) -> None:
        for size in ACCESS_SIZES:
            _Load(module, f"{key}_load{size}", size).generate()
            if size in STORE_SIZES:
                _Store(module, f"{key}_store{size}", size).generate()

    return Functions(
        loads=[jit.load(key, generate, f"_load{size}") for size in ACCESS_SIZES],
        stores=[jit.load(key, generate, f"_store{size}") for size in ACCESS_SIZES],
    )
