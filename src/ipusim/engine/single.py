"""One vertex on one tile, with host arrays for its fields: a graph built once for each set of sizes."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipusim.arch.target import WORKERS, Target
from ipusim.engine.build import Build
from ipusim.engine.engine import Engine
from ipusim.engine.options import Options
from ipusim.engine.schedule import Schedule
from ipusim.engine.system import Systems
from ipusim.engine.transfers import Pieces
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph import fields as wiring
from ipusim.graph.program import Execute
from ipusim.graph.runs import ints
from ipusim.graph.values import Array, as_bytes
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Field, Vertex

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
        data, done = self.engine.chips.read(self.pieces), 0
        values: dict[str, Any] = {}
        for (name, field), rows in zip(self.fields.items(), self.shapes, strict=True):
            arrays = []
            for dtype, shape in rows:
                arrays.append(np.ndarray(shape, dtype, data, done).copy())
                done += arrays[-1].nbytes
            values[name] = arrays if field.nested else arrays[0]
        return values

    def status(self) -> bool:
        tile = self.engine.chips.tile(0)
        if self.vertex.kind == "supervisor":
            return bool(tile.context(None).m[0])
        return all(tile.context(w).exit_status for w in range(WORKERS if self.vertex.kind == "multi" else 1))


class Bench:
    def __init__(self, codelets: Codelets) -> None:
        self._codelets, self._systems = codelets, Systems(codelets)
        self._layout = functools.lru_cache(_REMEMBERED_LAYOUTS)(self._lay_out)

    def load(self, name: str, values: Mapping[str, Any], options: Options) -> Loaded:
        vertex = self._codelets.find_vertex(name)
        fields = wiring.connectable(vertex)
        arrays = _arrays(vertex, fields, values)
        shapes = tuple(tuple((row.dtype, row.shape) for row in rows) for rows in arrays)
        build, schedule, pieces = self._layout(
            vertex.name, shapes, options.stack_size, options.tight_alignment
        )
        engine = Engine.of(build, schedule, options)
        data = np.concatenate([np.zeros(0, np.uint8), *(as_bytes(row) for rows in arrays for row in rows)])
        engine.chips.write(pieces, data)
        return Loaded(engine, vertex, fields, shapes, pieces)

    def _lay_out(
        self, name: str, shapes: Shapes, stack_size: int | None, tight: bool
    ) -> tuple[Build, Schedule, Pieces]:
        graph = Graph(Target(self._codelets.arch, tiles=1))
        graph.codelets = self._codelets
        compute_set = graph.add_compute_set(name)
        instance = graph.add_vertex(compute_set, name, tile=0)
        fields = graph.vertex_class(name)[1]
        for field, rows in zip(fields.values(), shapes, strict=True):
            if field.layout == "INLINE":
                graph.connect(instance[field.name], np.zeros(rows[0][1], rows[0][0]))
                continue
            tensors = [graph.add_variable(dtype, shape, field.name) for dtype, shape in rows]
            for tensor in tensors:
                graph.set_tile_mapping(tensor, 0)
            wiring.check_rows(instance.vertex, field, tensors)
            instance.rows[field.name] = tensors
        options = Options(stack_size=stack_size, tight_alignment=tight)
        build = Build(graph, [Execute(compute_set)], options, self._systems)
        build.check()
        record = build.vertex(0)
        spans = ints([(row.start, len(row)) for name in fields for row in record.fields[name].rows if row])
        return build, Schedule(build), Pieces.of(*spans.reshape(-1, 2).T)


def _arrays(vertex: Vertex, fields: dict[str, Field], values: Mapping[str, Any]) -> list[list[Array]]:
    """The rows of each field, in the field's type."""
    wiring.expect_dict(vertex, values)
    for name in values:
        wiring.find(vertex, fields, name)
    if missing := [name for name in vertex.fields if name not in values]:
        raise GraphError(f"{vertex.name} is missing a value for field {' and '.join(map(repr, missing))}")
    arrays = []
    for name, field in fields.items():
        value = (
            values[name]
            if name in values
            else wiring.default_metadata(values[name.removesuffix(wiring.METADATA)])
        )
        if isinstance(value, Tensor):
            raise GraphError(f"{wiring.describe(vertex, field)} takes values here, not a graph's tensor")
        rows = [wiring.host_row(vertex, field, row) for row in wiring.rows_of(vertex, field, value)]
        if field.layout in ("POINTER", "INLINE") and rows[0].size == 1 and not field.shape:
            rows = [rows[0].reshape(())]
        arrays.append(rows)
    return arrays
