"""Small operations on arrays of sizes and groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ipusim.graph.runs import Ints, ints, starts_of


def round_up(value: Any, multiple: Any) -> Any:
    return value + -value % multiple


def join(parts: Sequence[Any]) -> Ints:
    return np.concatenate([ints(()), *parts])


def totals(group: Ints, values: Any, count: int) -> Ints:
    return ints(np.bincount(group, values, count))  # Sizes and cycles are exact as floats.


def greatest(group: Ints, values: Any, count: int, floor: int = 0) -> Ints:
    result = np.full(count, floor, np.int64)
    np.maximum.at(result, group, ints(values))
    return result


def pack(group: Ints, sizes: Ints, count: int) -> tuple[Ints, Ints]:
    """Lay each group's items end to end: the offset of each item, and the size of each group."""
    order = np.argsort(group, kind="stable")
    group_sizes = totals(group, sizes, count)
    offsets = np.empty_like(sizes)
    offsets[order] = starts_of(sizes[order])
    return offsets - starts_of(group_sizes)[group], group_sizes


def reach_before(stops: Ints) -> Ints:
    """For each interval, the furthest stop of those before it."""
    return np.maximum.accumulate(join([[-1], stops]))[:-1]
