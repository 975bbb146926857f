"""Which variables hold their memory throughout a graph that reuses memory, as far as can be known so far.

They are those that the host uses, those with initial values, and those read before anything has produced
them. Each part of the graph and of its programs is looked at once.
"""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ipusim.arrays import edges_of, ints, ramp
from ipusim.graph import Graph, Tensor, program
from ipusim.graph.tensor import Variable, variables_of

_CONNECTION = 4  # Numbers of the vertex log.


class LastingVariables:
    def __init__(self) -> None:
        self._produced: set[Variable] = set()
        self._found: list[Variable] = []
        # How much has been looked at.
        self._connections = 0
        self._initial_values = 0
        self._host_writes = 0
        self._host_reads = 0
        self._parts: dict[program.Program, int] = {}

    def newly_found(self, graph: Graph, prog: program.Sequence) -> list[Variable]:
        """Since the last call, perhaps with repeats. Copies are found in `prog`: a graph has none."""
        sources, destinations = self._newly_copied(prog)
        written, read = self._newly_connected(graph)
        self._produced.update(written, _variables_in(graph, destinations))
        self._read([*read, *_variables_in(graph, sources)])

        given = [tensor for tensor, _ in graph.initial_values[self._initial_values :]]
        given += _after(graph.host_writes, self._host_writes)
        given += _after(graph.host_reads, self._host_reads)
        self._initial_values = len(graph.initial_values)
        self._host_writes = len(graph.host_writes)
        self._host_reads = len(graph.host_reads)
        found = [*self._found, *_variables_in(graph, given)]
        self._found = []
        return found

    def note_operator(
        self, graph: Graph, prog: program.Sequence, read: Iterable[Variable], written: Iterable[Variable]
    ) -> None:
        """This spares a look at the vertices and copies that it has just added."""
        self._read(read)
        self._produced.update(written)
        self._connections = len(graph.vertex_log.connections)
        self._parts[prog] = len(prog.programs)

    def _read(self, variables: Iterable[Variable]) -> None:
        self._found += (variable for variable in variables if variable not in self._produced)

    def _newly_copied(self, prog: program.Program) -> tuple[list[object], list[object]]:
        """What copies and calls of the host read, and what they write."""
        sources: list[object] = []
        destinations: list[object] = []
        pending = [prog]
        for step in pending:
            if isinstance(step, program.CrossReplicaCopy):
                sources.append(step.source)
                destinations.append(step.destination)
            elif isinstance(step, program.Copy):
                sources += (step.source, step.offsets)
                destinations.append(step.destination)
            elif isinstance(step, program.Call) and (step.inputs or step.outputs):
                sources += step.inputs
                destinations += step.outputs
            elif parts := _parts_of(step):
                pending += parts[self._parts.get(step, 0) :]
                self._parts[step] = len(parts)
        return sources, destinations

    def _newly_connected(self, graph: Graph) -> tuple[list[Variable], list[Variable]]:
        """The variables of `Output` fields, and those of all others."""
        log = graph.vertex_log
        vertex, place, first, count = ints(log.connections[self._connections :]).reshape(-1, _CONNECTION).T
        self._connections = len(log.connections)
        if not len(vertex):
            return [], []
        fields = [field for each in log.class_list for field in each.fields.values()]
        field_edges = edges_of([len(each.fields) for each in log.class_list])
        field = field_edges[ints(log.vertex_class)[vertex]] + place
        is_member = np.array([each.layout == "INLINE" for each in fields])[field]
        is_output = np.array([each.direction == "output" for each in fields])[field]
        connection, row = ramp(np.where(is_member, 0, count))
        views, numbers = log.views.expand(first[connection] + row)
        written, read = (
            graph.variables.holding_any(views.runs_of(np.unique(numbers[chosen[connection]]))[1].start)
            for chosen in (is_output, ~is_output)
        )
        return written, read


def _after(declared: dict[str, Tensor], count: int) -> Iterator[Tensor]:
    return itertools.islice(reversed(declared.values()), len(declared) - count)


def _variables_in(graph: Graph, ends: Iterable[object]) -> Iterator[Variable]:
    """What is on the host has none, and a tensor of another graph is for the engine to refuse."""
    for end in ends:
        if isinstance(end, Tensor) and end.variables is graph.variables:
            yield from variables_of(end)


def _parts_of(step: program.Program) -> list[program.Program]:
    match step:
        case program.Sequence():
            return step.programs
        case program.Repeat(_, body) | program.Block(_, body) | program.Call(program.Function(body)):
            return [body]
        case program.Loop(prepare, _, body):
            return [prepare, body]
        case program.If(_, then, otherwise):
            return [then, otherwise] if otherwise else [then]
        case program.Switch(default=default, cases=cases):
            return [default, *cases.values()] if default else list(cases.values())
    return []
