"""Windows: stretches of a tile's time in which its contexts run one after another, on probation.

If no word that one context wrote was touched by another, the order made no difference, and the window is
kept. Otherwise the tile is put back as it was. A window ends before the tile goes back to the host, so
nothing outside the scheduler ever sees a tentative state.
"""

from typing import Any

from ipusim.arch import csr
from ipusim.arch.target import WORKERS
from ipusim.machine.core.setup import Setup
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state import watermark
from ipusim.machine.state.codes import Status
from ipusim.machine.state.journal import (
    JOURNAL,
    LINE_BYTES,
    LINES_OF_TABLE,
    STAMP,
    saved_line,
)
from ipusim.machine.state.probe_records import CONTEXTS
from ipusim.machine.state.records import CONTEXT, STORED_CSRS, SUPERVISOR, TILE

_LINE_WORDS = LINE_BYTES // 4
_EVERY_LANE = 0x01010101
_LAUNCH_FIELDS = (
    "busy_since",
    "full_since",
    "launch_entry",
    "launch_base",
    "launch_stride",
    "launches",
    "shift_start",
)
_SHADOWS = {"m_shadows", "a_shadows"}
_ONLY_WORKERS = {"a", "sums", "queue"}


def _extents(dtype: Any, names: set[str]) -> list[range]:
    """The bytes of these fields, with neighbours joined."""
    extents: list[range] = []
    for name in dtype.names:
        field, start = dtype.fields[name][:2]
        if name in names:
            first = extents.pop().start if extents and extents[-1].stop == start else start
            extents.append(range(first, start + field.itemsize))
    return extents


def _context_extents(setup: Setup, is_worker: bool) -> list[range]:
    """What running can change."""
    names = set(CONTEXT.names or ())
    if not any(probe.shadows_registers for probe in setup.probes):
        names -= _SHADOWS
    return _extents(CONTEXT, names - (set(STORED_CSRS) - set(csr.WORKER) if is_worker else _ONLY_WORKERS))


def _copy(source: Record, destination: Record, extents: list[range]) -> None:
    b = source.b
    for each in extents:
        b.copy(b.offset(destination.pointer, each.start), b.offset(source.pointer, each.start), len(each))


def _copy_worker(source: Record, destination: Record, number: Value, setup: Setup) -> None:
    contexts = (tile.member(("contexts", number)) for tile in (source, destination))
    _copy(next(contexts), next(contexts), _context_extents(setup, is_worker=True))


def _copy_all_but_workers(source: Record, destination: Record, setup: Setup) -> None:
    _copy(source, destination, _extents(TILE, {*_LAUNCH_FIELDS, *(probe.record for probe in setup.probes)}))
    contexts = (tile.member(("contexts", SUPERVISOR)) for tile in (source, destination))
    _copy(next(contexts), next(contexts), _context_extents(setup, is_worker=False))


def _has(members: Value, number: Value | int) -> Value:
    return (members >> number & 1).ne(0)


def _define_find_sharing(module: Module) -> Builder:
    """Whether a context wrote a word that another touched."""
    b = Builder(module, "find_sharing", (PTR,))
    journal = Record(b.arguments[0], JOURNAL)
    stamps = journal["stamp"].to(STAMP).repeat(_LINE_WORDS)
    none = stamps.like(0)

    def marks(line: Value) -> list[Value]:
        first = line * _LINE_WORDS
        touched = (
            journal.member(("footprints", each)).address(("touched", first)) for each in range(CONTEXTS)
        )
        return [journal.address(("written", first)), *touched]

    shared = b.variable(none)
    with b.each(journal["count"]) as index, b.when(journal["numbers", index].lt(LINES_OF_TABLE), likely=True):
        written, *touched = (
            b.load(each, stamps.type).eq(stamps) for each in marks(journal["numbers", index])
        )
        users = sum((each.to(STAMP) for each in touched), none)
        shared.set(shared.get() | written.select(users, none))
    b.give_if((shared.get() & ~1).eq(0).all(), 0, likely=True)
    # The marks may be old ones, which must not spoil further windows.
    with b.each(journal["count"]) as index, b.when(journal["numbers", index].lt(LINES_OF_TABLE)):
        for each in marks(journal["numbers", index]):
            b.store(each, none)
    b.give(1)
    return b


def _define_undo(module: Module, setup: Setup) -> Builder:
    b = Builder(module, "undo", (PTR, PTR, I32))
    tile = Record(b.arguments[0], TILE)
    journal = Record(b.arguments[1], JOURNAL)
    with b.each(journal["count"]) as index:
        b.copy(journal["homes", index], saved_line(journal, index), LINE_BYTES)
        number = journal["numbers", index]
        with b.when(number.lt(LINES_OF_TABLE)):
            watermark.note_write(tile, number * LINE_BYTES)
    before = journal.member("record_before")
    _copy_all_but_workers(before, tile, setup)
    with b.each(b.constant(I32, WORKERS)) as number, b.when(_has(b.arguments[2], number)):
        _copy_worker(before, tile, number, setup)
    tile["main_half_outcome"] = 0
    b.give(0)
    return b


class Window:
    """The scheduler's account of the window that is open, if one is."""

    def __init__(self, module: Module, setup: Setup, tile: Record, journal: Value) -> None:
        b = self._b = tile.b
        self._setup = setup
        self._tile = tile
        self._journal = Record(journal, JOURNAL)
        self._find_sharing = _define_find_sharing(module)
        self._undo = _define_undo(module, setup)
        self._members = b.variable(b.constant(I32, 0))  # A bit for each context that may have run.
        self._start = b.variable(b.constant(I64, 0))
        self._end = b.variable(b.constant(I64, 0))
        self._frontier = b.variable(b.constant(I64, 0))

    @property
    def is_open(self) -> Value:
        return self._members.get().ne(0)

    @property
    def start(self) -> Value:
        return self._start.get()

    @property
    def end(self) -> Value:
        """The deadline of each context's turn, which most overrun a little."""
        return self._end.get()

    @property
    def frontier(self) -> Value:
        """Nothing has issued in this cycle or later. The window can close once all contexts are there."""
        return self._frontier.get()

    def push_frontier(self, cycle: Value) -> None:
        self._frontier.set(self.frontier.max(cycle))

    def open(self, start: Value, end: Value) -> None:
        tile = self._tile
        journal = self._journal
        self._start.set(start)
        self._end.set(end)
        self._frontier.set(start)
        self._members.set(1 << SUPERVISOR)
        journal["stamp"] = (journal["stamp"] + 1).to(STAMP).to(I32).max(1)
        tile["tentative"] = 1
        tile["supervisor_accessed"] = 0
        tile["journal"] = journal.pointer
        tile["stamps"] = journal["stamp"] * _EVERY_LANE
        _copy_all_but_workers(tile, journal.member("record_before"), self._setup)

    def admit(self, number: Value) -> None:
        """Before anything changes a context."""
        with self._b.when(~_has(self._members.get(), number)):
            self._members.set(self._members.get() | number.like(1) << number)
            _copy_worker(self._tile, self._journal.member("record_before"), number, self._setup)

    def admit_running(self) -> None:
        b = self._b
        with b.each(b.constant(I32, WORKERS)) as number:
            worker = self._tile.member(("contexts", number))
            with b.when(worker["status"].eq(Status.RUNNING)):
                self.admit(number)

    def close(self, is_spoilt: Value) -> Value:
        """Keep what has run, unless it is spoilt or a word was shared. Returns whether it is kept."""
        b = self._b
        journal = self._journal
        members = self._members.get()
        failed = b.variable(is_spoilt)
        with b.when(journal["count"].ne(0)):
            failed.set(is_spoilt | b.call(self._find_sharing, journal.pointer).ne(0))
        with b.when(failed.get(), likely=False):
            b.call(self._undo, self._tile.pointer, journal.pointer, members)
        with b.each(journal["count"]) as index:
            journal["is_saved", journal["numbers", index]] = 0
        journal["count"] = 0
        self._tile["tentative"] = 0
        self._members.set(0)
        return ~failed.get()
