"""The tile of every element, and the order of the elements on each tile.

A part is what one tile holds of one variable under one `place`. Parts lie end to end in a space of byte
positions, each in row-major order, so a block of columns is as contiguous on its tile as a block of rows.
"""

from typing import NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import Flags, Ints, changes, distinct, ints, join, segment_of, starts_of
from ipusim.declarations import VariableTable
from ipusim.errors import BadMapping
from ipusim.graph.flat import NONE, FlatGraph, Kind, Labelling, Views
from ipusim.graph.painting import linear_mapping, paint
from ipusim.lowering.accesses import Accesses
from ipusim.lowering.control import Outline
from ipusim.lowering.wiring import Wiring
from ipusim.runs import pair

_CONSTANT_GRAIN = 1024  # Elements of a constant that nobody reads, before it spreads to another tile.


class Stretches(NamedTuple):
    """For each view: whether it is one stretch of a part, and if so of which and from what position."""

    is_whole: Flags
    part: Ints
    start: Ints


class Homes:
    """Segment i is the `length[i]` elements from number `edges[i]`, at `position[i]` in part `part[i]`."""

    def __init__(self, graph: FlatGraph, outline: Outline, wiring: Wiring, accesses: Accesses) -> None:
        variables = graph.variables
        tiles = _with_constants(graph, outline, wiring)
        ends = variables.base + variables.size
        edges = distinct(join([tiles.edges, graph.places.edges, variables.base, ends]))
        variable = variables.holding(edges[:-1])
        is_real = edges[:-1] < ends[variable]
        self.edges = edges[:-1][is_real]
        self.length = np.diff(edges)[is_real]
        variable = variable[is_real]
        self.item = variables.item[variable]
        tile = tiles.at(self.edges)
        if graph.reuse_memory:  # What nothing reaches takes no memory, so any tile will do.
            tile[(tile == NONE) & ~accesses.variables_reached(graph)[variable]] = 0
        if (tile == NONE).any():
            first = int(np.argmax(tile == NONE))
            count = int(self.length[(tile == NONE) & (variable == variable[first])].sum())
            raise _unmapped(variables, int(self.edges[first]), count)
        place = graph.places.at(self.edges)

        # Parts keep the order of their variables, so that later searches run through memory in order.
        key = (variable * graph.target.num_tiles + tile) * (len(graph.address_ranges) + 1) + place + 1
        self._order = order = np.argsort(key, kind="stable")
        fresh = changes(key[order])
        size = (self.length * self.item)[order]
        self.part, self.position = np.empty((2, len(order)), np.int64)
        self.part[order] = np.cumsum(fresh) - 1
        self.position[order] = starts_of(size)
        self.end = int(size.sum())
        firsts = order[fresh]
        self.part_tile = tile[firsts]
        self.part_variable = variable[firsts]
        self.part_start = self.position[firsts]
        self.part_is_placed = place[firsts] != NONE
        ranges = [*graph.address_ranges, range(memory.BASE, memory.END)]
        self.part_low = ints([each.start for each in ranges])[place[firsts]]
        self.part_high = ints([each.stop for each in ranges])[place[firsts]]
        self.stretches = self._find_stretches(graph)

    def _find_stretches(self, graph: FlatGraph) -> Stretches:
        """Only for the views that vertices use."""
        views = graph.views
        is_used = np.bincount(graph.vertices.row_view, minlength=len(views)) > 0
        is_used[self._plainly_scattered(views)] = False
        used = np.flatnonzero(is_used)
        owner, runs = views.runs_of(used)
        run, segment, pieces = runs.split(self.edges)
        view, item, part = used[owner[run]], self.item[segment], self.part[segment]
        start = self.position[segment] + (pieces.start - self.edges[segment]) * item
        first = changes(view)
        broken = (pieces.step != 1) & (pieces.length > 1)
        broken[1:] |= ~first[1:] & ((start[1:] != (start + pieces.length * item)[:-1]) | changes(part)[1:])
        found = Stretches(np.zeros(len(views), np.bool_), *np.zeros((2, len(views)), np.int64))
        found.is_whole[view[first]] = True
        found.is_whole[view[broken]] = False
        found.part[view[first]] = part[first]
        found.start[view[first]] = start[first]
        return found

    def _plainly_scattered(self, views: Views) -> Ints:
        """Views with gaps whose two ends lie in different parts. Cutting them up would take long."""
        counts = np.diff(views.edges)
        filled = np.flatnonzero(counts)
        gapped = filled[(counts[filled] > 1) | (views.runs.step[views.edges[filled]] != 1)]
        first = views.runs.start[views.edges[gapped]]
        last = views.runs.take(views.edges[gapped + 1] - 1).last
        is_parted = self.part[segment_of(self.edges, first)] != self.part[segment_of(self.edges, last)]
        return ints(gapped[is_parted])

    def element_at(self, positions: Ints) -> Ints:
        segment = self._order[segment_of(self.position[self._order], positions)]
        return self.edges[segment] + (positions - self.position[segment]) // self.item[segment]


def _unmapped(variables: VariableTable, first: int, count: int) -> BadMapping:
    variable = int(variables.holding(first))
    is_whole = count == variables.size[variable]
    which = "" if is_whole else f" for {count} elements, from {variables.element_name(first)}"
    return BadMapping(
        f"variable {variables.names[variable]!r} has no tile mapping{which}: "
        "map unmapped elements with set_tile_mapping or map_linearly"
    )


def _with_constants(graph: FlatGraph, outline: Outline, wiring: Wiring) -> Labelling:
    """A constant without a tile goes to its first vertex, or else where it is copied to, or else anywhere."""
    variables, given = graph.variables, graph.tiles
    if not variables.is_constant.any():
        return given
    constants = np.flatnonzero(variables.is_constant & (variables.size > 0))
    base, size = variables.base[constants], variables.size[constants]
    strokes = [np.column_stack([base, base + size, np.zeros_like(base)])]
    for first, count in np.column_stack([base, size])[size > _CONSTANT_GRAIN].tolist():
        lengths, tiles = linear_mapping(count, graph.target.num_tiles, _CONSTANT_GRAIN)
        strokes.append(np.column_stack([first + starts_of(lengths), first + np.cumsum(lengths), tiles]))

    views = graph.views
    constant_runs = np.append(0, np.cumsum(variables.is_constant[variables.holding(views.runs.start)]))
    has_constant = np.diff(constant_runs[views.edges]) > 0
    copies = join([operation.arguments for _, operation in outline.operations(Kind.COPY)]).reshape(-1, 2)
    strokes.append(_at_destinations(graph, copies[has_constant[copies[:, 0]]])[::-1])

    rows = np.flatnonzero(has_constant[wiring.row_view])
    rows = rows[np.sort(np.unique(wiring.row_view[rows], return_index=True)[1])][::-1]
    owner, start, stop = views.elements_of(wiring.row_view[rows])
    strokes.append(np.column_stack([start, stop, wiring.tile[wiring.row_vertex[rows[owner]]]]))

    homes = np.concatenate(strokes)
    homes = homes[variables.is_constant[variables.holding(homes[:, 0])] & (homes[:, 2] != NONE)]
    chosen = paint(homes)
    edges = distinct(join([given.edges, chosen.edges]))
    tiles = given.at(edges)
    tiles[tiles == NONE] = chosen.at(edges[tiles == NONE])
    is_new = changes(tiles)
    return Labelling(edges[is_new], tiles[is_new])


def _at_destinations(graph: FlatGraph, copies: Ints) -> Ints:
    """Strokes that give each source element the tile that it is copied to."""
    (_, sources), (_, destinations) = map(graph.views.runs_of, copies.T)
    sources, destinations = pair(sources, destinations.split(graph.tiles.edges)[2])
    run, start, stop = sources.intervals()
    return np.column_stack([start, stop, graph.tiles.at(destinations.start[run])])
