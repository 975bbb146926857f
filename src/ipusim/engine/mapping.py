"""The tile of every element, and the order of the elements on each tile.

A part is what one tile holds of one variable under one `place`. Parts lie end to end in a space of byte
positions, each in row-major order, so a block of columns is as contiguous on its tile as a block of rows.
"""

from collections.abc import Sequence

import numpy as np

from ipusim.arch import memory
from ipusim.engine.arrays import join
from ipusim.engine.outline import ALWAYS, Outline
from ipusim.engine.wiring import Wiring
from ipusim.errors import GraphError
from ipusim.graph import Graph
from ipusim.graph.graph import linear_mapping
from ipusim.graph.labels import NONE, Labels, paint
from ipusim.graph.program import Copy, Stream
from ipusim.graph.runs import Flags, Ints, changes, distinct, ints, segment_of, starts_of
from ipusim.graph.tensor import Variable, elements_of, variables_of

_CONSTANT_GRAIN = 1024  # Elements of a constant that nobody reads, before it spreads to another tile.


class Mapping:
    """Segment i is the `length[i]` elements from number `edges[i]`, at `position[i]` in part `part[i]`."""

    def __init__(self, graph: Graph, wiring: Wiring, outline: Outline) -> None:
        variables = graph.variables
        table = ints([(v.base, v.size, v.dtype.itemsize, v.constant) for v in variables]).reshape(-1, 4)
        bases, sizes, items, constant = table.T
        strokes = graph.tiles.strokes(variables)
        if constant.any():
            homes = _homes_of_constants(graph, wiring, outline.copies, table)
            strokes = np.concatenate([homes[constant[segment_of(bases, homes[:, 0])] != 0], strokes])
        tiles = paint(strokes)
        edges = join([tiles.edges, bases, bases + sizes])
        if graph.address_ranges:
            places = paint(graph.places.strokes(variables))
            edges = join([edges, places.edges])
        edges = distinct(edges)
        variable = segment_of(bases, edges[:-1])
        real = edges[:-1] < (bases + sizes)[variable]
        self.edges, self.length, variable = edges[:-1][real], np.diff(edges)[real], variable[real]
        self.item = items[variable]
        tile = tiles.at(self.edges)
        if (tile == NONE).any():
            first = int(np.argmax(tile == NONE))
            count = int(self.length[(tile == NONE) & (variable == variable[first])].sum())
            raise _unmapped(variables[variable[first]], int(self.edges[first]), count)
        place = places.at(self.edges) if graph.address_ranges else np.full(len(tile), NONE)

        order = self.order = np.lexsort((place, variable, tile))  # Of the segments, by position.
        fresh = changes(tile[order], variable[order], place[order])
        size = (self.length * self.item)[order]
        self.part, self.position = np.empty((2, len(order)), np.int64)
        self.part[order] = np.cumsum(fresh) - 1
        self.position[order] = starts_of(size)
        firsts = order[fresh]
        self.part_tile, self.part_variable = tile[firsts], variable[firsts]
        self.part_start, self.part_placed = self.position[firsts], place[firsts] != NONE
        lifetimes = ints([outline.scopes.get(each.scope, ALWAYS) for each in variables])
        self.part_lifetime = lifetimes[self.part_variable]
        self.end = int(size.sum())
        ranges = [*graph.address_ranges, range(memory.BASE, memory.END)]
        self.part_low, self.part_high = ints([(r.start, r.stop) for r in ranges])[place[firsts]].T

    def contiguous(self, wiring: Wiring) -> tuple[Flags, Ints, Ints]:
        """For each view: whether it is one stretch of a part, and if so which part and from what position."""
        count = len(wiring.views)
        run, segment, pieces = wiring.runs.split(self.edges)
        view, item, part = wiring.view_of_run[run], self.item[segment], self.part[segment]
        start = self.position[segment] + (pieces.start - self.edges[segment]) * item
        first = changes(view)
        broken = (pieces.step != 1) & (pieces.length > 1)
        broken[1:] |= ~first[1:] & ((start[1:] != (start + pieces.length * item)[:-1]) | changes(part)[1:])
        whole, (parts, starts) = np.zeros(count, np.bool_), np.zeros((2, count), np.int64)
        whole[view[first]], parts[view[first]], starts[view[first]] = True, part[first], start[first]
        whole[view[broken]] = False
        return whole, parts, starts

    def element_at(self, positions: Ints) -> Ints:
        segment = self.order[segment_of(self.position[self.order], positions)]
        return self.edges[segment] + (positions - self.position[segment]) // self.item[segment]


def _unmapped(variable: Variable, first: int, count: int) -> GraphError:
    which = "" if count == variable.size else f" for {count} elements, from {variable.element_name(first)}"
    return GraphError(
        f"variable {variable.name!r} has no tile mapping{which}: "
        "map unmapped elements with set_tile_mapping or map_linearly"
    )


def _homes_of_constants(graph: Graph, wiring: Wiring, copies: Sequence[Copy], table: Ints) -> Ints:
    """Strokes that put a constant with its first vertex, or else where it is copied to, or else anywhere."""
    bases, sizes, _, constant = table.T
    strokes = [np.column_stack([bases, bases + sizes, bases * 0])[(constant != 0) & (sizes > 0)]]
    for base, size in table[(constant != 0) & (sizes > _CONSTANT_GRAIN), :2].tolist():
        lengths, tiles = linear_mapping(size, graph.target.num_tiles, _CONSTANT_GRAIN)
        strokes.append(np.column_stack([base + starts_of(lengths), base + np.cumsum(lengths), tiles]))

    copied = Labels()
    for copy in reversed(copies):
        source, destination = copy.source, copy.destination
        if isinstance(source, Stream) or isinstance(destination, Stream):
            continue
        if any(variable.constant for variable in variables_of(source)):
            copied.set_stretches(source, *graph.tiles.of(destination))
    mapped = copied.strokes(graph.variables)
    strokes.append(mapped[mapped[:, 2] != NONE])

    wanted = [not isinstance(view.source, Variable) or view.source.constant for view in wiring.views]
    rows = np.flatnonzero(np.array(wanted, np.bool_)[wiring.row_view])
    rows = rows[np.argsort(wiring.row_vertex[rows], kind="stable")]
    rows = rows[np.sort(np.unique(wiring.row_view[rows], return_index=True)[1])][::-1]
    owner, start, stop = elements_of([wiring.views[view] for view in wiring.row_view[rows].tolist()])
    strokes.append(np.column_stack([start, stop, wiring.row_tile[rows[owner]]]))
    return np.concatenate(strokes)
