"""Bulk copies between tiles, and to and from the host."""

import ctypes
import functools
from collections.abc import Callable
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ipusim.arch import memory
from ipusim.errors import GraphError
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I8, I32, I64, PTR, Value
from ipusim.machine.host.memory import Block
from ipusim.machine.host.structures import Record
from ipusim.machine.state import watermark
from ipusim.machine.state.records import CHIP, TILE
from ipusim.machine.state.storage import Storage

Integers = NDArray[np.int64]
End = Integers | NDArray[np.uint8]  # Chip addresses, or bytes on the host.


class _Source(Enum):
    TILES = auto()
    BUFFER = auto()  # On the host.
    BYTE = auto()  # One on the host, again and again.


def _is_inside(chip: Record, address: Value, size: Value) -> Value:
    offset = address % memory.TILE_STRIDE - memory.BASE
    on_chip = (address // memory.TILE_STRIDE).lt(chip["tile_count"].to(I64))
    return size.eq(0) | on_chip & size.le(memory.SIZE) & offset.le(memory.SIZE - size)


def note_write(windows: Value, address: Value) -> None:
    start = address // memory.TILE_STRIDE * memory.TILE_STRIDE
    record = Record(windows.b.offset(windows, start), TILE)  # All zero in a shadow.
    watermark.note_write(record, (address - start).to(I32))


def _define(module: Module, name: str, source_kind: _Source, to_tiles: bool) -> None:
    """The function returns the number of a bad run plus one, or 0."""
    b = Builder(module, name, (PTR, PTR, PTR, PTR, PTR, I64))
    chip = Record(b.arguments[0], CHIP)
    windows, sources, destinations, sizes, count = b.arguments[1:]
    ends = ((sources, source_kind is _Source.TILES), (destinations, to_tiles))

    def entry(array: Value, index: Value) -> Value:
        return b.load(b.offset(array, index * 8), I64)

    with b.each(count) as index:
        for array, on_tiles in ends:
            if on_tiles:
                is_inside = _is_inside(chip, entry(array, index), entry(sizes, index))
                b.give_if(~is_inside, index.to(I32) + 1, likely=False)
    done = b.variable(count.like(0))
    with b.each(count) as index:
        size = entry(sizes, index)
        source, destination = (
            b.offset(windows, entry(array, index)) if on_tiles else b.offset(array, done.get())
            for array, on_tiles in ends
        )
        done.set(done.get() + size)
        with b.when(size.ne(0), likely=True):
            if source_kind is _Source.BYTE:
                b.fill(destination, b.load(sources, I8), size)
            else:
                b.intrinsic("memmove.p0.p0.i64", None, [destination, source, size, b.constant(I1, 0)])
            if to_tiles:
                note_write(windows, entry(destinations, index))
    b.give(0)


@functools.cache
def _function(source_kind: _Source, to_tiles: bool) -> Callable[..., int]:
    key = jit.key_for("bulk", source_kind, to_tiles)
    address = jit.load(key, lambda module: _define(module, key, source_kind, to_tiles))
    return ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * 6)(address)


def _runs(*arrays: ArrayLike) -> list[Integers]:
    integers = [np.asarray(array, np.int64) for array in arrays]
    if len({array.shape for array in integers}) > 1:
        integers = list(np.broadcast_arrays(*integers))
    return [np.ascontiguousarray(array).ravel() for array in integers]


def _move(
    storage: Storage, plane: Block | None, kind: _Source, source: End, to: End, sizes: Integers
) -> None:
    """`plane` is a shadow of the tiles' memory, to use in its place."""
    pointers = (array.ctypes.data for array in (source, to, sizes))
    function = _function(kind, to.dtype == np.int64)
    if bad := function(storage.address, (plane or storage.windows).address, *pointers, len(sizes)):
        ends = (
            divmod(int(end[bad - 1]), memory.TILE_STRIDE) for end in (source, to) if end.dtype == np.int64
        )
        places = " to ".join(f"{address:#x} on tile {tile}" for tile, address in ends)
        raise GraphError(
            f"a copy of {sizes[bad - 1]} bytes at {places} leaves the memory of the chip's tiles"
        )


def copy(
    storage: Storage,
    sources: ArrayLike,
    destinations: ArrayLike,
    sizes: ArrayLike,
    plane: Block | None = None,
) -> None:
    _move(storage, plane, _Source.TILES, *_runs(sources, destinations, sizes))


def fill(storage: Storage, addresses: ArrayLike, sizes: ArrayLike, byte: int, plane: Block) -> None:
    _move(storage, plane, _Source.BYTE, np.array([byte], np.uint8), *_runs(addresses, sizes))


def write(
    storage: Storage,
    addresses: ArrayLike,
    sizes: ArrayLike,
    data: ArrayLike | bytes,
    plane: Block | None = None,
) -> None:
    starts, lengths = _runs(addresses, sizes)
    if isinstance(data, bytes | bytearray):
        data = np.frombuffer(data, np.uint8)
    source = np.ascontiguousarray(data).ravel().view(np.uint8)
    if lengths.sum() != source.size:
        raise GraphError(f"cannot write {source.size} bytes to runs of {lengths.sum()} bytes")
    _move(storage, plane, _Source.BUFFER, source, starts, lengths)


def read(
    storage: Storage, addresses: ArrayLike, sizes: ArrayLike, plane: Block | None = None
) -> NDArray[np.uint8]:
    starts, lengths = _runs(addresses, sizes)
    data = np.empty(lengths.clip(0, memory.SIZE).sum(), np.uint8)
    _move(storage, plane, _Source.TILES, starts, data, lengths)
    return data
