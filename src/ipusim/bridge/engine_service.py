"""An executable, and then its engine. Public methods answer the requests of their names."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ipusim.arrays import Bytes
from ipusim.bridge import profiles
from ipusim.bridge.channel import Channel, encode
from ipusim.bridge.codelet_service import CodeletService
from ipusim.bridge.flat_reader import read_flat_graph
from ipusim.bridge.options import Choices, choose
from ipusim.bridge.remote_host import RemoteHost
from ipusim.declarations import HostArgument, HostTensor, Stream
from ipusim.engine import DoesNotFit, Engine, Settings, build_flat
from ipusim.errors import Stopped
from ipusim.executable import file
from ipusim.executable.model import Executable
from ipusim.executable.pieces import Pieces
from ipusim.graph.flat import FlatGraph
from ipusim.host_access import HostAccess
from ipusim.lowering.code import CodeCache
from ipusim.profile import Profile
from ipusim.profiler.memory import memory_profile
from ipusim.profiler.recorder import Profiling

_UNPROFILED = (
    "{:,} cycles have run. For their profile, set the engine option debug.instrument, "
    'or IPUSIM_OPTIONS=\'{{"profile": "run.profile"}}\'.'
)


def _bytes_of(each: Stream | HostArgument) -> int:
    return each.size * each.dtype.itemsize


def _tensors(declared: tuple[HostTensor, ...], replicas: int) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "bytes": int(each.elements.length.sum()) * each.dtype.itemsize * replicas}
        for each in declared
    ]


def _description(subject: Executable | FlatGraph) -> dict[str, Any]:
    """All that libpoplar checks calls against."""
    return {
        "target": dataclasses.asdict(subject.target),
        "replicas": subject.replicas,
        "programs": len(subject.programs if isinstance(subject, Executable) else subject.programs.roots),
        "host_writes": _tensors(subject.host_writes, subject.replicas),
        "host_reads": _tensors(subject.host_reads, subject.replicas),
        "streams": [
            {
                "name": each.name,
                "bytes": _bytes_of(each),
                "is_to_device": each.direction == "host-to-device",
                "is_broadcast": each.is_broadcast,
            }
            for each in subject.streams
        ],
        "remote_buffers": [
            {"name": each.name, "bytes": each.row_bytes, "rows": each.rows} for each in subject.remote_buffers
        ],
        "host_functions": [
            {"name": each.name, "output_bytes": list(map(_bytes_of, each.outputs))}
            for each in subject.host_functions
        ],
    }


class EngineService:
    def __init__(self, channel: Channel, codelets_of: Callable[[int], CodeletService]) -> None:
        self._channel = channel
        self._codelets_of = codelets_of
        self._built: Executable | DoesNotFit
        self._choices: Choices | None = None
        self._engine: Engine | None = None
        self._profile = profiles.RunningProfile()
        self._pieces: dict[HostTensor, Pieces] = {}
        self._cycles = 0
        self._run = 0  # The number of the latest.
        self._stopped_run = -1

    @property
    def _executable(self) -> Executable:
        if isinstance(self._built, DoesNotFit):
            raise self._built
        return self._built

    @property
    def _loaded(self) -> Engine:
        assert self._engine, "libpoplar checks that an engine is loaded"
        return self._engine

    # Executables

    def compile(
        self, graph: int, tables: dict[str, Any], surroundings: dict[str, Any], *parts: Bytes
    ) -> None:
        choices, source = choose(**surroundings), self._codelets_of(graph)
        with source.lock:
            flat = read_flat_graph(tables, parts, source.codelets)
            try:
                executable = build_flat(flat, choices.layout, CodeCache(source.codelets))
                self._built = dataclasses.replace(executable, floating_point=choices.floating_point)
            except DoesNotFit as refusal:
                self._built = refusal
                if not choices.may_overflow:
                    self._choices = choices  # Its profile shows what fills the tiles.
                    raise
        self._channel.send(["done", _description(flat)])

    def serialize(self) -> None:
        self._channel.send(["done"], [file.pack(self._executable)])

    def deserialize(self) -> None:
        def read(size: int) -> bytes:
            self._channel.send(["read", size])
            return self._channel.receive().parts[0].tobytes()

        self._built = file.unpack(Executable, read, "the stream")
        self._channel.send(["done", _description(self._built)])

    # Running

    def configure(self, surroundings: dict[str, Any]) -> None:
        self._choices = choose(**surroundings)
        self._channel.send(["done"])

    def load(self) -> None:
        assert self._choices
        executable, choices = self._executable, self._choices
        self._gather()
        self._engine = None  # Its memory goes before the new one's comes.
        tools = (Profiling(spans_runs=True),) if choices.is_profiled else ()
        settings = Settings(options=choices.run, sanitize=choices.sanitize, more_tools=tools)
        host = RemoteHost(self._channel, executable, self._stop_if_asked)
        self._engine = Engine.of(HostAccess(executable), settings, host)
        self._channel.send(["done"])

    def run(self, program: int, number: int) -> None:
        assert self._choices
        self._run = number
        try:
            run = self._loaded.run(program, self._choices.max_cycles)
            cycles = run.cycles
            for finding in run.findings:
                print(f"ipusim: {finding}", file=sys.stderr, flush=True)
        except Stopped:
            cycles = max(self._loaded.pod.chips.cycles().values())
        self._cycles += cycles
        self._channel.send(["done", cycles])

    def _pieces_of(self, tensor: HostTensor) -> Pieces:
        if tensor not in self._pieces:
            self._pieces[tensor] = self._executable.addresses.pieces(tensor.elements)
        return self._pieces[tensor]

    def write(self, number: int, data: Bytes) -> None:
        tensor = self._executable.host_writes[number]
        for replica, part in enumerate(np.split(data, self._executable.replicas)):
            self._loaded.pod.write(self._pieces_of(tensor), tensor.stored(part), replica)
        self._channel.send(["done"])

    def read(self, number: int) -> None:
        tensor = self._executable.host_reads[number]
        parts = (
            self._loaded.pod.read(self._pieces_of(tensor), each) for each in range(self._executable.replicas)
        )
        self._channel.send(["done"], list(map(tensor.row_major, parts)))

    # Profiles

    def _gather(self) -> None:
        if self._engine:
            self._profile.gather(self._engine)

    def _profile_of_runs(self) -> Profile | None:
        self._gather()
        return self._profile.profile(self._engine) if self._engine else None

    def summary(self) -> None:
        if profile := self._profile_of_runs():
            text = profile.summary()
        else:
            text = f"{memory_profile(self._built.memory).summary()}\n\n{_UNPROFILED.format(self._cycles)}"
        self._channel.send(["done"], [encode(text + "\n")])

    def keep_profile(self, is_kept: bool) -> None:
        self._gather()
        self._profile.keep(is_kept)
        self._channel.send(["done"])

    def reset_profile(self) -> None:
        self._gather()
        self._profile.reset()
        self._channel.send(["done"])

    @property
    def owes_profile(self) -> bool:
        return bool(self._choices and self._choices.profile_path)

    def stop(self, run: int | None = None) -> None:
        """From the main thread, which may hear of it before that run starts, or after it has ended."""
        self._stopped_run = self._run if run is None else run
        self._stop_if_asked()

    def _stop_if_asked(self) -> None:
        if (engine := self._engine) and self._stopped_run == self._run:
            engine.stop()

    def close(self) -> None:
        if self._choices and (path := self._choices.profile_path):
            profiles.save(self._profile_of_runs() or memory_profile(self._built.memory), path)
