"""The flat graph, from the tables and columns that libpoplar's FlatGraph.cpp has written."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ipusim.arch.target import Target
from ipusim.arrays import Bytes, Ints, edges_of, group_by, ints
from ipusim.declarations import (
    HostArgument,
    HostFunction,
    HostTensor,
    RemoteBuffer,
    Stream,
    VariableTable,
    VertexClasses,
)
from ipusim.graph.flat import NONE, FlatGraph, Labelling, Printout, Programs, Vertices, Views
from ipusim.objects.codelets import Codelets
from ipusim.runs import Runs


class _Reader:
    def __init__(self, tables: dict[str, Any], parts: Sequence[Bytes]) -> None:
        self.tables = tables
        self.parts = dict(zip(tables["parts"], parts, strict=True))
        ends, size, item = self.columns("views", 3)
        self.views = Views(np.append(0, ends), Runs(*self.columns("runs", 3)), size, item)

    def columns(self, name: str, count: int) -> list[Ints]:
        return list(np.ascontiguousarray(self.parts[name].view(np.int64).reshape(-1, count).T))

    def variables(self) -> VariableTable:
        name, shape, base, size, item, is_constant = self.columns("variables", 6)
        shapes = list(map(tuple, self.tables["shapes"]))
        return VariableTable(
            names=list(map(self.tables["names"].__getitem__, name.tolist())),
            shapes=list(map(shapes.__getitem__, shape.tolist())),
            base=base,
            size=size,
            item=item,
            is_constant=is_constant != 0,
            is_scoped=np.zeros(len(base), np.bool_),
        )

    def vertices(self, codelets: Codelets) -> Vertices:
        classes = VertexClasses(tuple(map(codelets.find_vertex, self.tables["classes"])))
        vertex_class, compute_set, tile = self.columns("vertices", 3)
        row_vertex, place, row_view = self.columns("rows", 3)
        row_field = classes.field_edges[vertex_class[row_vertex]] + place
        members = self._members(classes, vertex_class)
        return Vertices(classes, vertex_class, compute_set, tile, row_vertex, row_field, row_view, members)

    def _members(self, classes: VertexClasses, vertex_class: Ints) -> dict[int, Bytes]:
        """They come vertex by vertex, and are wanted field by field."""
        is_member = [field.layout == "INLINE" for field in classes.fields]
        sizes = ints([field.element_size * math.prod(field.shape) for field in classes.fields]) * is_member
        offsets = edges_of(sizes)
        class_starts = offsets[classes.field_edges]
        starts = edges_of(np.diff(class_starts)[vertex_class])
        by_class = group_by(vertex_class, len(classes.vertices))
        members = {}
        for field in np.flatnonzero(is_member).tolist():
            owner = classes.class_of(field)
            firsts = starts[by_class[owner]] + offsets[field] - class_starts[owner]
            members[field] = self.parts["member_bytes"][firsts[:, None] + np.arange(sizes[field])].ravel()
        return members

    def programs(self) -> Programs:
        kind, ends = self.columns("nodes", 2)
        printouts = tuple(
            Printout(title, np.dtype(dtype), tuple(shape), style)
            for title, dtype, shape, style in self.tables["printouts"]
        )
        (arguments,) = self.columns("arguments", 1)
        roots, labels = tuple(self.tables["roots"]), dict(self.tables["labels"])
        return Programs(kind, np.append(0, ends), arguments, roots, printouts, labels)

    def host_tensors(self, table: str) -> tuple[HostTensor, ...]:
        return tuple(
            HostTensor(
                name,
                np.dtype(dtype),
                tuple(shape),
                tuple(range(len(shape))),
                self.views.runs_of(ints([view]))[1],
            )
            for name, dtype, shape, view in self.tables[table]
        )


def _arguments(listed: list[Any]) -> tuple[HostArgument, ...]:
    return tuple(HostArgument(np.dtype(dtype), size) for dtype, size in listed)


def read_flat_graph(tables: dict[str, Any], parts: Sequence[Bytes], codelets: Codelets) -> FlatGraph:
    reader = _Reader(tables, parts)
    return FlatGraph(
        target=Target(*tables["target"]),
        reuse_memory=True,  # As Poplar always does.
        variables=reader.variables(),
        tiles=Labelling(*reader.columns("tiles", 2)),
        places=Labelling(ints([0]), ints([NONE])),
        address_ranges=(),
        views=reader.views,
        initial_views=reader.columns("initial_views", 1)[0],
        initial_bytes=reader.parts["initial_bytes"],
        compute_sets=tuple(tables["compute_sets"]),
        vertices=reader.vertices(codelets),
        programs=reader.programs(),
        streams=tuple(Stream(name, np.dtype(dtype), *rest) for name, dtype, *rest in tables["streams"]),
        host_writes=reader.host_tensors("host_writes"),
        host_reads=reader.host_tensors("host_reads"),
        remote_buffers=tuple(
            RemoteBuffer(name, np.dtype(dtype), *rest) for name, dtype, *rest in tables["remote_buffers"]
        ),
        host_functions=tuple(
            HostFunction(name, _arguments(inputs), _arguments(outputs))
            for name, inputs, outputs in tables["host_functions"]
        ),
        replicas=tables["replicas"],
        replica_indices=tuple(tables["replica_indices"]),
    )
