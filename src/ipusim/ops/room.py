"""How much memory the tiles of a graph have left."""

from typing import NamedTuple

import numpy as np

from ipusim.arrays import ints, segment_of
from ipusim.graph import Graph
from ipusim.graph.labels import NONE, paint

# For code, stacks, vertex state and the gaps that memory constraints leave.
RESERVED_BYTES = 40 * 1024


class Room(NamedTuple):
    tiles: list[int]  # Those worth using: a few full tiles must not hold back all the others.
    free: int  # Bytes on the fullest of them.


def room_in(graph: Graph) -> Room:
    """Counts the variables so far, but not scratch space. What is not mapped yet counts as spread evenly."""
    count = graph.target.num_tiles
    lasting = [variable for variable in graph.variables if variable.scope is None]
    bases, sizes, items = ints([(v.base, v.size, v.dtype.itemsize) for v in lasting]).reshape(-1, 3).T
    edges, labels = paint(graph.tiles.strokes(lasting))
    mapped = np.flatnonzero(labels != NONE)
    amounts = (edges[mapped + 1] - edges[mapped]) * items[segment_of(bases, edges[mapped])]
    used = np.bincount(labels[mapped], amounts, count) + (sizes @ items - amounts.sum()) / count
    free = np.maximum(graph.target.bytes_per_tile - RESERVED_BYTES - used, 0)
    tiles = np.flatnonzero(free >= np.mean(free) / 2)
    return Room(tiles.tolist(), int(free[tiles].min()))
