"""Bring fresh chips to the state in which a build's programs start."""

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.engine.build import Build
from ipusim.engine.chips import Chips
from ipusim.engine.options import Options
from ipusim.graph.runs import Ints, ints

_PRNG_REGISTERS = ("PRNG_0_0", "PRNG_0_1", "PRNG_1_0", "PRNG_1_1")


def load(chips: Chips, build: Build, options: Options) -> None:
    for linked, tiles in build.tiles_by_system.items():
        for address, data in linked.spans:
            chips.broadcast(tiles, address, data)
        for worker, stack in enumerate(linked.worker_stacks):
            chips.set_csr(f"WORKER{worker}_BASE", stack.stop, tiles)
        if options.floating_point:
            chips.set_csr("FP_ICTL", options.floating_point.control_word, tiles)
        states = random_states(int(options.seed or 0), tiles)
        for worker in range(WORKERS):
            for word, name in enumerate(_PRNG_REGISTERS):
                chips.set_csr(name, states[:, worker, word], tiles, worker)
    for pieces, contents in build.contents:
        chips.write(pieces, contents)
    # A `MultiVertex` has no barrier, so those in assembly sometimes count on the workers' lock-step.
    for vertex, members in zip(build.wiring.classes, build.wiring.members, strict=True):
        if vertex.external and vertex.kind == "multi":
            tiles = build.wiring.tile[members]
            for chip, first, part in chips.by_chip(tiles):
                chip.storage.tiles["fine_slices"][tiles[part] - first] = 1


def _scramble(values: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64, which maps different words to different words."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values


def random_states(seed: int, tiles: Ints) -> Ints:
    """Four words for each worker of each tile. They depend only on the seed, the tile and the worker."""
    counters = (tiles[:, None] * 2 * WORKERS + np.arange(1, 2 * WORKERS + 1)).astype(np.uint64)
    words = _scramble(counters * np.uint64(0x9E3779B97F4A7C15) + _scramble(np.array([seed], np.uint64)))
    return ints(words.view(np.uint32)).reshape(len(tiles), WORKERS, len(_PRNG_REGISTERS))
