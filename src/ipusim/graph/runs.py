"""Sequences of integers held as arithmetic runs, and the few operations that views and copies need.

Every element of a graph has a number. A view is a sequence of those numbers, and costs one run per row
however long its rows are.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
_CACHED = 1 << 17  # Searches of a longer array miss the host's cache, unless they come in order.


def ints(values: Any) -> Ints:
    return np.asarray(values, np.int64)


def starts_of(lengths: Ints) -> Ints:
    """Where each item starts when items of these lengths lie end to end."""
    return np.cumsum(lengths) - lengths


def ramp(lengths: Ints) -> tuple[Ints, Ints]:
    """The pairs (i, k) for every k below `lengths[i]`."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - np.repeat(starts_of(lengths), lengths)


def changes(*keys: NDArray[Any]) -> Flags:
    """True at the first item, and wherever a key differs from the item before."""
    changed = np.zeros(len(keys[0]), np.bool_)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return changed


def distinct(values: Ints) -> Ints:
    """Sorted and without repeats. Quicker than `np.unique`, which hashes, on nearly sorted input."""
    ordered = np.sort(values, kind="stable")
    return ordered[changes(ordered)]


def segment_of(edges: Ints, values: Any) -> Ints:
    """The index of the last edge at or below each value."""
    if min(len(edges), np.size(values)) > _CACHED and (values[1:] < values[:-1]).any():
        order, found = np.argsort(values), np.empty_like(values)
        found[order] = np.searchsorted(edges, values[order], "right")
        return ints(found - 1)
    return ints(np.searchsorted(edges, values, "right") - 1)


def batches(weights: Ints, limit: int) -> Iterator[slice]:
    """Consecutive groups of items that weigh about `limit` each, to bound the memory of a vectorised step."""
    firsts = np.flatnonzero(changes(starts_of(weights) // limit)).tolist()
    return map(slice, firsts, [*firsts[1:], len(weights)])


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

    def intervals(self) -> tuple[Ints, Ints, Ints]:
        """The same numbers in any order, as (run, start, stop) of unbroken intervals."""
        dense = np.abs(self.step) <= 1
        low = np.minimum(self.start, self.last)
        owner, k = ramp(np.where(dense, 1, self.length))
        start = low[owner] + k * np.abs(self.step)[owner]
        return owner, start, start + np.where(np.abs(self.step) == 1, self.length, 1)[owner]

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
        dense = (self.step == 1) | (self.length == 1)
        fresh = np.ones(len(dense), np.bool_)
        fresh[1:] = ~(dense[1:] & dense[:-1] & (self.start[1:] == self.start[:-1] + self.length[:-1]))
        firsts = np.flatnonzero(fresh)
        return Runs(
            self.start[firsts], np.add.reduceat(self.length, firsts), np.where(dense, 1, self.step)[firsts]
        )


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
