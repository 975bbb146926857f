"""Breakpoints and watchpoints, and their marks in the tables that running code reads."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ipusim.arch import memory
from ipusim.debug.execution import Watch
from ipusim.machine.state.records import NEVER


@dataclass(frozen=True)
class Breakpoint:
    """Or a watchpoint. `addresses` are by tile, and `contexts` has a bit for each thread."""

    number: int
    place: str
    watches: bool
    addresses: Mapping[int, Collection[int]]
    contexts: int
    condition: str | None = None


def mark(watch: Watch, points: Iterable[Breakpoint], on: bool) -> None:
    for point in points:
        for tile, addresses in point.addresses.items():
            own = watch.tile(tile)
            table, origin = (own.watchpoints, 0) if point.watches else (own.breakpoints, memory.BASE)
            rows = (np.array(list(addresses), np.int64) - origin) // 4
            table[rows] = table[rows] | point.contexts if on else 0
            if point.watches:
                own.state["hits_seen"] = own.state["hits"] if on else NEVER


def points_at(
    points: Iterable[Breakpoint], tile: int, context: int, address: int, watches: bool
) -> Iterator[Breakpoint]:
    reach = (address, address + 4) if watches else (address,)
    for each in points:
        is_for_thread = each.watches == watches and each.contexts >> context & 1
        if is_for_thread and any(at in each.addresses.get(tile, ()) for at in reach):
            yield each
