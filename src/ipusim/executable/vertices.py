"""The vertices of an executable, and the memory that each one's fields lead to."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ipusim.arrays import Ints
from ipusim.declarations import VertexClasses
from ipusim.objects.vertices import Field, Vertex


@dataclass(frozen=True, eq=False)
class RowTable:
    """Stretches of memory that vertices point to, sorted by vertex and field. Addresses are on the tile."""

    vertex: Ints
    field: Ints
    address: Ints
    size: Ints
    pointer: Ints  # The address of the word, or half word, that leads to it.

    def of_vertices(self, vertices: range) -> range:
        return range(*np.searchsorted(self.vertex, [vertices.start, vertices.stop]))

    def of_field(self, vertex: int, field: int) -> range:
        own = self.of_vertices(range(vertex, vertex + 1))
        return range(*(own.start + np.searchsorted(self.field[own.start : own.stop], [field, field + 1])))

    def addresses(self, row: int) -> range:
        return range(self.address[row], self.address[row] + self.size[row])


class FieldRecord(NamedTuple):
    field: Field
    rows: list[range]  # The addresses of its data: one range unless it is nested.
    variables: list[int]  # In which each row starts, or -1; nothing for a value in the state itself.


@dataclass(frozen=True, eq=False)
class VertexTable:
    """Sorted by compute set, tile and class."""

    classes: VertexClasses
    vertex_class: Ints
    compute_set: Ints
    index: Ints  # Within the compute set, as the user added it.
    tile: Ints
    state: Ints  # Its address.
    rows: RowTable  # The data of fields.
    row_variable: Ints
    tables: RowTable  # For each nested field, the descriptors of its rows.

    def __len__(self) -> int:
        return len(self.tile)

    def declaration(self, vertex: int) -> Vertex:
        return self.classes.vertices[int(self.vertex_class[vertex])]

    def on_tiles(self, vertices: range, tiles: range) -> range:
        """Those of one compute set's vertices that lie on some tiles."""
        own = self.tile[vertices.start : vertices.stop]
        return range(*(vertices.start + np.searchsorted(own, [tiles.start, tiles.stop])))

    def with_state(self, vertices: range, tile: int, state: int) -> int | None:
        own = self.on_tiles(vertices, range(tile, tile + 1))
        found = np.flatnonzero(self.state[own.start : own.stop] == state)
        return own[found[0]] if len(found) else None

    def fields(self, vertex: int) -> dict[str, FieldRecord]:
        """In the order of their offsets."""
        edges, number = self.classes.field_edges, self.vertex_class[vertex]
        records = [self._field(vertex, field) for field in range(edges[number], edges[number + 1])]
        return {record.field.name: record for record in sorted(records, key=lambda each: each.field.offset)}

    def _field(self, vertex: int, number: int) -> FieldRecord:
        field = self.classes.fields[number]
        if field.layout == "INLINE":
            start = int(self.state[vertex]) + field.offset
            return FieldRecord(field, [range(start, start + field.element_size * math.prod(field.shape))], [])
        rows = self.rows.of_field(vertex, number)
        return FieldRecord(
            field, list(map(self.rows.addresses, rows)), self.row_variable[rows.start : rows.stop].tolist()
        )
