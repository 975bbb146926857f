"""Bytes scattered over tiles.

An address here is `tile * TILE_STRIDE + address`, with tiles numbered through all chips.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Flags, Ints, batches, join, ramp
from ipusim.runs import Runs

_BATCH = 1 << 20  # Pieces that are listed at once. A strided run is listed only while it is being moved.


@dataclass(frozen=True, eq=False)
class Pieces:
    """Run i is `count[i]` pieces of `size[i]` bytes, from `start[i]` and `step[i]` apart, on one tile."""

    start: Ints
    size: Ints
    count: Ints
    step: Ints

    @staticmethod
    def of(addresses: Ints, sizes: Ints) -> "Pieces":
        ones = np.ones_like(sizes)
        return Pieces(addresses, sizes, ones, ones)

    @staticmethod
    def join(parts: Sequence["Pieces"]) -> "Pieces":
        columns = ("start", "size", "count", "step")
        return Pieces(*(join([getattr(part, column) for part in parts]) for column in columns))

    def __len__(self) -> int:
        return len(self.size)

    @functools.cached_property
    def nbytes(self) -> int:
        return int(self.size @ self.count)

    @property
    def tiles(self) -> Ints:
        return self.start // TILE_STRIDE

    def take(self, runs: Any) -> "Pieces":
        return Pieces(self.start[runs], self.size[runs], self.count[runs], self.step[runs])

    def bytes_of(self, runs: Ints) -> slice | Flags:
        """Where the bytes of some ascending runs lie among those of all."""
        sizes = self.size * self.count
        if not len(runs) or runs[-1] - runs[0] + 1 == len(runs):
            start = int(sizes[: runs[0]].sum()) if len(runs) else 0
            return slice(start, start + int(sizes[runs].sum()))
        return np.repeat(np.bincount(runs, minlength=len(self)) > 0, sizes)

    def _list(self, runs: slice) -> tuple[Ints, Ints]:
        run, k = ramp(self.count[runs])
        return self.start[runs][run] + k * self.step[runs][run], self.size[runs][run]

    @functools.cached_property
    def _listed(self) -> list[tuple[Ints, Ints]] | None:
        pieces = int(self.count.sum())
        if pieces == len(self):
            return [(self.start, self.size)] if pieces else []
        return [self._list(slice(None))] if pieces <= _BATCH else None

    @property
    def is_listed(self) -> bool:
        """Whether `batches` gives the same arrays each time."""
        return self._listed is not None

    def batches(self) -> Iterable[tuple[Ints, Ints]]:
        """Addresses and sizes."""
        return map(self._list, batches(self.count, _BATCH)) if self._listed is None else self._listed

    def touches(self, address: int, size: int) -> bool:
        return any(
            ((start < address + size) & (address < start + sizes)).any() for start, sizes in self.batches()
        )


def gather(item: Ints, breaks: Flags, *ends: Runs) -> tuple[Ints, list[Pieces]]:
    """The fewest pieces for each end of a move, and the first given run in each run of them.

    The ends have runs of equal lengths, whose numbers are the addresses of items of `item` bytes. A run that
    `breaks` is not joined to the one before.
    """
    length = ends[0].length
    dense = (length == 1) | np.logical_and.reduce([end.step == item for end in ends])
    size = np.where(dense, length, 1) * item
    fresh = breaks.copy()
    fresh[:1] = True
    fresh[1:] |= ~(dense[1:] & dense[:-1])
    for end in ends:
        fresh[1:] |= end.start[1:] != end.start[:-1] + size[:-1]
    firsts = np.flatnonzero(fresh)
    size = np.add.reduceat(size, firsts)
    count = np.where(dense, 1, length)[firsts]
    return firsts, [Pieces(end.start[firsts], size, count, end.step[firsts]) for end in ends]
