"""The checks of all that one instruction loads or stores in many passes of a loop, as shared functions."""

from typing import NamedTuple

from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I8, I32, I64, PTR, Type, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.probes.checker import stacks
from ipusim.machine.probes.checker.accesses import context_of
from ipusim.machine.probes.checker.bounds import bounds_of
from ipusim.machine.state.journal import LINE_BYTES, Journal
from ipusim.machine.state.probe_records import STAMP_CLOCK, STAMP_PLANES, Access, Plane
from ipusim.machine.state.records import TILE

_CHUNK = I32.times(8)
_VALUE_PLANES = Plane.POISON, Plane.LABELS


class _Sweep:
    """A function of a tile, the first address, the step, the size, whether it stores, the pointer's tag, the
    first stamp, the cycles of a pass, and the number of passes.
    """

    def __init__(self, module: Module, name: str) -> None:
        b = self.b = Builder(module, name, (PTR, I32, I32, I32, I32, I32, I64, I32, I32))
        self.tile = Record(b.arguments[0], TILE)
        self.checks = self.tile.member("checks")
        self.first, self.step, self.size, stores, tag, self.stamp, self.cycles, self.passes = b.arguments[1:]
        self.stores = stores.ne(0)
        self.extent = bounds_of(self.checks, tag)
        self.is_tagged = self.extent.number.ne(0)
        self.end = self.first + self.passes * self.size  # If the items are adjacent.

    def shadow(self, plane: Plane, address: Value) -> Value:
        return self.b.offset(self.checks[plane], address * plane.scale)

    def may_race(self, access: Value) -> Value:
        return (access & Access.SHARED).ne(0) & self.tile["is_secluded"].eq(0)

    def is_plain_range(self) -> Value:
        """Whether it is one run of whole words in its extent, with no race to look for."""
        extent = self.extent
        is_inside = self.first.ge(extent.start) & self.end.le(extent.end)
        return self.step.eq(self.size) & self.size.ge(4) & is_inside & ~self.may_race(extent.access)

    def access_at(self, word: Value) -> Value:
        """That which all its bytes have."""
        b = self.b
        is_inside = word.ge(self.extent.start) & (word + 4).le(self.extent.end)
        access = b.variable(is_inside.select(self.extent.access, 0))
        with b.when(~self.is_tagged):
            each = b.load(self.shadow(Plane.ACCESS, word), I32)
            access.set(each.eq(each.rotate_right(8)).select(each.to(I8).to(I32), 0))
        return access.get()

    def is_clean(self, address: Value, type: Type = I32) -> Value:
        poison, labels = (self.b.load(self.shadow(plane, address), type) for plane in _VALUE_PLANES)
        return (poison | labels).eq(0).all()


class _Count(_Sweep):
    """How many of the passes, from the first on, are usual and load neither poison nor a pointer."""

    def generate(self) -> None:
        b = self.b
        needed = self.stores.select(self.size.like(Access.WRITE), Access.READ)
        clean = b.variable(self.size.like(0))
        with b.when(self.is_plain_range() & (self.extent.access & needed).ne(0)):
            b.give_if(self.stores, self.passes)
            with b.loop() as loop:
                address = self.first + clean.get()
                loop.leave_if((address + _CHUNK.size).gt(self.end))
                loop.leave_if(~self.is_clean(address, _CHUNK))
                clean.set(clean.get() + _CHUNK.size)
        start = clean.get() // self.size
        with b.each(self.passes - start) as later, b.each((self.size + 3) // 4) as lane:
            index = start + later
            word = (self.first + index * self.step & ~3) + lane * 4
            access = self.access_at(word)
            b.give_if((access & needed).eq(0) | ~self.stores & ~self.is_clean(word), index, likely=False)
            with b.when(self.may_race(access)):
                for plane in STAMP_PLANES:
                    earlier = b.load(self.shadow(plane, word), I64)
                    is_own = context_of(earlier).eq(context_of(self.stamp))
                    b.give_if(
                        ~is_own & (earlier >> STAMP_CLOCK).gt(self.checks["joined"]), index, likely=False
                    )
        b.give(self.passes)


class _Note(_Sweep):
    """Leaves the shadows as those passes would."""

    def generate(self) -> None:
        b = self.b
        journal = Journal(self.tile)
        with b.when(self.is_plain_range()):
            with b.when(self.stores):
                for plane in _VALUE_PLANES:
                    journal.preserve_range(plane, self.checks[plane], self.first, self.end)
                    b.fill(self.shadow(plane, self.first), 0, self.end - self.first)
                with b.each((self.end - 1) // LINE_BYTES - self.first // LINE_BYTES + 1) as line:
                    stacks.note_store(self.checks, self.first + line * LINE_BYTES)
            b.give(0)
        b.give_if(~self.stores & ~self.may_race(self.is_tagged.select(self.extent.access, Access.SHARED)), 0)
        with b.each(self.passes) as index, b.each((self.size + 3) // 4) as lane:
            word = (self.first + index * self.step & ~3) + lane * 4
            stamp = self.stamp + ((index * self.cycles).to(I64) << STAMP_CLOCK)
            may_race = self.may_race(self.access_at(word))
            for plane, applies in (Plane.WRITERS, self.stores), (Plane.READERS, ~self.stores):
                with b.when(may_race & applies):
                    journal.preserve(plane, self.checks[plane], word * plane.scale)
                    b.store(self.shadow(plane, word), stamp.max(b.load(self.shadow(plane, word), I64)))
            with b.when(self.stores):
                stacks.note_store(self.checks, word)
                with b.when(~self.is_clean(word)):
                    for plane in _VALUE_PLANES:
                        journal.preserve(plane, self.checks[plane], word)
                        b.store(self.shadow(plane, word), word.like(0))
        b.give(0)


class Functions(NamedTuple):
    to_count: int
    to_note: int


def functions() -> Functions:
    key = jit.key_for("sweeps")

    def generate(module: Module) -> None:
        _Count(module, f"{key}_count").generate()
        _Note(module, f"{key}_note").generate()

    return Functions(jit.load(key, generate, "_count"), jit.load(key, generate, "_note"))
