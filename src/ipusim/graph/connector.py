"""Connects fields to views, for one vertex or for many at once. Numbers and arrays become constants."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ipusim.arrays import Ints
from ipusim.declarations import METADATA
from ipusim.errors import BadConnection
from ipusim.graph import fields
from ipusim.graph.compute import VertexClass, VertexLog
from ipusim.graph.flat import NONE
from ipusim.graph.tensor import Tensor, Variable, Variables
from ipusim.graph.windows import Windows
from ipusim.objects.vertices import Field, Vertex
from ipusim.values import Array, as_bytes, refuse_beyond


class Connector:
    def __init__(
        self,
        log: VertexLog,
        variables: Variables,
        add_constant: Callable[[str, Array], Tensor],
        capacity: int,
    ) -> None:
        """`capacity` is the bytes of all tiles."""
        self._log = log
        self._variables = variables
        self._add_constant = add_constant
        self._capacity = capacity
        self.literals: dict[tuple[Any, ...], Tensor] = {}  # Vertices on one tile share equal constants.

    def _check_view(self, vertex: Vertex, field: Field, view: Tensor) -> None:
        if view.variables is not self._variables:
            raise BadConnection(f"{fields.describe(vertex, field)} is given {view!r} of another graph")
        if field.is_written and isinstance(view.source, Variable) and view.source.constant:
            raise BadConnection(f"{fields.describe(vertex, field)} would write the constant {view.name!r}")
        fields.check_row(vertex, field, view)

    @staticmethod
    def _check_constant(vertex: Vertex, field: Field, value: Any) -> None:
        if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor):
            raise BadConnection(
                f"{fields.describe(vertex, field)} takes one view: join them with ipusim.concat"
            )
        if field.is_written:
            raise BadConnection(
                f"{fields.describe(vertex, field)} is written, so it takes a tensor, not a constant"
            )

    # One vertex

    def connect(self, number: int, owner: VertexClass, name: str, value: Any) -> None:
        log, vertex = self._log, owner.vertex
        field = fields.find(vertex, owner.fields, name)
        if field.layout == "INLINE":
            data = fields.inline_bytes(vertex, field, value)
            log.connections.extend((number, owner.places[name], len(log.member_bytes), len(data)))
            log.member_bytes += data
            return
        rows = fields.rows_of(vertex, field, value)
        if field.nested:
            fields.check_row_count(vertex, field, len(rows))
        first = len(log.views)
        for row in rows:
            view = row if isinstance(row, Tensor) else self._constant(log.tile[number], vertex, field, row)
            self._check_view(vertex, field, view)
            log.views.add(view)
        log.connections.extend((number, owner.places[name], first, len(rows)))
        if name.endswith(METADATA):
            log.described_quarters.add((number, name))
        elif field.metadata_offset is not None and (number, name + METADATA) not in log.described_quarters:
            self.connect(number, owner, name + METADATA, fields.default_metadata(value))

    def _constant(self, tile: int, vertex: Vertex, field: Field, value: Any) -> Tensor:
        self._check_constant(vertex, field, value)
        values = fields.host_row(vertex, field, value)
        name = f"{vertex.name}.{field.name}"
        if field.direction == "plain" or tile == NONE:
            return self._add_constant(name, values)
        key = (tile, name, values.dtype, values.tobytes())
        if key not in self.literals:
            self.literals[key] = self._add_constant(name, values)
        return self.literals[key]

    # Many vertices

    def connect_many(self, numbers: Ints, tiles: Ints, owner: VertexClass, values: dict[str, Any]) -> None:
        for name, value in values.items():
            field = fields.find(owner.vertex, owner.fields, name)
            if field.metadata_offset is not None and name + METADATA not in values:
                sample = value.form if isinstance(value, Windows) else value
                self.connect_many(numbers, tiles, owner, {name + METADATA: fields.default_metadata(sample)})
            if name.endswith(METADATA):
                self._log.described_quarters.update((number, name) for number in numbers.tolist())
            if isinstance(value, list | tuple) and not _is_regular(value):
                _expect_one_each(owner.vertex, field, len(value), len(numbers))
                for number, own in zip(numbers.tolist(), value, strict=True):
                    self.connect(number, owner, name, own)
            elif field.layout == "INLINE":
                self._set_members(numbers, owner, field, value)
            else:
                self._connect_windows(numbers, owner, field, self._windows(tiles, owner.vertex, field, value))

    def _host_values(self, vertex: Vertex, field: Field, value: Any, count: int) -> Array:
        """Without an axis for the vertices if they all get the same."""
        what, room = fields.describe(vertex, field), f"the target has {self._capacity:,}"
        refuse_beyond(self._capacity, value, np.dtype(field.dtype).itemsize, what, room)
        values = fields.host_values(vertex, field, value)
        if values.ndim:
            _expect_one_each(vertex, field, len(values), count)
        return values

    def _set_members(self, numbers: Ints, owner: VertexClass, field: Field, value: Any) -> None:
        log, vertex = self._log, owner.vertex
        if isinstance(value, Tensor | Windows):
            raise BadConnection(
                f"{fields.describe(vertex, field)} is a plain member: it takes values, not a tensor"
            )
        values = self._host_values(vertex, field, value, len(numbers))
        size = len(fields.inline_bytes(vertex, field, values[0, ...] if values.ndim else values))
        firsts = len(log.member_bytes) + np.arange(len(numbers)) * (size if values.ndim else 0)
        log.member_bytes += as_bytes(values).tobytes()
        log.connect_many(numbers, owner.places[field.name], firsts, size)

    def _windows(self, tiles: Ints, vertex: Vertex, field: Field, value: Any) -> Windows:
        if isinstance(value, Tensor):
            value = Windows.along_first_axis(value) if value.ndim else Windows.repeated(value, len(tiles))
        if isinstance(value, Windows):
            _expect_one_each(vertex, field, len(value), len(tiles))
            return value
        self._check_constant(vertex, field, value)
        values = self._host_values(vertex, field, value, len(tiles))
        fields.host_row(vertex, field, values[0, ...] if values.ndim else values)
        name = f"{vertex.name}.{field.name}"
        if values.ndim:
            return Windows.along_first_axis(self._add_constant(name, values))
        homes, home = np.unique(tiles, return_inverse=True)  # Each tile gets a constant of its own.
        return Windows.along_first_axis(self._add_constant(name, np.repeat(values, len(homes)))).take(home)

    def _connect_windows(self, numbers: Ints, owner: VertexClass, field: Field, windows: Windows) -> None:
        count = 1
        if field.nested:
            count = len(fields.rows_of(owner.vertex, field, windows.form))
            fields.check_row_count(owner.vertex, field, count)
            windows = windows.rows()
        self._check_view(owner.vertex, field, windows.form)
        firsts = len(self._log.views) + np.arange(len(numbers)) * count
        self._log.views.add_windows(windows)
        self._log.connect_many(numbers, owner.places[field.name], firsts, count)


def _is_regular(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a list is an array of numbers, and not of views or of rows with different lengths."""
    try:
        return np.asarray(items).dtype.kind not in "OSU"
    except (TypeError, ValueError):
        return False


def _expect_one_each(vertex: Vertex, field: Field, given: int, count: int) -> None:
    if given != count:
        raise BadConnection(
            f"{fields.describe(vertex, field)} takes a number, or a first axis with an item for each of "
            f"the {count} vertices, but has {given}"
        )
