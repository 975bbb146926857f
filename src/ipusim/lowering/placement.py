"""Addresses for everything on every tile. A tile too full for one layout of its code tries the next."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import Flags, Ints, distinct, group_by, ints, number_distinct, round_up
from ipusim.executable.lifetimes import ALWAYS, NEVER, Lifetimes
from ipusim.executable.memory_map import NO_IMAGE
from ipusim.executable.tile_image import TileImage
from ipusim.lowering.code import Code, System
from ipusim.lowering.first_fit import UNPLACED, first_fit
from ipusim.lowering.requests import FIXED, FREE, Requests, Separations
from ipusim.lowering.wiring import Wiring

NO_GROUP = -1


@dataclass(frozen=True, eq=False)
class Placement:
    address: Ints  # Of each block, or `UNPLACED`.
    images: tuple[TileImage, ...]
    image_of_tile: Ints
    stuck: dict[
        int, int | None
    ]  # Tiles that do not fit, each with the block that did not; None for its code.


class _Wish(NamedTuple):
    """For one chunk of a system."""

    size: int
    alignment: int
    low: int = memory.BASE
    high: int = memory.END
    pinned: int = FREE
    offset: int = 0  # That its first byte has in the system.


class _Plan(NamedTuple):
    """For one group."""

    system: System
    wishes: tuple[_Wish, ...]  # For its code, its variables and its stacks.


def place(
    wiring: Wiring, requests: Requests, separations: Separations, lifetimes: Lifetimes, code: Code
) -> Placement:
    groups, group_of_tile = _find_groups(wiring)
    placing = _Placing(requests, separations, lifetimes, code, group_of_tile)
    placing.attempt(dict(enumerate(_shared_plans(code.shared_systems(groups)))), roomy=True)
    own_system = functools.cache(lambda group: code.own_system(groups[group]))
    # Then the code is packed on each tile: at first in elements of its own, and then with the data.
    for roomy in (True, False):
        if waiting := placing.waiting_groups():
            placing.attempt({group: _own_plan(own_system(group), roomy) for group in waiting}, roomy)
    for group in placing.waiting_groups():  # These images say only how much the tiles need.
        placing.set_image((group_of_tile == group) & placing.is_waiting, code.sketch(own_system(group)))
    return placing.result()


def _find_groups(wiring: Wiring) -> tuple[tuple[tuple[int, ...], ...], Ints]:
    """The distinct lists of classes that tiles run, and the group of each tile."""
    tiles, classes = wiring.graph.target.num_tiles, max(len(wiring.classes.vertices), 1)
    tile, vertex_class = np.divmod(distinct(wiring.tile * classes + wiring.vertex_class), classes)
    edges, listed = np.searchsorted(tile, np.arange(tiles + 1)).tolist(), vertex_class.tolist()
    numbers: dict[tuple[int, ...], int] = {}
    group_of_tile = [
        numbers.setdefault(tuple(listed[start:stop]), len(numbers)) if start < stop else NO_GROUP
        for start, stop in itertools.pairwise(edges)
    ]
    return tuple(numbers), ints(group_of_tile)


def _shared_plans(systems: list[System | None]) -> list[_Plan | None]:
    """Code, then stacks, then globals, each at one address on all tiles, so that code comes out the same."""
    fitting = [system for system in systems if system]
    stacks = memory.BASE + round_up(max((each.code.stop for each in fitting), default=0), memory.BANK_SIZE)
    variables = stacks + max((each.stacks.stop for each in fitting), default=0)
    variables = round_up(variables, max((each.variables.alignment for each in fitting), default=1))

    def fixed(address: int, start: int, stop: int) -> _Wish:
        return _Wish(stop - start, 1, address + start, address + stop, FIXED, start)

    def plan(system: System) -> _Plan | None:
        if system.code.alignment > memory.BANK_SIZE or variables + system.variables.stop > memory.END:
            return None
        code = fixed(memory.BASE, 0, round_up(system.code.stop, memory.BANK_SIZE))
        return _Plan(
            system, (code, fixed(variables, *system.variables[:2]), fixed(stacks, 0, system.stacks.stop))
        )

    return [plan(system) if system else None for system in systems]


def _own_plan(system: System, roomy: bool) -> _Plan:
    size, alignment = system.code.stop, system.code.alignment
    if roomy:
        size, alignment = round_up(size, memory.BANK_SIZE), max(alignment, memory.BANK_SIZE)
    others = (_Wish(chunk.stop, chunk.alignment) for chunk in (system.variables, system.stacks))
    return _Plan(system, (_Wish(size, alignment, high=memory.INTERLEAVED_BASE), *others))


class _Placing:
    def __init__(
        self,
        requests: Requests,
        separations: Separations,
        lifetimes: Lifetimes,
        code: Code,
        group_of_tile: Ints,
    ) -> None:
        self._requests = requests
        self._separations = separations
        self._lifetimes = lifetimes
        self._code = code
        self._group_of_tile = group_of_tile
        self._address = np.full(len(requests.tile), UNPLACED)
        self._images: dict[TileImage, int] = {}
        self._image_of_tile = np.full(len(group_of_tile), NO_IMAGE)
        self._culprit = np.full(len(group_of_tile), UNPLACED)
        self.is_waiting = np.ones(len(group_of_tile), np.bool_)

    def waiting_groups(self) -> list[int]:
        return sorted(set(self._group_of_tile[self.is_waiting].tolist()) - {NO_GROUP})

    def set_image(self, tiles: Flags | Ints, image: TileImage) -> None:
        self._image_of_tile[tiles] = self._images.setdefault(image, len(self._images))

    def attempt(self, plans: Mapping[int, _Plan | None], roomy: bool) -> None:
        """For the tiles that are waiting, and have a plan or need none."""
        group = self._group_of_tile
        usable = {number: plan for number, plan in plans.items() if plan}
        with_code = np.flatnonzero(self.is_waiting & np.isin(group, list(usable)))
        is_trying = self.is_waiting & (group == NO_GROUP)
        is_trying[with_code] = True
        blocks = np.flatnonzero(is_trying[self._requests.tile])

        wishes = np.zeros((int(group.max()) + 1, 3, len(_Wish._fields)), np.int64)
        for number, plan in usable.items():
            wishes[number] = plan.wishes
        size, alignment, low, high, pinned, offset = (
            wishes[group[with_code]].reshape(-1, len(_Wish._fields)).T
        )
        lifetime = np.where(size > 0, ALWAYS, NEVER)
        chunks = Requests(np.repeat(with_code, 3), size, alignment, low, high, lifetime, pinned)
        separations = self._separations.take(is_trying[self._requests.tile[self._separations.block]])
        fit = first_fit(
            Requests.join(self._requests.take(blocks), chunks),
            separations._replace(block=np.searchsorted(blocks, separations.block)),
            self._lifetimes,
            len(group),
            len(blocks) + 3 * np.arange(len(with_code)) if roomy else None,
        )

        is_done = is_trying & (fit.stuck == UNPLACED)
        failed = np.flatnonzero(is_trying & ~is_done)
        self._culprit[failed] = np.append(blocks, UNPLACED)[np.minimum(fit.stuck[failed], len(blocks))]
        self.is_waiting &= ~is_done
        placed = is_done[self._requests.tile[blocks]]
        self._address[blocks[placed]] = fit.address[: len(blocks)][placed]
        origins = np.where(size > 0, fit.address[len(blocks) :] - offset, memory.BASE).reshape(-1, 3)
        self._link(with_code[is_done[with_code]], origins[is_done[with_code]], usable)

    def _link(self, tiles: Ints, origins: Ints, plans: dict[int, _Plan]) -> None:
        firsts, kind = number_distinct(self._group_of_tile[tiles], *origins.T)
        for first, members in zip(firsts, group_by(kind, len(firsts)), strict=True):
            system = plans[self._group_of_tile[tiles[first]]].system
            self.set_image(tiles[members], self._code.link(system, *origins[first].tolist()))

    def result(self) -> Placement:
        stuck = np.flatnonzero(self.is_waiting)
        culprits = [None if block == UNPLACED else block for block in self._culprit[stuck].tolist()]
        return Placement(
            self._address,
            tuple(self._images),
            self._image_of_tile,
            dict(zip(stuck.tolist(), culprits, strict=True)),
        )
