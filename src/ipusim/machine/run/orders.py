"""Runs a list of a chip's steps without a return to Python.

It does what `Stepper` and the runtime's clocks do for the usual step: one whose tiles all finish by
themselves, with no barrier. Any other is handed back as it stands.
"""

from enum import IntEnum

import numpy as np

from ipusim.arch import timing
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Value
from ipusim.machine.host.structures import POINTER, Record, record
from ipusim.machine.run import bulk
from ipusim.machine.state.codes import Stop
from ipusim.machine.state.records import CHIP, NEVER, SUPERVISOR, tile_of

FIRST_ROUND = 1 << 20  # Cycles to the first horizon of a step.
BUDGET = 1 << 26  # Cycles of work between looks at Ctrl-C.
TILE_OVERHEAD = 200  # What a visit to a tile costs the host, in simulated cycles.
NEXT_PHASE = 1 << 48
_PIECES_IN_SHARE = 128
_PATIENCE = 20_000  # Looks that a helper takes for work before it leaves: some tenths of a millisecond.


class Task(IntEnum):
    """What an order asks for, and the columns of 64-bit numbers that it has."""

    NOTHING = 0
    RUN = 1  # Tiles, their entries, their arguments.
    COPY = 2  # Sources, destinations, sizes. No piece may overlap another.
    WORK = 3  # Tiles, the cycles of each.
    EXCHANGE = 4  # Tiles, their cycles after a barrier, their lags to it.
    SET = 5  # Addresses on the host, and a 64-bit number for each.
    POISON = 6  # Addresses, sizes.


ORDER = record(task=np.uint32, ends_step=np.uint32, count=np.uint64, columns=(POINTER, 3))
ACCOUNT = record(
    clocks=POINTER,  # Of each tile. These count from the start of the run, as do the next two.
    latest=np.uint64,
    limit=np.uint64,
    origin=np.uint64,  # The chip's clock at the start of the run.
    compute=np.uint64,
    exchange=np.uint64,
    sync=np.uint64,
    steps=np.uint64,  # That have ended.
    heaviest=np.uint64,  # The work of any one.
)
BOARD = record(  # Where a thread posts work for its helpers.
    order=POINTER,
    posting=np.uint32,  # Odd while they may join in.
    working=np.uint32,
    chip=POINTER,
    run_tiles=POINTER,
    poison=POINTER,  # With the sanitizer, the plane that copies take along.
    has_poison=np.uint64,
    budget=np.uint64,
    padding=(np.uint64, 8),
    copied=np.uint64,
)


def _column(order: Record, number: int, index: Value) -> Value:
    return order.b.load(order.b.offset(order["columns", number], index * 8), I64)


def _move(plane: Value, source: Value, destination: Value, size: Value) -> None:
    b = plane.b
    ends = b.offset(plane, destination), b.offset(plane, source)
    b.intrinsic("memmove.p0.p0.i64", None, [*ends, size, b.constant(I1, 0)])


def _define_work(module: Module) -> Builder:
    """Takes shares of the order on the board, until none is left."""
    b = Builder(module, "work", (PTR, PTR))
    board = Record(b.arguments[0], BOARD)
    order = Record(board["order"], ORDER)
    with b.when(order["task"].eq(Task.RUN)):
        b.give(b.call(board["run_tiles"], board["chip"], board["budget"], b.arguments[1]))
    windows = Record(board["chip"], CHIP)["windows"]
    with b.loop():
        first = b.fetch_add(board.address("copied"), b.constant(I64, _PIECES_IN_SHARE))
        b.give_if(first.ge(order["count"]), 0)
        with b.each((order["count"] - first).min(_PIECES_IN_SHARE)) as index:
            source, destination, size = (_column(order, number, first + index) for number in range(3))
            _move(windows, source, destination, size)
            bulk.note_write(windows, destination)
            with b.when(board["has_poison"].ne(0)):
                _move(board["poison"], source, destination, size)
    b.unreachable()
    return b


def _define_help(module: Module, name: str, work: Builder) -> None:
    b = Builder(module, name, (PTR, PTR))
    board = Record(b.arguments[0], BOARD)
    done = b.variable(b.constant(I32, 0))
    looks = b.variable(b.constant(I32, 0))
    with b.loop():
        posting = b.load_shared(board.address("posting"), I32)
        with b.when((posting & 1).ne(0) & posting.ne(done.get())):
            b.fetch_add(board.address("working"), posting.like(1))
            with b.when(b.load_shared(board.address("posting"), I32).eq(posting)):
                b.call(work, *b.arguments)
            b.fetch_add(board.address("working"), posting.like(-1))
            done.set(posting)
            looks.set(0)
        looks.set(looks.get() + 1)
        b.give_if(looks.get().gt(_PATIENCE), 0)
        jit.pause(b)
    b.unreachable()


class _Follower:
    """Returns 1 if it has left a step's tiles unfinished."""

    def __init__(self, module: Module, name: str, work: Builder) -> None:
        b = self.b = Builder(module, name, (PTR, PTR, PTR, PTR, I64))
        self._work = work
        self._board = Record(b.arguments[0], BOARD)
        self._journal = b.arguments[1]
        self._account = account = Record(b.arguments[2], ACCOUNT)
        self._chip = Record(self._board["chip"], CHIP)
        self._spent = b.variable(b.constant(I64, 0))
        with b.each(b.arguments[4]) as index:
            self._order = order = Record(b.offset(b.arguments[3], index * ORDER.itemsize), ORDER)
            for task, write in (
                (Task.RUN, self._run),
                (Task.COPY, self._copy),
                (Task.WORK, self._pass_time),
                (Task.EXCHANGE, self._exchange),
                (Task.SET, self._set),
                (Task.POISON, self._poison),
            ):
                with b.when(order["task"].eq(task)):
                    write()
            with b.when(order["ends_step"].ne(0)):
                account["steps"] += 1
                b.give_if(account["latest"].gt(account["limit"]) | self._spent.get().ge(BUDGET), 0)
        b.give(0)

    def _clock(self, index: Value) -> Value:
        """Where that of one of the order's tiles is."""
        return self.b.offset(self._account["clocks"], _column(self._order, 0, index) * 8)

    def _charge(self, name: str, cycle: Value) -> None:
        account = self._account
        latest = account["latest"].max(cycle)
        account[name] += latest - account["latest"]
        account["latest"] = latest

    def _note_work(self, work: Value) -> None:
        self._spent.set(self._spent.get() + work)
        self._account["heaviest"] = self._account["heaviest"].max(work)

    def _share(self, is_worth_it: Value) -> None:
        b = self.b
        board = self._board
        board["order"] = self._order.pointer
        with b.when(is_worth_it):
            b.fetch_add(board.address("posting"), b.constant(I32, 1))
        b.call(self._work, board.pointer, self._journal)
        with b.when(is_worth_it):
            b.fetch_add(board.address("posting"), b.constant(I32, 1))
            with b.loop() as loop:
                loop.leave_if(b.load_shared(board.address("working"), I32).eq(0))
                jit.pause(b)

    def _copy(self) -> None:
        self._board["copied"] = 0
        self._share(self._order["count"].gt(_PIECES_IN_SHARE))
        self._note_work(self._order["count"] * TILE_OVERHEAD)

    def _set(self) -> None:
        b = self.b
        with b.each(self._order["count"]) as index:
            cell = b.load(b.offset(self._order["columns", 0], index * 8), PTR)
            b.store(cell, _column(self._order, 1, index))

    def _poison(self) -> None:
        with self.b.each(self._order["count"]) as index:
            address, size = (_column(self._order, number, index) for number in range(2))
            self.b.fill(self.b.offset(self._board["poison"], address), 0xFF, size)

    def _run(self) -> None:
        b = self.b
        chip, order, account = self._chip, self._order, self._account
        self._begin_step()
        self._share(order["count"].gt(1))
        first = tile_of(chip, _column(order, 0, b.constant(I64, 0)))
        b.give_if(chip["quiet_from"].ne(0) | first.member(("contexts", SUPERVISOR))["ANS_DCOUNT"].ne(0), 1)
        b.give_if(chip["needs_host"].ne(0), 1)
        with b.each(order["count"]) as index:
            tile = _column(order, 0, index)
            is_late = (chip["clocks", tile] - account["origin"]).gt(account["limit"])
            b.give_if(chip["stops", tile].ne(Stop.FINISHED) | is_late, 1, likely=False)
        end, work = (b.variable(b.constant(I64, 0)) for _ in range(2))
        with b.each(order["count"]) as index:
            clock = chip["clocks", _column(order, 0, index)] - account["origin"]
            work.set(work.get() + clock - b.load(self._clock(index), I64) + TILE_OVERHEAD)
            end.set(end.get().max(clock))
            b.store(self._clock(index), clock)
        self._charge("compute", end.get())
        self._note_work(work.get())

    def _begin_step(self) -> None:
        b = self.b
        chip, order, account = self._chip, self._order, self._account
        chip["step"] += 1
        chip["horizon"] = account["origin"] + (account["latest"] + FIRST_ROUND).min(account["limit"] + 1)
        earliest = b.variable(b.constant(I64, NEVER))
        with b.each(order["count"]) as index:
            tile = _column(order, 0, index)
            start = account["origin"] + b.load(self._clock(index), I64)
            earliest.set(earliest.get().min(start))
            chip["active", index] = tile.to(I32)
            chip["entries", tile] = _column(order, 1, index).to(I32)
            chip["arguments", tile] = _column(order, 2, index)
            chip["stops", tile] = Stop.NONE
            chip["clocks", tile] = start
        chip["active_count"] = order["count"].to(I32)
        chip["window"] = chip["cycle"] = earliest.get()
        chip["next_event"] = NEVER
        chip["phase"] += NEXT_PHASE
        for name in ("claimed", "quiet_from", "pair", "lagging", "needs_host"):
            chip[name] = 0

    def _advance(self, charge: str, release: Value | None) -> None:
        b = self.b
        end = b.variable(b.constant(I64, 0))
        with b.each(self._order["count"]) as index:
            start = b.load(self._clock(index), I64) if release is None else release
            clock = start + _column(self._order, 1, index)
            b.store(self._clock(index), clock)
            end.set(end.get().max(clock))
        self._charge(charge, end.get())

    def _pass_time(self) -> None:
        self._advance("compute", None)

    def _exchange(self) -> None:
        b = self.b
        arrival = b.variable(b.constant(I64, 0))
        with b.each(self._order["count"]) as index:
            arrival.set(arrival.get().max(b.load(self._clock(index), I64) + _column(self._order, 2, index)))
        release = arrival.get() + timing.BARRIER
        self._charge("sync", release)
        self._advance("exchange", release)


def define_orders(module: Module, key: str) -> None:
    """`<key>` follows the orders, and other threads may call `<key>_help`."""
    work = _define_work(module)
    _define_help(module, f"{key}_help", work)
    _Follower(module, key, work)
