"""The vertices that the programs run and the rows of their fields, as arrays.

A row is one stretch of data that a vertex sees: all of a scalar or vector field, or one row of a nested one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arch import memory
from ipusim.engine.arrays import join, reach_before
from ipusim.errors import GraphError
from ipusim.graph import ComputeSet, Graph, Tensor, VertexInstance
from ipusim.graph.fields import connectable
from ipusim.graph.runs import Flags, Ints, Table, ints, ramp
from ipusim.graph.tensor import elements_of, repeats_elements, runs_of, variables_of
from ipusim.objects.vertices import Field, Vertex

# Workers need no wait between launches, so they go first.
_LAUNCH_ORDER = {"worker": 0, "multi": 1, "supervisor": 2}
# Of 16-bit pointers: the unit, and the address that zero stands for.
SCALED = {"SCALED_PTR32": (4, memory.BASE), "SCALED_PTR64": (8, 0), "SCALED_PTR128": (16, 0)}


def reach_of(layout: str) -> tuple[int, int]:
    """The alignment that a pointer of this layout needs, and the end of the memory that it reaches."""
    unit, origin = SCALED.get(layout, (1, memory.END))
    return unit, min(origin + (unit << 16), memory.END)


@dataclass(eq=False)
class Column:
    """One field of all the vertices of one class."""

    vertex: Vertex
    field: Field
    members: Ints  # Indices of the vertices.
    counts: Ints  # Of each one's rows.
    rows: slice

    @property
    def written(self) -> bool:
        return self.field.direction in ("output", "inout")

    @property
    def constrained(self) -> bool:
        return any(self.field.name in (rule.first, rule.second) for rule in self.vertex.constraints)

    def rows_of(self, vertex: int) -> range:
        member = int(np.searchsorted(self.members, vertex))
        first = self.rows.start + int(self.counts[:member].sum())
        return range(first, first + int(self.counts[member]))


class Wiring:
    """Vertices are sorted by compute set, tile and class. Equal views are held once."""

    def __init__(self, graph: Graph, compute_sets: Sequence[ComputeSet]) -> None:
        self.graph, self.compute_sets = graph, compute_sets
        self._sort_vertices()
        self.columns: dict[tuple[str, str], Column] = {}  # By the names of class and field.
        self.views: list[Tensor] = []
        self._gather_rows()
        self.view_of_run, self.runs = runs_of(self.views)
        self._check_writes()

    def _sort_vertices(self) -> None:
        instances = [instance for compute_set in self.compute_sets for instance in compute_set.vertices]
        for instance in instances:
            if instance.tile is None:
                raise GraphError(f"{instance!r} is on no tile: pass tile=, or use set_tile_mapping")
        classes = {instance.vertex.name: instance.vertex for instance in instances}
        self.classes = sorted(classes.values(), key=lambda vertex: _LAUNCH_ORDER[vertex.kind])
        numbers = {vertex.name: number for number, vertex in enumerate(self.classes)}
        sizes = ints([len(compute_set.vertices) for compute_set in self.compute_sets])
        step = np.repeat(np.arange(len(sizes)), sizes)
        tile = ints([instance.tile for instance in instances])
        kind = ints([numbers[instance.vertex.name] for instance in instances])
        order = np.lexsort((kind, tile, step))
        self.instances: list[VertexInstance] = [instances[index] for index in order.tolist()]
        self.step, self.tile, self.kind = step[order], tile[order], kind[order]
        self.members = [np.flatnonzero(self.kind == number) for number in range(len(self.classes))]

    def _gather_rows(self) -> None:
        known: dict[Any, int] = {}
        view_of_row: list[int] = []
        for vertex, members in zip(self.classes, self.members, strict=True):
            instances = [self.instances[index] for index in members.tolist()]
            for name, field in connectable(vertex).items():
                for instance in instances:
                    if name not in instance.rows and name not in instance.inline:
                        raise GraphError(f"field {name!r} of {instance!r} is not connected")
                if field.layout == "INLINE":
                    continue
                first = len(view_of_row)
                values = [instance.rows[name] for instance in instances]
                for rows in values:
                    for row in rows:
                        number = known.setdefault(row.key(), len(known))
                        if number == len(self.views):
                            self.views.append(row)
                        view_of_row.append(number)
                counts = ints(list(map(len, values)))
                column = Column(vertex, field, members, counts, slice(first, len(view_of_row)))
                self.columns[vertex.name, name] = column

        columns = self._column_list = list(self.columns.values())
        self.row_view = ints(view_of_row)
        self.row_vertex = join([np.repeat(column.members, column.counts) for column in columns])
        self.row_column = np.repeat(np.arange(len(columns)), ints([c.counts.sum() for c in columns]))
        self.row_step, self.row_tile = self.step[self.row_vertex], self.tile[self.row_vertex]
        self.view_item = ints([view.dtype.itemsize for view in self.views])
        self.row_bytes = (ints([view.size for view in self.views]) * self.view_item)[self.row_view]
        traits = ints([_traits(column) for column in columns]).reshape(-1, 6).T[:, self.row_column]
        self.row_alignment, self.row_low, self.row_high = traits[:3]
        self.row_written, self.row_read, self.row_constrained = traits[3:].astype(np.bool_)

    @property
    def row_special(self) -> Flags:
        """Whether a row cares where in memory it lies."""
        special: Flags = self.row_constrained | (self.row_low > memory.BASE) | (self.row_high < memory.END)
        return special

    def column_of(self, row: int) -> Column:
        return self._column_list[int(self.row_column[row])]

    def describe(self, row: int) -> str:
        return f"field {self.column_of(row).field.name!r} of {self.instances[self.row_vertex[row]]!r}"

    def _check_writes(self) -> None:
        rows = np.flatnonzero(self.row_written)
        views = [self.views[number] for number in self.row_view[rows].tolist()]
        for index, view in enumerate(views):
            if repeats_elements(view):
                raise GraphError(f"{self.describe(rows[index])} writes an element of {view.name!r} twice")
            if isinstance(view.source, Table):
                for variable in variables_of(view):
                    if variable.constant:
                        raise GraphError(
                            f"{self.describe(rows[index])} writes the constant {variable.name!r}"
                        )
        if len(rows) < 2:
            return
        owner, start, stop = elements_of(views)
        span = int(stop.max(initial=0)) + 1
        shift = self.row_step[rows[owner]] * span
        order = np.argsort(start + shift, kind="stable")
        row, start, stop = rows[owner[order]], (start + shift)[order], (stop + shift)[order]
        reach = reach_before(stop)
        furthest = np.maximum.accumulate(np.where(stop > reach, np.arange(len(row)), 0))
        clashes = np.flatnonzero(
            (start < reach)[1:] & (self.row_vertex[row[1:]] != self.row_vertex[row[furthest[:-1]]])
        )
        if len(clashes):
            later, earlier = clashes[0] + 1, furthest[clashes[0]]
            ends = dict.fromkeys([start[later] % span, min(stop[later], stop[earlier]) % span - 1])
            elements = " to ".join(self.graph.variables.element_name(int(number)) for number in ends)
            raise GraphError(
                f"overlapping writes: {self.describe(row[earlier])} and {self.describe(row[later])} "
                f"both write {elements}"
            )

    def runs_of_rows(self, rows: Ints) -> tuple[Ints, Ints]:
        """For each run of these rows, in order: its place in `rows`, and its index in `runs`."""
        views = self.row_view[rows]
        first, end = (np.searchsorted(self.view_of_run, views + step) for step in (0, 1))
        owner, index = ramp(end - first)
        return owner, first[owner] + index


def _traits(column: Column) -> tuple[int, int, int, bool, bool, bool]:
    field = column.field
    unit, high = reach_of(field.row_layout or field.layout)
    low = memory.INTERLEAVED_BASE if field.interleaved else memory.BASE
    return (
        max(field.alignment, unit),
        low,
        high,
        column.written,
        field.direction != "output",
        column.constrained,
    )
