"""Cut variables into blocks of memory, and decide which rows a vertex uses in place.

Any other row gets a temporary, which is filled before its compute set and emptied after it.

What a vertex sees does not depend on the mapping. Its fields with the very same view are the same memory,
unless a constraint parts them. Any other input has the values from before the compute set.
"""

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import (
    Flags,
    Ints,
    changes,
    distinct,
    greatest,
    join,
    least,
    number_distinct,
    reach_before,
    round_up,
    segment_of,
    starts_of,
)
from ipusim.graph.flat import NONE
from ipusim.lowering.homes import Homes
from ipusim.lowering.liveness import Liveness
from ipusim.lowering.options import LayoutOptions
from ipusim.lowering.requests import OVERREAD, Requests, Separations
from ipusim.lowering.wiring import WORD, Wiring

USUAL_ALIGNMENT = 8
_MOST_KEPT_WHOLE = 32 << 10


class Blocks:
    """The blocks of variables, in the order of their positions, and then the temporaries."""

    def __init__(
        self, wiring: Wiring, homes: Homes, liveness: Liveness, options: LayoutOptions, copied: Ints
    ) -> None:
        """The rows in `copied` get a temporary of their own, whatever else is true of them."""
        self._wiring = wiring
        self._homes = homes
        self._tight = options.tight_alignment
        self._keeps_whole = options.keeps_variables_whole
        stretches, view, needs = homes.stretches, wiring.row_view, wiring.needs
        is_copied = np.zeros(len(view), np.bool_)
        is_copied[copied] = True
        rows = np.flatnonzero(stretches.is_whole[view] & ~is_copied)
        rows = rows[homes.part_tile[stretches.part[view[rows]]] == wiring.tile[wiring.row_vertex[rows]]]
        position = stretches.start[view[rows]]
        self.start = self._cut(rows, stretches.part[view[rows]], position)
        self.part = segment_of(homes.part_start, self.start)
        self.variable_blocks = len(self.start)
        self.size = np.diff(self.start, append=homes.end)

        self.row_block, self.row_offset = np.zeros((2, len(view)), np.int64)
        self.row_block[rows] = segment_of(self.start, position)
        self.row_offset[rows] = position - self.start[self.row_block[rows]]
        self.in_place = np.zeros(len(view), np.bool_)
        self.in_place[rows] = self.row_offset[rows] % needs.alignment[wiring.row_field[rows]] == 0
        self._alias = self._find_aliases()
        self._part_constrained_rows()
        self._join_aliases()
        self.lead = self._leads(np.flatnonzero(self.in_place), len(self.start))
        self._part_writers()
        self._join_aliases()
        self.temporary_rows = self._add_temporaries(is_copied)  # One row for each temporary.
        self._index_elements()
        self.requests = self._requests(liveness)

    def _cut(self, rows: Ints, part: Ints, start: Ints) -> Ints:
        """A part stays whole if that suits all its rows. Otherwise it is cut wherever no row goes across."""
        wiring, homes, needs = self._wiring, self._homes, self._wiring.needs
        field = wiring.row_field[rows]
        wanted = np.maximum(needs.alignment, np.where(needs.is_written, WORD, 1))[field]
        awkward = needs.is_special[field] | ((start - homes.part_start[part]) % wanted != 0)
        if self._keeps_whole:  # A large one might not fit where its fields must lie.
            awkward &= np.diff(homes.part_start, append=homes.end)[part] > _MOST_KEPT_WHOLE
        awkward |= self._tight
        chosen = np.flatnonzero(np.bincount(part[awkward], minlength=len(homes.part_start))[part])
        chosen = chosen[np.argsort(start[chosen], kind="stable")]
        start, stop = start[chosen], start[chosen] + wiring.row_bytes[rows[chosen]]
        reach = reach_before(stop)
        cuts = join([start[start >= reach], reach[start >= reach], [stop.max(initial=-1)]])
        return distinct(join([homes.part_start, cuts[(cuts > 0) & (cuts < homes.end)]]))

    def _constrained_pairs(self) -> list[tuple[Ints, Ints]]:
        """For each constraint, the rows of its two fields: an input first, if there is one."""
        wiring, pairs = self._wiring, []
        for number, vertex in enumerate(wiring.classes.vertices):
            for rule in vertex.constraints:
                fields = [wiring.classes.field_number(number, name) for name in (rule.second, rule.first)]
                first, second = sorted(fields, key=lambda field: bool(wiring.needs.is_written[field]))
                pairs.append((wiring.rows_by_field[first], wiring.rows_by_field[second]))
        return pairs

    def _find_aliases(self) -> Ints:
        """For each row, the written row of its vertex that is the same memory, or `NONE`."""
        wiring, views = self._wiring, len(self._wiring.graph.views)
        is_written = wiring.needs.is_written[wiring.row_field]
        alias = np.where(is_written, np.arange(len(is_written)), NONE)
        is_target = np.bincount(wiring.row_view[is_written], minlength=views) > 0
        may_alias = is_target[wiring.row_view] & (wiring.row_bytes > 0)

        def keys(rows: Ints) -> Ints:
            return wiring.row_vertex[rows] * views + wiring.row_view[rows]

        for moved, kept in self._constrained_pairs():
            may_alias[moved] &= ~np.isin(keys(moved), keys(kept))
        rows = np.flatnonzero(may_alias)
        firsts, group = number_distinct(keys(rows))
        alias[rows] = greatest(group, alias[rows], len(firsts), NONE)[group]
        return alias

    def _join_aliases(self) -> None:
        """Rows that are the same memory are all in place, or none is."""
        rows = np.flatnonzero(self._alias != NONE)
        self.in_place[self._alias[rows[~self.in_place[rows]]]] = False
        self.in_place[rows] = self.in_place[self._alias[rows]]

    def _part_constrained_rows(self) -> None:
        """Two rows of one block cannot lie apart, so one is copied."""

        def keys(rows: Ints) -> Ints:
            return self._wiring.row_vertex[rows] * len(self.start) + self.row_block[rows]

        for moved, kept in self._constrained_pairs():
            self.in_place[moved] &= ~np.isin(keys(moved), keys(kept[self.in_place[kept]]))

    def _leads(self, rows: Ints, count: int) -> Ints:
        """Bytes left empty before each block, so that it has its declared alignment and no more."""
        if not self._tight:
            return np.zeros(count, np.int64)
        lead = greatest(
            self.row_block[rows], self._wiring.needs.alignment[self._wiring.row_field[rows]], count
        )
        lead[: len(self.part)][self._homes.part_is_placed[self.part]] = 0
        return lead

    def _part_writers(self) -> None:
        """Copy a row that shares a word with another vertex's output, or a byte with its own vertex's."""
        wiring = self._wiring
        rows = np.flatnonzero(self.in_place)
        room = round_up(self.size + self.lead, WORD)
        start = (starts_of(room) + self.lead)[self.row_block[rows]] + self.row_offset[rows]
        start += wiring.compute_set[wiring.row_vertex[rows]] * room.sum()
        order = np.argsort(start, kind="stable")
        rows, start = rows[order], start[order]
        stop = start + wiring.row_bytes[rows]
        vertex = wiring.row_vertex[rows]

        writers = np.flatnonzero(self._alias[rows] == rows)
        before = reach_before(stop[writers])
        sharing = start[writers] < round_up(before, WORD)
        self.in_place[rows[writers[sharing]]] = False
        writers = writers[~sharing]
        if not len(writers):
            return
        readers = np.flatnonzero(self._alias[rows] == NONE)
        first = np.searchsorted(stop[writers], start[readers], "right")
        self.in_place[rows[readers[first < np.searchsorted(start[writers], stop[readers])]]] = False

        first = np.searchsorted(round_up(stop[writers], WORD), start[readers], "right")
        last = np.searchsorted(start[writers] // WORD * WORD, stop[readers]) - 1
        readers, first, last = (column[first <= last] for column in (readers, first, last))
        turn = np.cumsum(changes(vertex[writers]))
        foreign = (turn[first] != turn[last]) | (vertex[writers[first]] != vertex[readers])
        self.in_place[rows[readers[foreign]]] = False

    def _add_temporaries(self, alone: Flags) -> Ints:
        """Vertices on one tile that read the same view share its temporary. They ascend by compute set."""
        wiring = self._wiring
        rows = np.flatnonzero(~self.in_place)
        vertex, field, alias = wiring.row_vertex[rows], wiring.row_field[rows], self._alias[rows]
        # A written row shares only with its aliases, and one that cares where it lies only with its field.
        sharers = np.where(wiring.needs.is_special[field], -2 - field, NONE)
        sharers = np.where(alias != NONE, alias, np.where(alone[rows], rows, sharers))
        launch = wiring.compute_set[vertex] * wiring.graph.target.num_tiles + wiring.tile[vertex]
        firsts, temporary = number_distinct(launch, wiring.row_view[rows], sharers)
        self.row_block[rows] = self.variable_blocks + temporary
        self.row_offset[rows] = 0
        self.size = join([self.size, wiring.row_bytes[rows[firsts]]])
        self.lead = join([self.lead, self._leads(rows, len(self.size))[self.variable_blocks :]])
        self.temporary_is_read, self.temporary_is_written = (
            np.bincount(temporary[has[field]], minlength=len(firsts)) > 0
            for has in (wiring.needs.is_read, wiring.needs.is_written)
        )
        return rows[firsts]

    def _index_elements(self) -> None:
        """Cut the elements into segments that each lie end to end in one block."""
        homes = self._homes
        self.edges = distinct(join([homes.edges, homes.element_at(self.start)]))
        home = segment_of(homes.edges, self.edges)
        self.item = homes.item[home]
        ends = np.minimum(
            np.append(self.edges[1:], np.iinfo(np.int64).max), (homes.edges + homes.length)[home]
        )
        self.length = ends[: len(self.edges)] - self.edges
        position = homes.position[home] + (self.edges - homes.edges[home]) * self.item
        self.segment_block = segment_of(self.start, position)
        self.segment_offset = position - self.start[self.segment_block]

    def _lifetimes(self, liveness: Liveness) -> Ints:
        cuts = liveness.accesses.cells.edges[1:]
        segment = segment_of(self.edges, cuts)
        inside = (cuts > self.edges[segment]) & (cuts < (self.edges + self.length)[segment])
        block = join([self.segment_block, self.segment_block[segment[inside]]])
        variables = liveness.of_blocks(block, join([self.edges, cuts[inside]]), self.variable_blocks)
        compute_set = self._wiring.compute_set[self._wiring.row_vertex[self.temporary_rows]]
        return join([variables, liveness.of_compute_set[compute_set]])

    def _requests(self, liveness: Liveness) -> Requests:
        wiring, homes, needs = self._wiring, self._homes, self._wiring.needs
        count = len(self.size)
        extra = np.zeros(len(self.temporary_rows), np.int64)
        pinned = join([homes.part_is_placed[self.part], extra])
        usual = np.where(pinned | (self.size <= WORD), WORD, USUAL_ALIGNMENT)
        declared = greatest(self.row_block, needs.alignment[wiring.row_field], count)
        special = np.flatnonzero(needs.is_special[wiring.row_field])
        block, field = self.row_block[special], wiring.row_field[special]
        slack = np.where(pinned, 0, greatest(block, needs.is_constrained[field], count) * OVERREAD)
        low = join([homes.part_low[self.part], extra + memory.BASE])
        high = join([homes.part_high[self.part], extra + memory.END])
        return Requests(
            tile=join([homes.part_tile[self.part], wiring.tile[wiring.row_vertex[self.temporary_rows]]]),
            size=round_up(np.maximum(self.size + self.lead + slack, 1), WORD),
            alignment=np.maximum(np.maximum(usual, declared), 2 * self.lead),
            low=np.maximum(low, greatest(block, needs.low[field], count)),
            high=np.minimum(high, least(block, needs.high[field], count, memory.END)),
            lifetime=self._lifetimes(liveness),
            pinned=pinned,
        )

    def separations(self) -> Separations:
        wiring = self._wiring
        rules = max((len(vertex.constraints) for vertex in wiring.classes.vertices), default=0)
        blocks, sides, are_regions = [], [], []
        for vertex_class, vertex in enumerate(wiring.classes.vertices):
            for number, rule in enumerate(vertex.constraints):
                for side, name in enumerate((rule.first, rule.second)):
                    rows = wiring.rows_by_field[wiring.classes.field_number(vertex_class, name)]
                    blocks.append(self.row_block[rows])
                    sides.append((wiring.row_vertex[rows] * rules + number) * 2 + side)
                    are_regions.append(np.full(len(rows), int(rule.kind == "region")))
        return Separations(join(blocks), join(sides), join(are_regions))
