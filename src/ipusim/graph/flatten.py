"""From a `Graph` and its programs to a `FlatGraph`. Later changes to them do not reach it."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ipusim.arrays import Bytes, Ints, edges_of, group_by, ints, join, ramp
from ipusim.declarations import HostFunction, HostTensor, RemoteBuffer, Stream, VariableTable, VertexClasses
from ipusim.errors import BadConnection, BadMapping, BadProgram, GraphWarning
from ipusim.graph import program as programs
from ipusim.graph.compute import ComputeSet, VertexInstance
from ipusim.graph.flat import NONE, FlatGraph, Kind, Printout, Programs, Vertices
from ipusim.graph.graph import Graph
from ipusim.graph.painting import paint
from ipusim.graph.program import Program
from ipusim.graph.tensor import Tensor, Variable
from ipusim.graph.view_log import ViewLog
from ipusim.values import as_bytes

MAX_NESTING = 200
_MOST_PASSES = 2**63 - 1
_LISTED = 3
_NOUNS = {Stream: "stream", RemoteBuffer: "remote buffer", HostFunction: "host function"}
_NO_BYTES: Bytes = np.zeros(0, np.uint8)


def flatten(graph: Graph, roots: Sequence[Program]) -> FlatGraph:
    graph = graph.get_top_level_graph()
    log = graph.vertex_log.views.copy()
    walk = _Walk(graph, log)
    entries = tuple(walk.root(root) for root in roots)
    compute_sets = list(walk.compute_sets)
    if roots:
        _warn_of_idle(graph, walk.compute_sets)
    vertices = _Vertices(graph, compute_sets)
    initial = ints([log.add(tensor) for tensor, _ in graph.initial_values])
    arguments, is_view = join(walk.arguments), join(walk.is_view).astype(np.bool_)

    views, numbers = log.expand(join([vertices.row_view, initial, arguments[is_view]]))
    row_view, initial, arguments[is_view] = np.split(
        numbers, np.cumsum([len(vertices.row_view), len(initial)])
    )
    return FlatGraph(
        target=graph.target,
        reuse_memory=graph.reuse_memory,
        variables=_variable_table(graph.variables),
        tiles=paint(graph.tiles.strokes(graph.variables)),
        places=paint(graph.places.strokes(graph.variables if graph.address_ranges else ())),
        address_ranges=tuple(graph.address_ranges),
        views=views,
        initial_views=initial,
        initial_bytes=np.concatenate([_NO_BYTES, *(as_bytes(values) for _, values in graph.initial_values)]),
        compute_sets=tuple(compute_set.name for compute_set in compute_sets),
        vertices=vertices.flat(row_view),
        programs=Programs(
            ints(walk.kinds),
            edges_of(list(map(len, walk.arguments))),
            arguments,
            entries,
            tuple(walk.printouts),
            walk.labels,
        ),
        streams=tuple(graph.streams.values()),
        host_writes=tuple(host_tensor(name, tensor) for name, tensor in graph.host_writes.items()),
        host_reads=tuple(host_tensor(name, tensor) for name, tensor in graph.host_reads.items()),
        remote_buffers=tuple(graph.remote_buffers.values()),
        host_functions=tuple(graph.host_functions.values()),
        replicas=graph.replicas,
        replica_indices=tuple(each.base for each in graph.replica_indices),
    )


def host_tensor(name: str, tensor: Tensor) -> HostTensor:
    order = tensor.storage_order()
    return HostTensor(name, tensor.dtype, tensor.shape, tuple(order), tensor.transpose(order).runs())


def _variable_table(variables: Sequence[Variable]) -> VariableTable:
    return VariableTable(
        names=[str(each.name) for each in variables],
        shapes=[each.shape for each in variables],
        base=ints([each.base for each in variables]),
        size=ints([each.size for each in variables]),
        item=ints([each.dtype.itemsize for each in variables]),
        is_constant=np.array([each.constant for each in variables], np.bool_),
        is_scoped=np.array([each.scope is not None for each in variables], np.bool_),
    )


def _warn_of_idle(graph: Graph, run: dict[ComputeSet, int]) -> None:
    if idle := [repr(each.name) for each in graph.compute_sets if each.numbers and each not in run]:
        more = f" and {len(idle) - _LISTED} more" if len(idle) > _LISTED else ""
        message = f"no program runs the compute set {', '.join(idle[:_LISTED])}{more}: add program.Execute"
        warnings.warn(message, GraphWarning, stacklevel=5)


class _Walk:
    """Gives each program a node, after those of its parts. Views are numbered as in the log."""

    def __init__(self, graph: Graph, log: ViewLog) -> None:
        self._graph = graph
        self._log = log
        self.kinds: list[Kind] = []
        self.arguments: list[Any] = []
        self.is_view: list[Any] = []  # For each argument.
        self.printouts: list[Printout] = []
        self.compute_sets: dict[ComputeSet, int] = {}  # Numbered in the order of their first use.
        self.labels: dict[int, str] = {}
        self._declared: dict[object, int] = {
            each: number
            for of_one_kind in (graph.streams, graph.remote_buffers, graph.host_functions)
            for number, each in enumerate(of_one_kind.values())
        }
        self._nodes: dict[Program, int] = {}
        self._heights: dict[Program, int] = {}
        self._open: list[int] = [0]  # For each program that is being visited, the height of its parts so far.
        self._scoped: defaultdict[object, list[Variable]] = defaultdict(list)
        for variable in graph.variables:
            if variable.scope is not None:
                self._scoped[variable.scope].append(variable)

    def root(self, root: Program) -> int:
        if not isinstance(root, Program):
            hint = "; wrap it in Execute" if isinstance(root, ComputeSet) else ""
            raise BadProgram(f"an Engine takes a program or a list of programs, not {root!r}{hint}")
        return self._visit(root)

    def _add(self, kind: Kind, arguments: Any = (), views: Any = (), label: str = "") -> int:
        """`views` indexes the arguments that are views."""
        is_view = np.zeros(len(arguments), np.bool_)
        is_view[views if isinstance(views, slice) else list(views)] = True
        if label:
            self.labels[len(self.kinds)] = str(label)
        self.kinds.append(kind)
        self.arguments.append(ints(arguments))
        self.is_view.append(is_view)
        return len(self.kinds) - 1

    def _view(self, tensor: Tensor) -> int:
        self._graph.check(tensor)
        return self._log.add(tensor)

    def _visit(self, program: Program | None) -> int:
        if program is None:
            return self._add(Kind.SEQUENCE)
        if len(self._open) - 1 + self._heights.get(program, 0) > MAX_NESTING:
            raise BadProgram(f"a program contains itself, or is nested more than {MAX_NESTING} deep")
        if program not in self._nodes:
            self._open.append(0)
            node = self._node(program)
            if scratch := self._scoped.get(program):
                views = [self._log.add(self._graph.variables.whole(variable)) for variable in scratch]
                node = self._add(Kind.SEQUENCE, [self._add(Kind.UNDEFINE, views, slice(None)), node])
            self._nodes[program] = node
            self._heights[program] = self._open.pop()
        self._open[-1] = max(self._open[-1], self._heights[program] + 1)
        return self._nodes[program]

    def _node(self, program: Program) -> int:
        match program:
            case programs.Sequence():
                return self._add(Kind.SEQUENCE, list(map(self._visit, program.programs)))
            case programs.Execute(compute_set):
                if compute_set.log is not self._graph.vertex_log:
                    raise BadProgram(f"{compute_set!r} belongs to another graph")
                return self._add(
                    Kind.EXECUTE, [self.compute_sets.setdefault(compute_set, len(self.compute_sets))]
                )
            case programs.Copy(Tensor() as source, Tensor() as destination, _, name):
                return self._copy(source, destination, name)
            case programs.Copy(Stream() as stream, Tensor() as tensor, _, name) | programs.Copy(
                Tensor() as tensor, Stream() as stream, _, name
            ):
                return self._with_host(Kind.TRANSFER, stream, [tensor], name)
            case programs.Copy(RemoteBuffer() as buffer, Tensor() as tensor, offsets, name):
                return self._with_host(Kind.FETCH, buffer, [tensor, offsets], name)
            case programs.Copy(Tensor() as tensor, RemoteBuffer() as buffer, offsets, name):
                return self._with_host(Kind.STORE, buffer, [tensor, offsets], name)
            case programs.CrossReplicaCopy(source, destination, _, name):
                receivers = program.receivers_among(self._graph.replicas)
                views = [self._view(source), self._view(destination)]
                return self._add(Kind.CROSS_COPY, [*views, *receivers], [0, 1], name)
            case programs.Copies(pairs):
                ends = [
                    np.column_stack([self._log.add_windows(end) for end in pair]).ravel() for pair in pairs
                ]
                return self._add(Kind.COPY, join(ends), slice(None))
            case programs.Repeat(count, body):
                return self._add(Kind.REPEAT, [min(int(count), _MOST_PASSES), self._visit(body)])
            case programs.Loop(prepare, predicate, body):
                kind = Kind.UNTIL if isinstance(program, programs.RepeatWhileFalse) else Kind.WHILE
                return self._add(kind, [self._visit(prepare), self._view(predicate), self._visit(body)], [1])
            case programs.If(predicate, then, otherwise):
                return self._add(
                    Kind.SWITCH, [self._view(predicate), self._visit(then), 0, self._visit(otherwise)], [0]
                )
            case programs.Switch():
                return self._switch(program)
            case programs.Call(programs.Function(body)):
                return self._add(Kind.SEQUENCE, [self._visit(body)])
            case programs.Call(HostFunction() as function, inputs, outputs):
                return self._with_host(Kind.HOST_CALL, function, [*inputs, *outputs])
            case programs.Block(name, body):
                return self._add(Kind.BLOCK, [self._visit(body)], label=name)
            case programs.Abort(message):
                return self._add(Kind.ABORT, label=message)
            case programs.AbortOnCondition(predicate, message):
                return self._add(Kind.ABORT, [self._view(predicate)], [0], message)
            case programs.Sync():
                return self._add(Kind.SYNC)
            case programs.PrintTensor(title, tensor):
                self.printouts.append(Printout(str(title), tensor.dtype, tensor.shape))
                return self._add(Kind.PRINT, [len(self.printouts) - 1, self._view(tensor)], [1])
            case programs.WriteUndef(tensor):
                return self._add(Kind.UNDEFINE, [self._view(tensor.transpose(tensor.storage_order()))], [0])
        return self._add(Kind.SEQUENCE)

    def _with_host(
        self,
        kind: Kind,
        end: Stream | RemoteBuffer | HostFunction,
        tensors: list[Tensor | None],
        label: str = "",
    ) -> int:
        if end not in self._declared:
            raise BadProgram(f"{_NOUNS[type(end)]} {end.name!r} belongs to another graph")
        views = [self._view(tensor) for tensor in tensors if tensor is not None]
        return self._add(kind, [self._declared[end], *views], slice(1, None), label)

    def _copy(self, source: Tensor, destination: Tensor, label: str) -> int:
        if source.ndim > 1 and source.shape == destination.shape:  # Any order will do, so take the quickest.
            order = destination.storage_order()
            source, destination = source.transpose(order), destination.transpose(order)
        return self._add(Kind.COPY, [self._view(source), self._view(destination)], slice(None), label)

    def _switch(self, switch: programs.Switch) -> int:
        dtype = switch.selector.dtype
        bits = 8 * dtype.itemsize
        lowest = -(1 << bits - 1) if dtype.kind == "i" else 0
        cases = []
        for value, case in switch.cases.items():
            if lowest <= value < lowest + (1 << bits):  # Any other case can never run.
                cases += [int(np.uint64(value % (1 << bits)).view(np.int64)), self._visit(case)]
        return self._add(Kind.SWITCH, [self._view(switch.selector), self._visit(switch.default), *cases], [0])


class _Vertices:
    """The vertices of some compute sets, and the latest connection of each of their fields."""

    def __init__(self, graph: Graph, compute_sets: list[ComputeSet]) -> None:
        log = graph.vertex_log
        self._compute_sets = compute_sets
        numbers = join([np.array(each.numbers, np.int64) for each in compute_sets])
        self._compute_set, self._index = ramp(ints([len(each.numbers) for each in compute_sets]))
        self._tile = np.array(log.tile, np.int64)[numbers]
        if (self._tile == NONE).any():
            instance = self._instance(int(np.argmax(self._tile == NONE)))
            raise BadMapping(f"{instance!r} is on no tile: pass tile=, or use set_tile_mapping")
        logged_class = np.array(log.vertex_class, np.int64)[numbers]
        is_used = np.bincount(logged_class, minlength=len(log.class_list)) > 0
        self._class = (np.cumsum(is_used) - 1)[logged_class]
        self._classes = VertexClasses(
            tuple(log.class_list[number].vertex for number in np.flatnonzero(is_used))
        )

        # One slot for each field of each vertex.
        field_counts = np.diff(self._classes.field_edges)[self._class]
        vertex, place = ramp(field_counts)
        field = self._classes.field_edges[self._class[vertex]] + place
        first_slot = np.full(len(log), NONE)
        first_slot[numbers] = edges_of(field_counts)[:-1]
        first, count = self._latest(
            np.array(log.connections, np.int64).reshape(-1, 4), first_slot, len(vertex)
        )
        if (count == NONE).any():
            missing = np.argmax(count == NONE)
            name = self._classes.fields[field[missing]].name
            raise BadConnection(
                f"field {name!r} of {self._instance(int(vertex[missing]))!r} is not connected"
            )

        is_member = np.array([each.layout == "INLINE" for each in self._classes.fields], np.bool_)[field]
        slot, row = ramp(np.where(is_member, 0, count))
        self._row_vertex, self._row_field = vertex[slot], field[slot]
        self.row_view = first[slot] + row
        self._members = _gather_members(
            log.member_bytes, field[is_member], first[is_member], count[is_member]
        )

    def _instance(self, vertex: int) -> VertexInstance:
        return VertexInstance(self._compute_sets[self._compute_set[vertex]], int(self._index[vertex]))

    @staticmethod
    def _latest(connections: Ints, first_slot: Ints, slots: int) -> tuple[Ints, Ints]:
        """The stretch that each slot is connected to. Its count is `NONE` if there is none."""
        vertex, place, first, count = connections.T
        wanted = np.flatnonzero(first_slot[vertex] != NONE)
        latest = np.full(slots, NONE)
        np.maximum.at(latest, first_slot[vertex[wanted]] + place[wanted], wanted)
        return np.append(first, 0)[latest], np.append(count, NONE)[latest]

    def flat(self, row_view: Ints) -> Vertices:
        return Vertices(
            classes=self._classes,
            vertex_class=self._class,
            compute_set=self._compute_set,
            tile=self._tile,
            row_vertex=self._row_vertex,
            row_field=self._row_field,
            row_view=row_view,
            members=self._members,
        )


def _gather_members(logged: bytearray, field: Ints, first: Ints, size: Ints) -> dict[int, Bytes]:
    data = np.frombuffer(bytes(logged), np.uint8)
    members = {}
    for number, slots in enumerate(group_by(field, int(field.max(initial=-1)) + 1)):
        if len(slots):
            values = np.lib.stride_tricks.sliding_window_view(data, int(size[slots[0]]))
            members[number] = values[first[slots]].ravel()
    return members
