"""Address checks for translated code: one rotate and one compare serve all nearby accesses of a block.

A check may fail where no access would, because a failure only hands the code to the interpreter.
"""

from dataclasses import dataclass

from ipusim.arch import memory
from ipusim.machine.host.builder import Variable
from ipusim.machine.host.ir import I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state.records import STORE_SIZES
from ipusim.machine.translate.tracking import TrackingBuilder

_MAX_SPAN = 4096


@dataclass
class _Span:
    """Bytes `low` to `high` from `origin` are in memory, and byte `anchor` is aligned to `alignment`."""

    origin: Value
    pointer: Variable  # To the origin.
    constant: int
    label: str
    passed: str
    failed: str
    high: int
    alignment: int
    stores: bool
    low: int = 0
    anchor: int = 0
    closed: bool = False

    def admit(self, offset: int, size: int, stores: bool) -> bool:
        """Cover another access, if it is compatible."""
        low = min(self.low, offset)
        high = max(self.high, offset + size)
        alignment = max(self.alignment, size)
        stores = stores or self.stores
        if (offset - self.anchor) % min(size, self.alignment) or high - low > _MAX_SPAN:
            return False
        if self.closed or (stores and alignment not in STORE_SIZES):
            return (low, high, alignment, stores) == (self.low, self.high, self.alignment, self.stores)
        if size > self.alignment:
            self.anchor = offset
        self.low = low
        self.high = high
        self.alignment = alignment
        self.stores = stores
        return True

    def settle(self, tile: Record) -> Value:
        """Set the pointer, and tell whether it may be used."""
        b = tile.b
        size = self.alignment
        address = self.origin + self.anchor
        below = -((self.low - self.anchor) // size)
        above = -((self.anchor - self.high) // size)
        shift = size.bit_length() - 1
        if self.stores:
            self.pointer.set(b.offset(tile.pointer, self.origin))
            limit = tile["store_limits", STORE_SIZES.index(size)] - (below + above - 1)
            return (memory.END - above * size - address).rotate_right(shift).lt(limit)
        first = memory.BASE + below * size
        distance = address - first  # The access goes by this too, which saves the host an instruction.
        self.pointer.set(b.offset(b.offset(tile.pointer, b.freeze(distance.to(I64))), first - self.anchor))
        return distance.rotate_right(shift).le(memory.SIZE // size - below - above)


class AccessChecks:
    def __init__(self, b: TrackingBuilder, tile: Record) -> None:
        self._b = b
        self._tile = tile
        self._spans: list[_Span] = []
        self._current: dict[tuple[str, ...], list[_Span]] = {}

    def begin_block(self) -> None:
        self._current.clear()

    def pass_branch(self) -> None:
        """What has been checked still holds, but later accesses may not happen."""
        for spans in self._current.values():
            for span in spans:
                span.closed = True

    def covered(self, address: Value, size: int, stores: bool) -> Value | None:
        """The host pointer for an access, if an earlier check can serve."""
        terms, constant = self._b.sum_of(address)
        for span in self._current.get(terms, ()):
            offset = (constant - span.constant + 2**31) % 2**32 - 2**31
            if span.admit(offset, size, stores):
                return self._b.offset(span.pointer.get(), offset)
        return None

    def check(self, address: Value, size: int, stores: bool, failed: str) -> Value:
        """Leave room for a new check, which `finish` writes once its extent is known."""
        b = self._b
        terms, constant = self._b.sum_of(address)
        span = _Span(
            origin=address,
            pointer=Variable(b, PTR),
            constant=constant,
            label=b.label(),
            passed=b.label(),
            failed=failed,
            high=size,
            alignment=size,
            stores=stores,
        )
        self._spans.append(span)
        self._current.setdefault(terms, []).append(span)
        b.jump(span.label)
        b.begin(span.passed)
        return span.pointer.get()

    def finish(self) -> None:
        for span in self._spans:
            with self._b.block(span.label):
                self._b.jump_if(span.settle(self._tile), span.passed, likely=True)
                self._b.jump(span.failed)
