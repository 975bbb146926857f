"""Vertex state, the tables of nested fields, and the tables that the launcher follows.

All of these for one compute set on one tile, a launch, lie in one block.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipusim.arch import memory
from ipusim.engine.arrays import greatest, join, pack, round_up
from ipusim.engine.blocks import Requests
from ipusim.engine.outline import ALWAYS
from ipusim.engine.system import LAUNCH, Linked
from ipusim.engine.wiring import SCALED, Column, Wiring, reach_of
from ipusim.graph.runs import Ints, changes, ints, ramp, starts_of

Bytes = NDArray[np.uint8]
_RECORD = 20  # Bytes of one record of the launcher in services.S.
_ROUTINES = {
    "worker": "__ipusim_run_workers",
    "multi": "__ipusim_run_multi",
    "supervisor": "__ipusim_run_supervisor",
}
_FINISH = "__ipusim_finish"


def descriptor_size(layout: str | None) -> int:
    return 8 if layout == "SPAN" else 2 if layout in SCALED else 4


def _put(buffer: Bytes, at: Ints, values: Any, width: int = 4) -> None:
    words = np.asarray(values).astype("<u4").view(np.uint8).reshape(-1, 4)
    buffer[at[:, None] + np.arange(width)] = words[:, :width]


def _put_descriptor(buffer: Bytes, at: Ints, layout: str, address: Ints, count: Ints) -> None:
    if layout in SCALED:
        unit, origin = SCALED[layout]
        _put(buffer, at, (address - origin) // unit, 2)
    elif layout == "SHORT_SPAN":
        _put(buffer, at, address | count << 20)
    else:
        _put(buffer, at, address)
        if layout == "SPAN":
            _put(buffer, at + 4, count)


class States:
    """A group is the vertices of one class in one launch. Their states lie one stride apart."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        new_launch, new_group = (
            changes(wiring.step, wiring.tile),
            changes(wiring.step, wiring.tile, wiring.kind),
        )
        self.launch_of = np.cumsum(new_launch) - 1  # For each vertex.
        self.step, self.tile = wiring.step[new_launch], wiring.tile[new_launch]
        self._firsts = np.flatnonzero(new_group)
        self._counts = np.diff(self._firsts, append=len(new_group))
        strides = [round_up(max(v.size, 1), max(v.alignment, 4)) for v in wiring.classes]
        self._strides = ints(strides)[wiring.kind[self._firsts]]
        self._records = np.bincount(self.launch_of[self._firsts], minlength=len(self.step))

        nested = [column for column in wiring.columns.values() if column.field.nested]
        reaches = [reach_of(column.field.layout) for column in nested]
        grain = max([8, *(v.alignment for v in wiring.classes), *(unit for unit, _ in reaches)])
        launches = np.arange(len(self.step))
        pieces = [
            (launches, self._records * _RECORD + 4),
            (self.launch_of[self._firsts], self._counts * self._strides),
            *((self.launch_of[c.members], c.counts * descriptor_size(c.field.row_layout)) for c in nested),
        ]
        owners, sizes = zip(*pieces, strict=True)
        offsets, self.size = pack(join(owners), round_up(join(sizes), grain), len(launches))
        _, group_offsets, *tables = np.split(offsets, np.cumsum([len(owner) for owner in owners[:-1]]))
        self.table_offsets = dict(zip(nested, tables, strict=True))
        group, place = ramp(self._counts)
        self.offset = group_offsets[group] + place * self._strides[group]  # Of each state in its block.

        limits = join([np.full(len(c.members), -high) for c, (_, high) in zip(nested, reaches, strict=True)])
        high = -greatest(join(owners[2:]), limits, len(launches), -memory.END)
        zero = launches * 0
        self.requests = Requests(
            self.tile, self.size, zero + grain, zero + memory.BASE, high, zero + ALWAYS, zero
        )

    def symbol(self, linked: Mapping[int, Linked], launches: Ints, name: str = LAUNCH) -> Ints:
        return ints([linked[tile].image.symbols[name] for tile in self.tile[launches].tolist()])

    def write(self, addresses: Ints, row_addresses: Ints, linked: Mapping[int, Linked]) -> Bytes:
        """The contents of all blocks, end to end, given the address of each block and of each row."""
        wiring = self._wiring
        buffer = np.zeros(int(self.size.sum()), np.uint8)
        block_at = starts_of(self.size)
        state_at = block_at[self.launch_of] + self.offset
        self._write_launch_tables(buffer, block_at, addresses[self.launch_of] + self.offset, linked)
        for vertex, members in zip(wiring.classes, wiring.members, strict=True):
            for name, field in vertex.fields.items():
                if field.layout == "INLINE":
                    values = b"".join([wiring.instances[index].inline[name] for index in members.tolist()])
                    table = np.frombuffer(values, np.uint8).reshape(len(members), -1)
                    buffer[state_at[members, None] + field.offset + np.arange(table.shape[1])] = table
        for column in wiring.columns.values():
            field, at = column.field, state_at[column.members] + column.field.offset
            address, count = row_addresses[column.rows], wiring.row_bytes[column.rows] // field.element_size
            if not field.nested:
                _put_descriptor(buffer, at, field.layout, address, count)
                continue
            launch, offset = self.launch_of[column.members], self.table_offsets[column]
            member, index = ramp(column.counts)
            entries_at = (block_at[launch] + offset)[member] + index * descriptor_size(field.row_layout)
            if field.row_layout:
                _put_descriptor(buffer, at, field.layout, addresses[launch] + offset, column.counts)
                _put_descriptor(buffer, entries_at, field.row_layout, address, count)
            else:
                _put_list(buffer, column, at, entries_at, addresses[launch] + offset, address, count)
        return buffer

    def _write_launch_tables(
        self, buffer: Bytes, block_at: Ints, states: Ints, linked: Mapping[int, Linked]
    ) -> None:
        launch, index = ramp(self._records)
        at = block_at[launch] + index * _RECORD
        kinds = self._wiring.kind[self._firsts]
        for number, vertex in enumerate(self._wiring.classes):
            groups = np.flatnonzero(kinds == number)
            words = (
                self.symbol(linked, launch[groups], _ROUTINES[vertex.kind]),
                self.symbol(linked, launch[groups], vertex.entry),
                states[self._firsts[groups]] - (memory.BASE if vertex.kind == "worker" else 0),
                self._counts[groups] - 1,
                self._strides[groups],
            )
            _put(buffer, (at[groups] + np.arange(0, _RECORD, 4)[:, None]).ravel(), join(words))
        _put(
            buffer, block_at + self._records * _RECORD, self.symbol(linked, np.arange(len(block_at)), _FINISH)
        )


def _put_list(
    buffer: Bytes, column: Column, at: Ints, entries_at: Ints, table: Ints, address: Ints, count: Ints
) -> None:
    """A `VectorList`: each row is a scaled distance from the lowest row, and a count."""
    member, _ = ramp(column.counts)
    base = -greatest(member, -address, len(at), -memory.END)
    shift = column.field.alignment.bit_length() - 1
    _put(buffer, at, base | (column.counts >> 8) << 24)
    _put(buffer, at + 4, table | (column.counts & 0xFF) << 24)
    _put(buffer, entries_at, (address - base[member]) >> shift | count << (21 - shift))
