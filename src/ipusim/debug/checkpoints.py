"""A checkpoint is a function that makes an engine, always in the same state. Runs from it are all alike."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Bytes
from ipusim.debug.execution import Watching
from ipusim.declarations import Stream
from ipusim.engine import Engine
from ipusim.executable.pieces import Pieces
from ipusim.library import Library
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.runner import Runner
from ipusim.runtime.streams import Connection, Streams

Checkpoint = Callable[[], Engine]


def before_vertex(
    library: Library, vertex: str, fields: Mapping[str, Any], options: Mapping[str, Any]
) -> Checkpoint:
    """`options` are those of `Library.run`."""
    values = copy.deepcopy(fields)
    return lambda: library.load(vertex, values, (Watching(),), **options).engine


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


def _variables(loaded: LoadedChip) -> Iterator[Pieces]:
    yield loaded.executable.memory.variable_memory(loaded.tiles)
    for linked, tiles in loaded.images:
        for address, data in linked.spans[1:]:
            yield Pieces.of(tiles * TILE_STRIDE + address, np.full(len(tiles), len(data)))


class _Snapshot:
    """What outlives a run on one chip."""

    def __init__(self, runner: Runner) -> None:
        loaded = runner.loaded
        self._contents = [(pieces, loaded.pack(pieces)) for pieces in _variables(loaded)]
        self._cycles = loaded.chip.cycles
        self._registers = loaded.chip.save_csrs()
        self._is_constructed = runner.is_constructed

    def restore(self, runner: Runner) -> None:
        loaded = runner.loaded
        for pieces, parcel in self._contents:
            loaded.unpack(pieces, parcel)
        loaded.chip.advance(self._cycles)
        loaded.chip.restore_csrs(self._registers)
        runner.is_constructed = self._is_constructed


def before_next_run(engine: Engine) -> Checkpoint:
    """The engine itself is left as it is, but for its streams."""
    snapshots = [_Snapshot(runner) for runner in engine.pod.runners]
    settings = dataclasses.replace(engine.settings, profile=False, more_tools=(Watching(),))
    transfers: dict[Stream, list[Bytes]] = {}
    engine.pod.streams.start_run()

    def restore() -> Engine:
        clone = Engine.of(engine.access, settings)
        clone.pod.streams = _ReplayedStreams(engine.pod.streams, transfers)
        for snapshot, runner in zip(snapshots, clone.pod.runners, strict=True):
            snapshot.restore(runner)
        return clone

    return restore
