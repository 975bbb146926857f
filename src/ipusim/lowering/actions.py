"""The outline's operations as the actions of an executable, once everything has its address."""

import functools

import numpy as np

from ipusim.arrays import Ints, ints
from ipusim.executable import steps
from ipusim.executable.addresses import AddressMap
from ipusim.executable.pieces import Pieces
from ipusim.executable.steps import Step
from ipusim.executable.timing import Timing
from ipusim.graph.flat import Kind
from ipusim.lowering.control import Operation, Outline
from ipusim.lowering.layout import Layout
from ipusim.lowering.liveness import Liveness
from ipusim.lowering.transport.movements import Role, barrier_timing, decision_timing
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
        self._movements = layout.movements
        self._origins = layout.block_address - layout.blocks.lead
        self._barrier = functools.cache(lambda: barrier_timing(self._graph.target))
        self._decision = functools.cache(lambda: decision_timing(self._graph.target))
        self._first_part = first_part
        self.parts: list[Step] = []
        compute_sets = np.arange(len(self._graph.compute_sets) + 1)
        self._launch_edges = np.searchsorted(layout.launches.compute_set, compute_sets)

    def _pieces(self, view: int) -> Pieces:
        return self._addresses.pieces(self._graph.views.runs_of(ints([view]))[1])

    def step(self, number: int, operation: Operation) -> Step:
        graph, arguments = self._graph, operation.arguments
        timing = self._movements.timings.get((number, Role.WHOLE), Timing())
        label = _listed(operation.labels)
        match operation.kind:
            case Kind.EXECUTE:
                return self._execute(number, int(arguments[0]))
            case Kind.COPY:
                return self._copy(number, arguments[::2], arguments[1::2], operation.copies, label)
            case Kind.CROSS_COPY:
                if not (draft := self._movements.drafts.get((number, Role.WHOLE))):
                    return steps.Series(())
                name = label or f"copy {graph.name_of(arguments[0])} to another replica"
                routes, _ = draft.routes(graph.target, self._origins)
                return steps.CrossMove(name, timing, routes, tuple(arguments[2:].tolist()))
            case Kind.TRANSFER:
                stream, pieces = int(arguments[0]), self._pieces(arguments[1])
                name = label or f"stream {graph.streams[stream].name}"
                return steps.Transfer(name, timing, stream, pieces)
            case Kind.FETCH | Kind.STORE:
                return self._remote_copy(operation.kind, arguments, label, timing)
            case Kind.HOST_CALL:
                name = label or f"call {graph.host_functions[arguments[0]].name}"
                ends = graph.host_ends(operation.kind, arguments)
                inputs, outputs = (tuple(map(self._pieces, views)) for views in ends)
                return steps.HostCall(name, timing, int(arguments[0]), inputs, outputs)
            case Kind.ABORT:
                return steps.Abort(label)
            case Kind.SWITCH:
                name = f"branch on {graph.name_of(arguments[0])}"
                return steps.Decide(name, self._decision(), self._pieces(arguments[0]))
            case Kind.PRINT:
                title, dtype, shape, style = graph.programs.printouts[arguments[0]]
                return steps.Print(title, dtype, shape, self._pieces(arguments[1]), style)
            case Kind.UNDEFINE:
                return self._undefine(number, arguments)
        return steps.Barrier(label or "sync", self._barrier())

    def _remote_copy(self, kind: Kind, arguments: Ints, label: str, timing: Timing) -> Step:
        graph, number = self._graph, int(arguments[0])
        buffer, pieces = graph.remote_buffers[number], self._pieces(arguments[1])
        if not pieces.nbytes:
            return steps.Series(())
        rows, offsets = pieces.nbytes // buffer.row_bytes, Pieces.join(list(map(self._pieces, arguments[2:])))
        if kind is Kind.FETCH:
            return steps.Fetch(label or f"fetch from {buffer.name}", timing, number, pieces, rows, offsets)
        return steps.Store(label or f"store in {buffer.name}", timing, number, pieces, rows, offsets)

    def _move(self, name: str, step: int, role: Role, may_overlap: bool) -> Step:
        routes, echoes = self._movements.drafts[step, role].routes(self._graph.target, self._origins)
        return steps.Move(name, self._movements.timings[step, role], routes, echoes, may_overlap)

    def _copy(self, step: int, sources: Ints, destinations: Ints, copies: int, label: str) -> Step:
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
        return self._move(label or name, step, Role.WHOLE, may_overlap)

    def _undefine(self, step: int, views: Ints) -> Step:
        _, start, stop = self._graph.views.elements_of(views)
        _, _, runs = Runs(start, stop - start, np.ones_like(start)).split(self._liveness.accesses.cells.edges)
        return steps.Undefine(
            self._addresses.pieces(runs.take(self._liveness.holds_memory_after(step, runs.start)))
        )

    def _execute(self, step: int, compute_set: int) -> Step:
        layout, wiring = self._layout, self._layout.wiring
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
        names = {Role.INPUTS: "inputs", Role.OLD_OUTPUTS: "old outputs", Role.OUTPUTS: "outputs"}
        moves = {
            role: self._move(f"{noun} of {name}", step, role, may_overlap=False)
            for role, noun in names.items()
            if (step, role) in self._movements.drafts
        }
        if not moves:
            return compute
        after = [moves.pop(Role.OUTPUTS)] if Role.OUTPUTS in moves else []
        first = self._first_part + len(self.parts)
        self.parts += [*moves.values(), compute, *after]
        return steps.Series(tuple(range(first, self._first_part + len(self.parts))))
