"""Copies between views, temporaries and the host's landing places, as traffic and later as routes."""

from typing import NamedTuple

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.arrays import (
    Ints,
    changes,
    distinct,
    group_by,
    ints,
    number_distinct,
    round_up,
    segment_of,
    starts_of,
    totals,
)
from ipusim.executable.addresses import AddressMap
from ipusim.executable.pieces import Pieces, gather
from ipusim.executable.steps import Route
from ipusim.graph.flat import FlatGraph
from ipusim.lowering.blocks import Blocks
from ipusim.lowering.transport.traffic import ALONE, Copies, Traffic
from ipusim.runs import Runs, pair

_SCATTERED = -1
_LANDING = -1  # The block in which a tile holds its share of a stream.
_NONE = ints(())


class _End(NamedTuple):
    """One end of some copies: runs of addresses, each with its copy and its block of memory."""

    copy: Ints
    block: Ints
    runs: Runs

    def take(self, runs: Ints) -> "_End":
        return _End(self.copy[runs], self.block[runs], self.runs.take(runs))


class Echoes(NamedTuple):
    """In bulk, a listener gets a copy of what the multicast's first receiver got."""

    source: Ints
    source_block: Ints
    destination_block: Ints
    size: Ints


class Draft(NamedTuple):
    """A move, before its blocks have their addresses."""

    traffic: Traffic
    destination_block: Ints
    echoes: Echoes = Echoes(_NONE, _NONE, _NONE, _NONE)

    def routes(self, target: Target, address: Ints) -> tuple[tuple[Route, ...], tuple[Route, ...]]:
        """Those of its runs and those of its echoes, given the address of each block."""
        runs, echoes = self.traffic.runs, self.echoes
        source = Pieces(runs.source + address[runs.block], runs.size, runs.count, runs.source_step)
        start = runs.destination + address[self.destination_block]
        heard = echoes.source + self.traffic.listener_shift + address[echoes.destination_block]
        return (
            _routes(target, source, Pieces(start, runs.size, runs.count, runs.destination_step)),
            _routes(
                target,
                Pieces.of(echoes.source + address[echoes.source_block], echoes.size),
                Pieces.of(heard, echoes.size),
            ),
        )


class Landing(NamedTuple):
    """Where the bytes of a stream enter or leave the tiles."""

    sizes: Ints  # On every tile.
    traffic: Traffic | None  # Between there and the view, unless they are the same.


class Mover:
    """Blocks that happen to be neighbours are never joined, so that cycles do not depend on the placement."""

    def __init__(self, graph: FlatGraph, blocks: Blocks) -> None:
        self._graph = graph
        self._segment_block = blocks.segment_block
        self._origins = blocks.requests.tile * TILE_STRIDE + blocks.lead
        addresses = self._origins[blocks.segment_block] + blocks.segment_offset
        self._addresses = AddressMap(blocks.edges, blocks.length, blocks.item, addresses)

    def _located(self, views: Ints) -> _End:
        owner, runs = self._graph.views.runs_of(views)
        run, segment, located = self._addresses.locate(runs)
        return _End(owner[run], self._segment_block[segment], located)

    def _temporaries(self, views: Ints, blocks: Ints) -> _End:
        size, item = self._graph.views.size[views], self._graph.views.item[views]
        return _End(np.arange(len(views)), blocks, Runs(self._origins[blocks], size, item))

    def between_views(self, sources: Ints, destinations: Ints) -> Draft:
        has_elements = self._graph.views.size[sources] > 0
        return self._from_views(sources[has_elements], self._located(destinations[has_elements]))

    def to_temporaries(self, views: Ints, blocks: Ints) -> Draft:
        return self._from_views(views, self._temporaries(views, blocks))

    def from_temporaries(self, views: Ints, blocks: Ints) -> Draft:
        owner = np.full(len(views), ALONE)
        return _paired(
            self._graph.views.item[views], owner, self._temporaries(views, blocks), self._located(views)
        )

    def landing(self, view: int, is_arriving: bool) -> Landing:
        """In place if the view is one piece on each of its tiles, and else spread evenly over them."""
        target, item = self._graph.target, self._graph.views.item[[view]]
        end = self._located(ints([view]))
        tile = end.runs.start // TILE_STRIDE
        firsts, (pieces,) = gather(item[end.copy], changes(end.block), end.runs)
        if np.bincount(tile[firsts], pieces.count).max(initial=0) <= 1:
            return Landing(totals(tile[firsts], pieces.size, target.num_tiles), None)

        # Each chip has its own link to the host.
        tiles = distinct(tile)
        chip = tiles // target.tiles
        items = totals(tile // target.tiles, end.runs.length, target.ipus)[chip]
        end = end.take(np.argsort(tile // target.tiles, kind="stable"))
        share = round_up(-(-items // np.bincount(chip)[chip]), max(8 // int(item[0]), 1))
        length = np.clip(items - share * (np.arange(len(tiles)) - np.searchsorted(chip, chip)), 0, share)
        tiles, length = tiles[length > 0], length[length > 0]
        zero = np.zeros_like(tiles)
        spread = _End(zero, zero + _LANDING, Runs(tiles * TILE_STRIDE, length, zero + item))
        draft = _paired(item, ints([ALONE]), *((spread, end) if is_arriving else (end, spread)))
        return Landing(totals(tiles, length * item, target.num_tiles), draft.traffic)

    def _from_views(self, sources: Ints, destination: _End) -> Draft:
        views, target = self._graph.views, self._graph.target
        item = views.item[sources]
        start = _unbroken_starts(destination, item)
        # Copies of one view to unbroken memory on one chip are a multicast. Only its first is listed in full.
        chip = start // (target.tiles * TILE_STRIDE)
        firsts, multicast = number_distinct(
            np.where(start == _SCATTERED, -1 - np.arange(len(start)), sources * target.ipus + chip)
        )
        if len(firsts) == len(sources):
            return _paired(item, np.full(len(sources), ALONE), self._located(sources), destination)
        is_listed = np.zeros(len(sources), np.bool_)
        is_listed[firsts] = True
        listed, listeners = np.flatnonzero(is_listed), np.flatnonzero(~is_listed)
        has_listeners = np.bincount(multicast[listeners], minlength=len(firsts)) > 0
        # Renumbered, so that every multicast has listeners.
        number = np.where(has_listeners, np.cumsum(has_listeners) - 1, ALONE)[multicast]

        block, leaders = destination.block[changes(destination.copy)], firsts[multicast[listeners]]
        destination = destination.take(np.flatnonzero(is_listed[destination.copy]))
        destination = destination._replace(copy=(np.cumsum(is_listed) - 1)[destination.copy])
        draft = _paired(item[listed], number[listed], self._located(sources[listed]), destination)
        return Draft(
            draft.traffic._replace(
                listener_multicast=number[listeners], listener_shift=start[listeners] - start[leaders]
            ),
            draft.destination_block,
            Echoes(
                start[leaders],
                block[leaders],
                block[listeners],
                views.size[sources[listeners]] * item[listeners],
            ),
        )


def _paired(item: Ints, multicast: Ints, source: _End, destination: _End) -> Draft:
    """Given the item size and the multicast of each copy."""
    read, written = pair(source.runs, destination.runs)

    def origins(end: _End, cut: Runs) -> Ints | slice:
        """The run of an end that each run was cut from."""
        return (
            slice(None) if cut is end.runs else segment_of(starts_of(end.runs.length), starts_of(cut.length))
        )

    sources = origins(source, read)
    copy, read_block, written_block = (
        source.copy[sources],
        source.block[sources],
        destination.block[origins(destination, written)],
    )
    firsts, (start, end) = gather(
        item[copy], changes(multicast[copy], read_block, written_block), read, written
    )
    runs = Copies(
        np.zeros_like(firsts),
        read_block[firsts],
        start.start,
        end.start,
        start.size,
        start.count,
        start.step,
        end.step,
    )
    return Draft(Traffic(runs, multicast[copy[firsts]], _NONE, _NONE), written_block[firsts])


def _routes(target: Target, source: Pieces, destination: Pieces) -> tuple[Route, ...]:
    """One for each pair of chips."""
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
