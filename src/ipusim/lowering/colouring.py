"""Offsets for sections that groups of tiles need, so that each has as few as possible.

Code is translated once for each address that it has. Two sections conflict only if some group needs both.
"""

from collections.abc import Sequence

import numpy as np

from ipusim.arrays import Flags, Ints, group_by, ints, join, round_up
from ipusim.objects.model import Section

NO_OFFSET = -1
_WORD = 4  # Whole words for each variable, so that a store to one never rewrites another.


def colour(sections: Sequence[Section], needs: Flags, room: int) -> Ints:
    """`needs` and the result have a row for each section and a column for each group.

    The offset is `NO_OFFSET` where a section is not needed, or finds no room.
    """
    offsets = np.full(needs.shape, NO_OFFSET)
    gaps = _Gaps(needs.shape[1], room)
    # Sections with the same users stay together, and the most widely used go first.
    _, firsts, kind = np.unique(needs, axis=0, return_index=True, return_inverse=True)
    bundles = sorted(group_by(kind.ravel(), len(firsts)), key=lambda each: (-needs[each[0]].sum(), each[0]))
    for bundle in bundles:
        inner, size, alignment = _pack([sections[index] for index in bundle])
        start = gaps.take(needs[bundle[0]], size, alignment)
        offsets[bundle] = np.where(start == NO_OFFSET, NO_OFFSET, start + inner[:, None])
    return offsets


def _pack(sections: Sequence[Section]) -> tuple[Ints, int, int]:
    """Their offsets end to end, and the size and the alignment of the whole."""
    offsets, end = [], 0
    for section in sections:
        offsets.append(round_up(end, max(section.alignment, _WORD)))
        end = offsets[-1] + len(section.data)
    return ints(offsets), end, max(_WORD, *(section.alignment for section in sections))


class _Gaps:
    """The free offsets of each group."""

    def __init__(self, groups: int, room: int) -> None:
        self._group = np.arange(groups)
        self._start = np.zeros(groups, np.int64)
        self._stop = np.full(groups, room)

    def take(self, users: Flags, size: int, alignment: int) -> Ints:
        """An offset for each user: again and again, the lowest that serves the most of those left."""
        result = np.full(len(users), NO_OFFSET)
        while True:
            lowest, highest = round_up(self._start, alignment), self._stop - size
            gaps = np.flatnonzero((users & (result == NO_OFFSET))[self._group] & (lowest <= highest))
            if not len(gaps):
                return result
            candidates = np.sort(lowest[gaps])
            served = np.searchsorted(candidates, candidates, "right") - np.searchsorted(
                np.sort(highest[gaps]), candidates
            )
            offset = int(candidates[served.argmax()])
            gaps = gaps[(lowest[gaps] <= offset) & (offset <= highest[gaps])]
            result[self._group[gaps]] = offset
            self._carve(gaps, offset, offset + size)

    def _carve(self, gaps: Ints, start: int, stop: int) -> None:
        before = gaps[self._start[gaps] + 2 * _WORD < start]
        self._group = join([self._group, self._group[before]])
        self._stop = join([self._stop, np.full(len(before), start)])
        self._start = join([self._start, self._start[before]])
        self._start[gaps] = stop
