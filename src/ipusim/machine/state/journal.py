"""What a window of tentative execution notes: who touched each word, and what memory held before.

A journal belongs to a host thread, which lends it to one tile at a time. See `run.windows`.
"""

import numpy as np

from ipusim.arch import memory
from ipusim.machine.host.ir import I8, I32, I64, Type, Value
from ipusim.machine.host.structures import POINTER, Record, record
from ipusim.machine.state.probe_records import CONTEXTS, Plane
from ipusim.machine.state.records import TILE

LINE_BYTES = 256  # Tables are saved, and footprints compared, a line at a time.
LINE = I32.times(LINE_BYTES // 4)
# A context marks the words that it touches with the window's stamp, so the marks need no clearing. Stamps
# come round again, and an old mark then only spoils a window.
STAMP = I8

# All that a window may write outside the tile's record. Each line of each table has a number.
TABLES = ("memory", "tallies", "frames", "origins", *Plane)
LINES_OF_TABLE = 2 * memory.TILE_STRIDE // LINE_BYTES
_LINES = len(TABLES) * LINES_OF_TABLE

_WORDS = memory.END // 4 + 192  # The surplus puts each context's marks in other sets of the host's cache.
FOOTPRINT = record(touched=(np.uint8, _WORDS))

JOURNAL = record(
    is_saved=(np.uint8, _LINES),
    footprints=(FOOTPRINT, CONTEXTS),
    written=(np.uint8, _WORDS),
    numbers=(np.uint32, _LINES),  # Of the lines that have been saved,
    homes=(POINTER, _LINES),  # and where they came from.
    count=np.uint32,
    stamp=np.uint32,
    record_before=TILE,
)
_CONTENTS = -(-JOURNAL.itemsize // LINE_BYTES) * LINE_BYTES  # The saved lines follow the record.


def journal_bytes(table_bytes: int) -> int:
    """Enough to save all of a tile's memory, and tables of that size."""
    return _CONTENTS + memory.TILE_STRIDE + table_bytes


def saved_line(journal: Record, index: Value) -> Value:
    return journal.b.offset(journal.pointer, index * LINE_BYTES + _CONTENTS)


def select_footprint(tile: Record, context: Value) -> None:
    """Before that context runs."""
    tile["footprint"] = Record(tile["journal"], JOURNAL).address(("footprints", context))


class Journal:
    """Generates the notes of one function. Outside a window they do nothing."""

    def __init__(self, tile: Record, is_open: Value | None = None) -> None:
        self._b = tile.b
        self.tile = tile
        self.is_open = tile["tentative"].ne(0) if is_open is None else is_open
        self._record = Record(tile["journal"], JOURNAL)
        self._footprint = Record(tile["footprint"], FOOTPRINT)
        self._stamps = tile["stamps"]

    def note_load(self, address: Value, size: int) -> None:
        if self.is_open.known != 0:
            with self._b.when(self.is_open):
                self._mark(self._footprint, "touched", address, size)

    def _mark(self, owner: Record, table: str, address: Value, size: int) -> None:
        stamps = self._stamps.to(Type("int", STAMP.bits * max(size // 4, 1)))
        word = (
            address >> 2 if size < 4 else address.rotate_right(2)
        )  # That keeps the address in its register.
        self._b.store(owner.address((table, word)), stamps)

    def note_store(self, address: Value, size: int) -> None:
        """Before it is made."""
        if self.is_open.known != 0:
            with self._b.when(self.is_open):
                self._mark(self._footprint, "touched", address, size)
                self._mark(self._record, "written", address, size)
                self._save("memory", self.tile.pointer, address)

    def note_items(self, address: Value, size: int, count: int, stores: bool) -> None:
        """As those, for so many items in a row, which fill less than a line."""
        if count == 1:
            (self.note_store if stores else self.note_load)(address, size)
        elif self.is_open.known != 0:
            with self._b.when(self.is_open):
                last = address + (count - 1) * size
                stamps = self._stamps.to(STAMP).repeat(size * count // 4)
                self._b.store(self._footprint.address(("touched", address >> 2)), stamps)
                if size < 4:
                    self._mark(self._footprint, "touched", last, size)
                if stores:
                    self._b.store(self._record.address(("written", address >> 2)), stamps)
                    for each in address, last:
                        self._save("memory", self.tile.pointer, each)

    def preserve(self, table: str, start: Value, offset: Value) -> None:
        """Before a write within the line of the byte `offset` from the start of the tile's table."""
        if self.is_open.known != 0:
            with self._b.when(self.is_open):
                self._save(table, start, offset)

    def preserve_range(self, table: str, start: Value, low: Value, high: Value) -> None:
        """As `preserve`, for the bytes from `low` up to `high`."""
        if self.is_open.known != 0:
            first = low // LINE_BYTES
            with self._b.when(self.is_open), self._b.each((high + LINE_BYTES - 1) // LINE_BYTES - first) as n:
                self._save(table, start, (first + n) * LINE_BYTES)

    def _save(self, table: str, start: Value, offset: Value) -> None:
        b = self._b
        journal = self._record
        line = offset.to(I64) // LINE_BYTES
        number = line + TABLES.index(table) * LINES_OF_TABLE
        with b.when(journal["is_saved", number].eq(0), likely=False):
            home = b.offset(start, line * LINE_BYTES)
            index = journal["count"]
            journal["count"] = index + 1
            journal["is_saved", number] = 1
            journal["numbers", index] = number.to(I32)
            journal["homes", index] = home
            b.copy(saved_line(journal, index), home, LINE_BYTES)
