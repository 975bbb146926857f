"""The executable. Its annotations, and those of all that it holds, are the format of its file."""

import functools
import os
from dataclasses import dataclass

from ipusim.arch.floating_point import FloatingPoint
from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.arrays import Bytes
from ipusim.declarations import HostFunction, HostTensor, RemoteBuffer, Stream, describe_vertex
from ipusim.executable import file
from ipusim.executable.addresses import AddressMap
from ipusim.executable.memory_map import Allocation, MemoryMap
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Action, Block, Control, Fetch, HostCall, Print, Step, Store, Transfer
from ipusim.executable.vertices import VertexTable


@dataclass(frozen=True, eq=False)
class Load:
    """Bytes that go into tile memory before the first run."""

    pieces: Pieces
    data: Bytes


@dataclass(frozen=True, eq=False, repr=False)
class Executable:
    """A graph and its programs, compiled and placed. `compile_graph` makes one, and `Engine` runs it."""

    target: Target
    reuse_memory: bool
    steps: tuple[Step, ...]
    programs: tuple[int, ...]  # The step that each starts with.
    loads: tuple[Load, ...]
    memory: MemoryMap
    addresses: AddressMap
    vertices: VertexTable
    streams: tuple[Stream, ...]
    host_writes: tuple[HostTensor, ...]
    host_reads: tuple[HostTensor, ...]
    remote_buffers: tuple[RemoteBuffer, ...] = ()
    host_functions: tuple[HostFunction, ...] = ()
    floating_point: FloatingPoint | None = None  # What tiles start with, unless the engine is told otherwise.
    replicas: int = 1  # Each has the chips of `target`.
    replica_indices: Pieces | None = None  # Words that loading sets to the number of their replica.

    @property
    def chips(self) -> int:
        return self.target.ipus * self.replicas

    def __repr__(self) -> str:
        contents = f"{len(self.programs)} programs and {len(self.vertices):,} vertices"
        replicas = f"{self.replicas} replicas of " if self.replicas > 1 else ""
        return f"<Executable of {contents} on {replicas}{self.target.num_tiles:,} {self.target.arch} tiles>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """One file, with the code and its line tables. It needs neither the sources nor the graph."""
        file.save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Executable":
        return file.load(Executable, path)

    def is_initialised(self, tensor: HostTensor) -> bool:
        """Whether loading gives its first element a value."""
        first = self.addresses.pieces(tensor.elements.take(slice(1))).start
        return all(
            any(each.pieces.touches(address, 1) for each in self.loads) for address in first[:1].tolist()
        )

    def host_ends(self, step: Step) -> tuple[tuple[Pieces, ...], tuple[Pieces, ...]]:
        """What a step sends to the host, and where the answer goes."""
        match step:
            case Transfer() if self.streams[step.stream].direction == "host-to-device":
                return (), (step.pieces,)
            case Transfer() | Print():
                return (step.pieces,), ()
            case Fetch():
                return (step.offsets,), (step.pieces,)
            case Store():
                return (step.offsets, step.pieces), ()
            case HostCall():
                return step.inputs, step.outputs
        return (), ()

    @functools.cached_property
    def block_paths(self) -> dict[int, str]:
        """For each step, the names of the blocks around its first use, each with a slash after it."""
        paths: dict[int, str] = {}
        pending = [(root, "") for root in reversed(self.programs)]
        while pending:
            number, path = pending.pop()
            if number not in paths:
                paths[number], step = path, self.steps[number]
                if isinstance(step, Control):
                    inner = f"{path}{step.name}/" if isinstance(step, Block) else path
                    pending += [(part, inner) for part in reversed(step.parts)]
        return paths

    def path_of(self, number: int) -> str:
        action = self.steps[number]
        assert isinstance(action, Action)
        return self.block_paths[number] + action.name

    def describe_vertex(self, vertex: int) -> str:
        table = self.vertices
        compute_set = self.memory.compute_sets[table.compute_set[vertex]]
        return describe_vertex(
            table.declaration(vertex).name, table.index[vertex], compute_set, table.tile[vertex]
        )

    def name_at(self, tile: int, allocation: Allocation, address: int) -> str:
        """Such as `x[3, 1]`, for an address inside an allocation."""
        variables = self.memory.variables
        if allocation.variable is None:
            return allocation.name
        base = variables.base[allocation.variable]
        elements = range(base, base + variables.size[allocation.variable])
        element = self.addresses.element_at(tile * TILE_STRIDE + address, elements)
        return allocation.name if element is None else variables.element_name(element)
