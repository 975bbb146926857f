"""Strokes, which give intervals of elements a label, and the labelling that they leave."""

import numpy as np

from ipusim.arrays import Ints, changes, distinct, segment_of
from ipusim.graph.flat import NONE, Labelling


def linear_mapping(size: int, tiles: int, grain: int = 1, at_least: int = 0) -> tuple[Ints, Ints]:
    """(lengths, tiles) that spread whole grains evenly over the first tiles, in order."""
    grains = -(-size // grain)
    used = max(1, min(tiles, grains // max(1, -(-at_least // grain))))
    edges = np.minimum(-(-np.arange(used + 1) * grains // used) * grain, size)
    return np.diff(edges), np.arange(used)


def paint(strokes: Ints) -> Labelling:
    """The result of rows (start, stop, label), where later rows cover earlier ones."""
    start, stop, label = strokes.T
    if (start[1:] >= stop[:-1]).all() and (start < stop).all():
        return _paint_in_order(start, stop, label)
    edges = distinct(np.concatenate([[0], start, stop]))
    first, end = segment_of(edges, start), segment_of(edges, stop)

    # A stroke is two spans of a power of two segments. Each round halves the spans of the round before.
    level = np.frexp(end - first)[1] - 1
    latest = np.full(len(edges), -1)
    for power in range(level.max(initial=-1), -1, -1):
        width = 1 << power
        latest[width:] = np.maximum(latest[width:], latest[:-width])
        chosen = np.flatnonzero(level == power)
        np.maximum.at(latest, first[chosen], chosen)
        np.maximum.at(latest, end[chosen] - width, chosen)
    labels = np.append(label, NONE)[latest]
    kept = changes(labels)
    return Labelling(edges[kept], labels[kept])


def _paint_in_order(start: Ints, stop: Ints, label: Ints) -> Labelling:
    """Strokes that follow one another, as most mappings do. A gap comes before each, and after the last."""
    edges = np.zeros(2 * len(start) + 1, np.int64)
    edges[1::2] = start
    edges[2::2] = stop
    labels = np.full(len(edges), NONE)
    labels[1::2] = label
    has_elements = np.append(edges[1:] > edges[:-1], True)
    edges, labels = edges[has_elements], labels[has_elements]
    kept = changes(labels)
    return Labelling(edges[kept], labels[kept])


def stretches_within(strokes: Ints, first: int, end: int) -> tuple[Ints, Ints]:
    painted = paint(strokes[(strokes[:, 0] < end) & (strokes[:, 1] > first)])
    lengths = np.minimum(np.append(painted.edges[1:], end), end) - np.maximum(painted.edges, first)
    return lengths[lengths > 0], painted.labels[lengths > 0]
