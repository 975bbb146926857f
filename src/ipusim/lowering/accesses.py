"""Which elements each operation reads and writes, in the variables that may share memory.

Elements that all operations treat alike form one cell. A graph has few cells, however many elements it has,
so a set of them is an integer with a bit for each.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ipusim.arrays import Flags, Ints, changes, distinct, ints, join, number_distinct, scramble, union
from ipusim.graph.flat import HOST_KINDS, FlatGraph, Kind, Labelling
from ipusim.lowering.control import Outline
from ipusim.lowering.wiring import Wiring

UNTOUCHED = -1  # In place of a cell.


class Access(IntEnum):
    READ = 0
    WRITE = 1  # It ends the life of the old value.
    UPDATE = 2  # A write that may leave the old value.
    UNDEFINE = 3
    HOST = 4  # Between runs.


@dataclass(frozen=True, eq=False)
class Accesses:
    may_share: Flags  # For each variable.
    cells: Labelling  # The cell of each element.
    count: int
    by_step: dict[Access, defaultdict[int, int]]  # The cells. Those of the host count as step 0.

    def variables_reached(self, graph: FlatGraph) -> Flags:
        touched = self.cells.edges[self.cells.labels != UNTOUCHED]
        return np.bincount(graph.variables.holding(touched), minlength=len(graph.variables)) > 0


def find_accesses(graph: FlatGraph, outline: Outline, wiring: Wiring) -> Accesses:
    may_share = graph.variables.is_scoped | graph.reuse_memory
    key, start, stop = _intervals(graph, outline, wiring, may_share)

    # Along the elements, the sum of a random number for each access that covers them tells cells apart.
    order = np.argsort(join([start, stop]), kind="stable")
    edges = join([start, stop])[order]
    sums = np.cumsum(np.concatenate([scramble(key + 1), -scramble(key + 1)])[order]).view(np.int64)
    is_last = np.roll(changes(edges), -1)
    edges, sums = edges[is_last], sums[is_last]
    touched = np.flatnonzero(sums)
    firsts, numbers = number_distinct(sums[touched])
    # Cells are numbered by their first elements, so that an interval has a range of those that matter.
    samples = edges[touched[firsts]]
    cell = np.full(len(edges), UNTOUCHED)
    cell[touched] = np.argsort(np.argsort(samples))[numbers]
    samples.sort()

    low, high = np.searchsorted(samples, start), np.searchsorted(samples, stop)
    by_step: dict[Access, defaultdict[int, int]] = {access: defaultdict(int) for access in Access}
    for number, first, end in np.column_stack([key, low, high])[low < high].tolist():
        step, access = divmod(number, len(Access))
        by_step[Access(access)][step] |= (1 << end - first) - 1 << first
    return Accesses(
        may_share, Labelling(join([[-1], edges]), join([[UNTOUCHED], cell])), len(samples), by_step
    )


def _intervals(
    graph: FlatGraph, outline: Outline, wiring: Wiring, may_share: Flags
) -> tuple[Ints, Ints, Ints]:
    """As (step and access, start, stop). Those of one step and access neither overlap nor touch."""
    if not may_share.any():
        return ints(()), ints(()), ints(())
    views, span = graph.views, graph.variables.end
    shared_runs = np.append(0, np.cumsum(may_share[graph.variables.holding(views.runs.start)]))
    matters = np.diff(shared_runs[views.edges]) > 0
    key, view = _uses(graph, outline, wiring)
    key, view = np.divmod(distinct((key * len(views) + view)[matters[view]]), max(len(views), 1))
    owner, start, stop = views.elements_of(view)
    keys, starts, stops = [key[owner]], [start], [stop]
    for tensor in (*graph.host_writes, *graph.host_reads):
        _, start, stop = tensor.elements.intervals(np.zeros_like(tensor.elements.start))
        keys.append(np.full(len(start), Access.HOST))
        starts.append(start)
        stops.append(stop)
    key, start, stop = join(keys), join(starts), join(stops)
    kept = may_share[graph.variables.holding(start)]
    start, stop = union((key * span + start)[kept], (key * span + stop)[kept])
    key = start // span
    return key, start - key * span, stop - key * span


def _uses(graph: FlatGraph, outline: Outline, wiring: Wiring) -> tuple[Ints, Ints]:
    """As (step and access, view)."""
    needs = wiring.needs
    output = Access.WRITE if graph.reuse_memory else Access.UPDATE
    step_of_set = ints([outline.executions.get(number, 0) for number in range(len(graph.compute_sets))])
    row_step = step_of_set[wiring.compute_set][wiring.row_vertex]
    keys = [row_step * len(Access) + np.where(needs.is_read, Access.READ, output)[wiring.row_field]]
    views = [wiring.row_view]

    def use(step: int, access: Access, used: Ints) -> None:
        keys.append(np.full(len(used), step * len(Access) + access))
        views.append(used)

    for step, operation in outline.operations(*Kind):
        arguments = operation.arguments
        match operation.kind:
            case Kind.COPY:
                use(step, Access.READ, arguments[::2])
                use(step, Access.WRITE, arguments[1::2])
            case Kind.CROSS_COPY:
                use(step, Access.READ, arguments[:1])
                use(step, Access.WRITE, arguments[1:2])
            case kind if kind in HOST_KINDS:
                read, written = graph.host_ends(kind, arguments)
                use(step, Access.READ, read)
                use(step, Access.WRITE, written)
            case Kind.SWITCH:
                use(step, Access.READ, arguments)
            case Kind.UNDEFINE:
                use(step, Access.UNDEFINE, arguments)
    return join(keys), join(views)
