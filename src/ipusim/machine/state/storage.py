"""The host memory of one chip, with NumPy views of the state in it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.arch import geometry, memory
from ipusim.arch.registers import STACK_POINTER
from ipusim.arch.target import TILES_PER_CHIP, WORKERS
from ipusim.machine.host.memory import Block
from ipusim.machine.state.codes import Variant
from ipusim.machine.state.journal import LINE_BYTES
from ipusim.machine.state.records import CHIP, STORE_SIZES, SUPERVISOR, TILE

DEFAULT_STACK = 0x1000  # For code that is run without the engine, at the top of memory.
_PRNG_RESET = {"PRNG_0_0": 0x9E3779B1, "PRNG_0_1": 0x85EBCA77, "PRNG_1_0": 0xC2B2AE3D, "PRNG_1_1": 0x27D4EB2F}


class Storage:
    def __init__(self, tile_count: int, table_bytes: int = 0) -> None:
        """`table_bytes` is about what will be attached for each tile."""
        self.tile_count = tile_count
        windows = tile_count + tile_count % 2  # The fabric works on pairs of partners.
        self._yet_to_attach = windows * table_bytes
        self.windows = Block(windows * memory.TILE_STRIDE, CHIP.itemsize + self._yet_to_attach)
        self._chip = Block(CHIP.itemsize, self._yet_to_attach)
        self.address = self._chip.address
        self.chips = self._chip.view(CHIP, 1)
        self.chip: Any = self.chips[0]
        self.bytes: NDArray[np.uint8] = self.windows.view(np.uint8, windows * memory.TILE_STRIDE)
        self.tiles: NDArray[Any] = self.windows.view(TILE, windows, memory.TILE_STRIDE)
        self.contexts = self.tiles["contexts"]
        self.supervisors = self.contexts[:, SUPERVISOR]
        self.poison: Block | None = None  # With the sanitizer: a bit for each bit that has no proper value.
        self.shadows: list[tuple[Block, int]] = []  # Of memory, each with its bytes for one of that.
        self.tables: list[NDArray[Any]] = []  # By tile, with further state of probes.
        self._reset(windows)

    def _reset(self, windows: int) -> None:
        self.chip["windows"] = self.windows.address
        self.chip["tile_count"] = self.tile_count
        logical = np.arange(TILES_PER_CHIP)
        physical = geometry.physical_id(logical)
        self.chip["logical_ids"][physical] = logical
        self.forget_translations(slice(None))
        self.supervisors["TILE_ID"] = physical[:windows]
        self.supervisors["INCOMING_MUX"] = geometry.NOBODY
        self.supervisors["m"][:, STACK_POINTER] = memory.END - WORKERS * DEFAULT_STACK
        self.contexts["WSR"][:, :WORKERS] = np.arange(WORKERS)
        self.contexts["variant"][:, :WORKERS] = Variant.WORKER
        # A generator whose state is all zero stays there, so each worker starts from a state of its own.
        serials = np.arange(1, 1 + windows * WORKERS, dtype=np.uint32).reshape(windows, WORKERS)
        for name, multiplier in _PRNG_RESET.items():
            self.contexts[name][:, :WORKERS] = serials * np.uint32(multiplier)
        for worker in range(WORKERS):
            top = memory.END - worker * DEFAULT_STACK
            self.supervisors[f"WORKER{worker}_BASE"] = top - memory.WORKER_SCRATCH

    def attach(self, pointers: NDArray[np.uint64], stride: int = memory.TILE_STRIDE) -> Block:
        """Memory for a probe: `stride` bytes for each tile, to which its field in `pointers` leads."""
        size = len(self.tiles) * stride
        self._yet_to_attach = max(self._yet_to_attach - size, 0)
        block = Block(size, self._yet_to_attach)
        pointers[:] = block.address + stride * np.arange(len(self.tiles), dtype=np.uint64)
        return block

    def attach_table(self, pointers: NDArray[np.uint64], dtype: DTypeLike, rows: int) -> NDArray[Any]:
        """As `attach`, for an array indexed by tile and row."""
        padded = -(-rows // LINE_BYTES) * LINE_BYTES  # So that no line of a journal holds rows of two tiles.
        block = self.attach(pointers, padded * np.dtype(dtype).itemsize)
        return block.view(dtype, len(self.tiles) * padded).reshape(-1, padded)[:, :rows]

    def memory(self, tile: int) -> NDArray[np.uint8]:
        """A tile's bytes, indexed by address."""
        return self.bytes[tile * memory.TILE_STRIDE :][: memory.END]

    def forget_translations(self, tiles: int | slice) -> None:
        """What `watermark.note_write` does, for a write from Python."""
        self.tiles["epoch"][tiles] += 1
        self.tiles["code_end"][tiles] = memory.BASE
        self.tiles["store_limits"][tiles] = [memory.SIZE // size for size in STORE_SIZES]
