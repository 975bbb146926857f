"""The vertices in the order of their launch, and what each row of their fields asks of memory."""

import functools
from dataclasses import dataclass

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arrays import Bytes, Flags, Ints, edges_of, group_by, ints, spans
from ipusim.declarations import VertexClasses, describe_vertex
from ipusim.graph.flat import FlatGraph
from ipusim.objects.layouts import reach_of, unit_of
from ipusim.objects.vertices import Field, Vertex

WORD = 4  # The smallest store. Workers that write to one word would undo each other's work.


@dataclass(frozen=True, eq=False)
class FieldNeeds:
    """One item for each field."""

    alignment: Ints
    low: Ints
    high: Ints
    is_read: Flags
    is_written: Flags
    is_constrained: Flags

    @property
    def is_special(self) -> Flags:
        """Whether it cares where in memory it lies."""
        special: Flags = self.is_constrained | (self.low > memory.BASE) | (self.high < memory.END)
        return special


@dataclass(frozen=True, eq=False)
class Wiring:
    """Vertices are sorted by compute set, tile and class; rows by vertex and field."""

    graph: FlatGraph
    added_as: Ints  # Each vertex's number in the flat graph.
    vertex_class: Ints
    compute_set: Ints
    tile: Ints
    row_vertex: Ints
    row_field: Ints
    row_view: Ints
    row_bytes: Ints
    needs: FieldNeeds

    @property
    def classes(self) -> VertexClasses:
        return self.graph.vertices.classes

    @property
    def row_tile(self) -> Ints:
        return self.tile[self.row_vertex]

    @functools.cached_property
    def index(self) -> Ints:
        """Of each vertex within its compute set, as the user added it."""
        return self.added_as - self.vertex_edges[self.compute_set]

    @functools.cached_property
    def vertex_edges(self) -> Ints:
        """Compute set i has the vertices from `vertex_edges[i]` up to the next."""
        return edges_of(np.bincount(self.compute_set, minlength=len(self.graph.compute_sets)))

    @functools.cached_property
    def rows_by_field(self) -> list[Ints]:
        return group_by(self.row_field, len(self.classes.fields))

    @functools.cached_property
    def vertices_by_class(self) -> list[Ints]:
        return group_by(self.vertex_class, len(self.classes.vertices))

    def member_values(self, field: int) -> Bytes:
        """Of a field in the vertex state: a row for each vertex of its class."""
        added_as = self.added_as[self.vertices_by_class[self.classes.class_of(field)]]
        values = self.graph.vertices.members[field].reshape(len(added_as), -1)
        return values[np.argsort(np.argsort(added_as, kind="stable"), kind="stable")]

    def describe(self, row: int) -> str:
        vertex = self.row_vertex[row]
        name = self.classes.vertices[self.vertex_class[vertex]].name
        compute_set = self.graph.compute_sets[self.compute_set[vertex]]
        instance = describe_vertex(name, self.index[vertex], compute_set, self.tile[vertex])
        return f"field {self.classes.fields[self.row_field[row]].name!r} of {instance}"


def wire(graph: FlatGraph) -> Wiring:
    given = graph.vertices
    order = np.argsort(_launch_keys(graph), kind="stable")
    row_counts = np.bincount(given.row_vertex, minlength=len(order))
    row_vertex, rows = spans(edges_of(row_counts), order)
    row_view = given.row_view[rows]
    return Wiring(
        graph=graph,
        added_as=order,
        vertex_class=given.vertex_class[order],
        compute_set=given.compute_set[order],
        tile=given.tile[order],
        row_vertex=row_vertex,
        row_field=given.row_field[rows],
        row_view=row_view,
        row_bytes=(graph.views.size * graph.views.item)[row_view],
        needs=_needs(given.classes),
    )


def _launch_keys(graph: FlatGraph) -> Ints:
    """Classes of one kind start in the order of their first use."""
    vertices, classes = graph.vertices, graph.vertices.classes.vertices
    first_use = np.full(len(classes), len(vertices.tile))
    np.minimum.at(first_use, vertices.vertex_class, np.arange(len(vertices.tile)))
    kind = ints([list(launcher.ROUTINES).index(vertex.kind) for vertex in classes])
    rank = np.argsort(np.lexsort((first_use, kind)))
    launch = vertices.compute_set * graph.target.num_tiles + vertices.tile
    return launch * len(classes) + rank[vertices.vertex_class]


def _alignment(field: Field) -> int:
    own_words = WORD if field.direction == "plain" else 1  # Its vertex may write a plain vector.
    return max(field.alignment, unit_of(field.row_layout or field.layout), own_words)


def _is_constrained(vertex: Vertex, field: Field) -> bool:
    return any(field.name in (rule.first, rule.second) for rule in vertex.constraints)


def _needs(classes: VertexClasses) -> FieldNeeds:
    fields = classes.fields
    owners = map(classes.owner_of, range(len(fields)))
    return FieldNeeds(
        alignment=ints([_alignment(field) for field in fields]),
        low=ints([memory.INTERLEAVED_BASE if field.interleaved else memory.BASE for field in fields]),
        high=ints([reach_of(field.row_layout or field.layout) for field in fields]),
        is_read=np.array([field.direction != "output" for field in fields], np.bool_),
        is_written=np.array([field.is_written for field in fields], np.bool_),
        is_constrained=np.array(list(map(_is_constrained, owners, fields)), np.bool_),
    )
