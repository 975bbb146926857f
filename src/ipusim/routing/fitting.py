"""The search at the heart of the schedule, as generated code: it handles millions of messages a second.

A port is a bit for each cycle, set while it is busy. A message holds some ports, each from its own offset
and for its own length. Time advances in rounds. In each, a sender that is free takes whichever of its next
few messages can start soonest, so no port stands idle while a message could use it.
"""

import ctypes
import functools
from collections.abc import Callable

import numpy as np

from ipusim import cache
from ipusim.arrays import Ints
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Value

_CANDIDATES = 24
_BITS = 64
_NEVER = 1 << 30
_ARRAYS = [
    "hold_edges",
    "port",
    "offset",
    "length",
    "start",
    "pending",
    "next",
    "end",
    "ready",
    "first_free",
    "bits",
]


class _Array:
    """Of 64-bit integers."""

    def __init__(self, pointer: Value) -> None:
        self._pointer = pointer

    def _at(self, index: Value) -> Value:
        return self._pointer.b.offset(self._pointer, index * 8)

    def __getitem__(self, index: Value) -> Value:
        return self._pointer.b.load(self._at(index), I64)

    def __setitem__(self, index: Value, value: Value) -> None:
        self._pointer.b.store(self._at(index), value)


class _Fitter:
    def __init__(self, module: Module, name: str) -> None:
        self.b = b = Builder(module, name, (PTR, I64, I64, I64, I64))
        table, self.senders, self.words, self.stride, self.patience = b.arguments
        self.arrays = {
            array: _Array(b.load(b.offset(table, 8 * number), PTR)) for number, array in enumerate(_ARRAYS)
        }

    def _next_bit(self, port: Value, cycle: Value, limit: Value, is_set: bool) -> Value:
        """The first cycle from this one whose bit is so, or any from the limit on."""
        b, found = self.b, self.b.variable(cycle)
        with b.loop() as loop:
            at = found.get()
            loop.leave_if(at.ge(limit))
            word = self.arrays["bits"][port * self.words + at // _BITS]
            ahead = (word if is_set else ~word) >> at % _BITS
            with b.when(ahead.ne(0)):
                found.set(at + b.intrinsic("cttz.i64", I64, [ahead, b.constant(I1, 1)]))
                loop.leave()
            found.set((at | _BITS - 1) + 1)
        return found.get()

    def _earliest_start(self, message: Value, floor: Value) -> Value:
        """The function gives up, with 1, if the ports are too short."""
        b, arrays, capacity = self.b, self.arrays, self.words * _BITS
        first = arrays["hold_edges"][message]
        count = arrays["hold_edges"][message + 1] - first
        start, index, suited = b.variable(floor), b.variable(floor.like(0)), b.variable(floor.like(0))
        with b.loop() as loop:
            loop.leave_if(suited.get().eq(count))
            hold = first + index.get()
            port, offset = arrays["port"][hold], arrays["offset"][hold]
            begin = start.get() + offset
            end = begin + arrays["length"][hold]
            b.give_if(end.ge(capacity), 1, likely=False)
            busy = self._next_bit(port, begin, end, is_set=True)
            with b.when(busy.lt(end)):
                start.set(
                    self._next_bit(port, busy.max(arrays["first_free"][port]), capacity, False) - offset
                )
                suited.set(0)
                loop.again()
            suited.set(suited.get() + 1)
            index.set((index.get() + 1).eq(count).select(floor.like(0), index.get() + 1))
        return start.get()

    def _occupy(self, message: Value, start: Value) -> None:
        b, arrays = self.b, self.arrays
        first = arrays["hold_edges"][message]
        with b.each(arrays["hold_edges"][message + 1] - first) as index:
            port, begin = arrays["port"][first + index], start + arrays["offset"][first + index]
            end, at = begin + arrays["length"][first + index], b.variable(begin)
            with b.loop() as loop:
                cycle = at.get()
                loop.leave_if(cycle.ge(end))
                count = (end - cycle).min(_BITS - cycle % _BITS)
                arrays["bits"][port * self.words + cycle // _BITS] |= (
                    count.like(-1) >> _BITS - count << cycle % _BITS
                )
                at.set(cycle + count)
            with b.when(begin.le(arrays["first_free"][port])):
                arrays["first_free"][port] = self._next_bit(port, end, self.words * _BITS, is_set=False)

    def _serve(self, sender: Value, horizon: Value) -> None:
        """Place the sender's messages until none can start before the horizon."""
        b, arrays = self.b, self.arrays
        with b.loop() as loop:
            first, ready = arrays["next"][sender], arrays["ready"][sender]
            left = arrays["end"][sender] - first
            loop.leave_if(ready.ge(horizon))
            best, chosen, scanned = b.variable(ready.like(_NEVER)), b.variable(first), b.label()
            with b.each(left.min(_CANDIDATES)) as index:
                message = arrays["pending"][first + index]
                # What was too early for it once still is.
                start = arrays["start"][message].max(ready)
                with b.when((start + self.patience).lt(best.get())):
                    arrays["start"][message] = start = self._earliest_start(message, start)
                    with b.when((start + self.patience).lt(best.get())):
                        chosen.set(first + index)
                        best.set(start)
                        b.jump_if(start.le(ready + self.patience), scanned)
            b.begin(scanned)
            arrays["ready"][sender] = best.get()
            loop.leave_if(best.get().ge(horizon) & left.gt(1))
            message = arrays["pending"][chosen.get()]
            self._occupy(message, best.get())
            with b.each(chosen.get() - first) as index:
                arrays["pending"][chosen.get() - index] = arrays["pending"][chosen.get() - index - 1]
            arrays["next"][sender] = first + 1
            sent = best.get() + arrays["length"][arrays["hold_edges"][message]]
            arrays["ready"][sender] = left.eq(1).select(sent.like(_NEVER), sent)

    def define(self) -> None:
        b = self.b
        soonest = b.variable(self.senders.like(0))
        with b.loop() as rounds:
            rounds.leave_if(soonest.get().eq(_NEVER))
            horizon = soonest.get() + self.stride
            soonest.set(_NEVER)
            with b.each(self.senders) as sender:
                self._serve(sender, horizon)
                soonest.set(soonest.get().min(self.arrays["ready"][sender]))
        b.give(b.constant(I32, 0))


@functools.cache
def _function() -> Callable[..., int]:
    key = jit.key_for("fitting", cache.fingerprint("routing"))
    address = jit.load(key, lambda module: _Fitter(module, key).define())
    return ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * 5)(address)


class Holds:
    """Message i has the holds from `edges[i]` up to the next. Its first is of its sender's own port."""

    def __init__(self, edges: Ints, port: Ints, offset: Ints, length: Ints, floor: Ints) -> None:
        """No message starts before its `floor`."""
        self.start = floor.copy()
        self._floor = floor
        self._ports = int(port.max()) + 1
        self._shared = [np.ascontiguousarray(each) for each in (edges, port, offset, length)] + [self.start]

    def fit(self, queue: Ints, sender_edges: Ints, cycles: int, stride: int, patience: int) -> None:
        """Set the `start` of one exchange's messages. They are listed by sender, the most urgent first.

        `cycles` is a guess at how long it takes, and `stride` the length of a round. A message is passed over
        only for one that can start more than `patience` cycles sooner.
        """
        senders = len(sender_edges) - 1
        while True:
            words = cycles // _BITS + 1
            own = [queue.copy(), sender_edges[:-1].copy(), sender_edges[1:].copy()]
            own += [np.zeros(size, np.int64) for size in (senders, self._ports, self._ports * words)]
            table = np.array([each.ctypes.data for each in (*self._shared, *own)], np.uint64)
            if not _function()(table.ctypes.data, senders, words, stride, patience):
                return
            self.start[queue] = self._floor[queue]
            cycles *= 2
