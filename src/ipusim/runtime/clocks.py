"""A clock for each tile of one chip. Tiles meet only at the barriers that they take part in.

A run lasts until its last tile ends. Each action is charged what it adds to the latest clock of all, so the
charges add up to the run, and work that hides behind other tiles' is charged nothing.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ipusim.arch import geometry, timing
from ipusim.arch.links import Links
from ipusim.arrays import Ints, join, totals
from ipusim.executable.timing import Exchange, HostTrip, OnTile, Phase, Timing

_WORD = 4


class Cost(NamedTuple):
    """The cycles that an action, or a run, has added."""

    compute: int = 0
    exchange: int = 0
    sync: int = 0
    host: int = 0  # The part of `exchange` that is spent on the host.
    tiles: Ints | None = None  # Those of this chip that took part,
    busy: Ints | None = None  # and the cycles for which each worked.
    link: int = 0  # The part of `exchange` that is spent waiting for the links between chips.

    @property
    def total(self) -> int:
        return self.compute + self.exchange + self.sync


class _Charge(IntEnum):
    COMPUTE = 0
    EXCHANGE = 1
    SYNC = 2
    HOST = 3
    LINK = 4


class Share(NamedTuple):
    """One chip's part in a phase."""

    charge: _Charge
    tiles: Ints  # Counted from the chip's first.
    cycles: Ints  # From the barrier, if there is one.
    busy: Ints
    longest: int
    lags: Ints | None = None  # What each tile's arrival takes to reach the barrier.
    across_chips: int | None = None  # The barrier's extra cycles, if all chips meet at it.
    longest_row: int = 0  # Then, what it would take but for the links.


class Shares(NamedTuple):
    phases: list[Share]
    tiles: Ints  # Numbered through all chips.
    busy: Ints
    joins_chips: bool


class Clocks:
    """Cycles count from the start of the run."""

    def __init__(self, tiles: range, links: Links) -> None:
        self._first, self._links = tiles.start, links
        self._lags = geometry.barrier_lag(geometry.physical_id(np.arange(len(tiles))))
        self._shares: dict[Timing, Shares] = {}
        self.of_tile = np.zeros(len(tiles), np.int64)
        self.begin_run()

    def begin_run(self) -> None:
        self.of_tile[:] = 0
        self.latest = 0  # On any chip, when the last action had ended.
        self._host_is_free = 0
        self._charges: list[_Charge] = []
        self._marks: list[int] = []

    def save(self) -> tuple[Ints, int, int]:
        """Between actions."""
        return self.of_tile.copy(), self.latest, self._host_is_free

    def restore(self, saved: tuple[Ints, int, int]) -> None:
        self.of_tile[:], self.latest, self._host_is_free = saved

    def shares_of(self, action: Timing) -> Shares:
        if action not in self._shares:
            phases = list(map(self._share_of, action.phases))
            tiles, busy = join([each.tiles for each in phases]), join([each.busy for each in phases])
            busy = totals(tiles, busy, len(self.of_tile))
            joins_chips = any(each.across_chips is not None for each in phases)
            self._shares[action] = Shares(
                phases, self._first + np.flatnonzero(busy), busy[busy > 0], joins_chips
            )
        return self._shares[action]

    def _share_of(self, phase: Phase) -> Share:
        own = slice(*np.searchsorted(phase.tiles, [self._first, self._first + len(self.of_tile)]))
        tiles, across_chips, longest_row = phase.tiles[own] - self._first, None, 0
        match phase:
            case OnTile():
                cycles = phase.cycles[own]
                return Share(_Charge.COMPUTE, tiles, cycles, cycles, int(cycles.max(initial=0)))
            case Exchange():
                charge, cycles = _Charge.EXCHANGE, phase.cycles[own]
                if crossing := phase.crossing:
                    across_chips = self._links.barrier_across(crossing.chips)
                    longest_row = int(cycles.max(initial=0))
                    latency = self._links.latency(crossing.hops, crossing.gateway_bytes)
                    duration = self._links.duration(crossing.link_bytes, crossing.gateway_bytes)
                    cycles = np.where(
                        np.isin(phase.tiles[own], crossing.tiles),
                        latency + np.maximum(cycles, duration),
                        cycles,
                    )
                busy = cycles
            case HostTrip():
                transfer, whole = self._host_cycles(phase.sizes[own], phase.waits_for_host)
                charge, busy, cycles = _Charge.HOST, np.full(len(tiles), transfer), np.full(len(tiles), whole)
        longest = int(cycles.max(initial=0))
        return Share(charge, tiles, cycles, busy, longest, self._lags[tiles], across_chips, longest_row)

    def _host_cycles(self, sizes: Ints, waits_for_host: bool) -> tuple[int, int]:
        """Those of the transfer, and those of all three phases."""
        links, size = self._links, int(sizes.sum())
        burst = max(math.ceil(size / links.host_burst_bytes_per_cycle), int(sizes.max(initial=0)) // _WORD)
        transfer = links.host_transfer + burst
        if not waits_for_host:
            return transfer, transfer
        behind = max(0, math.ceil(size / links.host_bytes_per_cycle) - burst)
        return transfer, links.host_wait + behind + transfer + links.host_handshake

    def _mark(self, charge: _Charge, cycle: int) -> None:
        self._charges.append(charge)
        self._marks.append(cycle)

    def compute(self, tiles: Ints, cycles: Ints) -> None:
        ends = self.of_tile[tiles] + cycles
        self.of_tile[tiles] = ends
        self._mark(_Charge.COMPUTE, int(ends.max(initial=0)))

    def arrival(self, share: Share) -> int:
        """When the last of the tiles has reached the barrier."""
        return 0 if share.lags is None else int((self.of_tile[share.tiles] + share.lags).max(initial=0))

    def take(self, share: Share, arrival: int) -> None:
        if share.lags is None:
            self.compute(share.tiles, share.cycles)
            return
        has_part = len(share.tiles) > 0
        release = arrival + timing.BARRIER + (share.across_chips or 0)
        self._mark(_Charge.SYNC, release * has_part)
        if share.charge is _Charge.HOST and has_part:  # The host serves one copy at a time.
            release = max(release, self._host_is_free)
            self._host_is_free = release + share.longest
        self.of_tile[share.tiles] = release + share.cycles
        if share.across_chips is not None:
            self._mark(share.charge, (release + share.longest_row) * has_part)
        charge = share.charge if share.across_chips is None else _Charge.LINK
        self._mark(charge, (release + share.longest) * has_part)

    def readings(self) -> list[int]:
        """At the end of an action. `settle` takes the greatest of each over all chips."""
        return [*self._marks, self._host_is_free]

    def settle(self, readings: list[int], tiles: Ints | None, busy: Ints | None) -> Cost:
        *marks, self._host_is_free = readings
        added = [0] * len(_Charge)
        for charge, mark in zip(self._charges, marks, strict=True):
            if mark > self.latest:
                added[charge] += mark - self.latest
                self.latest = mark
        self._charges, self._marks = [], []
        compute, exchange, sync, host, link = added
        return Cost(compute, exchange + host + link, sync, host, tiles, busy, link)
