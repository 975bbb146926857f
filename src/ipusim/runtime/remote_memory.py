"""The contents of a remote buffer. Only rows that have been stored take memory; the others read as zeros."""

import numpy as np

from ipusim.arrays import Bytes, Ints, ints
from ipusim.declarations import RemoteBuffer

_ZEROS = 0  # The slot of every row that was never stored.


class RemoteMemory:
    def __init__(self, buffer: RemoteBuffer) -> None:
        self._slots: dict[int, int] = {}  # By row, its place in the table.
        self._table = np.zeros((1, buffer.row_bytes), np.uint8)

    def fetch(self, rows: Ints) -> Bytes:
        return self._table[ints([self._slots.get(row, _ZEROS) for row in rows.tolist()])].reshape(-1)

    def store(self, rows: Ints, data: Bytes) -> None:
        """Of a row that is named twice, the later value stays."""
        known, (room, width) = self._slots, self._table.shape
        slots = ints([known.setdefault(row, len(known) + 1) for row in rows.tolist()])
        if len(known) >= room:
            table = np.zeros((max(len(known) + 1, 2 * room), width), np.uint8)
            table[:room] = self._table
            self._table = table
        self._table[slots] = data.reshape(len(rows), width)
