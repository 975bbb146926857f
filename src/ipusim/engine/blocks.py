"""Cut variables into blocks of memory, and decide which rows a vertex uses in place.

Any other row gets a temporary, which is filled before its compute set and emptied after it.
"""

from typing import NamedTuple

import numpy as np

from ipusim.arch import memory
from ipusim.engine.arrays import greatest, join, reach_before, round_up
from ipusim.engine.mapping import Mapping
from ipusim.engine.wiring import Wiring
from ipusim.graph.runs import Flags, Ints, changes, distinct, ints, segment_of, starts_of

WORD = 4  # The smallest store. Workers that write to one word would undo each other's work.
USUAL_ALIGNMENT = 8
OVERREAD = 32  # Kernels read past their data, which must not reach into an element that they must avoid.


class Requests(NamedTuple):
    """What the placer is asked for: one item for each block."""

    tile: Ints
    size: Ints
    alignment: Ints
    low: Ints
    high: Ints
    lifetime: Ints  # As in `Outline`.
    pinned: Ints  # 1 if the user chose `low` and `high`.


class Blocks:
    """The blocks of variables, in the order of their positions, and then the temporaries."""

    def __init__(self, wiring: Wiring, mapping: Mapping, tight: bool, copied: Flags) -> None:
        """Rows marked in `copied` get a temporary of their own, whatever else is true of them."""
        self._wiring, self._mapping, self._tight = wiring, mapping, tight
        whole, part, start = (column[wiring.row_view] for column in mapping.contiguous(wiring))
        rows = np.flatnonzero(whole & ~copied)
        rows = rows[mapping.part_tile[part[rows]] == wiring.row_tile[rows]]
        self.start = self._cut(rows, part[rows], start[rows])
        self.part = segment_of(mapping.part_start, self.start)
        self.variable_blocks = len(self.start)
        self.size = np.diff(self.start, append=mapping.end)

        self.row_block, self.row_offset = np.zeros((2, len(whole)), np.int64)
        self.row_block[rows] = segment_of(self.start, start[rows])
        self.row_offset[rows] = start[rows] - self.start[self.row_block[rows]]
        self.in_place = np.zeros(len(whole), np.bool_)
        self.in_place[rows] = self.row_offset[rows] % wiring.row_alignment[rows] == 0
        self._part_constrained_rows()
        self._lead = self._leads(np.flatnonzero(self.in_place), len(self.start))
        self._part_writers()
        self.temporary_rows = self._add_temporaries(copied)  # One row for each temporary.
        self.requests, self.lead = self._requests()

    def _cut(self, rows: Ints, part: Ints, start: Ints) -> Ints:
        """A part stays whole if that suits all its rows. Otherwise it is cut wherever no row goes across."""
        wiring, mapping = self._wiring, self._mapping
        wanted = np.maximum(wiring.row_alignment[rows], wiring.row_written[rows] * WORD)
        awkward = wiring.row_special[rows] | ((start - mapping.part_start[part]) % wanted != 0) | self._tight
        chosen = np.flatnonzero(greatest(part, awkward, len(mapping.part_start))[part])
        chosen = chosen[np.argsort(start[chosen], kind="stable")]
        start, stop = start[chosen], start[chosen] + wiring.row_bytes[rows[chosen]]
        reach = reach_before(stop)
        cuts = join([start[start >= reach], reach[start >= reach], [stop.max(initial=-1)]])
        return distinct(join([mapping.part_start, cuts[(cuts > 0) & (cuts < mapping.end)]]))

    def _part_constrained_rows(self) -> None:
        """Two rows of one block cannot lie apart, so one is copied: an input, if there is one."""
        wiring = self._wiring
        for vertex in wiring.classes:
            for rule in vertex.constraints:
                columns = (wiring.columns[vertex.name, name] for name in (rule.second, rule.first))
                moved, kept = (column.rows for column in sorted(columns, key=lambda column: column.written))
                mine, theirs = (
                    wiring.row_vertex[rows] * len(self.start) + self.row_block[rows] for rows in (moved, kept)
                )
                self.in_place[moved] &= ~np.isin(mine, theirs[self.in_place[kept]])

    def _leads(self, rows: Ints, count: int) -> Ints:
        """Bytes left empty before each block, so that it has its declared alignment and no more."""
        if not self._tight:
            return np.zeros(count, np.int64)
        lead = greatest(self.row_block[rows], self._wiring.row_alignment[rows], count)
        lead[: len(self.part)][self._mapping.part_placed[self.part]] = 0
        return lead

    def _part_writers(self) -> None:
        """Copy a row that shares a word with another vertex's output, so that launch order cannot matter."""
        wiring = self._wiring
        rows = np.flatnonzero(self.in_place)
        if len(wiring.instances) < 2 or not len(rows):
            return
        room = round_up(self.size + self._lead, WORD)
        block = self.row_block[rows]
        start = wiring.row_step[rows] * room.sum() + (starts_of(room) + self._lead)[block]
        start += self.row_offset[rows]
        order = np.argsort(start, kind="stable")
        rows, start = rows[order], start[order]
        stop = start + wiring.row_bytes[rows]
        written, vertex = wiring.row_written[rows], wiring.row_vertex[rows]

        writers = np.flatnonzero(written)
        before = reach_before(stop[writers])
        sharing = (start[writers] >= before) & (start[writers] < round_up(before, WORD))
        self.in_place[rows[writers[sharing]]] = False
        writers, readers = writers[~sharing], np.flatnonzero(~written)
        if not len(writers):
            return
        reach = np.maximum.accumulate(round_up(stop[writers], WORD))
        first = np.searchsorted(reach, start[readers], "right")
        last = np.searchsorted(start[writers] // WORD * WORD, stop[readers]) - 1
        readers, first, last = (column[first <= last] for column in (readers, first, last))
        turn = np.cumsum(changes(vertex[writers]))
        foreign = (turn[first] != turn[last]) | (vertex[writers[first]] != vertex[readers])
        self.in_place[rows[readers[foreign]]] = False

    def _add_temporaries(self, alone: Flags) -> Ints:
        """Vertices on one tile that read the same view share its temporary."""
        wiring = self._wiring
        rows = np.flatnonzero(~self.in_place)
        keys = (
            np.where(wiring.row_written[rows] | alone[rows], rows, -1),
            np.where(wiring.row_special[rows], wiring.row_column[rows], -1),
            wiring.row_view[rows],
            wiring.row_tile[rows],
            wiring.row_step[rows],
        )
        order = np.lexsort(keys)
        rows, fresh = rows[order], changes(*(key[order] for key in keys))
        self.row_block[rows] = self.variable_blocks + np.cumsum(fresh) - 1
        self.row_offset[rows] = 0
        self.size = join([self.size, wiring.row_bytes[rows[fresh]]])
        return rows[fresh]

    def _requests(self) -> tuple[Requests, Ints]:
        wiring, mapping, block = self._wiring, self._mapping, self.row_block
        count, temporaries = len(self.size), self.temporary_rows
        extra = np.zeros(len(temporaries), np.int64)
        lead = join([self._lead, self._leads(np.flatnonzero(~self.in_place), count)[len(self._lead) :]])
        pinned = join([mapping.part_placed[self.part], extra])
        usual = np.where(pinned | (self.size <= WORD), WORD, USUAL_ALIGNMENT)
        declared = greatest(block, wiring.row_alignment, count)
        slack = greatest(block, wiring.row_constrained, count) * (1 - pinned) * OVERREAD
        low = join([mapping.part_low[self.part], extra])
        high = join([mapping.part_high[self.part], extra + memory.END])
        return Requests(
            tile=join([mapping.part_tile[self.part], wiring.row_tile[temporaries]]),
            size=round_up(np.maximum(self.size + lead + slack, 1), WORD),
            alignment=np.maximum(np.maximum(usual, declared), 2 * lead),
            low=np.maximum(low, greatest(block, wiring.row_low, count)),
            high=np.minimum(high, -greatest(block, -wiring.row_high, count, -memory.END)),
            lifetime=join([mapping.part_lifetime[self.part], wiring.row_step[temporaries]]),
            pinned=pinned,
        ), lead

    def separations(self) -> Ints:
        """Rows (block, side, is region). The blocks of side 2k must lie apart from those of side 2k + 1."""
        wiring = self._wiring
        rules = max((len(vertex.constraints) for vertex in wiring.classes), default=0)
        parts = [ints(()).reshape(0, 3)]
        for vertex in wiring.classes:
            for number, rule in enumerate(vertex.constraints):
                for side, name in enumerate((rule.first, rule.second)):
                    rows = wiring.columns[vertex.name, name].rows
                    sides = (wiring.row_vertex[rows] * rules + number) * 2 + side
                    is_region = np.full(len(sides), rule.kind == "region")
                    parts.append(np.column_stack([self.row_block[rows], sides, is_region]))
        return np.concatenate(parts)
