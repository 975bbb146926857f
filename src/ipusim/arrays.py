"""Small operations on arrays of sizes, groups and intervals."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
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


def least(group: Ints, values: Any, count: int, ceiling: int) -> Ints:
    result = np.full(count, ceiling, np.int64)
    np.minimum.at(result, group, ints(values))
    return result


def edges_of(lengths: Any) -> Ints:
    """As `starts_of`, and then the end of the last item."""
    return join([[0], np.cumsum(ints(lengths))])


def spans(edges: Ints, items: Ints) -> tuple[Ints, Ints]:
    """Item i spans `edges[i]` up to `edges[i + 1]`. For every index in these items: which item, and it."""
    first = edges[items]
    owner, index = ramp(edges[items + 1] - first)
    return owner, first[owner] + index


def group_by(group: Ints, count: int) -> list[Ints]:
    """The indices of each group's items, in ascending order."""
    order = np.argsort(group, kind="stable")
    return np.split(order, np.cumsum(np.bincount(group, minlength=count)))[:count]


def number_distinct(*keys: Ints) -> tuple[Ints, Ints]:
    """The first item with each distinct key, in the order of the keys, and each item's place among those."""
    order = np.lexsort(keys[::-1])
    fresh = changes(*(key[order] for key in keys))
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(fresh) - 1
    return order[fresh], numbers


def union(starts: Ints, stops: Ints, slack: int = 0) -> tuple[Ints, Ints]:
    """The fewest intervals that cover the same, in order. Gaps of up to `slack` are covered too."""
    starts, stops = np.sort(starts), np.sort(stops)
    is_first = np.ones(len(starts) + 1, np.bool_)
    is_first[1:-1] = starts[1:] > stops[:-1] + slack
    return starts[is_first[:-1]], stops[is_first[1:]]


def scramble(values: Any) -> NDArray[np.uint64]:
    """The output function of SplitMix64, which maps different words to different, unrelated words."""
    words: NDArray[np.uint64] = np.asarray(values).astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        words = (words ^ words >> np.uint64(shift)) * np.uint64(factor)
    return words


def signatures(group: Ints, members: Any, count: int) -> Ints:
    """For each group, a number that differs between groups with different members, but for 1 in 2**64."""
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, group, scramble(members + 1))
    return sums.view(np.int64)
