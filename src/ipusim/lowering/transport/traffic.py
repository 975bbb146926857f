"""What is to be copied, as runs of equal pieces."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Ints, edges_of, join, spans

ALONE = -1
WORD = 4


class Copies(NamedTuple):
    """Run i is `count[i]` pieces of `size[i]` bytes, which lie a step apart at each end."""

    move: Ints  # Of those that are planned together.
    block: Ints  # That holds the source.
    source: Ints
    destination: Ints
    size: Ints
    count: Ints  # type: ignore[assignment]
    source_step: Ints
    destination_step: Ints

    @staticmethod
    def join(parts: Sequence["Copies"]) -> "Copies":
        return parts[0] if len(parts) == 1 else Copies(*map(join, zip(*parts, strict=True)))

    def take(self, runs: Any) -> "Copies":
        return Copies(*(column[runs] for column in self))

    @property
    def sender(self) -> Ints:
        return self.source // TILE_STRIDE

    @property
    def receiver(self) -> Ints:
        return self.destination // TILE_STRIDE

    @property
    def nbytes(self) -> Ints:
        return self.size * self.count


class Traffic(NamedTuple):
    """One move. A listener gets all the runs of its multicast, `shift` bytes on from their destinations."""

    runs: Copies
    multicast: Ints  # Of each run, or `ALONE`.
    listener_multicast: Ints
    listener_shift: Ints

    def heard(self, values: Ints) -> Ints:
        """For each listener, the total of a value over the runs that it gets."""
        sums = np.zeros(int(self.multicast.max(initial=ALONE)) + 2, np.int64)
        np.add.at(sums, self.multicast, values)
        return sums[self.listener_multicast]

    def total(self, values: Ints) -> int:
        return int(values.sum()) + (int(self.heard(values).sum()) if len(self.listener_shift) else 0)

    def deliveries(self) -> Copies:
        """With a run for each listener too."""
        if not len(self.listener_shift):
            return self.runs
        shared = np.flatnonzero(self.multicast != ALONE)
        shared = shared[np.argsort(self.multicast[shared], kind="stable")]
        listener, run = spans(edges_of(np.bincount(self.multicast[shared])), self.listener_multicast)
        echoes = self.runs.take(shared[run])
        return Copies.join(
            [self.runs, echoes._replace(destination=echoes.destination + self.listener_shift[listener])]
        )

    def key(self) -> bytes:
        """The same for moves that differ only in which variables they join."""
        state = hashlib.sha1(usedforsecurity=False)
        for column in (self.runs.block - self.runs.block[:1], *self.runs[2:], *self[1:]):
            state.update(len(column).to_bytes(8, "little"))
            state.update(np.ascontiguousarray(column).data)
        return state.digest()
