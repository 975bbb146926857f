"""What a graph declares and its executable still knows: variables, streams, host tensors and fields."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ipusim.arrays import Bytes, Flags, Ints, edges_of, segment_of
from ipusim.objects.vertices import Field, Vertex
from ipusim.runs import Runs

METADATA = ".metadata"  # Appended to the name of a quarter field, it names that field's metadata byte.
StreamDirection = Literal["host-to-device", "device-to-host"]


@dataclass(frozen=True, eq=False)
class VariableTable:
    """Variable i has the elements numbered from `base[i]`, in row-major order. One number parts two."""

    names: list[str]
    shapes: list[tuple[int, ...]]
    base: Ints
    size: Ints
    item: Ints  # Bytes of an element.
    is_constant: Flags
    is_scoped: Flags  # Whether it holds values only while some program runs.

    def __len__(self) -> int:
        return len(self.names)

    @property
    def end(self) -> int:
        """A number beyond all elements."""
        return int(self.base[-1] + self.size[-1]) + 1 if self.names else 0

    def holding(self, elements: Any) -> Ints:
        return segment_of(self.base, elements)

    def element_name(self, element: int) -> str:
        """Such as `x[3, 1]`."""
        variable = int(self.holding(element))
        index = ", ".join(map(str, np.unravel_index(element - self.base[variable], self.shapes[variable])))
        return f"{self.names[variable]}[{index}]" if index else self.names[variable]


@dataclass(frozen=True, eq=False)
class Stream:
    """A queue to or from the host. Each `Copy` moves `size` elements."""

    name: str
    dtype: np.dtype[Any]
    size: int
    direction: StreamDirection
    is_broadcast: bool = False  # Whether all replicas get the same transfers.


@dataclass(frozen=True, eq=False)
class RemoteBuffer:
    """Memory on the host that programs copy from and to, in `rows` rows of `size` elements."""

    name: str
    dtype: np.dtype[Any]
    size: int
    rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.size

    @property
    def row_bytes(self) -> int:
        return self.size * self.dtype.itemsize


class HostArgument(NamedTuple):
    dtype: np.dtype[Any]
    size: int  # Elements.


@dataclass(frozen=True, eq=False)
class HostFunction:
    """A function on the host that programs call."""

    name: str
    inputs: tuple[HostArgument, ...]
    outputs: tuple[HostArgument, ...]


@dataclass(frozen=True, eq=False)
class HostTensor:
    """A view that the host may write or read by name. Its elements are listed with the axes in `order`."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: tuple[int, ...]
    elements: Runs

    def stored(self, row_major: Bytes) -> Bytes:
        """Its bytes, in the order of `elements`."""
        items = row_major.reshape(*self.shape, self.dtype.itemsize)
        return items.transpose(*self.order, len(self.shape)).reshape(-1)

    def row_major(self, stored: Bytes) -> Bytes:
        items = stored.reshape(*(self.shape[axis] for axis in self.order), self.dtype.itemsize)
        return items.transpose(*np.argsort(self.order).tolist(), len(self.shape)).reshape(-1)


def connectable(vertex: Vertex) -> dict[str, Field]:
    """The vertex's fields, and one more for the metadata of each quarter field."""
    fields = dict(vertex.fields)
    for field in vertex.fields.values():
        if field.metadata_offset is not None:
            name = field.name + METADATA
            fields[name] = Field(
                name, "input", "unsigned char", "uint8", 1, "POINTER", field.metadata_offset, 1
            )
    return fields


@dataclass(frozen=True, eq=False)
class VertexClasses:
    """Some vertex classes. Their connectable fields are numbered through all of them."""

    vertices: tuple[Vertex, ...]

    @functools.cached_property
    def fields(self) -> list[Field]:
        return [field for vertex in self.vertices for field in connectable(vertex).values()]

    @functools.cached_property
    def field_edges(self) -> Ints:
        """Class i has the fields from `field_edges[i]` up to the next."""
        return edges_of([len(connectable(vertex)) for vertex in self.vertices])

    def class_of(self, field: int) -> int:
        return int(segment_of(self.field_edges, field))

    def owner_of(self, field: int) -> Vertex:
        return self.vertices[self.class_of(field)]

    def field_number(self, vertex: int, name: str) -> int:
        return int(self.field_edges[vertex]) + list(connectable(self.vertices[vertex])).index(name)


def describe_vertex(name: str, index: int, compute_set: str, tile: int | None) -> str:
    place = "" if tile is None else f", on tile {tile}"
    return f"{name} (vertex {index} of compute set {compute_set!r}{place})"
