"""Each tile's timeline: what it sends and receives, and when."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ipusim.arch import geometry
from ipusim.arch.target import TILES_PER_CHIP
from ipusim.arrays import Ints, ints
from ipusim.exchange.messages import Traffic
from ipusim.routing.schedule import Deliveries, Messages, Schedule, may_be_wide, schedule


class Send(NamedTuple):
    cycle: int
    items: int
    address: int
    flags: int


class Receive(NamedTuple):
    mux_cycle: int  # When the first item passes the mux, or for a wide one, the earlier partner's mux.
    store_cycle: int
    items: int
    address: int
    bus: int  # A physical id.
    format: int  # Zero, or the direction in which wide items travel.
    is_later: bool


@dataclass
class Timeline:
    """One tile's part. Cycles count from the tile's release by the barrier."""

    sends: list[Send] = field(default_factory=list)
    receives: list[Receive] = field(default_factory=list)


def timelines_of(
    messages: Messages, deliveries: Deliveries, times: Schedule, source: Ints, destination: Ints
) -> dict[int, Timeline]:
    """Of one exchange, given the address of each message and of each delivery."""
    message, receiver = deliveries
    start, end = geometry.physical_id(messages.sender)[message], geometry.physical_id(receiver)
    direction, is_wide = geometry.direction(start, end), messages.is_wide[message]
    flags = messages.is_wide * geometry.WIDE
    np.bitwise_or.at(flags, message, direction)
    sends = times.start, messages.items, source, flags
    bus = start ^ (end & 2) * is_wide  # Each partner hears one half of the item.
    receives = *times[1:3], messages.items[message], destination, bus, direction * is_wide, times.is_later

    timelines: dict[int, Timeline] = defaultdict(Timeline)
    for tile, *fields in zip(*(each.tolist() for each in (messages.sender, *sends)), strict=True):
        timelines[tile].sends.append(Send(*fields))
    for tile, *fields in zip(*(each.tolist() for each in (receiver, *receives)), strict=True):
        timelines[tile].receives.append(Receive(*fields))
    return dict(sorted(timelines.items()))


def schedule_traffic(traffic: Traffic, wide: bool) -> dict[int, Timeline]:
    if not traffic.transfers:
        return {}
    sender, source, words = ints([(each.sender, each.source, each.words) for each in traffic.transfers]).T
    message, receiver, destination = ints(
        [
            (number, *end)
            for number, each in enumerate(traffic.transfers)
            for end in sorted(zip(each.receivers, each.destinations, strict=True))
        ]
    ).T
    deliveries = Deliveries(message, receiver)
    is_wide = wide & may_be_wide(words, deliveries, (source[message] | destination) % 8 == 0)
    messages = Messages(np.zeros_like(sender), sender, words >> is_wide, is_wide)
    # An element serves one access a cycle, so a tile that would need two sends and stores by turns.
    by_turns = np.zeros(TILES_PER_CHIP, np.bool_)
    by_turns[[tile for tile in traffic.writes if traffic.shares_an_element(tile)]] = True
    return timelines_of(messages, deliveries, schedule(messages, deliveries, by_turns), source, destination)
