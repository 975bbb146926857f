"""An origin is a function that makes an engine, always in the same state. Runs from it are all alike."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Bytes, Ints
from ipusim.debug.execution import Watching
from ipusim.declarations import HostFunction, RemoteBuffer, Stream
from ipusim.engine import Engine
from ipusim.executable.memory_map import Use
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.library import Library
from ipusim.runtime.host import Host
from ipusim.runtime.loaded_chip import LoadedChip
from ipusim.runtime.python_host import PythonHost
from ipusim.runtime.runner import Runner

Origin = Callable[[], Engine]


def before_vertex(
    library: Library, vertex: str, fields: Mapping[str, Any], options: Mapping[str, Any]
) -> Origin:
    """`options` are those of `Library.run`."""
    values = copy.deepcopy(fields)
    return lambda: library.load(vertex, values, (Watching(),), **options).engine


class ReplayedHost(PythonHost):
    """The real host hears of each request once, however often it is replayed. Printing stays here."""

    def __init__(self, executable: Executable, original: Host, answers: list[Any]) -> None:
        super().__init__(executable)
        self.original = original
        self._answers = answers
        self.answered = 0

    def ask(self, request: Callable[..., Any], *arguments: Any) -> Any:
        """What has no answer yet."""
        return request(*arguments)

    def _once(self, request: Callable[..., Any], *arguments: Any) -> Any:
        if self.answered == len(self._answers):
            self._answers.append(copy.deepcopy(self.ask(request, *arguments)))
        self.answered += 1
        return self._answers[self.answered - 1]

    def take(self, stream: Stream, replica: int) -> Any:
        return self._once(self.original.take, stream, replica)

    def give(self, stream: Stream, data: Bytes, replica: int) -> None:
        self._once(self.original.give, stream, data, replica)

    def fetch(self, buffer: RemoteBuffer, rows: Ints, replica: int) -> Any:
        return self._once(self.original.fetch, buffer, rows, replica)

    def store(self, buffer: RemoteBuffer, rows: Ints, data: Bytes, replica: int) -> None:
        self._once(self.original.store, buffer, rows, data, replica)

    def call(self, function: HostFunction, inputs: list[Bytes], replica: int) -> Any:
        return self._once(self.original.call, function, inputs, replica)


def _variables(loaded: LoadedChip) -> Iterator[Pieces]:
    yield loaded.executable.memory.variable_memory(loaded.tiles, Use.VERTEX_STATE)  # Vertices may change it.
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


def before_next_run(engine: Engine, answers: list[Any]) -> Origin:
    """The engine itself is left as it is, but for what its host holds. `answers` gets what that gives."""
    snapshots = [_Snapshot(runner) for runner in engine.pod.runners]
    settings = dataclasses.replace(engine.settings, profile=False, more_tools=(Watching(),))
    engine.pod.host.start_run()

    def restore() -> Engine:
        clone = Engine.of(engine.access, settings, ReplayedHost(engine.executable, engine.pod.host, answers))
        for snapshot, runner in zip(snapshots, clone.pod.runners, strict=True):
            snapshot.restore(runner)
        return clone

    return restore
