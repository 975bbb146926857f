"""Choose the cycle in which each message leaves. A tile sends one item a cycle, and stores one.

Any number of exchanges are scheduled in one call, each on its own.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ipusim.arch import geometry
from ipusim.arch.target import TILES_PER_CHIP
from ipusim.arrays import Flags, Ints, changes, edges_of, greatest, ints, ramp, totals
from ipusim.routing.fitting import Holds

SETTLING_CYCLES = 6  # After its last store a row waits as long as Poplar's rows do.
LEAST_WIDE_ITEMS = 64  # No row that is known to have run has fewer.
# Around 64-bit items a receiver changes its format, and may have to do so a cycle early or late.
_WIDE_LEAD, _WIDE_TRAIL = 4, 5
_LONGEST_LATENCY = 170
_IDS_OF_A_ROW = 64
_ROUNDS = 4096


class Messages(NamedTuple):
    """They ascend by exchange. Tiles are those of one chip."""

    exchange: Ints
    sender: Ints
    items: Ints
    is_wide: Flags  # Whether an item is 64 bits. Its receivers are then pairs of partners.


class Deliveries(NamedTuple):
    """One for each receiver of each message. They ascend by message, and then by receiver."""

    message: Ints
    receiver: Ints


class Schedule(NamedTuple):
    """Cycles count from the barrier."""

    start: Ints  # Of each message.
    mux_cycle: Ints  # Of each delivery: when its first item passes the mux. Partners share the earlier's.
    store_cycle: Ints
    is_later: Flags  # Whether it is the partner that hears its half of a wide item a cycle later.


@functools.cache
def _geometry() -> tuple[Ints, Ints]:
    """Each tile's physical id, and the latencies between the ids of one row of the chip."""
    ids = np.arange(_IDS_OF_A_ROW)
    return geometry.physical_id(np.arange(TILES_PER_CHIP)), geometry.mux_latency(ids[:, None], ids)


def _latencies(sender: Ints, receiver: Ints) -> tuple[Ints, Ints]:
    """From the sender's read to the receiver's mux, and from there to its memory."""
    physical, within_a_row = _geometry()
    start, end = physical[sender], physical[receiver]
    rows = start // _IDS_OF_A_ROW - end // _IDS_OF_A_ROW
    return within_a_row[start % _IDS_OF_A_ROW, end % _IDS_OF_A_ROW] + 2 * rows, geometry.store_latency(end)


def may_be_wide(words: Ints, deliveries: Deliveries, is_aligned: Flags) -> Flags:
    """For each message. `is_aligned` says of each delivery whether both its ends are at multiples of 8."""
    message, receiver = deliveries
    leads = (message[:-1] == message[1:]) & (receiver[:-1] ^ 1 == receiver[1:])
    is_paired = np.append(leads, False) | np.append(False, leads)
    spoilt = np.bincount(message[~(is_paired & is_aligned)], minlength=len(words))
    wide: Flags = (spoilt == 0) & (words % 2 == 0) & (words >= 2 * LEAST_WIDE_ITEMS)
    return wide


def schedule(messages: Messages, deliveries: Deliveries, by_turns: Flags | None = None) -> Schedule:
    """`by_turns` marks the tiles that cannot send and store in one cycle."""
    message, receiver = deliveries
    to_mux, to_memory = _latencies(messages.sender[message], receiver)
    is_wide = messages.is_wide[message]
    is_later = np.zeros(len(message), np.bool_)
    if len(wide := np.flatnonzero(is_wide)):
        earlier = to_mux[wide].reshape(-1, 2).min(axis=1).repeat(2)
        is_later[wide], to_mux[wide] = to_mux[wide] > earlier, earlier
    to_memory += to_mux

    # A message holds its sender's bus, for wide items the partner's too, and each receiver's memory.
    buses = 1 + messages.is_wide
    edges = edges_of(buses + np.bincount(message, minlength=len(buses)))
    port, offset, length = np.zeros((3, edges[-1]), np.int64)
    for holds, tile in (edges[:-1] + buses - 1, messages.sender ^ 1), (edges[:-1], messages.sender):
        port[holds], length[holds] = 2 * tile, messages.items
    holds = np.arange(len(message)) + np.cumsum(buses)[message]
    port[holds] = 2 * receiver + (1 if by_turns is None else ~by_turns[receiver])
    offset[holds] = to_memory - _WIDE_LEAD * is_wide
    length[holds] = messages.items[message] + (_WIDE_LEAD + _WIDE_TRAIL) * is_wide
    # Sending and setting the mux at once takes a `sendpicp`, which cannot directly follow the `sync`.
    origin = messages.exchange * TILES_PER_CHIP
    also_sends = np.isin(origin[message] + receiver, origin + messages.sender, kind="table")
    floor = greatest(message, also_sends - to_mux, len(buses))

    start = _fit(messages, deliveries, Holds(edges, port, offset, length, floor))
    return Schedule(start, start[message] + to_mux, start[message] + to_memory + is_wide, is_later)


def _queue(owner: Ints, deliveries: Deliveries, sender: Ints, tiles: int) -> Ints:
    """The messages, owner by owner. First come those with the most receivers, which are hardest to fit.

    Then a tile takes its partners in a ring, a message for each in turn, so that tiles seldom compete.
    """
    firsts = np.flatnonzero(changes(deliveries.message))
    receivers = np.diff(firsts, append=len(deliveries.message))
    turn = (deliveries.receiver[firsts] - sender) % tiles
    order = np.argsort(owner * tiles + turn, kind="stable")
    pair_starts = np.flatnonzero(changes(owner[order], turn[order]))
    counts = np.diff(pair_starts, append=len(order))
    pair, rank = ramp(counts)
    progress = (2 * rank + 1) * _ROUNDS // (2 * counts[pair])
    key = (owner[order] * tiles - receivers[order]) * _ROUNDS + progress
    return ints(order[np.argsort(key, kind="stable")])


def _fit(messages: Messages, deliveries: Deliveries, holds: Holds) -> Ints:
    exchange, sender, items, _ = messages
    message, receiver = deliveries
    count, tiles = int(exchange[-1]) + 1, int(max(sender.max(), receiver.max())) + 1
    listener = exchange[message] * tiles + receiver
    heard = totals(listener, items[message], count * tiles)
    sent = totals(exchange * tiles + sender, items, count * tiles)
    busiest = np.maximum(heard, sent).reshape(count, tiles).max(axis=1)

    queue = _queue(exchange * tiles + sender, deliveries, sender, tiles)
    sender_edges = np.append(np.flatnonzero(changes(exchange[queue], sender[queue])), len(queue))
    exchange_edges = np.searchsorted(sender_edges, np.searchsorted(exchange, np.arange(count + 1))).tolist()
    mean_items = totals(exchange, items, count) // np.maximum(np.bincount(exchange), 1)
    for number, (first, last) in enumerate(itertools.pairwise(exchange_edges)):
        if first < last:
            own = sender_edges[first : last + 1]
            cycles = 2 * (int(busiest[number]) + _LONGEST_LATENCY)
            stride = max(4, int(mean_items[number]) // 8, cycles >> 12)
            holds.fit(queue[own[0] : own[-1]], own - own[0], cycles, stride, int(mean_items[number]) // 2)
    return holds.start
