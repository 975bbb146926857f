"""Bulk copies between tiles, and to and from the host."""

import ctypes
import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ipusim.arch import memory
from ipusim.errors import GraphError
from ipusim.machine import watermark
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Value
from ipusim.machine.host.records import Record
from ipusim.machine.scheduler import tile_of
from ipusim.machine.state import CHIP

Integers = NDArray[np.int64]


def _is_inside(chip: Record, address: Value, size: Value) -> Value:
    offset = address % memory.TILE_STRIDE - memory.BASE
    on_chip = (address // memory.TILE_STRIDE).lt(chip["tile_count"].to(I64))
    return size.eq(0) | on_chip & size.le(memory.SIZE) & offset.le(memory.SIZE - size)


def _define(module: Module, name: str, from_tiles: bool, to_tiles: bool) -> None:
    """An end that is not on the tiles is a host buffer. Returns the number of a bad run plus one, or 0."""
    b = Builder(module, name, (PTR, PTR, PTR, PTR, I64))
    chip, (sources, destinations, sizes, count) = Record(b.arguments[0], CHIP), b.arguments[1:]
    ends = ((sources, from_tiles), (destinations, to_tiles))

    def entry(array: Value, index: Value) -> Value:
        return b.load(b.offset(array, index * 8), I64)

    with b.each(count) as index:
        for array, on_tiles in ends:
            if on_tiles:
                b.give_if(
                    ~_is_inside(chip, entry(array, index), entry(sizes, index)), index.to(I32) + 1, False
                )
    done = b.variable(count.like(0))
    with b.each(count) as index:
        size = entry(sizes, index)
        source, destination = (
            b.offset(chip["windows"], entry(array, index)) if on_tiles else b.offset(array, done.get())
            for array, on_tiles in ends
        )
        done.set(done.get() + size)
        with b.when(size.ne(0), likely=True):
            b.intrinsic("memmove.p0.p0.i64", None, [destination, source, size, b.constant(I1, 0)])
            if to_tiles:
                address = entry(destinations, index)
                tile = tile_of(chip, address // memory.TILE_STRIDE)
                watermark.note_write(tile, (address % memory.TILE_STRIDE).to(I32))
    b.give(0)


@functools.cache
def _function(from_tiles: bool, to_tiles: bool) -> Callable[..., int]:
    key = jit.key_for("transfer", from_tiles, to_tiles)
    address = jit.load(key, lambda module: _define(module, key, from_tiles, to_tiles))
    return ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * 5)(address)


def _runs(*arrays: ArrayLike) -> list[Integers]:
    integers = [np.asarray(array, np.int64) for array in arrays]
    if len({array.shape for array in integers}) > 1:
        integers = list(np.broadcast_arrays(*integers))
    return [np.ascontiguousarray(array).ravel() for array in integers]


def _transfer(
    chip: int, sources: Integers | NDArray[np.uint8], to: Integers | NDArray[np.uint8], sizes: Integers
) -> None:
    on_tiles = [end.dtype == np.int64 for end in (sources, to)]
    if bad := _function(*on_tiles)(chip, sources.ctypes.data, to.ctypes.data, sizes.ctypes.data, len(sizes)):
        ends = (
            divmod(int(end[bad - 1]), memory.TILE_STRIDE) for end in (sources, to) if end.dtype == np.int64
        )
        places = " to ".join(f"{address:#x} on tile {tile}" for tile, address in ends)
        raise GraphError(
            f"a copy of {sizes[bad - 1]} bytes at {places} leaves the memory of the chip's tiles"
        )


def copy(chip: int, sources: ArrayLike, destinations: ArrayLike, sizes: ArrayLike) -> None:
    _transfer(chip, *_runs(sources, destinations, sizes))


def write(chip: int, addresses: ArrayLike, sizes: ArrayLike, data: ArrayLike | bytes) -> None:
    starts, lengths = _runs(addresses, sizes)
    is_raw = isinstance(data, bytes | bytearray)
    source = np.frombuffer(data, np.uint8) if is_raw else np.ascontiguousarray(data).ravel().view(np.uint8)
    if lengths.sum() != source.size:
        raise GraphError(f"cannot write {source.size} bytes to runs of {lengths.sum()} bytes")
    _transfer(chip, source, starts, lengths)


def read(chip: int, addresses: ArrayLike, sizes: ArrayLike) -> NDArray[np.uint8]:
    starts, lengths = _runs(addresses, sizes)
    data = np.empty(lengths.clip(0, memory.SIZE).sum(), np.uint8)
    _transfer(chip, starts, data, lengths)
    return data
