"""Programs as the control steps of an executable, around operations that have no addresses yet."""

import itertools
from dataclasses import dataclass

import numpy as np

from ipusim.arrays import Ints, join
from ipusim.executable.steps import Block, Control, Repeat, Series, Switch, While
from ipusim.graph.flat import FlatGraph, Kind
from ipusim.lowering.merging import independent_groups

NOTHING = 0  # The step that does nothing.


@dataclass(frozen=True, eq=False)
class Operation:
    """All that it reads and writes is in memory together. `arguments` are those of its kind of node.

    The kind `SWITCH` stands for reading a predicate or selector, and has only its view.
    """

    kind: Kind
    arguments: Ints
    copies: int = 1  # That were merged into it.
    labels: tuple[str, ...] = ()  # Those that its nodes have, each once.


@dataclass(frozen=True, eq=False)
class Outline:
    steps: list[Operation | Control]  # Each refers only to earlier ones.
    programs: tuple[int, ...]
    executions: dict[int, int]  # The step of each compute set that has vertices.

    def operations(self, *kinds: Kind) -> list[tuple[int, Operation]]:
        steps = enumerate(self.steps)
        return [
            (number, step) for number, step in steps if isinstance(step, Operation) and step.kind in kinds
        ]


def outline_programs(graph: FlatGraph) -> Outline:
    return _Outliner(graph).outline()


class _Outliner:
    def __init__(self, graph: FlatGraph) -> None:
        self._graph = graph
        self._steps: list[Operation | Control] = [Series(())]
        self._step_of_node: dict[int, int] = {}
        self._executions: dict[int, int] = {}
        self._has_vertices = np.bincount(graph.vertices.compute_set, minlength=len(graph.compute_sets)) > 0

    def outline(self) -> Outline:
        programs = tuple(map(self._step, self._graph.programs.roots))
        return Outline(self._steps, programs, self._executions)

    def _add(self, step: Operation | Control) -> int:
        self._steps.append(step)
        return len(self._steps) - 1

    def _step(self, node: int) -> int:
        if node not in self._step_of_node:
            self._step_of_node[node] = self._lower(node)
        return self._step_of_node[node]

    def _labels(self, *nodes: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(self._graph.programs.labels.get, nodes))))

    def _decision(self, view: Ints) -> int:
        return self._add(Operation(Kind.SWITCH, view))

    def _lower(self, node: int) -> int:
        kind, arguments = self._graph.programs.node(node)
        match kind:
            case Kind.SEQUENCE:
                return self._sequence(arguments.tolist())
            case Kind.EXECUTE:
                (compute_set,) = arguments.tolist()
                if self._has_vertices[compute_set] and compute_set not in self._executions:
                    self._executions[compute_set] = self._add(Operation(kind, arguments))
                return self._executions.get(compute_set, NOTHING)
            case Kind.REPEAT:
                count, body = int(arguments[0]), self._step(int(arguments[1]))
                return NOTHING if body == NOTHING else self._add(Repeat(count, body))
            case Kind.WHILE | Kind.UNTIL:
                prepare, body = map(self._step, arguments[::2].tolist())
                return self._add(While(prepare, self._decision(arguments[1:2]), body, kind is Kind.UNTIL))
            case Kind.SWITCH:
                default, *bodies = map(self._step, arguments[1::2].tolist())
                cases = dict(zip(arguments[2::2].astype(np.uint64).tolist(), bodies, strict=True))
                return self._add(Switch(self._decision(arguments[:1]), cases, default))
            case Kind.ABORT if len(arguments):
                abort = self._add(Operation(kind, arguments[:0], labels=self._labels(node)))
                return self._add(Switch(self._decision(arguments), {0: NOTHING}, abort))
            case Kind.BLOCK:
                name, body = self._graph.programs.labels.get(node, ""), self._step(int(arguments[0]))
                return self._add(Block(name, body)) if name and body != NOTHING else body
        return self._add(Operation(kind, arguments, labels=self._labels(node)))

    def _sequence(self, nodes: list[int]) -> int:
        programs, parts = self._graph.programs, []
        for are_copies, group in itertools.groupby(nodes, lambda node: programs.kind[node] == Kind.COPY):
            neighbours = list(group)
            if not are_copies:
                parts += [self._step(node) for node in neighbours]
                continue
            copies = [programs.node(node)[1] for node in neighbours]
            for merged in independent_groups(self._graph, copies):
                if len(merged) == 1:
                    parts.append(self._step(neighbours[merged.start]))
                else:
                    views = join(copies[merged.start : merged.stop])
                    labels = self._labels(*neighbours[merged.start : merged.stop])
                    parts.append(self._add(Operation(Kind.COPY, views, len(merged), labels)))
        parts = [part for part in parts if part != NOTHING]
        if len(parts) <= 1:
            return parts[0] if parts else NOTHING
        return self._add(Series(tuple(parts)))
