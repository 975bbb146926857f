"""Bytes scattered over tiles, the copies between them, and what those cost.

An address here is `tile * TILE_STRIDE + address`, with tiles numbered through all chips.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ipusim.arch import link_costs as costs
from ipusim.arch import timing
from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.engine.arrays import totals
from ipusim.graph.runs import Ints, Runs, batches, changes, ramp

_BATCH = 1 << 20  # Pieces that are listed at once. A strided run is listed only while it is being moved.


class Cost(NamedTuple):
    """The cycles of one step."""

    compute: int = 0
    exchange: int = 0
    sync: int = 0
    tiles: Ints | None = None  # The tiles that took part,
    busy: Ints | None = None  # and the cycles for which each worked.

    @property
    def total(self) -> int:
        return self.compute + self.exchange + self.sync


class Pieces:
    """Run i is `count[i]` pieces of `size[i]` bytes. For each end of the move it has a start and a step."""

    def __init__(self, item: Ints | int, *ends: Runs) -> None:
        """From runs of equal lengths whose numbers are the addresses of items of `item` bytes."""
        length = ends[0].length
        dense = (length == 1) | np.logical_and.reduce([end.step == item for end in ends])
        size = np.where(dense, length, 1) * item
        joined = dense[1:] & dense[:-1]
        for end in ends:
            joined &= end.start[1:] == end.start[:-1] + size[:-1]
        firsts = np.flatnonzero(np.concatenate([[len(length) > 0], ~joined]))
        self.size: Ints = np.add.reduceat(size, firsts)
        self.count: Ints = np.where(dense, 1, length)[firsts]
        self.starts = [end.start[firsts] for end in ends]
        self.steps = [end.step[firsts] for end in ends]
        self.nbytes = int(self.size @ self.count)
        self._listed: list[tuple[Ints, ...]] | None = None

    @staticmethod
    def of(addresses: Ints, sizes: Ints) -> "Pieces":
        return Pieces(sizes, Runs(addresses, np.ones_like(sizes), sizes))

    def __len__(self) -> int:
        return len(self.size)

    def _list(self, runs: slice) -> tuple[Ints, ...]:
        run, k = ramp(self.count[runs])
        ends = zip(self.starts, self.steps, strict=True)
        return *(start[runs][run] + k * step[runs][run] for start, step in ends), self.size[runs][run]

    def __iter__(self) -> Iterator[tuple[Ints, ...]]:
        """Batches of (addresses at each end..., sizes)."""
        if self._listed is None:
            pieces = int(self.count.sum())
            if pieces == len(self.count):
                self._listed = [(*self.starts, self.size)]
            elif pieces <= _BATCH:
                self._listed = [self._list(slice(None))]
            else:
                return map(self._list, batches(self.count, _BATCH))
        return iter(self._listed)


def barrier(target: Target, across_chips: bool = True) -> int:
    return costs.GLOBAL_BARRIER if across_chips and target.ipus > 1 else timing.BARRIER


def copy_cost(target: Target, pieces: Pieces) -> Cost:
    """A copy within tiles counts as compute, and one with any traffic between them as exchange."""
    source, destination = pieces.starts
    size, count, step = pieces.size, pieces.count, pieces.steps[0]
    if not len(size):
        return Cost()
    sender, receiver, tiles = source // TILE_STRIDE, destination // TILE_STRIDE, target.num_tiles
    local = sender == receiver
    work = count * (-(-size // costs.LOCAL_BYTES_PER_CYCLE) + costs.LOCAL_PIECE)
    busy = totals(sender[local], work[local], tiles)
    busy += (busy > 0) * costs.LOCAL_START
    if local.all():
        return Cost(int(busy.max()), 0, 0, np.flatnonzero(busy), busy[busy > 0])

    keys = [key[~local] for key in (step * (count > 1), count, size, source)]
    order = np.lexsort((receiver[~local], *keys))
    keys = [key[order] for key in keys]
    _, count, size, _ = keys
    sender, receiver, first = sender[~local][order], receiver[~local][order], changes(*keys)
    work = count * -(-size // costs.EXCHANGE_BYTES_PER_CYCLE) + costs.MESSAGE
    traffic = np.maximum(totals(sender[first], work[first], tiles), totals(receiver, work, tiles))
    busy += traffic + (traffic > 0) * costs.EXCHANGE_LATENCY
    cycles = int(busy.max())

    from_chip, to_chip = sender // target.tiles, receiver // target.tiles
    crossing = (from_chip != to_chip) & (first | changes(to_chip))
    if crossing.any():
        amounts = (size * count)[crossing]
        most = max(int(totals(chip[crossing], amounts, target.ipus).max()) for chip in (from_chip, to_chip))
        cycles += costs.LINK_LATENCY + most // costs.LINK_BYTES_PER_CYCLE
    return Cost(0, cycles, barrier(target, bool(crossing.any())), np.flatnonzero(busy), busy[busy > 0])


def stream_cost(target: Target, pieces: Pieces) -> Cost:
    if not len(pieces):
        return Cost()
    per_tile = totals(pieces.starts[0] // TILE_STRIDE, pieces.size * pieces.count, target.num_tiles)
    busy = -(-per_tile // costs.EXCHANGE_BYTES_PER_CYCLE)
    link = int(per_tile.reshape(target.ipus, -1).sum(axis=1).max()) // costs.HOST_BYTES_PER_CYCLE
    cycles = costs.HOST_LATENCY + max(link, int(busy.max()))
    return Cost(0, cycles, barrier(target), np.flatnonzero(busy), busy[busy > 0])


def decision_cost(target: Target) -> Cost:
    """Every tile must learn a predicate before it can branch on it."""
    if target.num_tiles == 1:
        return Cost(compute=timing.RESULT_LATENCY + timing.TAKEN_BRANCH)
    return Cost(0, costs.EXCHANGE_LATENCY + costs.LINK_LATENCY * (target.ipus > 1), barrier(target))
