"""Give addresses to blocks: first fit, the most demanding and the largest first, on all tiles at once.

Blocks of one lifetime are placed together, around those of the lifetimes that it meets. In each round every
tile finds a gap for its next block, and fills that gap with the blocks like it that follow. So Python's work
grows with the lifetimes and the constraints, and not with the tiles or the blocks.
"""

from typing import NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Flags, Ints, changes, edges_of, ints, join, number_distinct, round_up, spans, union
from ipusim.executable.lifetimes import ALWAYS, NEVER, Lifetimes
from ipusim.lowering.regions import choose_regions
from ipusim.lowering.requests import FREE, OVERREAD, Requests, Separations

UNPLACED = -1
_ELEMENTS = sorted({memory.element(at).start for at in range(memory.BASE, memory.END, memory.BANK_SIZE)})
_ELEMENT_EDGES = ints([*_ELEMENTS, memory.END])
_END_MARGINS = 16 << 10, 1024  # Kernels read a stride past their data, and must not fault.
_SLIVER = 7  # Gaps up to this size are not worth a search.
_Intervals = tuple[Ints, Ints]  # Starts and stops, as `tile * TILE_STRIDE + address`.


class Fit(NamedTuple):
    address: Ints  # Of each block. Those of a tile that is stuck mean nothing.
    stuck: Ints  # For each tile, the block that found no room, or `UNPLACED`.


def first_fit(
    requests: Requests, separations: Separations, lifetimes: Lifetimes, tiles: int, code: Ints | None
) -> Fit:
    """Given the blocks of `code`, others keep above them if they can, since translated stores are quicker
    there, and clear of the end of memory.
    """
    placer = _Placer(choose_regions(requests, separations), separations, lifetimes, tiles, code)
    for lifetime, blocks in placer.turns():
        placer.place(lifetime, blocks)
    return Fit(placer.address, placer.stuck)


class _Placer:
    def __init__(
        self,
        requests: Requests,
        separations: Separations,
        lifetimes: Lifetimes,
        tiles: int,
        code: Ints | None,
    ) -> None:
        count = len(requests.tile)
        self.address = np.full(count, UNPLACED)
        self.stuck = np.full(tiles, UNPLACED)
        self._requests = requests
        self._lifetimes = lifetimes
        self._taken: dict[int, _Intervals] = {}
        self._is_code = np.zeros(count, np.bool_)
        if code is not None:
            self._is_code[code] = True
        self._floor = np.full(tiles, memory.BASE)
        self._margins = (OVERREAD,) if code is None else _END_MARGINS

        rules = separations.take(separations.is_region == 0)
        pairs, rule = number_distinct(rules.side // 2)
        self._sides = (2 * rule + rules.side % 2)[np.argsort(rules.block, kind="stable")]
        self._side_edges = edges_of(np.bincount(rules.block, minlength=count))
        self._has_sides = np.diff(self._side_edges) > 0
        self._elements_of_side = np.zeros(2 * len(pairs), np.int64)  # A bit for each that it lies in.

    def turns(self) -> list[tuple[int, Ints]]:
        """Demanding blocks, then the others; in each, those that always live, then lifetimes by size."""
        requests = self._requests
        is_easy = (requests.high - requests.low == memory.SIZE) & ~self._has_sides
        turn = np.where(is_easy, len(self._lifetimes), 0) + requests.lifetime
        order = np.argsort(turn, kind="stable")
        found = []
        for blocks in np.split(order, np.flatnonzero(changes(turn[order]))[1:]) if len(order) else ():
            lifetime = int(requests.lifetime[blocks[0]])
            if lifetime != NEVER:
                most = np.bincount(requests.tile[blocks], requests.size[blocks]).max()
                found.append(
                    ((is_easy[blocks[0]], lifetime != ALWAYS, -most, self._start(lifetime)), lifetime, blocks)
                )
        return [(lifetime, blocks) for _, lifetime, blocks in sorted(found, key=lambda each: each[0])]

    def _start(self, lifetime: int) -> int:
        return int(self._lifetimes.starts[self._lifetimes.edges[lifetime]])

    def place(self, lifetime: int, blocks: Ints) -> None:
        blocks = blocks[self.stuck[self._requests.tile[blocks]] == UNPLACED]
        own = self._requests.take(blocks)
        order = np.lexsort((-own.size, -own.alignment, own.high - own.low, -own.pinned, own.tile))
        blocks, own = blocks[order], own.take(order)
        is_alone = self._has_sides[blocks] | self._is_code[blocks]
        is_first = changes(own.tile, own.low, own.high, own.alignment, own.pinned, is_alone) | is_alone
        series_end = np.append(np.flatnonzero(is_first)[1:], len(blocks))[np.cumsum(is_first) - 1]
        offsets = edges_of(round_up(own.size, own.alignment))

        heads = np.flatnonzero(changes(own.tile))
        ends = np.append(heads[1:], len(blocks))[: len(heads)]
        taken = self._obstacles(lifetime, own.tile[heads])
        added = [self._taken.get(lifetime, (ints(()), ints(())))]
        while len(heads):
            head = own.take(heads)
            low, high = self._find_gaps(head, _joined([taken, self._avoided(blocks[heads], head.tile)]))
            found = low != UNPLACED
            self.stuck[head.tile[~found]] = blocks[heads[~found]]
            heads, ends, low, high, head = (
                heads[found],
                ends[found],
                low[found],
                high[found],
                head.take(found),
            )

            stops = np.searchsorted(offsets, offsets[heads] + high - low, "right") - 1
            stops = np.clip(stops, heads + 1, series_end[heads])
            length = offsets[stops - 1] - offsets[heads] + own.size[stops - 1]
            low = np.where(_fills_downward(head), (high - length) // head.alignment * head.alignment, low)
            series, members = spans(np.column_stack([heads, stops]).ravel(), 2 * np.arange(len(heads)))
            self.address[blocks[members]] = (low - offsets[heads])[series] + offsets[members]
            self._note(blocks[heads], low, low + length)
            added.append((head.tile * TILE_STRIDE + low, head.tile * TILE_STRIDE + low + length))
            heads, ends = stops[stops < ends], ends[stops < ends]
            if len(heads):
                taken = _joined([taken, added[-1]])
        self._taken[lifetime] = _joined(added, _SLIVER)

    def _obstacles(self, lifetime: int, tiles: Ints) -> _Intervals:
        """What these tiles cannot use, the addresses outside their memory included."""
        rivals = [
            self._taken[each]
            for each in np.flatnonzero(self._lifetimes.rivals(lifetime)).tolist()
            if each in self._taken
        ]
        starts, stops = join([each[0] for each in rivals]), join([each[1] for each in rivals])
        is_wanted = np.zeros(len(self.stuck), np.bool_)
        is_wanted[tiles] = True
        kept = is_wanted[starts // TILE_STRIDE]
        origin = tiles * TILE_STRIDE
        outside = (origin, origin + memory.BASE), (origin + memory.END, origin + TILE_STRIDE)
        return _joined([(starts[kept], stops[kept]), *outside])

    def _avoided(self, blocks: Ints, tiles: Ints) -> _Intervals:
        """The elements that hold what each block must lie apart from."""
        if not self._has_sides[blocks].any():
            return ints(()), ints(())
        owner, index = spans(self._side_edges, blocks)
        avoided = np.zeros(len(blocks), np.int64)
        np.bitwise_or.at(avoided, owner, self._elements_of_side[self._sides[index] ^ 1])
        owner, element = np.nonzero(avoided[:, None] >> np.arange(len(_ELEMENTS)) & 1)
        origin = tiles[owner] * TILE_STRIDE
        return origin + _ELEMENT_EDGES[element], origin + _ELEMENT_EDGES[element + 1]

    def _note(self, blocks: Ints, start: Ints, stop: Ints) -> None:
        is_code = self._is_code[blocks]
        self._floor[self._requests.tile[blocks[is_code]]] = stop[is_code]
        if self._has_sides[blocks].any():
            first, end = (
                np.searchsorted(_ELEMENT_EDGES, start, "right") - 1,
                np.searchsorted(_ELEMENT_EDGES, stop),
            )
            owner, index = spans(self._side_edges, blocks)
            np.bitwise_or.at(self._elements_of_side, self._sides[index], ((1 << end) - (1 << first))[owner])

    def _find_gaps(self, head: Requests, taken: _Intervals) -> _Intervals:
        """For one block on each of some tiles: an aligned address, or `UNPLACED`, and the end of its gap."""
        tile, bottom = np.divmod(taken[1][:-1], TILE_STRIDE)
        top = taken[0][1:] - tile * TILE_STRIDE
        owner = np.minimum(np.searchsorted(head.tile, tile), len(head.tile) - 1)
        is_asked = head.tile[owner] == tile
        owner, bottom, top = owner[is_asked], bottom[is_asked], top[is_asked]

        lows, highs = np.full((2, len(head.tile)), UNPLACED)
        is_free, downward = head.pinned == FREE, _fills_downward(head)
        wishes: list[tuple[Ints | int, int]] = [(self._floor[head.tile], margin) for margin in self._margins]
        for floor, margin in (*wishes, (memory.BASE, OVERREAD)):
            least = np.where(is_free, np.maximum(head.low, floor), head.low)
            most = np.where(is_free, np.minimum(head.high, memory.END - margin), head.high)
            low = round_up(np.maximum(bottom, least[owner]), head.alignment[owner])
            high = np.minimum(top, most[owner])
            gaps = np.flatnonzero((high - low >= head.size[owner]) & (lows[owner] == UNPLACED))
            is_first = changes(owner[gaps])
            gaps = gaps[np.where(downward[owner[gaps]], np.roll(is_first, -1), is_first)]
            lows[owner[gaps]] = low[gaps]
            highs[owner[gaps]] = high[gaps]
            if len(gaps) == len(lows):
                break
        return lows, highs


def _fills_downward(requests: Requests) -> Flags:
    """Interleaved data fills from the top, so that free memory stays in one piece across the regions."""
    downward: Flags = (requests.low >= memory.INTERLEAVED_BASE) & (requests.pinned == FREE)
    return downward


def _joined(parts: list[_Intervals], slack: int = 0) -> _Intervals:
    filled = [part for part in parts if len(part[0])]
    if len(filled) == 1 and not slack:
        return filled[0]
    return union(join([starts for starts, _ in filled]), join([stops for _, stops in filled]), slack)
