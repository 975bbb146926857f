"""Neighbouring copies that do not depend on each other share one exchange, as they do under Poplar."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ipusim.graph import Tensor
from ipusim.graph.tensor import elements_of, variables_of

Ends = tuple[Tensor, Tensor]  # The source and the destination of a copy.


class _Accesses:
    """The intervals of elements that copies read and write, in the variables where that could matter."""

    def __init__(self, copies: Sequence[Ends]) -> None:
        views = [end for copy in copies for end in copy]
        variables = list(map(variables_of, views))
        uses = Counter(variable for used in variables for variable in used)
        contested = {variable for used in variables[1::2] for variable in used if uses[variable] > 1}
        chosen = np.flatnonzero([not contested.isdisjoint(used) for used in variables])
        owner, self._start, self._stop = elements_of([views[index] for index in chosen.tolist()])
        self._view = chosen[owner]

    def independent(self, first: int, end: int) -> bool:
        """Whether no element that these copies write is used a second time by them."""
        part = slice(*np.searchsorted(self._view, [2 * first, 2 * end]))
        start, stop, written = self._start[part], self._stop[part], self._view[part] % 2 == 1
        lows, highs = np.sort(start[written]), np.sort(stop[written])
        writes_met = np.searchsorted(lows, stop) - np.searchsorted(highs, start, "right")
        return bool((writes_met == written).all())


def independent_groups(copies: Sequence[Ends]) -> Iterator[Sequence[Ends]]:
    """The copies in order, cut into groups that are each as long as they can be."""
    if len(copies) == 1:
        yield copies
        return
    accesses, first = _Accesses(copies), 0
    while first < len(copies):
        end, stride, growing = first + 1, 1, True
        while stride:
            if end + stride <= len(copies) and accesses.independent(first, end + stride):
                end += stride
            else:
                growing = False
            stride = stride * 2 if growing else stride // 2
        yield copies[first:end]
        first = end
