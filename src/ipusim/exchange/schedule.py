"""Choose the cycle in which each message leaves.

A tile puts one word a cycle on its bus and stores one word a cycle. Messages are placed largest first, each
at the earliest cycle that leaves both free for its whole length.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from ipusim.arch import geometry
from ipusim.exchange.messages import Traffic, Transfer


class Send(NamedTuple):
    cycle: int
    words: int
    address: int
    flags: int


class Receive(NamedTuple):
    mux_cycle: int  # When the first word passes the mux.
    store_cycle: int
    words: int
    address: int
    sender: int  # A physical id.


@dataclass
class Timeline:
    """One tile's part. Cycles count from the tile's release by the barrier."""

    sends: list[Send] = field(default_factory=list)
    receives: list[Receive] = field(default_factory=list)


class _Route(NamedTuple):
    sender: int  # A physical id.
    flag: int
    to_mux: int  # Cycles from the sender's read.
    to_memory: int


@dataclass
class _Port:
    busy: int = 0  # A bit for each cycle.


def _routes(transfers: list[Transfer]) -> list[list[_Route]]:
    """For each transfer, the way to each of its receivers."""
    pairs = [(transfer.sender, receiver) for transfer in transfers for receiver in transfer.receivers]
    senders, receivers = geometry.physical_id(np.array(pairs, np.int64).reshape(-1, 2)).T
    to_mux = geometry.mux_latency(senders, receivers)
    columns = (
        senders,
        geometry.direction(senders, receivers),
        to_mux,
        to_mux + geometry.store_latency(receivers),
    )
    routes = map(_Route, *(column.tolist() for column in columns))
    return [list(islice(routes, len(transfer.receivers))) for transfer in transfers]


def _first_gap(busy: int, length: int) -> int:
    """Where the first `length` clear bits in a row begin."""
    width = 1  # A bit is set if any of the `width` cycles from it on is busy.
    while width < length:
        step = min(width, length - width)
        busy |= busy >> step
        width += step
    return (busy ^ busy + 1).bit_length() - 1


def _priority(transfer: Transfer, tiles: int) -> tuple[int, int]:
    """Messages that go equally far round the ring of tiles never compete, so they fill one round."""
    return -transfer.words * len(transfer.receivers), (transfer.receivers[0] - transfer.sender) % tiles


def schedule(traffic: Traffic) -> dict[int, Timeline]:
    outputs = {tile: _Port() for tile in traffic.reads}
    # An element serves one access a cycle, so a tile that would need two sends and stores by turns.
    inputs = {tile: outputs[tile] if traffic.shares_an_element(tile) else _Port() for tile in traffic.writes}
    timelines: dict[int, Timeline] = defaultdict(Timeline)
    tiles = max([*outputs, *inputs], default=0) + 1
    work = zip(traffic.transfers, _routes(traffic.transfers), strict=True)
    for transfer, routes in sorted(work, key=lambda item: _priority(item[0], tiles)):
        sender, receivers, source, destinations, words = transfer
        busy, earliest, flags = outputs[sender].busy, 0, 0
        for receiver, route in zip(receivers, routes, strict=True):
            busy |= inputs[receiver].busy >> route.to_memory
            # Sending and setting the mux at once takes a `sendpicp`, which cannot directly follow the `sync`.
            first_mux_cycle = 1 if receiver in outputs else 0
            earliest = max(earliest, first_mux_cycle - route.to_mux)
            flags |= route.flag
        start = earliest + _first_gap(busy >> earliest, words)

        cycles = (1 << words) - 1 << start
        outputs[sender].busy |= cycles
        timelines[sender].sends.append(Send(start, words, source, flags))
        for receiver, destination, route in zip(receivers, destinations, routes, strict=True):
            inputs[receiver].busy |= cycles << route.to_memory
            arrival = Receive(start + route.to_mux, start + route.to_memory, words, destination, route.sender)
            timelines[receiver].receives.append(arrival)
    return dict(sorted(timelines.items()))
