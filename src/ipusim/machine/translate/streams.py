"""Checks, once for many passes of a loop, the accesses whose addresses move by fixed steps.

As elsewhere, a check may fail where no access would. The passes then run with checks of their own.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ipusim.arch import memory
from ipusim.machine.host.ir import I1, I32, I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.translate.progressions import Progressions, Step


class Access(NamedTuple):
    """In the first pass."""

    address: Value
    size: int
    stores: bool
    value: Value | None  # That it loads or stores, unless it only checks the address.


class _Stream:
    """Accesses that move together. Over all passes their addresses are from `low` to `high`."""

    def __init__(self, accesses: Sequence[Access], step: Value, passes: Value) -> None:
        self._accesses = accesses
        self.step = step
        addresses = [each.address for each in accesses]
        travel = step.to(I64, signed=True) * (passes - 1).to(I64)
        self.low = functools.reduce(Value.min, addresses).to(I64) + travel.apply("smin", 0)
        self.high = functools.reduce(Value.max, addresses).to(I64) + travel.apply("smax", 0)

    def is_valid(self, tile: Record) -> Value:
        largest = max(each.size for each in self._accesses)
        excess = self.step & largest - 1
        for address, size, *_ in self._accesses:
            excess |= address & size - 1
        stores = any(each.stores for each in self._accesses)
        floor = tile["code_end"].to(I64) if stores else memory.BASE
        return excess.eq(0) & ~self.low.slt(floor) & self.high.le(memory.END - largest)

    @functools.cached_property
    def elements(self) -> tuple[Value, Value]:
        """The addresses of the first and the last memory element that it reaches."""
        return _element_of(self.low.to(I32)), _element_of(self.high.to(I32))


def _element_of(address: Value) -> Value:
    return address & address.lt(memory.INTERLEAVED_BASE).select(-memory.BANK_SIZE, -2 * memory.BANK_SIZE)


class Streams:
    """`pairs` are addresses that must lie in different banks."""

    def __init__(
        self, accesses: Sequence[Access], pairs: Sequence[tuple[Value, Value]], progressions: Progressions
    ) -> None:
        self._accesses = accesses
        self._pairs = pairs
        self._streams: dict[str, _Stream] = {}  # By the text of an address.
        self._steps: dict[str, Step | None] = {
            each.address.text: progressions.step_of(each.address) for each in accesses
        }
        # For each access and each pair, whether `hold` answers for it.
        self.covers_access = [self._steps[each.address.text] is not None for each in accesses]
        self.covers_pair = [all(self._steps.get(each.text) for each in pair) for pair in pairs]

    def allow_batches(self, width: int) -> Value:
        """After `hold`: whether so many passes may make all their loads first, then each store in turn."""
        b = self._accesses[0].address.b
        allowed = b.constant(I1, 1)
        for place, store in enumerate(self._accesses):
            for other_place, other in enumerate(self._accesses):
                if store.stores and (not other.stores or other_place < place):
                    allowed &= self._cannot_feed(store, other, width, is_ahead=other_place < place)
        return allowed

    def _cannot_feed(self, store: Access, other: Access, width: int, is_ahead: bool) -> Value:
        """Whether the other access keeps off what the store has written in the same batch."""
        step, other_step = (self._streams[each.address.text].step for each in (store, other))
        distance = (store.address - other.address).to(I64, signed=True)
        travel, other_travel = (each.to(I64, signed=True) * self._last_pass for each in (step, other_step))
        above = (distance + travel.apply("smin", 0)) - (other_travel.apply("smax", 0) + other.size)
        below = other_travel.apply("smin", 0) - (distance + travel.apply("smax", 0) + store.size)
        stride = step.to(I64, signed=True)
        trails = ~((stride if is_ahead else stride.like(0)) - distance - store.size).slt(0)
        leads = ~(distance - stride * (width - 1) - other.size).slt(0)
        return ~above.slt(0) | ~below.slt(0) | step.eq(other_step) & ~step.slt(1) & (trails | leads)

    def hold(self, tile: Record, passes: Value) -> Value:
        self._last_pass = (passes - 1).to(I64)
        groups: dict[object, list[Access]] = {}
        for access in self._accesses:
            if step := self._steps[access.address.text]:
                groups.setdefault(step.movers, []).append(access)
        valid = tile.b.constant(I1, 1)
        stream_of = self._streams
        for accesses in groups.values():
            step = self._steps[accesses[0].address.text]
            assert step
            stream = _Stream(accesses, step.amount, passes)
            valid &= stream.is_valid(tile)
            stream_of |= {each.address.text: stream for each in accesses}

        rivals: dict[tuple[_Stream, _Stream], list[Value]] = {}
        for (one, other), is_covered in zip(self._pairs, self.covers_pair, strict=True):
            if is_covered:
                rivals.setdefault((stream_of[one.text], stream_of[other.text]), []).append(one ^ other)
        for streams, differences in rivals.items():
            valid &= _are_in_other_banks(*streams, differences)
        return valid


def _are_in_other_banks(one: _Stream, other: _Stream, differences: list[Value]) -> Value:
    """In other elements throughout, or always an odd number of words apart in interleaved memory."""
    apart = one.elements[1].lt(other.elements[0]) | other.elements[1].lt(one.elements[0])
    odd = (functools.reduce(Value.__and__, differences) & 8).ne(0)
    stays_odd = ((one.step | other.step) & 7 | (one.step ^ other.step) & 8).eq(0)
    return apart | odd & stays_odd & one.low.min(other.low).ge(memory.INTERLEAVED_BASE)
