"""Give addresses to the blocks of one tile: first fit, the most demanding first."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ipusim.arch import memory
from ipusim.engine.blocks import OVERREAD
from ipusim.engine.outline import ALWAYS

Interval = tuple[int, int]
_ELEMENTS = sorted({(e.start, e.stop) for e in map(memory.element, range(memory.BASE, memory.END, 1 << 14))})
_END_MARGIN = 1024  # Kernels with strided loads read this far past their data, and must not fault.
_SLIVER = 8  # Smaller gaps are not worth a search.


class Request(NamedTuple):
    size: int
    alignment: int
    low: int = memory.BASE
    high: int = memory.END
    lifetime: int = ALWAYS
    pinned: int = 0


class NoRoom(Exception):
    def __init__(self, block: int) -> None:
        self.block = block


def _gaps(taken: Iterable[Interval]) -> list[Interval]:
    gaps, edge = [], memory.BASE
    for start, stop in sorted(taken):
        if start > edge:
            gaps.append((edge, start))
        edge = max(edge, stop)
    return [*gaps, (edge, memory.END)]


def _merged(taken: Iterable[Interval]) -> list[Interval]:
    gaps = [gap for gap in _gaps(taken) if gap[1] - gap[0] >= _SLIVER]
    edges = [memory.BASE, *(edge for gap in gaps for edge in gap), memory.END]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _elements_under(start: int, stop: int) -> int:
    return sum(1 << bit for bit, (low, high) in enumerate(_ELEMENTS) if low < stop and start < high)


@functools.lru_cache(4096)
def _outside(elements: int) -> list[Interval]:
    return _gaps(element for bit, element in enumerate(_ELEMENTS) if elements >> bit & 1)


def _take(
    gaps: list[Interval],
    request: Request,
    avoided: int,
    floor: int = memory.BASE,
    ceiling: int = memory.END - OVERREAD,
) -> int | None:
    size, alignment, low, high, _, pinned = request
    if not pinned:
        low, high = max(low, floor), min(high, ceiling)
    # Interleaved data fills from the top, so that free memory stays in one piece across the regions.
    downward = low >= memory.INTERLEAVED_BASE and not pinned
    for first, last in _outside(avoided)[:: -1 if downward else 1]:
        first, last = max(first, low), min(last, high)
        for index in range(len(gaps))[:: -1 if downward else 1]:
            bottom, top = gaps[index]
            start, stop = max(bottom, first), min(top, last)
            address = (stop - size) // alignment * alignment if downward else start + -start % alignment
            if start <= address <= stop - size:
                rest = (bottom, address), (address + size, top)
                gaps[index : index + 1] = [
                    gap for gap in rest if gap[1] - gap[0] >= (1 if pinned else _SLIVER)
                ]
                return address
    return None


def _choose_regions(requests: list[Request], separations: Iterable[Sequence[int]]) -> None:
    """Confine each block under a `region` constraint to one region, by colouring the graph that they form."""
    blocks_of, sides_of = defaultdict(list), defaultdict(list)
    for block, side, is_region in separations:
        if is_region:
            blocks_of[side].append(block)
            sides_of[block].append(side)
    colour: dict[int, int] = {}
    visited: set[int] = set()
    for root in sides_of:
        if root in colour:
            continue
        colour[root], group = 0, [root]
        for block in group:
            for side in set(sides_of[block]) - visited:
                visited.add(side)
                for other in blocks_of[side ^ 1]:
                    if other not in colour:
                        colour[other] = 1 - colour[block]
                        group.append(other)
        for block in group:
            if any(
                colour[other] == colour[block] for side in sides_of[block] for other in blocks_of[side ^ 1]
            ):
                raise NoRoom(block)
        choices = [
            [_within(requests[block], memory.REGIONS[colour[block] ^ flip]) for block in group]
            for flip in (0, 1)
        ]
        for block, request in zip(group, min(choices, key=_strain), strict=True):
            requests[block] = request


def _within(request: Request, region: range) -> Request:
    return request._replace(low=max(request.low, region.start), high=min(request.high, region.stop))


def _strain(requests: list[Request]) -> tuple[int, int]:
    """How many cannot fit at all, and the bytes that go to the smaller region."""
    impossible = sum(request.high - request.low < request.size for request in requests)
    return impossible, sum(request.size for request in requests if request.high <= memory.INTERLEAVED_BASE)


def place(
    requests: Sequence[Request],
    separations: Sequence[Sequence[int]],
    rivals: Mapping[int, Iterable[int]],
    code: int | None = None,
) -> list[int]:
    """The address of each block. See `Blocks.separations` and `Outline.rivals`.

    Given the block of the `code`, others keep above it if they can, since translated stores are quicker
    there, and clear of the end of memory.
    """
    requests = list(requests)
    _choose_regions(requests, separations)
    sides_of = defaultdict(set)
    for block, side, is_region in separations:
        if not is_region:
            sides_of[block].add(side)

    # Rounds: demanding blocks, then the others; in each, those that always live, then the rest.
    rounds: defaultdict[tuple[bool, int], list[tuple[int, int, int, int]]] = defaultdict(list)
    for block, (size, _, low, high, lifetime, pinned) in enumerate(requests):
        easy = high - low == memory.SIZE and block not in sides_of
        rounds[easy, lifetime].append((-pinned, high - low, -size, block))

    addresses = [0] * len(requests)
    taken: defaultdict[int, list[Interval]] = defaultdict(list)
    elements_of: defaultdict[int, int] = defaultdict(int)
    floor, ceiling = memory.BASE, memory.END - _END_MARGIN
    for (_, lifetime), queue in sorted(rounds.items()):
        others = list(taken) if lifetime == ALWAYS else [ALWAYS, lifetime, *rivals.get(lifetime, ())]
        gaps = _gaps(interval for other in others for interval in taken[other])
        for *_, block in sorted(queue):
            request, sides, avoided = requests[block], sides_of.get(block, ()), 0
            for side in sides:
                avoided |= elements_of[side ^ 1]
            address = None if code is None else _take(gaps, request, avoided, floor, ceiling)
            if address is None and (address := _take(gaps, request, avoided)) is None:
                raise NoRoom(block)
            if block == code:
                floor = address + request.size
            addresses[block] = address
            taken[lifetime].append((address, address + request.size))
            if sides:
                elements = _elements_under(address, address + request.size)
                for side in sides:
                    elements_of[side] |= elements
        taken[lifetime] = _merged(taken[lifetime])
    return addresses
