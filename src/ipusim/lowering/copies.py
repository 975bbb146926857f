"""Copies between views, and between views and temporaries, as the routes of a `Move`."""

from typing import NamedTuple

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Ints, changes, group_by, ints, number_distinct, segment_of, starts_of
from ipusim.executable.addresses import AddressMap
from ipusim.executable.pieces import Pieces, gather
from ipusim.executable.steps import Cost, Move, Route
from ipusim.graph.flat import FlatGraph
from ipusim.lowering.costs import ALONE, Traffic, copy_cost
from ipusim.runs import Runs, pair

_SCATTERED = -1


class _End(NamedTuple):
    """One end of some copies: runs of addresses, each with its copy and its block of memory."""

    copy: Ints
    block: Ints
    runs: Runs


class Mover:
    """Blocks that happen to be neighbours are never joined, so that cycles do not depend on the placement."""

    def __init__(self, graph: FlatGraph, addresses: AddressMap, segment_block: Ints) -> None:
        self._segment_block = segment_block
        self._graph = graph
        self._addresses = addresses

    def _located(self, views: Ints) -> _End:
        owner, runs = self._graph.views.runs_of(views)
        run, segment, located = self._addresses.locate(runs)
        return _End(owner[run], self._segment_block[segment], located)

    def _stretches(self, views: Ints, addresses: Ints) -> _End:
        """Memory from these addresses that is as long as the views."""
        size, item = self._graph.views.size[views], self._graph.views.item[views]
        return _End(np.arange(len(views)), np.arange(len(views)), Runs(addresses, size, item))

    def between_views(self, name: str, sources: Ints, destinations: Ints, may_overlap: bool) -> Move:
        has_elements = self._graph.views.size[sources] > 0
        sources, destinations = sources[has_elements], destinations[has_elements]
        return self._from_views(name, sources, self._located(destinations), may_overlap)

    def to_temporaries(self, name: str, views: Ints, addresses: Ints) -> Move:
        return self._from_views(name, views, self._stretches(views, addresses), may_overlap=False)

    def from_temporaries(self, name: str, views: Ints, addresses: Ints) -> Move:
        source, destination = self._stretches(views, addresses), self._located(views)
        _, ends = self._paired(self._graph.views.item[views], np.full(len(views), ALONE), source, destination)
        traffic = Traffic(ends[0], ends[1].tiles, np.full(len(ends[0]), ALONE), ints(()), ints(()))
        return Move(name, copy_cost(self._graph.target, traffic), self._routes(*ends), (), may_overlap=False)

    def _from_views(self, name: str, sources: Ints, destination: _End, may_overlap: bool) -> Move:
        views, target = self._graph.views, self._graph.target
        item = views.item[sources]
        start = _unbroken_starts(destination, item)
        # Copies of one view to unbroken memory on one chip are a multicast. Only its first is listed in full.
        chip = start // (target.tiles * TILE_STRIDE)
        firsts, multicast = number_distinct(
            np.where(start == _SCATTERED, -1 - np.arange(len(start)), sources * target.ipus + chip)
        )
        is_listed = np.zeros(len(sources), np.bool_)
        is_listed[firsts] = True
        listed, listeners = np.flatnonzero(is_listed), np.flatnonzero(~is_listed)
        has_listeners = np.bincount(multicast[listeners], minlength=len(firsts)) > 0
        # Renumbered, so that every multicast has listeners.
        number = np.where(has_listeners, np.cumsum(has_listeners) - 1, ALONE)[multicast]

        kept = is_listed[destination.copy]
        destination = _End(
            (np.cumsum(is_listed) - 1)[destination.copy[kept]],
            destination.block[kept],
            destination.runs.take(kept),
        )
        owner, ends = self._paired(item[listed], number[listed], self._located(sources[listed]), destination)
        traffic = Traffic(ends[0], ends[1].tiles, owner, number[listeners], start[listeners] // TILE_STRIDE)
        sizes = views.size[sources[listeners]] * item[listeners]
        echoes = self._routes(
            Pieces.of(start[firsts[multicast[listeners]]], sizes), Pieces.of(start[listeners], sizes)
        )
        return Move(name, copy_cost(target, traffic), self._routes(*ends), echoes, may_overlap)

    @staticmethod
    def _paired(item: Ints, owner: Ints, source: _End, destination: _End) -> tuple[Ints, list[Pieces]]:
        """Given the item size and an owner for each copy."""
        read, written = pair(source.runs, destination.runs)

        def origins(end: _End, cut: Runs) -> Ints | slice:
            """The run of an end that each run was cut from."""
            return (
                slice(None)
                if cut is end.runs
                else segment_of(starts_of(end.runs.length), starts_of(cut.length))
            )

        sources = origins(source, read)
        copy = source.copy[sources]
        breaks = changes(owner[copy], source.block[sources], destination.block[origins(destination, written)])
        firsts, ends = gather(item[copy], breaks, read, written)
        return owner[copy[firsts]], ends

    def _routes(self, source: Pieces, destination: Pieces) -> tuple[Route, ...]:
        """One for each pair of chips."""
        target = self._graph.target
        if target.ipus == 1 or not len(source):
            return (Route(0, 0, source, destination),) if len(source) else ()
        sender, receiver = source.tiles // target.tiles, destination.tiles // target.tiles
        firsts, route = number_distinct(sender, receiver)
        return tuple(
            Route(int(sender[first]), int(receiver[first]), source.take(runs), destination.take(runs))
            for first, runs in zip(firsts, group_by(route, len(firsts)), strict=True)
        )


def _unbroken_starts(end: _End, item: Ints) -> Ints:
    """For each copy, the address at which this end lies in one piece, or `_SCATTERED`."""
    runs, size = end.runs, item[end.copy]
    is_first = changes(end.copy)
    is_broken = (runs.step != size) & (runs.length > 1)
    follows = (runs.start[1:] == (runs.start + runs.length * size)[:-1]) & ~changes(end.block)[1:]
    is_broken[1:] |= ~is_first[1:] & ~follows
    start = runs.start[is_first]
    start[end.copy[is_broken]] = _SCATTERED
    return start


def free_of_charge(move: Move) -> Move:
    return Move(move.name, Cost(), move.routes, move.echoes, move.may_overlap)
