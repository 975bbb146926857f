"""The chips of a target as one row of tiles. This is all that the engine asks of the machine."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.engine.state import Bytes
from ipusim.engine.transfers import Pieces
from ipusim.errors import TileFault
from ipusim.graph.runs import Ints, changes, starts_of
from ipusim.machine.chip import Chip
from ipusim.machine.faults import Fault
from ipusim.machine.policy import Translate
from ipusim.machine.setup import ProbeName
from ipusim.machine.tile import Context, Tile


class Chips:
    def __init__(
        self, target: Target, threads: int | None, probes: Sequence[ProbeName], translate: Translate
    ) -> None:
        self.target, one = target, Target(target.arch, target.tiles)
        self.chips = [
            Chip(one, threads=threads, translate=translate, probes=probes) for _ in range(target.ipus)
        ]

    def serve(self, stop: Fault, server: Callable[[int, Context], bool]) -> None:
        """`server` gets the number of a tile that has stopped so, and says whether it may go on."""

        def on_chip(first_tile: int, context: Context) -> bool:
            return server(first_tile + context.tile.id, context)

        for index, chip in enumerate(self.chips):
            chip.stepper.servers[stop] = functools.partial(on_chip, index * self.target.tiles)

    def tile(self, number: int) -> Tile:
        return self.chips[number // self.target.tiles].tile(number % self.target.tiles)

    def by_chip(self, tiles: Ints) -> Iterator[tuple[Chip, int, slice]]:
        """Each stretch of tiles that lie on one chip, with the number of that chip's first tile."""
        if len(self.chips) == 1:
            yield self.chips[0], 0, slice(0, len(tiles))
            return
        index = tiles // self.target.tiles
        edges = [*np.flatnonzero(changes(index)).tolist(), len(tiles)]
        for start, stop in itertools.pairwise(edges):
            yield self.chips[index[start]], int(index[start]) * self.target.tiles, slice(start, stop)

    def set_csr(self, name: str, values: Any, tiles: Ints, worker: int | None = None) -> None:
        for chip, first, part in self.by_chip(tiles):
            chip.set_csr(
                name, values if isinstance(values, int) else values[part], tiles[part] - first, worker
            )

    def step(self, tiles: Ints, entries: Ints, arguments: Ints, max_cycles: int | None) -> Ints:
        """Call each tile's entry with its argument in `$m1`. Returns the cycles that each took."""
        cycles = np.zeros(len(tiles), np.int64)
        for chip, first, part in self.by_chip(tiles):
            try:
                cycles[part] = chip.launch(tiles[part] - first, entries[part], arguments[part], max_cycles)
            except TileFault as fault:
                fault.tile += first
                if first and fault.kind == "deadlock":
                    fault.detail += f" (counting from tile {first}, the first of this IPU)"
                raise
        if len(self.chips) > 1:
            self.advance(0)
        return cycles

    def advance(self, cycles: int) -> None:
        """Bring all chips to the same clock, this far past the latest."""
        now = max(chip.cycles for chip in self.chips) + cycles
        for chip in self.chips:
            chip.advance(now - chip.cycles)

    def spread(self, addresses: Ints, sizes: Ints) -> Iterator[tuple[Chip, Ints, Ints, Any]]:
        """For each chip, its own addresses and sizes, and which bytes of the whole those are."""
        if len(self.chips) == 1:
            yield self.chips[0], addresses, sizes, slice(None)
            return
        index, local = np.divmod(addresses, self.target.tiles * TILE_STRIDE)
        offsets = starts_of(sizes)
        for number in np.flatnonzero(np.bincount(index)).tolist():
            own = np.flatnonzero(index == number)
            if own[-1] - own[0] + 1 == len(own):
                which: Any = slice(offsets[own[0]], offsets[own[-1]] + sizes[own[-1]])
            else:
                which = np.repeat(index == number, sizes)
            yield self.chips[number], local[own], sizes[own], which

    def read(self, pieces: Pieces, end: int = 0) -> Bytes:
        data, done = np.empty(pieces.nbytes, np.uint8), 0
        for batch in pieces:
            size = int(batch[-1].sum())
            for chip, addresses, sizes, which in self.spread(batch[end], batch[-1]):
                data[done : done + size][which] = chip.read(addresses, sizes)
            done += size
        return data

    def write(self, pieces: Pieces, data: Bytes, end: int = 0) -> None:
        done = 0
        for batch in pieces:
            size = int(batch[-1].sum())
            for chip, addresses, sizes, which in self.spread(batch[end], batch[-1]):
                chip.write(addresses, sizes, data[done : done + size][which])
            done += size

    def copy(self, pieces: Pieces, may_overlap: bool = False) -> None:
        if may_overlap or len(self.chips) > 1:
            self.write(pieces, self.read(pieces), end=1)
        else:
            for sources, destinations, sizes in pieces:
                self.chips[0].copy(sources, destinations, sizes)

    def broadcast(self, tiles: Ints, address: int, data: Bytes) -> None:
        """Write the same bytes on many tiles."""
        for chip, first, part in self.by_chip(tiles):
            addresses = (tiles[part] - first) * TILE_STRIDE + address
            sizes = np.full(len(addresses), len(data))
            chip.write(addresses[:1], sizes[:1], data)
            if len(addresses) > 1:
                chip.copy(np.full(len(addresses) - 1, addresses[0]), addresses[1:], sizes[1:])
