"""Compute sets and the vertices in them. Vertices are rows of arrays; users get light handles to them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, overload

import numpy as np

from ipusim.arrays import Ints, ints
from ipusim.declarations import connectable, describe_vertex
from ipusim.graph.flat import NONE
from ipusim.graph.view_log import ViewLog
from ipusim.objects.vertices import Field, Vertex


class VertexClass(NamedTuple):
    """A class that a graph uses."""

    number: int
    vertex: Vertex
    fields: dict[str, Field]  # All that can be connected.
    places: dict[str, int]  # Of each field, in that order.


class VertexLog:
    """All vertices of a graph, numbered as they were added, and each connection that was made to them."""

    def __init__(self) -> None:
        self.class_list: list[VertexClass] = []
        self._class_by_name: dict[str, VertexClass] = {}
        self.vertex_class = array("q")
        self.tile = array("q")
        # Four numbers each: a vertex, the place of a field, and a stretch of `views` or of `member_bytes`.
        # A later connection replaces an earlier one.
        self.connections = array("q")
        self.views = ViewLog()
        self.member_bytes = bytearray()
        self.described_quarters: set[tuple[int, str]] = set()  # Vertices and fields that have their metadata.

    def __len__(self) -> int:
        return len(self.tile)

    def register(self, vertex: Vertex) -> VertexClass:
        if vertex.name not in self._class_by_name:
            fields = connectable(vertex)
            places = {name: place for place, name in enumerate(fields)}
            self.class_list.append(VertexClass(len(self.class_list), vertex, fields, places))
            self._class_by_name[vertex.name] = self.class_list[-1]
        return self._class_by_name[vertex.name]

    def connect_many(self, vertices: Ints, place: int, firsts: Ints, count: int) -> None:
        rows = np.empty((len(vertices), 4), np.int64)
        rows[:, 0] = vertices
        rows[:, 1] = place
        rows[:, 2] = firsts
        rows[:, 3] = count
        self.connections.frombytes(rows.tobytes())

    def lengths(self) -> tuple[int, int, int, int]:
        return len(self), len(self.connections), len(self.views), len(self.member_bytes)

    def truncate(self, vertices: int, connections: int, views: int, member_bytes: int) -> None:
        """Go back to earlier `lengths`."""
        del self.vertex_class[vertices:]
        del self.tile[vertices:]
        del self.connections[connections:]
        self.views.truncate(views)
        del self.member_bytes[member_bytes:]
        self.described_quarters = {each for each in self.described_quarters if each[0] < vertices}


@dataclass(eq=False, slots=True, repr=False)
class ComputeSet:
    """Vertices that run in one step, in any order."""

    name: str
    log: VertexLog  # It also tells graphs apart.
    numbers: "array[int]" = field(default_factory=lambda: array("q"))  # Of its vertices in the log.
    flops: int = 0  # Useful floating-point operations, if whoever built it says so.

    @property
    def vertices(self) -> "VertexList":
        return VertexList(self, range(len(self.numbers)))

    def add(self, vertex_class: VertexClass, tiles: Ints) -> Ints:
        """The numbers of the new vertices."""
        numbers = np.arange(len(self.log), len(self.log) + len(tiles))
        self.log.vertex_class.extend(array("q", [vertex_class.number]) * len(tiles))
        self.log.tile.frombytes(ints(tiles).tobytes())
        self.numbers.frombytes(numbers.tobytes())
        return numbers

    def __repr__(self) -> str:
        return f"<ComputeSet {self.name!r} of {len(self.numbers)} vertices>"


@dataclass(frozen=True, slots=True, repr=False)
class VertexInstance:
    """One use of a vertex class."""

    compute_set: ComputeSet
    index: int  # Within the compute set.

    @property
    def number(self) -> int:
        return self.compute_set.numbers[self.index]

    @property
    def vertex(self) -> Vertex:
        log = self.compute_set.log
        return log.class_list[log.vertex_class[self.number]].vertex

    @property
    def tile(self) -> int | None:
        tile = self.compute_set.log.tile[self.number]
        return None if tile == NONE else tile

    def __repr__(self) -> str:
        return describe_vertex(self.vertex.name, self.index, self.compute_set.name, self.tile)

    def __getitem__(self, name: str) -> tuple["VertexInstance", str]:
        """A field, for `Graph.connect` and `Graph.set_initial_value`."""
        return self, name


@dataclass(frozen=True, slots=True, repr=False)
class VertexList(Sequence[VertexInstance]):
    compute_set: ComputeSet
    indices: range

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, index: int) -> VertexInstance: ...

    @overload
    def __getitem__(self, index: slice) -> "VertexList": ...

    def __getitem__(self, index: int | slice) -> "VertexInstance | VertexList":
        if isinstance(index, slice):
            return VertexList(self.compute_set, self.indices[index])
        return VertexInstance(self.compute_set, self.indices[index])

    def __repr__(self) -> str:
        return f"<{len(self)} vertices of compute set {self.compute_set.name!r}>"
