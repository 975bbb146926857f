"""What lies where on each tile, and when: for messages, and for the tools that look inside a run."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.arch.target import Target
from ipusim.arrays import Flags, Ints, edges_of, ints, join, spans
from ipusim.declarations import VariableTable
from ipusim.executable.lifetimes import ALWAYS, NEVER, Lifetimes
from ipusim.executable.pieces import Pieces
from ipusim.executable.tile_image import TileImage

NO_IMAGE = -1


class Use(IntEnum):
    """What an allocation is for. Four from `CODE` on belong to a tile's image; the others are blocks."""

    VARIABLE = 0
    CONSTANT = 1
    TEMPORARY = 2
    VERTEX_STATE = 3
    CODE = 4
    GLOBAL = 5
    STACK = 6
    SCRATCH = 7
    EXCHANGE_CODE = 8
    COPY_VERTICES = 9
    EXCHANGE_BUFFER = 10

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


_OVERHEADS = {
    Use.EXCHANGE_CODE: "rows of all copies",
    Use.COPY_VERTICES: "code and jobs of copies within the tile",
    Use.EXCHANGE_BUFFER: "words on their way",
}


class Allocation(NamedTuple):
    name: str
    use: Use
    address: int | None  # None on a tile that does not fit.
    size: int
    lifetime: int = ALWAYS
    variable: int | None = None  # Of which it holds elements.

    @property
    def addresses(self) -> range:
        return range(0) if self.address is None else range(self.address, self.address + self.size)


@dataclass(frozen=True, eq=False)
class BlockTable:
    """The stretches of memory that hold the graph's data, sorted by tile."""

    tile: Ints
    address: Ints  # Negative on a tile that does not fit.
    size: Ints
    use: Ints
    subject: Ints  # The variable that it holds or is a copy of, or the compute set whose states it holds.
    lifetime: Ints

    def rows(self, blocks: slice) -> Ints:
        """All but the tile, as `MemoryMap.allocation` takes them."""
        columns = self.address, self.size, self.use, self.subject, self.lifetime
        return np.column_stack([column[blocks] for column in columns])


@dataclass(frozen=True, eq=False)
class MemoryMap:
    target: Target
    variables: VariableTable
    compute_sets: tuple[str, ...]
    blocks: BlockTable
    lifetimes: Lifetimes
    images: tuple[TileImage, ...]
    image_of_tile: Ints  # `NO_IMAGE` for a tile without vertices.
    unplaced: frozenset[int]  # The tiles that do not fit. The addresses in their images mean nothing.
    step_names: tuple[str, ...] = ()  # Only if some do not fit, since there is no executable then.

    def image_of(self, tile: int) -> TileImage | None:
        number = int(self.image_of_tile[tile])
        return None if number == NO_IMAGE else self.images[number]

    def tiles_by_image(self, tiles: range) -> Iterator[tuple[TileImage, Ints]]:
        numbers = self.image_of_tile[tiles.start : tiles.stop]
        for number in np.flatnonzero(np.bincount(numbers[numbers != NO_IMAGE])).tolist():
            yield self.images[number], tiles.start + np.flatnonzero(numbers == number)

    @functools.cached_property
    def _tile_edges(self) -> Ints:
        return edges_of(np.bincount(self.blocks.tile, minlength=self.target.num_tiles))

    def blocks_on(self, tiles: range) -> slice:
        return slice(self._tile_edges[tiles.start], self._tile_edges[tiles.stop])

    def variable_memory(self, tiles: range, last: Use = Use.CONSTANT) -> Pieces:
        """All that holds elements of variables at some time, or has a use up to `last`."""
        blocks, own = self.blocks, self.blocks_on(tiles)
        chosen = own.start + np.flatnonzero(blocks.use[own] <= last)
        return Pieces.of(
            blocks.tile[chosen] * memory.TILE_STRIDE + blocks.address[chosen], blocks.size[chosen]
        )

    def allocation(self, address: int, size: int, use: int, subject: int, lifetime: int) -> Allocation:
        place = None if address < 0 else address
        if use >= Use.EXCHANGE_CODE:
            return Allocation(_OVERHEADS[Use(use)], Use(use), place, size, lifetime)
        if use == Use.VERTEX_STATE:
            return Allocation(f"vertices of {self.compute_sets[subject]}", Use(use), place, size, lifetime)
        name = self.variables.names[subject] if subject >= 0 else "empty"
        if use == Use.TEMPORARY:
            return Allocation(f"copy of {name}", Use(use), place, size, lifetime)
        return Allocation(name, Use(use), place, size, lifetime, subject)

    def _columns(self, tile: int) -> Ints:
        return self.blocks.rows(self.blocks_on(range(tile, tile + 1)))

    def layout_key(self, tile: int) -> tuple[int, bytes]:
        """Equal for tiles that have the same allocations."""
        return int(self.image_of_tile[tile]), self._columns(tile).tobytes()

    def allocations(self, tile: int) -> list[Allocation]:
        """In the order of their addresses."""
        found = [self.allocation(*row) for row in self._columns(tile).tolist()]
        if image := self.image_of(tile):
            own = _allocations_of(image)
            found += [each._replace(address=None) for each in own] if tile in self.unplaced else own
        return sorted(found, key=lambda each: each.address or 0)

    def live(self, tile: int, lifetime: int | None) -> list[Allocation]:
        """What holds values at some point of a lifetime, or with None, at all times."""
        is_live = self.lifetimes.rivals(NEVER if lifetime is None else lifetime)
        return [each for each in self.allocations(tile) if each.lifetime == ALWAYS or is_live[each.lifetime]]

    def at_peak(self, allocations: list[Allocation]) -> Flags:
        """Whether each of a tile's allocations is live when the tile is fullest."""
        if not allocations:
            return np.zeros(0, np.bool_)
        lifetimes = self.lifetimes
        lifetime = ints([each.lifetime for each in allocations])
        owner, interval = spans(lifetimes.edges, lifetime)
        size = ints([each.size for each in allocations])[owner]
        # At one point, what ends goes before what begins.
        times = join([2 * lifetimes.starts[interval] + 1, 2 * lifetimes.stops[interval]])
        order = np.argsort(times)
        fullest = times[order[[np.cumsum(join([size, -size])[order]).argmax()]]] // 2
        return lifetimes.meeting(fullest, fullest + 1)[lifetime]


def _allocations_of(linked: TileImage) -> Iterator[Allocation]:
    for part in (*linked.image.code, *linked.image.variables):
        yield Allocation(
            part.symbol_at(0)[0], Use.CODE if part.is_code else Use.GLOBAL, part.address, len(part.data)
        )
    yield Allocation(
        "supervisor stack", Use.STACK, linked.supervisor_stack.start, len(linked.supervisor_stack)
    )
    for worker, stack in enumerate(linked.worker_stacks):
        yield Allocation(f"worker {worker} stack", Use.STACK, stack.start, len(stack))
        yield Allocation(f"worker {worker} scratch", Use.SCRATCH, stack.stop, memory.WORKER_SCRATCH)
