"""Vertex state, the tables of nested fields, and the tables that the launcher follows.

All of these for one compute set on one tile, a launch, lie in one block.
"""

from typing import Any, NamedTuple

import numpy as np

from ipusim.arch import launcher, memory
from ipusim.arrays import Bytes, Ints, changes, ints, join, least, pack, ramp, round_up, starts_of
from ipusim.executable.vertices import RowTable
from ipusim.lowering.placement import Placement
from ipusim.lowering.requests import Requests
from ipusim.lowering.wiring import Wiring
from ipusim.objects.layouts import SCALES, descriptor_size, reach_of, unit_of
from ipusim.objects.vertices import Field


class _Nested(NamedTuple):
    """One nested field of all the vertices of its class."""

    field: int
    vertices: Ints
    counts: Ints  # Of each one's rows.


class Written(NamedTuple):
    contents: Bytes  # Of all launches, end to end.
    state: Ints  # The address of each vertex's.
    rows: RowTable
    tables: RowTable


class Launches:
    """A batch is the vertices of one class in one launch. Their states lie one stride apart."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        classes = wiring.classes
        is_new_launch = changes(wiring.compute_set, wiring.tile)
        self._launch_of = np.cumsum(is_new_launch) - 1  # For each vertex.
        self.compute_set = wiring.compute_set[is_new_launch]
        self.tile = wiring.tile[is_new_launch]
        self._firsts = np.flatnonzero(is_new_launch | changes(wiring.vertex_class))
        self._counts = np.diff(self._firsts, append=len(wiring.tile))
        strides = [round_up(max(each.size, 1), max(each.alignment, 4)) for each in classes.vertices]
        self._strides = ints(strides)[wiring.vertex_class[self._firsts]]
        self._records = np.bincount(self._launch_of[self._firsts], minlength=len(self.tile))

        self._nested = [self._rows_of(number) for number, field in enumerate(classes.fields) if field.nested]
        fields = [classes.fields[each.field] for each in self._nested]
        grain = max(
            [8, *(each.alignment for each in classes.vertices), *(unit_of(each.layout) for each in fields)]
        )
        launches = np.arange(len(self.tile))
        owners = [
            launches,
            self._launch_of[self._firsts],
            *(self._launch_of[each.vertices] for each in self._nested),
        ]
        self._table_sizes = [
            each.counts * descriptor_size(field.row_layout)
            for each, field in zip(self._nested, fields, strict=True)
        ]
        sizes = [self._records * launcher.RECORD_BYTES + 4, self._counts * self._strides, *self._table_sizes]
        offsets, self.size = pack(join(owners), round_up(join(sizes), grain), len(launches))
        _, batch_offsets, *self._table_offsets = np.split(offsets, np.cumsum(list(map(len, owners[:-1]))))
        batch, place = ramp(self._counts)
        self._offset = batch_offsets[batch] + place * self._strides[batch]  # Of each state in its block.

        reaches = [
            np.full(len(each), reach_of(field.layout)) for each, field in zip(owners[2:], fields, strict=True)
        ]
        high = least(join(owners[2:]), join(reaches), len(launches), memory.END)
        self.requests = Requests.lasting(self.tile, self.size, grain, high=high)

    def _rows_of(self, field: int) -> _Nested:
        wiring = self._wiring
        vertices = wiring.vertices_by_class[wiring.classes.class_of(field)]
        owner = np.searchsorted(vertices, wiring.row_vertex[wiring.rows_by_field[field]])
        return _Nested(field, vertices, np.bincount(owner, minlength=len(vertices)))

    def write(self, addresses: Ints, row_addresses: Ints, placement: Placement) -> Written:
        """Given the address of each launch and of each row."""
        wiring, classes = self._wiring, self._wiring.classes
        buffer = np.zeros(int(self.size.sum()), np.uint8)
        shift = (starts_of(self.size) - addresses)[
            self._launch_of
        ]  # From a vertex's addresses to the buffer.
        state = addresses[self._launch_of] + self._offset
        self._write_records(buffer, state, placement)

        pointer = state[wiring.row_vertex] + ints([each.offset for each in classes.fields])[wiring.row_field]
        counts = wiring.row_bytes // ints([each.element_size for each in classes.fields])[wiring.row_field]
        for number, field in enumerate(classes.fields):
            if field.layout == "INLINE":
                vertices = wiring.vertices_by_class[classes.class_of(number)]
                values = wiring.member_values(number)
                at = (shift + state)[vertices] + field.offset
                buffer[at[:, None] + np.arange(values.shape[1])] = values
            elif not field.nested:
                rows = wiring.rows_by_field[number]
                at = shift[wiring.row_vertex[rows]] + pointer[rows]
                _put_descriptor(buffer, at, field.layout, row_addresses[rows], counts[rows])

        tables = []
        for nested, offsets, sizes in zip(self._nested, self._table_offsets, self._table_sizes, strict=True):
            field, rows, vertices = (
                classes.fields[nested.field],
                wiring.rows_by_field[nested.field],
                nested.vertices,
            )
            table = addresses[self._launch_of[vertices]] + offsets
            member, index = ramp(nested.counts)
            pointer[rows] = table[member] + index * descriptor_size(field.row_layout)
            head = state[vertices] + field.offset
            head_at, entries_at = shift[vertices] + head, shift[vertices][member] + pointer[rows]
            if field.row_layout:
                _put_descriptor(buffer, head_at, field.layout, table, nested.counts)
                _put_descriptor(buffer, entries_at, field.row_layout, row_addresses[rows], counts[rows])
            else:
                _put_list(
                    buffer,
                    field,
                    nested.counts,
                    head_at,
                    entries_at,
                    table,
                    row_addresses[rows],
                    counts[rows],
                )
            table_pointer = head if field.row_layout else head + 4
            tables.append(
                np.stack([vertices, np.full(len(vertices), nested.field), table, sizes, table_pointer])
            )
        columns = np.concatenate([np.zeros((5, 0), np.int64), *tables], axis=1)
        return Written(
            contents=buffer,
            state=state,
            rows=RowTable(wiring.row_vertex, wiring.row_field, row_addresses, wiring.row_bytes, pointer),
            tables=RowTable(*columns[:, np.argsort(columns[0], kind="stable")]),
        )

    def _write_records(self, buffer: Bytes, state: Ints, placement: Placement) -> None:
        classes, images = self._wiring.classes.vertices, placement.images

        def addresses(symbols: list[str]) -> Ints:
            """For each image and symbol."""
            found = [[each.image.symbols.get(name, 0) for name in symbols] for each in images]
            return ints(found).reshape(len(images), len(symbols))

        launch, index = ramp(self._records)
        image = placement.image_of_tile[self.tile]
        vertex_class = self._wiring.vertex_class[self._firsts]
        # `run` takes a state as an offset from the start of memory.
        origins = ints([memory.BASE if vertex.kind == "worker" else 0 for vertex in classes])
        words = (
            addresses([launcher.ROUTINES[vertex.kind] for vertex in classes])[image[launch], vertex_class],
            addresses([vertex.entry for vertex in classes])[image[launch], vertex_class],
            state[self._firsts] - origins[vertex_class],
            self._counts - 1,
            self._strides,
        )
        block_at = starts_of(self.size)
        for place, values in enumerate(words):
            _put(buffer, block_at[launch] + index * launcher.RECORD_BYTES + 4 * place, values)
        _put(buffer, block_at + self._records * launcher.RECORD_BYTES, addresses([launcher.FINISH])[image, 0])


def _put(buffer: Bytes, at: Ints, values: Any, width: int = 4) -> None:
    """A packed class may have a pointer at any byte."""
    words = np.ndarray(max(len(buffer) - width + 1, 0), f"<u{width}", buffer, strides=(1,))
    words[at] = values


def _put_descriptor(buffer: Bytes, at: Ints, layout: str, address: Ints, count: Ints) -> None:
    if layout in SCALES:
        unit, origin = SCALES[layout]
        _put(buffer, at, (address - origin) // unit, 2)
    elif layout == "SHORT_SPAN":
        _put(buffer, at, address | count << 20)
    else:
        _put(buffer, at, address)
        if layout == "SPAN":
            _put(buffer, at + 4, count)


def _put_list(
    buffer: Bytes,
    field: Field,
    rows: Ints,
    at: Ints,
    entries_at: Ints,
    table: Ints,
    address: Ints,
    count: Ints,
) -> None:
    """A `VectorList`: each row is a scaled distance from the lowest row, and a count."""
    member, _ = ramp(rows)
    base = least(member, address, len(at), memory.END)
    shift = field.alignment.bit_length() - 1
    _put(buffer, at, base | (rows >> 8) << 24)
    _put(buffer, at + 4, table | (rows & 0xFF) << 24)
    _put(buffer, entries_at, (address - base[member]) >> shift | count << (21 - shift))
