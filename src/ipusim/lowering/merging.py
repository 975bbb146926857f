"""Neighbouring copies that do not depend on each other share one exchange, as they do under Poplar."""

from collections.abc import Iterator, Sequence

import numpy as np

from ipusim.arrays import Ints, ints, join
from ipusim.graph.flat import FlatGraph


class _Accesses:
    """The intervals of elements that copies read and write, in the variables where that could matter."""

    def __init__(self, graph: FlatGraph, copies: Sequence[Ints]) -> None:
        views = join(copies)
        copy = np.repeat(np.arange(len(copies)), ints(list(map(len, copies))))
        owner, runs = graph.views.runs_of(views)
        variable = graph.variables.holding(runs.start)
        is_contested = np.isin(variable, variable[owner % 2 == 1])
        chosen = np.flatnonzero(np.bincount(owner[is_contested], minlength=len(views)))
        owner, self._start, self._stop = graph.views.elements_of(views[chosen])
        self._copy = copy[chosen[owner]]
        self._is_written = chosen[owner] % 2 == 1

    def independent(self, first: int, end: int) -> bool:
        """Whether no element that these copies write is used a second time by them."""
        part = slice(*np.searchsorted(self._copy, [first, end]))
        start, stop, written = self._start[part], self._stop[part], self._is_written[part]
        lows, highs = np.sort(start[written]), np.sort(stop[written])
        writes_met = np.searchsorted(lows, stop) - np.searchsorted(highs, start, "right")
        return bool((writes_met == written).all())


def independent_groups(graph: FlatGraph, copies: Sequence[Ints]) -> Iterator[range]:
    """The copies in order, cut into groups that are each as long as they can be.

    A copy is its views: sources and destinations in turn.
    """
    if len(copies) == 1:
        yield range(1)
        return
    accesses, first = _Accesses(graph, copies), 0
    while first < len(copies):
        end, stride, growing = first + 1, 1, True
        while stride:
            if end + stride <= len(copies) and accesses.independent(first, end + stride):
                end += stride
            else:
                growing = False
            stride = stride * 2 if growing else stride // 2
        yield range(first, end)
        first = end
