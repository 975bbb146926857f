"""A checkpoint is a function that makes an engine, always in the same state. Runs from it are all alike."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.debug.execution import Watch
from ipusim.engine import Engine
from ipusim.engine.options import Options
from ipusim.engine.state import Bytes
from ipusim.engine.streams import Connection, Streams
from ipusim.engine.transfers import Pieces
from ipusim.graph.program import Stream
from ipusim.library import Library
from ipusim.machine.state import STORED_CSRS

Checkpoint = Callable[[], Engine]


def before_vertex(library: Library, vertex: str, fields: Mapping[str, Any], options: Options) -> Checkpoint:
    values, watched = copy.deepcopy(fields), dataclasses.replace(options, instruments=(Watch,))
    return lambda: library.bench.load(vertex, values, watched).engine


class _Replayed(Connection):
    """The host's end of a stream hears of each transfer once, however often it is replayed."""

    def __init__(self, original: Connection, transfers: list[Bytes]) -> None:
        self._original, self._transfers, self._done = original, transfers, 0

    def take(self) -> Bytes:
        if self._done == len(self._transfers):
            self._transfers.append(self._original.take().copy())
        self._done += 1
        return self._transfers[self._done - 1]

    def give(self, data: Bytes) -> None:
        if self._done == len(self._transfers):
            self._original.give(data)
            self._transfers.append(data[:0].copy())
        self._done += 1


class _ReplayedStreams(Streams):
    def __init__(self, original: Streams, transfers: dict[Stream, list[Bytes]]) -> None:
        self._original, self._transfers, self._connections = original, transfers, {}

    def connection(self, stream: Stream) -> Connection:
        if stream not in self._connections:
            known = self._transfers.setdefault(stream, [])
            self._connections[stream] = _Replayed(self._original.connection(stream), known)
        return self._connections[stream]


def _variables(engine: Engine) -> Iterator[Pieces]:
    build, count = engine.build, engine.build.blocks.variable_blocks
    starts = build.requests.tile[:count] * TILE_STRIDE + build.block_address[:count]
    yield Pieces.of(starts, build.blocks.size[:count])
    for linked, tiles in build.tiles_by_system.items():
        for address, data in linked.spans[1:]:
            yield Pieces.of(tiles * TILE_STRIDE + address, np.full(len(tiles), len(data)))


def before_next_run(engine: Engine) -> Checkpoint:
    """The engine itself is left as it is, but for its streams."""
    contents = [(pieces, engine.chips.read(pieces)) for pieces in _variables(engine) if len(pieces)]
    chips = [(chip.cycles, chip.storage.contexts[list(STORED_CSRS)].copy()) for chip in engine.chips.chips]
    options = dataclasses.replace(engine.options, profile=False, instruments=(Watch,))
    constructed, transfers = engine.constructed, dict[Stream, list[Bytes]]()
    engine.streams.start_run()

    def restore() -> Engine:
        clone = Engine.of(engine.build, engine.schedule, options)
        clone.constructed, clone.streams = constructed, _ReplayedStreams(engine.streams, transfers)
        for pieces, data in contents:
            clone.chips.write(pieces, data)
        for chip, (cycles, registers) in zip(clone.chips.chips, chips, strict=True):
            chip.advance(cycles)
            chip.storage.contexts[list(STORED_CSRS)] = registers
        return clone

    return restore
