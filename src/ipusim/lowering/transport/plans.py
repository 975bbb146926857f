"""The phases of moves, and the memory that they take. Each distinct move is planned once, in a batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ipusim.arch import copy_vertex, timing
from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.arrays import Ints, distinct, greatest, group_by, ints, join, round_up, totals
from ipusim.executable.timing import Crossing, Exchange, OnTile, Phase
from ipusim.lowering.transport.crossings import crossing_of
from ipusim.lowering.transport.jobs import costs_of, jobs_of
from ipusim.lowering.transport.shipments import Shipments, shipments_of
from ipusim.lowering.transport.traffic import ALONE, WORD, Copies, Traffic
from ipusim.routing.schedule import SETTLING_CYCLES, Deliveries, Messages, Schedule, may_be_wide, schedule

MOST_PLANNED = 1 << 17  # Runs that the tiles receive, in one move. A formula serves beyond that.
_BATCH = 1 << 16  # Such runs, or moves times tiles.
# Of exchange code, on average. A row changes its mux and its pointer for each message that it receives.
_ROW_BYTES, _RECEIVE_BYTES, _SEND_BYTES, _LONG_SEND_BYTES, _WIDE_BYTES = 16, 10, 6, 4, 10
_SHORT_SEND = 64  # Items.


class Plan(NamedTuple):
    """The arrays have the bytes that each tile needs."""

    phases: tuple[Phase, ...]
    is_estimated: bool
    row_bytes: Ints
    job_bytes: Ints
    buffer_bytes: Ints


class Rows(NamedTuple):
    """The messages that stay on their chips. Each move on each chip is an exchange."""

    shipments: Shipments
    messages: Messages
    deliveries: Deliveries
    times: Schedule


def plan_moves(moves: Sequence[Traffic], target: Target) -> list[Plan]:
    keys = [move.key() for move in moves]
    sizes = {
        key: (move, move.total(np.ones_like(move.multicast))) for key, move in zip(keys, moves, strict=True)
    }
    plans = {key: _estimate(move, target) for key, (move, size) in sizes.items() if size > MOST_PLANNED}
    batch: dict[bytes, Traffic] = {}
    load = 0
    waiting = [(key, *each) for key, each in sizes.items() if key not in plans]
    for number, (key, move, size) in enumerate(waiting, 1):
        batch[key] = move
        load += max(size, target.num_tiles)
        if load >= _BATCH or number == len(waiting):
            plans.update(zip(batch, _Batch(list(batch.values()), target).plans(), strict=True))
            batch, load = {}, 0
    return [plans[key] for key in keys]


def rows_of(shipments: Shipments, target: Target) -> Rows:
    """Of shipments that stay on their chips."""
    exchange = shipments.copies.move * target.ipus + shipments.copies.sender // target.tiles
    if target.ipus > 1:
        order = np.argsort(exchange, kind="stable")
        shipments, exchange = shipments.take(order), exchange[order]
    firsts = shipments.firsts
    message = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(exchange)))
    deliveries = Deliveries(message, shipments.copies.receiver % target.tiles)
    words = shipments.words[firsts]
    is_wide = may_be_wide(words, deliveries, shipments.is_aligned_for_pairs)
    messages = Messages(
        exchange[firsts], shipments.copies.sender[firsts] % target.tiles, words >> is_wide, is_wide
    )
    return Rows(shipments, messages, deliveries, schedule(messages, deliveries))


def _phases(packing: Ints, rows: Ints, unpacking: Ints, crossing: Crossing | None) -> Iterator[Phase]:
    """Given the cycles of every tile."""
    if len(tiles := np.flatnonzero(packing)):
        yield OnTile(tiles, packing[tiles])
    if len(tiles := np.flatnonzero(rows)):
        yield Exchange(tiles, rows[tiles] + timing.ROW_CALL, crossing)
    if len(tiles := np.flatnonzero(unpacking)):
        yield OnTile(tiles, unpacking[tiles])


class _Batch:
    """Its arrays have an item for each tile of each move."""

    def __init__(self, moves: list[Traffic], target: Target) -> None:
        self._target, self._moves = target, len(moves)
        self._count = len(moves) * target.num_tiles
        self._packing, self._rows, self._row_bytes, self._job_bytes, self._buffers = np.zeros(
            (5, self._count), np.int64
        )
        self._crossings: dict[int, Crossing] = {}
        each = [move.deliveries() for move in moves]
        copies = Copies.join(each)._replace(
            move=np.repeat(np.arange(len(each)), [len(one.size) for one in each])
        )
        is_local = copies.sender == copies.receiver
        if not is_local.all():
            shipments = shipments_of(copies.take(~is_local), target.tiles)
            self._ship(shipments)
            copies = Copies.join([copies.take(is_local), shipments.unpacking()])
        self._unpacking = self._copy(copies)

    def _places(self, move: Ints, tile: Ints) -> Ints:
        return move * self._target.num_tiles + tile

    def _copy(self, copies: Copies) -> Ints:
        if not len(copies.size):
            return np.zeros(self._count, np.int64)
        cycles, size = costs_of(jobs_of(copies, self._target.num_tiles), self._count)
        self._job_bytes += size
        return cycles

    def _ship(self, shipments: Shipments) -> None:
        copies, firsts, tiles = shipments.copies, shipments.firsts, self._target.tiles
        self._packing = self._copy(shipments.packing())
        sender, receiver = (
            self._places(copies.move, copies.sender),
            self._places(copies.move, copies.receiver),
        )
        room = round_up(shipments.words * WORD, 2 * WORD)
        self._buffers += totals(sender[firsts], (room * shipments.is_packed)[firsts], self._count)
        self._buffers += totals(receiver, room * shipments.is_unpacked, self._count)
        sends = _SEND_BYTES + _LONG_SEND_BYTES * (shipments.words[firsts] > _SHORT_SEND)
        self._row_bytes += totals(sender[firsts], sends, self._count)
        self._row_bytes += _RECEIVE_BYTES * np.bincount(receiver, minlength=self._count)
        self._row_bytes += _ROW_BYTES * (self._row_bytes > 0)
        is_abroad = sender // tiles != receiver // tiles
        if not is_abroad.all():
            self._time_rows(
                rows_of(shipments.take(~is_abroad) if is_abroad.any() else shipments, self._target)
            )
        if is_abroad.any():
            self._cross(shipments.take(is_abroad))

    def _time_rows(self, rows: Rows) -> None:
        _, messages, (message, receiver), times = rows
        origin = messages.exchange * self._target.tiles
        stored = times.store_cycle + messages.items[message] + SETTLING_CYCLES
        places = join([origin + messages.sender, origin[message] + receiver])
        self._rows = greatest(places, join([times.start + messages.items, stored]), self._count)
        self._row_bytes += totals(places[len(origin) :], _WIDE_BYTES * messages.is_wide[message], self._count)

    def _cross(self, shipments: Shipments) -> None:
        """No rows between chips are public, so a tile just moves a word a cycle each way."""
        copies, firsts, tiles = shipments.copies, shipments.firsts, self._target.tiles
        sent = totals(self._places(copies.move, copies.sender)[firsts], shipments.words[firsts], self._count)
        heard = totals(self._places(copies.move, copies.receiver), shipments.words, self._count)
        busy = np.maximum(sent, heard)
        self._rows += busy + timing.USUAL_LATENCY * ((busy > 0) & (self._rows == 0))
        for move, members in enumerate(group_by(copies.move[firsts], self._moves)):
            if len(own := firsts[members]):
                waiting = np.flatnonzero(busy.reshape(self._moves, -1)[move])
                ends = (
                    copies.source[own] // (tiles * TILE_STRIDE),
                    copies.destination[own] // (tiles * TILE_STRIDE),
                )
                self._crossings[move] = crossing_of(waiting, *ends, shipments.words[own] * WORD)

    def plans(self) -> Iterator[Plan]:
        arrays = self._packing, self._rows, self._unpacking, self._row_bytes, self._job_bytes, self._buffers
        for move, own in enumerate(zip(*(each.reshape(self._moves, -1) for each in arrays), strict=True)):
            crossing = self._crossings.get(move)
            yield Plan(tuple(_phases(own[0], own[1], own[2], crossing)), bool(crossing), *own[3:])


def _estimate(move: Traffic, target: Target) -> Plan:
    """As if ports were never idle and workers shared evenly. Listeners hear all from elsewhere."""
    runs, count = move.runs, target.num_tiles
    sender, receiver = runs.sender, runs.receiver
    leader = np.zeros(int(move.multicast.max()) + 2, np.int64)
    leader[move.multicast] = runs.destination
    listener = (leader[move.listener_multicast] + move.listener_shift) // TILE_STRIDE
    is_sent = (sender != receiver) | (move.multicast != ALONE)

    def received(values: Ints) -> Ints:
        return totals(receiver, values, count) + totals(listener, move.heard(values), count)

    def sent(values: Ints) -> Ints:
        return totals(sender, values * is_sent, count)

    words = -(-runs.nbytes // WORD)
    is_narrow = (runs.source | runs.destination | runs.size) % WORD != 0
    is_packed = (runs.count > 1) & (runs.source_step != runs.size)
    is_ragged = (runs.source * ~is_packed | runs.destination | runs.nbytes) % WORD != 0
    is_copied = ~is_sent | is_ragged | (runs.count > 1) & (runs.destination_step != runs.size)
    routine = np.where(is_narrow, copy_vertex.Routine.GATHER_HALVES, copy_vertex.Routine.WORDS)
    routine[is_narrow & (runs.size < WORD) & (runs.count == 1)] = copy_vertex.Routine.MEND_HALVES
    slots = copy_vertex.JOB_SLOTS + words * ints(copy_vertex.UNIT_SLOTS)[routine]
    packing, unpacking = sent(slots * is_packed), received(slots * is_copied)
    rows = np.maximum(sent(words), received(words * is_sent))

    crossing = None
    if len(abroad := np.flatnonzero(sender // target.tiles != receiver // target.tiles)):
        waiting = distinct(join([sender[abroad], receiver[abroad]]))
        crossing = crossing_of(
            waiting, sender[abroad] // target.tiles, receiver[abroad] // target.tiles, words[abroad] * WORD
        )
    phases = _phases(
        packing + copy_vertex.FIXED_CYCLES * (packing > 0),
        rows + timing.USUAL_LATENCY * (rows > 0),
        unpacking + copy_vertex.FIXED_CYCLES * (unpacking > 0),
        crossing,
    )
    one = np.ones_like(words)
    return Plan(
        phases=tuple(phases),
        is_estimated=True,
        row_bytes=_ROW_BYTES * (rows > 0)
        + _SEND_BYTES * sent(one)
        + _RECEIVE_BYTES * received(one * is_sent),
        job_bytes=copy_vertex.JOB_BYTES * (sent(one * is_packed) + received(one * is_copied)),
        buffer_bytes=WORD * (sent(words * is_packed) + received(words * (is_sent & is_copied))),
    )
