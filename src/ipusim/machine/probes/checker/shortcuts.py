"""The usual case of each check in `accesses`, which translated code makes in line.

An access is usual if it keeps to its extent and cannot be in a race. For any other, these jump to `otherwise`
before they have changed a shadow.
"""

from collections.abc import Sequence

from ipusim.machine.core.cpu import Cpu
from ipusim.machine.host.ir import I8, I32, I64, Type, Value
from ipusim.machine.probes.checker import stacks
from ipusim.machine.probes.checker.bounds import bounds_of
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import Access, Origin, Plane

Shadows = Sequence[tuple[Value, Value]]  # The poison and the label of each word.


def _words(address: Value, size: int) -> list[Value]:
    return [address & ~3] if size < 4 else [address + offset for offset in range(0, size, 4)]


class Shortcuts:
    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self._b = cpu.b
        self._checks = cpu.tile.member("checks")
        self._planes = {plane: self._checks[plane] for plane in (Plane.POISON, Plane.LABELS)}
        self._watched = cpu.tile["is_secluded"].eq(0).select(self._b.constant(I32, Access.SHARED), 0)
        self._bounds: dict[tuple[str, Access], tuple[Value, Value]] = {}

    def begin_block(self) -> None:
        self._bounds = {}

    def _shadow(self, plane: Plane, address: Value) -> Value:
        return self._b.offset(self._planes[plane], address)

    def _is_usual(self, access: Value, needed: Access) -> Value:
        return (access & (self._watched | needed)).eq(needed)

    def _bounds_of(self, tag: Value, needed: Access) -> tuple[Value, Value]:
        """The start and the size of what the pointer may reach in line."""
        if (tag.text, needed) not in self._bounds:
            extent = bounds_of(self._checks, tag)
            start = extent.start
            size = self._is_usual(extent.access, needed).select(extent.end - start, 0)
            self._bounds[tag.text, needed] = start, size.to(I64)
        return self._bounds[tag.text, needed]

    def _demand_reach(self, address: Value, size: int, tag: Value, needed: Access, otherwise: str) -> None:
        b = self._b
        start, length = self._bounds_of(tag, needed)
        with b.when(((address - start).to(I64) + size).gt(length), likely=False):
            each = b.load(b.offset(self._checks[Plane.ACCESS], address), Type("int", 8 * size))
            first = each.to(I8)
            is_even = each.eq(first.repeat(size).view(each.type))
            b.jump_if(~(tag.eq(0) & is_even & self._is_usual(first.to(I32), needed)), otherwise, likely=False)

    def load(self, address: Value, size: int, tag: Value, otherwise: str) -> Shadows:
        b = self._b
        self._demand_reach(address, size, tag, Access.READ, otherwise)
        words = _words(address, size)
        labels = [b.load(self._shadow(Plane.LABELS, word), I32) for word in words]
        if self._cpu.speculates or size < 4:
            poison = b.load(self._shadow(Plane.POISON, address), Type("int", 8 * size))
            b.jump_if(poison.ne(0), otherwise, likely=False)
            return [(label.like(0), label) for label in labels]
        poisons = [b.load(self._shadow(Plane.POISON, word), I32) for word in words]
        for poison, label in zip(poisons, labels, strict=True):
            b.jump_if(poison.ne(0) & label.eq(0), otherwise, likely=False)
        return list(zip(poisons, labels, strict=True))

    def store(self, address: Value, tag: Value, shadows: Shadows, otherwise: str) -> None:
        b = self._b
        journal = self._cpu.journal
        size = 4 * len(shadows)
        self._demand_reach(address, size, tag, Access.WRITE, otherwise)
        for poison, label in shadows:
            if poison.known != 0:  # Registers that hold junk are often saved.
                stack = self._checks.row(
                    "extents", probe_records.EXTENT, self._checks["stacks"] + self._cpu.index
                )
                is_to_stack = address.ge(stack["start"]) & address.lt(stack["end"])
                b.jump_if(poison.ne(0) & ~(is_to_stack & label.ge(Origin.OUTSIDE)), otherwise, likely=False)
        stacks.note_store(self._checks, address)
        for plane, parts in zip(self._planes, zip(*shadows, strict=True), strict=True):
            value = parts[0] if size == 4 else parts[0].join(parts[1]).view(I64)
            pointer = self._shadow(plane, address)
            if journal.is_open.known == 0:
                b.store(pointer, value)
                continue
            with b.when(b.load(pointer, value.type).ne(value)):  # That spares the journal a line.
                journal.preserve(plane, self._planes[plane], address)
                b.store(pointer, value)
