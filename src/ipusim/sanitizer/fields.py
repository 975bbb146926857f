"""What a compute set may touch on one chip: listed for its tiles to open, and inspected if they ask."""

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Bytes, Flags, Ints, join, reach_before, segment_of, starts_of
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Compute
from ipusim.machine.probes.checker.shadows import Shadows
from ipusim.machine.state.probe_records import FIELD_ROW, Access, Opening, Plane
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.sanitizer.extents import INPUT, MEMBER, OUTPUT, SHARED, Extents

POISONED = 0xFF


class Planes:
    """The shadows of a chip's memory."""

    def __init__(self, loaded: LoadedChip) -> None:
        self._loaded = loaded
        self.shadows = Shadows(loaded.chip.storage)

    def fill(self, plane: Plane, pieces: Pieces, byte: int) -> None:
        self._loaded.fill(pieces, byte, self.shadows.planes[plane])

    def write(self, plane: Plane, pieces: Pieces, data: Bytes) -> None:
        self._loaded.write(pieces, data, self.shadows.planes[plane])

    def read(self, plane: Plane, pieces: Pieces) -> Bytes:
        return self._loaded.read(pieces, self.shadows.planes[plane])


class Fields:
    def __init__(self, loaded: LoadedChip, step: Compute, extents: Extents, planes: Planes) -> None:
        self._planes = planes
        vertices = loaded.executable.vertices
        numbers = extents.of_vertices(step.vertices)
        numbers = numbers[vertices.rows.size[extents.rows[numbers - 1]] > 0]
        rows, access = extents.rows[numbers - 1], extents.table["access"][numbers]
        starts = vertices.tile[vertices.rows.vertex[rows]] * TILE_STRIDE + vertices.rows.address[rows]
        sizes = vertices.rows.size[rows]
        states = loaded.share_of(Pieces.of(step.tiles * TILE_STRIDE + step.launches, step.launch_sizes))

        def pieces(which: Flags) -> Pieces:
            return Pieces.of(starts[which], sizes[which])

        outputs = pieces(access == OUTPUT)
        first = outputs.start // 4 * 4
        self._output_words = Pieces.of(first, (outputs.start + outputs.size - first + 3) // 4 * 4)
        # An output starts without a value, unless the same memory is also connected as an input.
        reads = np.array([each.direction != "output" for each in vertices.classes.fields], np.bool_)
        is_read = reads[vertices.rows.field[rows]]
        order = np.flatnonzero(is_read)[np.argsort(starts[is_read], kind="stable")]
        reach = np.append(reach_before((starts + sizes)[order]), (starts + sizes)[order].max(initial=0))
        fresh = pieces(~is_read & (reach[np.searchsorted(starts[order], starts + sizes)] <= starts))
        values = [(outputs, Opening.REMEMBER, 0), (fresh, Opening.POISON, 0)]
        self._rows, self._firsts = _by_tile(
            loaded.tiles,
            (states, Opening.ALLOW, SHARED),
            *((pieces(access == kind), Opening.ALLOW, kind) for kind in (INPUT, MEMBER, OUTPUT)),
            *(reversed(values) if loaded.executable.reuse_memory else values),  # Old values are lost then.
        )
        self.listing = self._rows.ctypes.data, self._firsts.ctypes.data, 1  # As `STEP_FIELDS`.

    def spoiled_outputs(self) -> tuple[Ints, Ints]:
        """The chip address and label of the first poisoned byte in each word that a store poisoned."""
        labels = self._planes.read(Plane.LABELS, self._output_words).view(np.uint32)
        places, offsets = np.flatnonzero(labels) * 4, starts_of(self._output_words.size)
        run = segment_of(offsets, places)
        words = Pieces.of(self._output_words.start[run] + places - offsets[run], np.full(len(places), 4))
        inside = self._planes.read(Plane.ACCESS, words) & Access.OUTPUT != 0
        spoiled = (inside & (self._planes.read(Plane.POISON, words) != 0)).reshape(-1, 4)
        found = spoiled.any(axis=1)
        return (words.start + spoiled.argmax(axis=1))[found], labels[places // 4][found].astype(np.int64)


def _by_tile(
    tiles: range, *groups: tuple[Pieces, Opening, int]
) -> tuple[NDArray[np.void], NDArray[np.uint32]]:
    """Rows, and the first of each tile."""
    counts = [len(pieces) for pieces, _, _ in groups]
    tile, start = np.divmod(join([pieces.start for pieces, _, _ in groups]), TILE_STRIDE)
    rows = np.zeros(len(tile), FIELD_ROW)
    rows["start"] = start
    rows["size"] = join([pieces.size for pieces, _, _ in groups])
    rows["opening"] = np.repeat([opening for _, opening, _ in groups], counts)
    rows["access"] = np.repeat([access for _, _, access in groups], counts)
    order = np.argsort(tile, kind="stable")
    return rows[order], np.searchsorted(tile[order], np.arange(tiles.start, tiles.stop + 1)).astype(np.uint32)
