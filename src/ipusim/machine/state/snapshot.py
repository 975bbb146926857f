"""A chip's state between two rounds or steps, to be put into another chip that was loaded alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Ints
from ipusim.machine.state.storage import Storage

_FEW_TILES = 16  # With more, the tables of probes would be too large. They only add detail to messages.
# These belong to one chip's own translations, windows or debugger.
_NOT_OF_TILE = {"epoch", "code_end", "store_limits", "verdicts", "groups", "watch", "counts"}
_NOT_OF_CHIP = {"regions", "links", "sites", "first_threshold"}


def _plain_fields(records: Any, left_out: set[str]) -> Iterator[NDArray[Any]]:
    """Views of all but pointers."""
    for name in records.dtype.names:
        field = records.dtype[name].base
        if name in left_out or field.metadata:
            continue
        if any(field[each].base.metadata for each in field.names or ()):
            yield from _plain_fields(records[name], set())
        else:
            yield records[name]


def _views(storage: Storage, starts: Ints, sizes: Ints) -> Iterator[NDArray[Any]]:
    yield from _plain_fields(storage.tiles, _NOT_OF_TILE)
    yield from _plain_fields(storage.chips, _NOT_OF_CHIP)
    yield from storage.tables if storage.tile_count <= _FEW_TILES else ()
    for block, scale in (storage.windows, 1), *storage.shadows:
        data = block.view(np.uint8, len(storage.tiles) * TILE_STRIDE * scale)
        for start, stop in zip((starts * scale).tolist(), ((starts + sizes) * scale).tolist(), strict=True):
            yield data[start:stop]


def snapshot_bytes(storage: Storage, sizes: Ints) -> int:
    return storage.tiles.nbytes + int(sizes.sum()) * (1 + sum(scale for _, scale in storage.shadows))


class Snapshot:
    def __init__(self, storage: Storage, starts: Ints, sizes: Ints) -> None:
        """Of memory, it takes the runs from these chip addresses."""
        self._runs = starts, sizes
        self._copies = [view.copy() for view in _views(storage, starts, sizes)]
        self.clocks: NDArray[np.uint64] = storage.contexts["clock"].copy()  # By tile and context.

    def restore(self, storage: Storage) -> None:
        for view, saved in zip(_views(storage, *self._runs), self._copies, strict=True):
            view[...] = saved
        storage.forget_translations(slice(None))
