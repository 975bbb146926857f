"""Turns actions that need neither the host nor another chip into orders, which native code follows."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ipusim.arrays import Ints
from ipusim.executable.steps import Move
from ipusim.machine.run.orders import ORDER, Task
from ipusim.runtime.clocks import Share

Order = tuple[Task, Sequence[Ints]]
_LISTS_KEPT = 256


def copies_of(move: Move) -> list[Order] | None:
    """None if its pieces may overlap, or are too many to keep listed."""
    routes = (*move.routes, *move.echoes)
    if move.may_overlap or not all(each.source.is_listed for each in routes):
        return None
    return [
        (Task.COPY, (sources, destinations, sizes))
        for route in routes
        for (sources, sizes), (destinations, _) in zip(
            route.source.batches(), route.destination.batches(), strict=True
        )
    ]


def time_of(shares: Sequence[Share]) -> list[Order]:
    return [
        (Task.WORK, (each.tiles, each.cycles))
        if each.lags is None
        else (Task.EXCHANGE, (each.tiles, each.cycles, each.lags))
        for each in shares
        if len(each.tiles)
    ]


class Orders:
    """By the number of an action."""

    def __init__(self) -> None:
        self.known: dict[int, NDArray[np.void]] = {}
        self._columns: list[Ints] = []  # The records point into these.
        self.joined = functools.lru_cache(_LISTS_KEPT)(functools.partial(_join, self.known))

    def add(self, action: int, orders: Sequence[Order]) -> None:
        records = np.zeros(max(len(orders), 1), ORDER)
        for row, (task, given) in zip(records, orders, strict=False):
            columns = [np.ascontiguousarray(each, np.int64) for each in given]
            self._columns += columns
            row["task"] = task
            row["count"] = len(columns[0])
            row["columns"][: len(columns)] = [each.ctypes.data for each in columns]
        records["ends_step"][-1] = 1
        self.known[action] = records


def _join(known: dict[int, NDArray[np.void]], actions: tuple[int, ...]) -> NDArray[np.void]:
    return np.frombuffer(b"".join(known[action].tobytes() for action in actions), ORDER)
