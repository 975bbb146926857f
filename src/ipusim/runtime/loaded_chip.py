"""One chip with its share of an executable. Tiles and addresses are numbered through its replica."""

from collections.abc import Iterator, Sequence

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.arrays import Bytes, Ints
from ipusim.errors import TileFault
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.executable.tile_image import TileImage
from ipusim.machine.chip import Chip
from ipusim.machine.core.probe import Probe
from ipusim.machine.host.memory import Block
from ipusim.machine.state.tile import Tile
from ipusim.runtime.messages import Parcel
from ipusim.runtime.options import RunOptions


class LoadedChip:
    def __init__(
        self, executable: Executable, number: int, options: RunOptions, probes: Sequence[type[Probe]]
    ) -> None:
        """`number` counts through all replicas."""
        target = executable.target
        self.executable = executable
        self.replica, self.number = divmod(number, target.ipus)
        self.first_chip = number - self.number  # Of its replica.
        self.tiles = range(self.number * target.tiles, (self.number + 1) * target.tiles)
        self.chip = Chip(
            Target(target.arch, target.tiles),
            threads=options.threads,
            translate=options.translate,
            probes=probes,
        )
        self.images = list(executable.memory.tiles_by_image(self.tiles))
        self._origin = self.tiles.start * TILE_STRIDE

    def tile(self, number: int) -> Tile:
        return self.chip.tile(number - self.tiles.start)

    def name_chip(self, fault: TileFault) -> None:
        fault.chip = self.first_chip + fault.tile // self.executable.target.tiles
        fault.replica = self.replica if self.executable.replicas > 1 else None

    def image_of(self, tile: int) -> TileImage:
        image = self.executable.memory.image_of(tile)
        assert image, f"tile {tile} runs no code"
        return image

    def holds(self, pieces: Pieces) -> Ints:
        """The runs that lie on this chip."""
        tiles = pieces.tiles
        return np.flatnonzero((tiles >= self.tiles.start) & (tiles < self.tiles.stop))

    def share_of(self, pieces: Pieces) -> Pieces:
        return pieces if self.executable.target.ipus == 1 else pieces.take(self.holds(pieces))

    def launch(
        self,
        tiles: Ints,
        entries: Ints,
        arguments: Ints,
        max_cycles: int | None,
        starts: Ints | None,
        has_begun: bool,
    ) -> Ints:
        """Call each tile's entry with its argument in `$m1`. Returns the cycles that each took."""
        first = self.tiles.start
        try:
            return self.chip.launch(
                tiles - first if first else tiles, entries, arguments, max_cycles, starts, has_begun
            )
        except TileFault as fault:
            fault.tile += first
            if first and fault.kind == "deadlock":
                fault.detail += f" (counting from tile {first}, the first of this IPU)"
            raise

    # Memory. A `plane` is a shadow of it, to use in its place.

    def _batches(self, pieces: Pieces) -> Iterator[tuple[Ints, Ints]]:
        for addresses, sizes in pieces.batches():
            yield addresses - self._origin if self._origin else addresses, sizes

    def read(self, pieces: Pieces, plane: Block | None = None) -> Bytes:
        parts = [self.chip.read(*batch, plane) for batch in self._batches(pieces)]
        return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, np.uint8), *parts])

    def write(self, pieces: Pieces, data: Bytes, plane: Block | None = None) -> None:
        done = 0
        for addresses, sizes in self._batches(pieces):
            part = data[done : done + int(sizes.sum())]
            done += len(part)
            self.chip.write(addresses, sizes, part, plane)

    def fill(self, pieces: Pieces, byte: int, plane: Block) -> None:
        for batch in self._batches(pieces):
            self.chip.fill(*batch, byte, plane)

    def copy(self, source: Pieces, destination: Pieces) -> None:
        for (sources, sizes), (destinations, _) in zip(
            self._batches(source), self._batches(destination), strict=True
        ):
            self.chip.copy(sources, destinations, sizes)

    def pack(self, pieces: Pieces) -> Parcel:
        poison = self.chip.poison
        return Parcel(self.read(pieces), None if poison is None else self.read(pieces, poison))

    def unpack(self, pieces: Pieces, parcel: Parcel) -> None:
        self.write(pieces, parcel.data)
        if parcel.poison is not None and self.chip.poison:
            self.write(pieces, parcel.poison, self.chip.poison)
