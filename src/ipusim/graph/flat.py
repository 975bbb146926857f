"""A graph and its programs as arrays: all that the lowering takes, besides the codelets.

A front end checks each call as it is made, such as the type of a field. The lowering checks the whole.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ipusim.arch.target import Target
from ipusim.arrays import Bytes, Ints, segment_of, spans
from ipusim.declarations import HostFunction, HostTensor, RemoteBuffer, Stream, VariableTable, VertexClasses
from ipusim.runs import Runs

NONE = -1


class Labelling(NamedTuple):
    """Elements from `edges[i]` up to the next edge have `labels[i]`. The last label is `NONE`."""

    edges: Ints
    labels: Ints

    def at(self, numbers: Ints) -> Ints:
        return self.labels[segment_of(self.edges, numbers)]


@dataclass(frozen=True, eq=False)
class Views:
    """View i is the elements of the runs from `edges[i]` up to the next edge. Equal views are held once."""

    edges: Ints
    runs: Runs
    size: Ints  # Elements.
    item: Ints  # Bytes of one.

    def __len__(self) -> int:
        return len(self.size)

    def runs_of(self, views: Ints) -> tuple[Ints, Runs]:
        """Their runs in order, and for each run its place in `views`."""
        owner, index = spans(self.edges, views)
        return owner, self.runs.take(index)

    def elements_of(self, views: Ints) -> tuple[Ints, Ints, Ints]:
        """As (place in `views`, start, stop) of intervals of element numbers, view by view."""
        owner, runs = self.runs_of(views)
        run, start, stop = runs.intervals(owner)
        return owner[run], start, stop

    def first_elements(self, views: Any) -> Ints:
        """`NONE` for an empty view."""
        starts = np.append(self.runs.start, NONE)
        return starts[np.where(self.size[views] > 0, self.edges[views], NONE)]


@dataclass(frozen=True, eq=False)
class Vertices:
    """In the order of their compute sets, and within one, in which they were added."""

    classes: VertexClasses
    vertex_class: Ints
    compute_set: Ints
    tile: Ints
    # A row is one stretch of data that a vertex sees: a scalar or vector field, or one row of a nested one.
    row_vertex: Ints  # Ascending, and the fields of one vertex too.
    row_field: Ints
    row_view: Ints
    members: dict[
        int, Bytes
    ]  # By field, for those that lie in the vertex state: each vertex's value in turn.


class Kind(IntEnum):
    """Of a program node, with its arguments."""

    SEQUENCE = 0  # Nodes.
    EXECUTE = 1  # A compute set.
    COPY = 2  # A source view and a destination view; then more such pairs, which must be independent.
    TRANSFER = 3  # A stream and a view.
    REPEAT = 4  # A count and a node.
    WHILE = 5  # The node that prepares, the predicate's view, and the node of the body.
    SWITCH = 6  # The selector's view and the default's node; then pairs of a value's bits and a node.
    SYNC = 7
    PRINT = 8  # A printout and its view.
    UNDEFINE = 9  # Views whose values are no longer needed.
    UNTIL = 10  # As WHILE, but the body runs while the predicate is zero.
    ABORT = 11  # Nothing, or the view of a predicate that must be zero. The label is the message.
    BLOCK = 12  # A node. The label is its name.
    FETCH = 13  # A remote buffer, a view of whole rows, and that of their numbers unless they count from 0.
    STORE = 14  # As FETCH.
    HOST_CALL = 15  # A host function, the views of its inputs, and those of its outputs.
    CROSS_COPY = 16  # A source view, a destination view, and for each replica the one that it sends to.


HOST_KINDS = Kind.TRANSFER, Kind.PRINT, Kind.FETCH, Kind.STORE, Kind.HOST_CALL


class Printout(NamedTuple):
    title: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    style: str = ""  # For a `Host` that has its own way to print.


@dataclass(frozen=True, eq=False)
class Programs:
    """Node i has the arguments from `edges[i]` up to the next edge. It refers only to earlier nodes."""

    kind: Ints
    edges: Ints
    arguments: Ints
    roots: tuple[int, ...]
    printouts: tuple[Printout, ...]
    labels: dict[int, str] = field(default_factory=dict)  # By node: the user's name for it.

    def node(self, number: int) -> tuple[Kind, Ints]:
        return Kind(self.kind[number]), self.arguments[self.edges[number] : self.edges[number + 1]]


@dataclass(frozen=True, eq=False)
class FlatGraph:
    target: Target
    reuse_memory: bool
    variables: VariableTable
    tiles: Labelling
    places: Labelling  # Indices of `address_ranges`.
    address_ranges: tuple[range, ...]
    views: Views
    initial_views: Ints
    initial_bytes: Bytes  # The values of those views, end to end.
    compute_sets: tuple[str, ...]  # The names of those that the programs run.
    vertices: Vertices
    programs: Programs
    streams: tuple[Stream, ...]
    host_writes: tuple[HostTensor, ...]
    host_reads: tuple[HostTensor, ...]
    remote_buffers: tuple[RemoteBuffer, ...] = ()
    host_functions: tuple[HostFunction, ...] = ()
    replicas: int = 1  # `target` is that of one.
    replica_indices: tuple[int, ...] = ()  # Elements that hold the number of their replica.

    def host_ends(self, kind: Kind, arguments: Ints) -> tuple[Ints, Ints]:
        """Of a node that meets the host: the views that it reads, and those that it writes."""
        views = arguments[1:]
        match kind:
            case Kind.FETCH:
                return views[1:], views[:1]
            case Kind.HOST_CALL:
                inputs = len(self.host_functions[arguments[0]].inputs)
                return views[:inputs], views[inputs:]
            case Kind.TRANSFER if self.streams[arguments[0]].direction == "host-to-device":
                return views[:0], views
        return views, views[:0]

    def name_of(self, view: int) -> str:
        """Of the variable that a view starts in."""
        if not self.views.size[view]:
            return "empty"
        first = self.views.runs.start[self.views.edges[view]]
        return self.variables.names[int(self.variables.holding(first))]
