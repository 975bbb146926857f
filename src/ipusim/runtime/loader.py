"""Bring a fresh chip to the state in which an executable's programs start."""

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import WORKERS
from ipusim.arrays import Bytes, Ints, ints, join, scramble
from ipusim.executable.pieces import Pieces
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.options import RunOptions


def load(loaded: LoadedChip, options: RunOptions) -> None:
    for image, tiles in loaded.images:
        for address, data in image.spans:
            _broadcast(loaded, tiles * TILE_STRIDE + address, data)
    if loaded.images:
        _set_registers(loaded, options)
    for each in loaded.executable.loads:
        share = loaded.share_of(each.pieces)
        loaded.write(
            share,
            each.data if share is each.pieces else each.data[each.pieces.bytes_of(loaded.holds(each.pieces))],
        )
    if loaded.replica and loaded.executable.replica_indices:
        share = loaded.share_of(loaded.executable.replica_indices)
        loaded.write(share, np.full(share.nbytes // 4, loaded.replica, "<u4").view(np.uint8))


def _broadcast(loaded: LoadedChip, addresses: Ints, data: Bytes) -> None:
    sizes = np.full(len(addresses), len(data))
    loaded.write(Pieces.of(addresses[:1], sizes[:1]), data)
    if len(addresses) > 1:
        loaded.copy(
            Pieces.of(np.full(len(sizes) - 1, addresses[0]), sizes[1:]), Pieces.of(addresses[1:], sizes[1:])
        )


def _set_registers(loaded: LoadedChip, options: RunOptions) -> None:
    chip = loaded.chip
    tiles = join([tiles for _, tiles in loaded.images])
    own = tiles - loaded.tiles.start
    tops = ints([[stack.stop for stack in image.worker_stacks] for image, _ in loaded.images])
    tops = np.repeat(tops, [len(tiles) for _, tiles in loaded.images], axis=0)
    first_tile = loaded.replica * loaded.executable.target.num_tiles
    chip.set_up_workers(own, tops, random_states(int(options.seed or 0), first_tile + tiles))
    if floating_point := options.floating_point or loaded.executable.floating_point:
        chip.set_csr("FP_ICTL", floating_point.control_word, own)


def random_states(seed: int, tiles: Ints) -> Ints:
    """Four words for each worker of each tile. They depend only on the seed, the tile and the worker."""
    counters = (tiles[:, None] * 2 * WORKERS + np.arange(1, 2 * WORKERS + 1)).astype(np.uint64)
    words = scramble(counters * np.uint64(0x9E3779B97F4A7C15) + scramble(np.array([seed], np.uint64)))
    return ints(words.view(np.uint32)).reshape(len(tiles), WORKERS, -1)
