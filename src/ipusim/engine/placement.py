"""Addresses for everything on every tile. Tiles that ask for the same things share one answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.engine.arrays import round_up
from ipusim.engine.blocks import Requests
from ipusim.engine.placer import NoRoom, Request, place
from ipusim.engine.system import Linked, System
from ipusim.engine.wiring import Wiring
from ipusim.graph.runs import Ints, changes, distinct, ints
from ipusim.objects.vertices import Vertex

UNPLACED = -1


class _Answer(NamedTuple):
    addresses: Sequence[int] = ()
    linked: Linked | None = None
    stuck: int | None = None  # The block that found no room; past the last for code, globals or stacks.


class Placement:
    def __init__(
        self,
        wiring: Wiring,
        requests: Requests,
        separations: Ints,
        rivals: Mapping[int, set[int]],
        system_of: Callable[[Sequence[Vertex]], System],
    ) -> None:
        self.address = np.full(len(requests.tile), UNPLACED)
        self.linked: dict[int, Linked] = {}  # For each tile that has vertices.
        self.stuck: dict[int, int | None] = {}  # Tiles that do not fit, each with the block that did not.
        self._wiring, self._rivals, self._system_of = wiring, rivals, system_of
        tiles = np.arange(wiring.graph.target.num_tiles + 1)
        count = max(len(wiring.classes), 1)
        owner, self._classes = np.divmod(distinct(wiring.tile * count + wiring.kind), count)
        self._class_edges = np.searchsorted(owner, tiles).tolist()

        order = np.argsort(requests.tile, kind="stable")
        edges = np.searchsorted(requests.tile[order], tiles)
        table = np.column_stack(requests[1:])[order]
        rules, rule_edges = _by_tile(separations, requests.tile, order, edges)
        answers: dict[tuple[bytes, ...], _Answer] = {}
        for tile in np.flatnonzero(np.diff(edges)).tolist():
            blocks = slice(edges[tile], edges[tile + 1])
            own_rules = rules[rule_edges[tile] : rule_edges[tile + 1]]
            key = (table[blocks].tobytes(), own_rules.tobytes(), self._classes_on(tile).tobytes())
            if key not in answers:
                answers[key] = self._solve(tile, list(map(Request._make, table[blocks].tolist())), own_rules)
            addresses, linked, stuck = answers[key]
            if stuck is not None:
                self.stuck[tile] = int(order[blocks][stuck]) if stuck < len(table[blocks]) else None
                continue
            self.address[order[blocks]] = addresses
            if linked:
                self.linked[tile] = linked

    def _classes_on(self, tile: int) -> Ints:
        return self._classes[self._class_edges[tile] : self._class_edges[tile + 1]]

    def own_system(self, tile: int) -> System | None:
        """The least that the tile's vertices need."""
        vertices = [self._wiring.classes[number] for number in self._classes_on(tile).tolist()]
        return self._system_of(vertices) if vertices else None

    def _attempts(self, tile: int) -> Iterator[tuple[System | None, list[Request], bool]]:
        """Each is a system, requests for its three chunks, and whether memory may be spent on preferences."""
        if not len(self._classes_on(tile)):
            yield None, [], False
            return
        # Best: the code of the whole graph, at the same address on every tile, so that it is translated once.
        system = self._system_of(self._wiring.classes)
        address, fixed = memory.BASE, []
        for size, alignment in (_whole_elements(system), system.globals, system.stacks):
            address = round_up(address, alignment)
            fixed.append(Request(size, alignment, address, address + size, pinned=2))
            address += size
        if fixed[0].high <= memory.INTERLEAVED_BASE:
            yield system, fixed, True
        # Else only the tile's own code, at first in elements of its own and then packed with the data.
        own = self.own_system(tile)
        assert own
        for code, roomy in ((_whole_elements(own), True), (own.code, False)):
            executable = Request(*code, high=memory.INTERLEAVED_BASE)
            yield own, [executable, Request(*own.globals), Request(*own.stacks)], roomy

    def _solve(self, tile: int, requests: list[Request], rules: Ints) -> _Answer:
        stuck, count = 0, len(requests)
        for system, chunks, roomy in self._attempts(tile):
            try:
                addresses = place(requests + chunks, rules.tolist(), self._rivals, count if roomy else None)
            except NoRoom as failure:
                stuck = failure.block
            else:
                return _Answer(addresses[:count], system.link(*addresses[count:]) if system else None)
        return _Answer(stuck=stuck)


def _whole_elements(system: System) -> tuple[int, int]:
    return round_up(system.code.size, memory.BANK_SIZE), memory.BANK_SIZE


def _by_tile(separations: Ints, tile_of: Ints, order: Ints, edges: Ints) -> tuple[Ints, list[int]]:
    """The separations sorted by tile, with blocks and sides numbered from zero on each, and their edges."""
    block, side, is_region = separations[np.lexsort((separations[:, 1], tile_of[separations[:, 0]]))].T
    tile = tile_of[block]
    rule_edges = np.searchsorted(tile, np.arange(len(edges)))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    rule = np.cumsum(changes(side // 2))
    local_side = (rule - rule[rule_edges[tile]]) * 2 + side % 2
    return ints(np.column_stack([rank[block] - edges[tile], local_side, is_region])), rule_edges.tolist()
