"""The outline's operations as the actions of an executable, once everything has its address."""

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arrays import Flags, Ints, ints
from ipusim.executable import steps
from ipusim.executable.addresses import AddressMap
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Cost, Step
from ipusim.graph.flat import Kind
from ipusim.lowering import costs
from ipusim.lowering.control import Operation, Outline
from ipusim.lowering.copies import Mover, free_of_charge
from ipusim.lowering.layout import Layout
from ipusim.lowering.liveness import Liveness
from ipusim.runs import Runs

_LISTED = 3  # Labels, in the name of copies that share a step.


def plan_steps(
    outline: Outline, layout: Layout, liveness: Liveness, addresses: AddressMap
) -> tuple[Step, ...]:
    """The outline's steps keep their numbers. The parts of an `Execute` follow them."""
    planner = _Planner(layout, liveness, addresses, len(outline.steps))
    planned = [
        planner.step(number, step) if isinstance(step, Operation) else step
        for number, step in enumerate(outline.steps)
    ]
    return *planned, *planner.parts


def _listed(labels: tuple[str, ...]) -> str:
    more = f" and {len(labels) - _LISTED} more" if len(labels) > _LISTED else ""
    return ", ".join(labels[:_LISTED]) + more


class _Planner:
    def __init__(self, layout: Layout, liveness: Liveness, addresses: AddressMap, first_part: int) -> None:
        self._layout = layout
        self._liveness = liveness
        self._addresses = addresses
        self._graph = layout.wiring.graph
        self._mover = Mover(self._graph, addresses, layout.blocks.segment_block)
        self._first_part = first_part
        self.parts: list[Step] = []
        wiring, compute_sets = layout.wiring, np.arange(len(self._graph.compute_sets) + 1)
        self._launch_edges = np.searchsorted(layout.launches.compute_set, compute_sets)
        self._temporary_edges = np.searchsorted(
            wiring.compute_set[wiring.row_vertex[layout.blocks.temporary_rows]], compute_sets
        )

    def _pieces(self, view: int) -> Pieces:
        return self._addresses.pieces(self._graph.views.runs_of(ints([view]))[1])

    def step(self, number: int, operation: Operation) -> Step:
        graph, target, arguments = self._graph, self._graph.target, operation.arguments
        label = _listed(operation.labels)
        match operation.kind:
            case Kind.EXECUTE:
                return self._execute(int(arguments[0]))
            case Kind.COPY:
                return self._copy(arguments[::2], arguments[1::2], operation.copies, label)
            case Kind.TRANSFER:
                stream, pieces = int(arguments[0]), self._pieces(arguments[1])
                name = label or f"stream {graph.streams[stream].name}"
                return steps.Transfer(name, costs.stream_cost(target, pieces), stream, pieces)
            case Kind.FETCH | Kind.STORE:
                return self._remote_copy(operation.kind, arguments, label)
            case Kind.HOST_CALL:
                name = label or f"call {graph.host_functions[arguments[0]].name}"
                ends = graph.host_ends(operation.kind, arguments)
                inputs, outputs = (tuple(map(self._pieces, views)) for views in ends)
                cost = costs.host_cost(target, inputs, outputs)
                return steps.HostCall(name, cost, int(arguments[0]), inputs, outputs)
            case Kind.ABORT:
                return steps.Abort(label)
            case Kind.SWITCH:
                name = f"branch on {graph.name_of(arguments[0])}"
                return steps.Decide(name, costs.decision_cost(target), self._pieces(arguments[0]))
            case Kind.PRINT:
                title, dtype, shape, style = graph.programs.printouts[arguments[0]]
                return steps.Print(title, dtype, shape, self._pieces(arguments[1]), style)
            case Kind.UNDEFINE:
                return self._undefine(number, arguments)
        return steps.Barrier(label or "sync", Cost(sync=costs.barrier(target)))

    def _remote_copy(self, kind: Kind, arguments: Ints, label: str) -> Step:
        graph, number = self._graph, int(arguments[0])
        buffer, pieces = graph.remote_buffers[number], self._pieces(arguments[1])
        if not pieces.nbytes:
            return steps.Series(())
        rows, offsets = pieces.nbytes // buffer.row_bytes, Pieces.join(list(map(self._pieces, arguments[2:])))
        if kind is Kind.FETCH:
            cost = costs.host_cost(graph.target, [offsets], [pieces])
            return steps.Fetch(label or f"fetch from {buffer.name}", cost, number, pieces, rows, offsets)
        cost = costs.host_cost(graph.target, [offsets, pieces])
        return steps.Store(label or f"store in {buffer.name}", cost, number, pieces, rows, offsets)

    def _copy(self, sources: Ints, destinations: Ints, copies: int, label: str) -> Step:
        graph = self._graph
        if not len(sources):
            return steps.Series(())
        name = f"copy {graph.name_of(sources[0])} to {graph.name_of(destinations[0])}"
        if copies > 1:
            name += f" and {copies - 1} more"
        may_overlap = False
        if len(sources) == 1:  # Several copies in one step are independent.
            read, written = (
                graph.variables.holding(graph.views.runs_of(end)[1].start) for end in (sources, destinations)
            )
            may_overlap = bool(np.isin(read, written).any())
        return self._mover.between_views(label or name, sources, destinations, may_overlap)

    def _undefine(self, step: int, views: Ints) -> Step:
        _, start, stop = self._graph.views.elements_of(views)
        _, _, runs = Runs(start, stop - start, np.ones_like(start)).split(self._liveness.accesses.cells.edges)
        return steps.Undefine(
            self._addresses.pieces(runs.take(self._liveness.holds_memory_after(step, runs.start)))
        )

    def _execute(self, compute_set: int) -> Step:
        layout, wiring, blocks = self._layout, self._layout.wiring, self._layout.blocks
        name = self._graph.compute_sets[compute_set]
        launches = slice(*self._launch_edges[compute_set : compute_set + 2])
        compute = steps.Compute(
            name=name,
            vertices=range(*wiring.vertex_edges[compute_set : compute_set + 2]),
            tiles=layout.launches.tile[launches],
            launches=layout.launch_address[launches],
            launch_sizes=layout.launches.size[launches],
            lifetime=int(self._liveness.of_compute_set[compute_set]),
        )
        temporaries = np.arange(*self._temporary_edges[compute_set : compute_set + 2])
        temporaries = temporaries[blocks.size[blocks.variable_blocks + temporaries] > 0]
        if not len(temporaries):
            return compute
        block = blocks.variable_blocks + temporaries
        views = wiring.row_view[blocks.temporary_rows[temporaries]]
        addresses = blocks.requests.tile[block] * TILE_STRIDE + layout.block_address[block]
        is_read, is_written = blocks.temporary_is_read[temporaries], blocks.temporary_is_written[temporaries]

        def chosen(which: Flags) -> tuple[Ints, Ints]:
            return views[which], addresses[which]

        first = self._first_part + len(self.parts)
        if is_read.any():
            self.parts.append(self._mover.to_temporaries(f"inputs of {name}", *chosen(is_read)))
        if not is_read.all():
            # Not on the chip, hence free: what a vertex leaves unwritten keeps its value, copied or not.
            self.parts.append(
                free_of_charge(self._mover.to_temporaries(f"old outputs of {name}", *chosen(~is_read)))
            )
        self.parts.append(compute)
        if is_written.any():
            self.parts.append(self._mover.from_temporaries(f"outputs of {name}", *chosen(is_written)))
        return steps.Series(tuple(range(first, self._first_part + len(self.parts))))
