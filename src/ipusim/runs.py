"""Sequences of integers held as arithmetic runs, and the few operations that views and copies need.

Every element of a graph has a number. A view is a sequence of those numbers, and costs one run per row
however long its rows are.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ipusim.arrays import Ints, changes, distinct, ramp, segment_of, starts_of


class Runs(NamedTuple):
    """Run i is `length[i]` numbers from `start[i]`, `step[i]` apart. No run is empty."""

    start: Ints
    length: Ints
    step: Ints

    @staticmethod
    def join(parts: Sequence["Runs"]) -> "Runs":
        return parts[0] if len(parts) == 1 else Runs(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def last(self) -> Ints:
        return self.start + (self.length - 1) * self.step

    def take(self, index: Any) -> "Runs":
        return Runs(self.start[index], self.length[index], self.step[index])

    def intervals(self, owner: Ints | None = None) -> tuple[Ints, Ints, Ints]:
        """The same numbers in any order, as (run, start, stop) of unbroken intervals.

        Given each run's owner, the columns of a transposed block are joined, and count as its first.
        """
        stride = np.abs(self.step)
        low = np.minimum(self.start, self.last)
        is_strided = (stride > 1) & (self.length > 1)
        width = np.where(stride == 1, self.length, 1)
        runs = np.arange(len(low))
        if not is_strided.any():
            return runs, low, low + width
        if owner is not None:
            runs = np.flatnonzero(~is_strided | changes(owner, stride, self.length, low - runs))
            width[runs] += np.diff(runs, append=len(low)) - 1
        index, k = ramp(np.where(is_strided, self.length, 1)[runs])
        run = runs[index]
        start = low[run] + k * stride[run]
        return run, start, start + width[run]

    def split(self, edges: Ints) -> tuple[Ints, Ints, "Runs"]:
        """Cut wherever a run crosses an edge: the pieces, in order, each with its run and its segment."""
        first = segment_of(edges, self.start)
        spanned = np.abs(segment_of(edges, self.last) - first) + 1
        if (spanned == 1).all():
            return np.arange(len(first)), first, self
        owner, k = ramp(np.minimum(spanned, self.length))
        start, length, step = self.take(owner)

        # A run with fewer numbers than segments is cut at every number, and the others at every edge.
        begin = k.copy()
        cut = np.flatnonzero((spanned < self.length)[owner] & (k > 0))
        rising = step[cut] > 0
        edge = edges[first[owner[cut]] + np.where(rising, k[cut], 1 - k[cut])]
        distance = np.where(rising, edge - start[cut], start[cut] - edge + 1)
        begin[cut] = -(-distance // np.abs(step[cut]))

        end = np.where(np.roll(k, -1) == 0, length, np.roll(begin, -1))
        pieces = Runs(start + begin * step, end - begin, step)
        if not (kept := end > begin).all():
            owner, pieces = owner[kept], pieces.take(kept)
        return owner, segment_of(edges, pieces.start), pieces

    def merged(self) -> "Runs":
        """With neighbours joined where they count on by one."""
        return self.merged_within(np.zeros(len(self.start), np.int64))[1]

    def merged_within(self, owner: Ints) -> tuple[Ints, "Runs"]:
        """As `merged`, but runs of different owners stay apart. Gives the owner of each result too."""
        dense = (self.step == 1) | (self.length == 1)
        fresh = changes(owner)
        fresh[1:] |= ~(dense[1:] & dense[:-1] & (self.start[1:] == self.start[:-1] + self.length[:-1]))
        firsts = np.flatnonzero(fresh)
        lengths = np.add.reduceat(self.length, firsts)
        return owner[firsts], Runs(self.start[firsts], lengths, np.where(dense, 1, self.step)[firsts])


def pair(left: Runs, right: Runs) -> tuple[Runs, Runs]:
    """Cut two equally long sequences at the same positions."""
    if np.array_equal(left.length, right.length):
        return left, right
    left_at, right_at = starts_of(left.length), starts_of(right.length)
    cuts = distinct(np.concatenate([left_at, right_at]))
    length = np.diff(cuts, append=left_at[-1] + left.length[-1])

    def cut(runs: Runs, positions: Ints) -> Runs:
        run = segment_of(positions, cuts)
        return Runs(runs.start[run] + (cuts - positions[run]) * runs.step[run], length, runs.step[run])

    return cut(left, left_at), cut(right, right_at)


class Table:
    """A sequence that can be looked up by position: what an irregular view is a strided view of."""

    __slots__ = ("positions", "runs", "size")

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        ends = runs.length.cumsum()
        self.positions = ends - runs.length
        self.size = int(ends[-1]) if len(ends) else 0

    def look_up(self, positions: Runs) -> tuple[Ints, Runs]:
        """The numbers at these positions, with the run of `positions` that each piece comes from."""
        owner, run, pieces = positions.split(self.positions)
        step = self.runs.step[run]
        start = self.runs.start[run] + (pieces.start - self.positions[run]) * step
        return owner, Runs(start, pieces.length, pieces.step * step)
