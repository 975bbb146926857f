"""What the actions that run no code cost, by the model of `arch.link_costs`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ipusim.arch import link_costs as costs
from ipusim.arch import timing
from ipusim.arch.target import Target
from ipusim.arrays import Ints, changes, join, number_distinct, totals
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Cost

ALONE = -1


class Traffic(NamedTuple):
    """A move. Each run of pieces goes to its receiver, and those of a multicast to its listeners too."""

    source: Pieces
    receiver: Ints
    multicast: Ints  # Of each run, or `ALONE`.
    listener_multicast: Ints
    listener_tile: Ints  # On the chip of the multicast's receiver.


def barrier(target: Target, across_chips: bool = True) -> int:
    return costs.GLOBAL_BARRIER if across_chips and target.ipus > 1 else timing.BARRIER


def _heard(traffic: Traffic, work: Ints, tiles: int) -> tuple[Ints, Ints]:
    """For each listener: the work of its multicast, and the part of that which comes from its own tile."""
    runs = np.flatnonzero(traffic.multicast != ALONE)
    multicast, wanted = traffic.multicast[runs], traffic.listener_multicast
    firsts, number = number_distinct(
        join([multicast * tiles + traffic.source.tiles[runs], wanted * tiles + traffic.listener_tile])
    )
    own = totals(number[: len(runs)], work[runs], len(firsts))[number[len(runs) :]]
    return totals(multicast, work[runs], int(wanted.max()) + 1)[wanted], own


def copy_cost(target: Target, traffic: Traffic) -> Cost:
    """A copy within tiles counts as compute, and one with any traffic between them as exchange."""
    source, receiver, tiles = traffic.source, traffic.receiver, target.num_tiles
    if not len(source):
        return Cost()
    sender = source.tiles
    is_sent = sender != receiver
    local_work = source.count * (-(-source.size // costs.LOCAL_BYTES_PER_CYCLE) + costs.LOCAL_PIECE)
    work = source.count * -(-source.size // costs.EXCHANGE_BYTES_PER_CYCLE) + costs.MESSAGE
    busy = totals(sender[~is_sent], local_work[~is_sent], tiles)
    received = totals(receiver[is_sent], work[is_sent], tiles)
    if len(listener := traffic.listener_tile):
        busy += totals(listener, _heard(traffic, local_work, tiles)[1], tiles)
        received += totals(listener, np.subtract(*_heard(traffic, work, tiles)), tiles)
        count = int(traffic.listener_multicast.max()) + 1
        home = np.zeros(count + 1, np.int64)
        home[traffic.multicast] = receiver
        goes_abroad = (
            np.bincount(
                traffic.listener_multicast[listener != home[traffic.listener_multicast]], minlength=count + 1
            )
            > 0
        )
        is_sent = is_sent | goes_abroad[traffic.multicast]
    busy += np.where(busy > 0, costs.LOCAL_START, 0)
    if not is_sent.any():
        return Cost(int(busy.max()), 0, 0, np.flatnonzero(busy), busy[busy > 0])

    # The same bytes are sent only once, and once over the links to each other chip.
    sent = np.flatnonzero(is_sent)
    to_chip = receiver[sent] // target.tiles
    keys = [
        np.where(source.count > 1, source.step, 0)[sent],
        source.count[sent],
        source.size[sent],
        source.start[sent],
    ]
    order = np.lexsort((to_chip, *keys))
    sent, to_chip, is_first = sent[order], to_chip[order], changes(*(key[order] for key in keys))
    exchanged = np.maximum(totals(sender[sent[is_first]], work[sent[is_first]], tiles), received)
    busy += exchanged + np.where(exchanged > 0, costs.EXCHANGE_LATENCY, 0)
    cycles = int(busy.max())

    from_chip = sender[sent] // target.tiles
    crossing = (from_chip != to_chip) & (is_first | changes(to_chip))
    if crossing.any():
        amounts = (source.size * source.count)[sent[crossing]]
        most = max(int(totals(chip[crossing], amounts, target.ipus).max()) for chip in (from_chip, to_chip))
        cycles += costs.LINK_LATENCY + most // costs.LINK_BYTES_PER_CYCLE
    return Cost(0, cycles, barrier(target, bool(crossing.any())), np.flatnonzero(busy), busy[busy > 0])


def stream_cost(target: Target, pieces: Pieces) -> Cost:
    if not len(pieces):
        return Cost()
    per_tile = totals(pieces.tiles, pieces.size * pieces.count, target.num_tiles)
    busy = -(-per_tile // costs.EXCHANGE_BYTES_PER_CYCLE)
    link = int(per_tile.reshape(target.ipus, -1).sum(axis=1).max()) // costs.HOST_BYTES_PER_CYCLE
    cycles = costs.HOST_LATENCY + max(link, int(busy.max()))
    return Cost(0, cycles, barrier(target), np.flatnonzero(busy), busy[busy > 0])


def host_cost(target: Target, *trips: Sequence[Pieces]) -> Cost:
    """Of trips to or from the host, one after another."""
    each = [stream_cost(target, Pieces.join(trip)) for trip in trips]
    moving = [cost for cost in each if cost.total]
    if not moving:
        return Cost(0, costs.HOST_LATENCY, barrier(target))
    tiles, busy = join([cost.tiles for cost in moving]), join([cost.busy for cost in moving])
    busy = totals(tiles, busy, target.num_tiles)
    exchange, sync = sum(cost.exchange for cost in moving), sum(cost.sync for cost in moving)
    return Cost(0, exchange, sync, np.flatnonzero(busy), busy[busy > 0])


def decision_cost(target: Target) -> Cost:
    """Every tile must learn a predicate before it can branch on it."""
    if target.num_tiles == 1:
        return Cost(compute=timing.RESULT_LATENCY + timing.TAKEN_BRANCH)
    link = costs.LINK_LATENCY if target.ipus > 1 else 0
    return Cost(0, costs.EXCHANGE_LATENCY + link, barrier(target))
