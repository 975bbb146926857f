"""One vertex on one tile, with host arrays for its fields: a graph built once for each set of sizes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ipusim.arch.target import WORKERS, Target
from ipusim.arrays import ints
from ipusim.declarations import METADATA, connectable
from ipusim.engine import Engine, Settings, build
from ipusim.errors import GraphError
from ipusim.executable.pieces import Pieces
from ipusim.graph import Graph, Tensor
from ipusim.graph.fields import default_metadata, describe, expect_dict, find, host_row, rows_of
from ipusim.graph.program import Execute
from ipusim.host_access import HostAccess
from ipusim.lowering.code import CodeCache
from ipusim.lowering.options import LayoutOptions
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Field, Vertex
from ipusim.values import Array, as_bytes

_REMEMBERED_LAYOUTS = 64
Shapes = tuple[tuple[tuple[np.dtype[Any], tuple[int, ...]], ...], ...]  # For each field, of each row.


@dataclass(frozen=True)
class Loaded:
    """A vertex in a fresh engine, ready to run."""

    engine: Engine
    vertex: Vertex
    fields: dict[str, Field]
    shapes: Shapes
    pieces: Pieces

    def read(self) -> dict[str, Any]:
        data, done = self.engine.pod.read(self.pieces), 0
        values: dict[str, Any] = {}
        for (name, field), rows in zip(self.fields.items(), self.shapes, strict=True):
            arrays = []
            for dtype, shape in rows:
                arrays.append(np.ndarray(shape, dtype, data, done).copy())
                done += arrays[-1].nbytes
            values[name] = arrays if field.nested else arrays[0]
        return values

    def status(self) -> bool:
        tile = self.engine.pod.tile(0)
        if self.vertex.kind == "supervisor":
            return bool(tile.context(None).m[0])
        return all(tile.context(w).exit_status for w in range(WORKERS if self.vertex.kind == "multi" else 1))


class _Built(NamedTuple):
    access: HostAccess
    pieces: Pieces  # Of all the fields, in order.


class Bench:
    def __init__(self, codelets: Codelets) -> None:
        self._codelets = codelets
        self._code = CodeCache(codelets)
        self._built: dict[tuple[str, Shapes, LayoutOptions], _Built] = {}

    def load(self, name: str, values: Mapping[str, Any], layout: LayoutOptions, settings: Settings) -> Loaded:
        vertex = self._codelets.find_vertex(name)
        fields = connectable(vertex)
        arrays = _arrays(vertex, fields, values)
        shapes = tuple(tuple((row.dtype, row.shape) for row in rows) for rows in arrays)
        key = vertex.name, shapes, layout
        if not (built := self._built.get(key)):
            if len(self._built) >= _REMEMBERED_LAYOUTS:
                self._built.clear()
            built = self._built[key] = self._build(*key)
        engine = Engine.of(built.access, settings)
        data = np.concatenate([np.zeros(0, np.uint8), *(as_bytes(row) for rows in arrays for row in rows)])
        engine.pod.write(built.pieces, data)
        return Loaded(engine, vertex, fields, shapes, built.pieces)

    def _build(self, name: str, shapes: Shapes, layout: LayoutOptions) -> _Built:
        graph = Graph(Target(self._codelets.arch, tiles=1))
        graph.codelets = self._codelets
        values: dict[str, Any] = {}
        for field, rows in zip(graph.vertex_class(name)[1].values(), shapes, strict=True):
            if field.layout == "INLINE":
                ((dtype, shape),) = rows
                values[field.name] = np.zeros(shape, dtype)
                continue
            tensors = [graph.add_variable(dtype, shape, field.name) for dtype, shape in rows]
            for tensor in tensors:
                graph.set_tile_mapping(tensor, 0)
            values[field.name] = tensors if field.nested else tensors[0]
        compute_set = graph.add_compute_set(name)
        # Metadata goes first, or its field would be given a default beside it.
        graph.add_vertex(
            compute_set, name, dict(sorted(values.items(), key=lambda item: METADATA not in item[0])), 0
        )
        executable = build(graph, Execute(compute_set), layout, self._code)
        records = executable.vertices.fields(0)
        spans = ints([(row.start, len(row)) for name in values for row in records[name].rows if row])
        return _Built(HostAccess(executable), Pieces.of(*spans.reshape(-1, 2).T.copy()))


def _arrays(vertex: Vertex, fields: dict[str, Field], values: Mapping[str, Any]) -> list[list[Array]]:
    """The rows of each field, in the field's type."""
    expect_dict(vertex, values)
    for name in values:
        find(vertex, fields, name)
    if missing := [name for name in vertex.fields if name not in values]:
        raise GraphError(f"{vertex.name} is missing a value for field {' and '.join(map(repr, missing))}")
    arrays = []
    for name, field in fields.items():
        value = values[name] if name in values else default_metadata(values[name.removesuffix(METADATA)])
        if isinstance(value, Tensor):
            raise GraphError(f"{describe(vertex, field)} takes values here, not a graph's tensor")
        rows = [host_row(vertex, field, row) for row in rows_of(vertex, field, value)]
        if field.layout in ("POINTER", "INLINE") and rows[0].size == 1 and not field.shape:
            rows = [rows[0].reshape(())]
        arrays.append(rows)
    return arrays
