"""Runs several passes of a counted loop at once, in the host's vectors.

The operations of a rehearsed pass are made again with more lanes: all those of the first pass, then those of
the second, and so on. A batch loads, checks and only then stores, so one that fails has changed nothing.
"""

from collections.abc import Callable

from ipusim.machine.core.cpu import Cpu
from ipusim.machine.host.builder import Operation, Variable
from ipusim.machine.host.ir import I32, Value
from ipusim.machine.translate.loops import Rehearsal
from ipusim.machine.translate.speculation import are_finite

_HOST_VECTOR = 32  # Bytes.
_MOST_OPERATIONS = 300
_CASTS = {"zext", "sext", "trunc", "bitcast", "fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui"}


class _Dependent(Exception):
    """A pass needs what the last one computed, or something that has no wider form."""


class Widening:
    def __init__(self, cpu: Cpu, rehearsal: Rehearsal) -> None:
        self._cpu = cpu
        self._b = cpu.b
        self._pass = rehearsal
        self._progressions = rehearsal.progressions
        self._next = {before.text: after for before, after in rehearsal.state.values()}
        self._loads = {
            each.value.text: each for each in rehearsal.accesses if not each.stores and each.value is not None
        }
        self._stores = [each for each in rehearsal.accesses if each.stores]
        self._is_seen: dict[str, bool] = {}
        self._carried: dict[str, Value] = {}  # What a pass takes from the one before, which made it afresh.
        self._wide: dict[str, Value] = {}
        self.width = _HOST_VECTOR // max([4, *(each.size for each in rehearsal.accesses)])
        self.is_possible = rehearsal.is_pure and bool(self._stores) and self._is_independent()

    def _is_independent(self) -> bool:
        rehearsal = self._pass
        streams = rehearsal.streams
        if not all(streams.covers_access + streams.covers_pair) or len(rehearsal.history) > _MOST_OPERATIONS:
            return False
        if any(self._step(each.address).known == 0 for each in self._stores):
            return False
        stored = [each.value for each in self._stores if each.value is not None]
        try:
            for value in *stored, *rehearsal.conditions, *rehearsal.finite.values(), *self._next.values():
                self._visit(value)
        except _Dependent:
            return False
        return True

    def _visit(self, value: Value) -> None:
        if value.text in self._is_seen:
            if not self._is_seen[value.text]:
                raise _Dependent
            return
        self._is_seen[value.text] = False
        if self._progressions.step_of(value) or value.text in self._loads:
            pass
        elif value.text in self._next:
            self._carried[value.text] = value
            self._visit(self._next[value.text])
        else:
            made = self._pass.history.get(value.text)
            if not made or (
                made.name.startswith("llvm.") and any(x.type != value.type for x in made.operands)
            ):
                raise _Dependent
            for operand in made.operands:
                self._visit(operand)
        self._is_seen[value.text] = True

    def _step(self, value: Value) -> Value:
        step = self._progressions.step_of(value)
        assert step
        return step.amount

    def is_safe(self) -> Value:
        """Whether the addresses allow it. A step that is not a constant is taken to be the item's size."""
        safe = self._pass.streams.allow_batches(self.width)
        for access in self._pass.accesses:
            if (step := self._step(access.address)).known is None:
                safe &= step.eq(access.size)
        return safe

    def run(self, passes: Value) -> tuple[Value, Callable[[Value], Value | None]]:
        """Run fewer than so many. Gives how many, and what a value of the state then is.

        That is None for a value that the next pass replaces unread.
        """
        b = self._b
        self._done = b.variable(passes.like(0))
        self._latest: dict[str, Variable] = {text: b.variable(each) for text, each in self._carried.items()}
        with b.loop() as loop:
            self._first = self._done.get()
            loop.leave_if((self._first + self.width).ge(passes))
            stored = [(each, self._widen(each.value)) for each in self._stores if each.value is not None]
            latest = {text: self._widen(self._next[text]) for text in self._carried}
            conditions = [self._widen(each).all() for each in self._pass.conditions]
            for condition in *conditions, *are_finite(map(self._widen, self._pass.finite.values())):
                b.jump_if(~condition, loop.end, likely=False)
            for access, value in stored:
                self._store(access.address, value, access.size)
            for text, value in latest.items():
                self._latest[text].set(value[-self._carried[text].type.lanes :])
            self._done.set(self._first + self.width)
        return self._done.get(), self._afterwards

    def _afterwards(self, before: Value) -> Value | None:
        if before.text in self._latest:
            return self._latest[before.text].get()
        step = self._progressions.step_of(before)
        return step and (before if step.amount.known == 0 else before + step.amount * self._done.get())

    # One batch

    def _parts(self, address: Value, size: int) -> list[tuple[Value, int]]:
        """The address of each unbroken stretch of an access's items, and their number."""
        step = self._step(address)
        step = step.like(size) if step.known is None else step
        start = address + step * self._first
        if step.known == size:
            return [(start, self.width)]
        return [(start + step * each, 1) for each in range(self.width if step.known else 1)]

    def _load(self, address: Value, value: Value) -> Value:
        b = self._b
        parts = []
        for start, count in self._parts(address, value.type.size):
            self._cpu.journal.note_items(start, value.type.size, count, stores=False)
            pointer = b.offset(self._cpu.tile.pointer, start)
            parts.append(b.load(pointer, value.type.times(value.type.lanes * count), volatile=True))
        while len(parts) > 1:
            parts = [low.join(high) for low, high in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0].repeat(self.width * value.type.lanes // parts[0].type.lanes)

    def _store(self, address: Value, value: Value, size: int) -> None:
        parts = self._parts(address, size)
        lanes = value.type.lanes // len(parts)
        for index, (start, count) in enumerate(parts):
            self._cpu.journal.note_items(start, size, count, stores=True)
            pointer = self._b.offset(self._cpu.tile.pointer, start)
            self._b.store(pointer, value[index * lanes : (index + 1) * lanes], volatile=True)

    def _widen(self, value: Value) -> Value:
        if not value.text.startswith("%"):  # Constants of different types may share a text.
            return value.repeat(self.width)
        if value.text not in self._wide:
            self._wide[value.text] = self._make(value)
        return self._wide[value.text]

    def _make(self, value: Value) -> Value:
        width = self.width
        if step := self._progressions.step_of(value):
            if step.amount.known == 0:
                return value.repeat(width)
            offsets = step.amount.repeat(width) * self._b.vector(I32, range(width))
            return (value + step.amount * self._first).repeat(width) + offsets
        if value.text in self._loads:
            return self._load(self._loads[value.text].address, value)
        if value.text in self._carried:
            made = self._widen(self._next[value.text])
            lanes, total = value.type.lanes, made.type.lanes
            earlier = self._latest[value.text].get().repeat(width)
            return earlier.pick([*range(lanes), *range(total, 2 * total - lanes)], made)
        return self._repeat_operation(self._pass.history[value.text], value)

    def _repeat_operation(self, made: Operation, value: Value) -> Value:
        b = self._b
        first, *others = map(self._widen, made.operands)
        type = value.type.times(value.type.lanes * self.width)
        match made.name:
            case "icmp" | "fcmp":
                return first.compare(made.predicate, *others)
            case "select":
                each = type.lanes // first.type.lanes
                return first.pick([lane // each for lane in range(type.lanes)]).select(*others)
            case "freeze":
                return b.freeze(first)
            case "shuffle":
                count = made.operands[0].type.lanes
                places = [lane % count + lane // count * first.type.lanes for lane in made.lanes]
                return b.shuffle(
                    first, others[0], [at + n * count for n in range(self.width) for at in places]
                )
            case name if name in _CASTS:
                return b.cast(name, first, type)
            case name if name.startswith("llvm."):
                return first.apply(name.removeprefix("llvm."), *others)
        return b.binary(made.name, first, *others)
