"""All that the programs move: the timing of each step, and the memory that its code and buffers take."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ipusim.arch import copy_vertex, memory, timing
from ipusim.arch.target import Target
from ipusim.arrays import Flags, Ints, distinct, join, round_up
from ipusim.executable.lifetimes import ALWAYS, NEVER
from ipusim.executable.memory_map import Use
from ipusim.executable.timing import Crossing, Exchange, HostTrip, OnTile, Phase, Timing
from ipusim.graph.flat import Kind
from ipusim.lowering.blocks import Blocks
from ipusim.lowering.control import Operation, Outline
from ipusim.lowering.liveness import Liveness
from ipusim.lowering.requests import FREE, Requests
from ipusim.lowering.transport import replicas
from ipusim.lowering.transport.moves import Draft, Mover
from ipusim.lowering.transport.plans import Plan, plan_moves
from ipusim.lowering.transport.traffic import WORD, Traffic
from ipusim.lowering.wiring import Wiring

_NAMED_TENSORS = 8
# A tile asks for each packet with a header of its own. Those from the host are the larger.
_HOST_ROW_BYTES, _HEADER_BYTES, _PACKET_BYTES = 32, 8, {True: 1024, False: 256}


class Role(Enum):
    """Of a move within its step."""

    WHOLE = auto()
    INPUTS = auto()
    OLD_OUTPUTS = auto()  # Not on the chip, hence free: what a vertex leaves unwritten keeps its value.
    OUTPUTS = auto()


class Overheads(NamedTuple):
    """Blocks of memory that hold none of the graph's data."""

    requests: Requests
    use: Ints

    def take(self, blocks: Flags) -> "Overheads":
        return Overheads(self.requests.take(blocks), self.use[blocks])


class _Script(NamedTuple):
    parts: list[Traffic | HostTrip]
    views: Ints
    receivers: Ints | None = None  # For a copy between replicas, each one's.


class Movements:
    def __init__(self, outline: Outline, wiring: Wiring, blocks: Blocks, liveness: Liveness) -> None:
        self._graph = graph = wiring.graph
        self._wiring, self._blocks, self._liveness = wiring, blocks, liveness
        self._mover = Mover(graph, blocks)
        self.drafts: dict[tuple[int, Role], Draft] = {}
        self.timings: dict[tuple[int, Role], Timing] = {}
        self._scripts: dict[tuple[int, Role], _Script] = {}
        self._row_bytes, self._job_bytes = np.zeros((2, graph.target.num_tiles), np.int64)
        self._buffers: dict[int, Ints] = {}  # By step.
        compute_set = wiring.compute_set[wiring.row_vertex[blocks.temporary_rows]]
        self._temporary_edges = np.searchsorted(compute_set, np.arange(len(graph.compute_sets) + 1))
        # Offsets in a block that is larger than a tile would reach into the next.
        if blocks.size[blocks.requests.lifetime != NEVER].max(initial=0) <= memory.SIZE:
            for number, step in enumerate(outline.steps):
                if isinstance(step, Operation):
                    self._draft(number, step)
            self._plan()

    def _draft(self, step: int, operation: Operation) -> None:
        kind, arguments = operation.kind, operation.arguments
        if kind is Kind.EXECUTE:
            self._draft_temporaries(step, int(arguments[0]))
        elif kind is Kind.COPY and len(arguments):
            self._add(step, Role.WHOLE, self._mover.between_views(arguments[::2], arguments[1::2]), arguments)
        elif kind is Kind.CROSS_COPY and self._graph.views.size[arguments[0]]:
            self.drafts[step, Role.WHOLE] = draft = self._mover.between_views(arguments[:1], arguments[1:2])
            traffic = replicas.to_twin(draft.traffic, self._graph.target)
            self._scripts[step, Role.WHOLE] = _Script([traffic], arguments[:2], arguments[2:])
        elif kind in (Kind.TRANSFER, Kind.FETCH, Kind.STORE, Kind.HOST_CALL):
            leaving, arriving = self._graph.host_ends(kind, arguments)
            waits = kind in (Kind.TRANSFER, Kind.HOST_CALL)
            parts = [*self._trip(step, leaving, False, waits), *self._trip(step, arriving, True, waits)]
            if kind is Kind.HOST_CALL and not parts:
                parts.append(HostTrip(np.zeros(1, np.int64), np.zeros(1, np.int64), waits))
            self._scripts[step, Role.WHOLE] = _Script(parts, arguments[1:])

    def _add(self, step: int, role: Role, draft: Draft, views: Ints) -> None:
        self.drafts[step, role] = draft
        is_free = role is Role.OLD_OUTPUTS or not len(draft.destination_block)
        self._scripts[step, role] = _Script([] if is_free else [draft.traffic], views)

    def _draft_temporaries(self, step: int, compute_set: int) -> None:
        blocks = self._blocks
        temporaries = np.arange(*self._temporary_edges[compute_set : compute_set + 2])
        temporaries = temporaries[blocks.size[blocks.variable_blocks + temporaries] > 0]
        is_read = blocks.temporary_is_read[temporaries]
        for role, is_chosen, move in (
            (Role.INPUTS, is_read, self._mover.to_temporaries),
            (Role.OLD_OUTPUTS, ~is_read, self._mover.to_temporaries),
            (Role.OUTPUTS, blocks.temporary_is_written[temporaries], self._mover.from_temporaries),
        ):
            if len(chosen := temporaries[is_chosen]):
                views = self._wiring.row_view[blocks.temporary_rows[chosen]]
                self._add(step, role, move(views, blocks.variable_blocks + chosen), views)

    def _trip(self, step: int, views: Ints, is_arriving: bool, waits: bool) -> list[Traffic | HostTrip]:
        landings = [self._mover.landing(view, is_arriving) for view in views.tolist()]
        sizes = sum((each.sizes for each in landings), np.zeros_like(self._row_bytes))
        if not len(tiles := np.flatnonzero(sizes)):
            return []
        self._row_bytes[tiles] += _HOST_ROW_BYTES + _HEADER_BYTES * (
            sizes[tiles] // _PACKET_BYTES[is_arriving]
        )
        moves = [each.traffic for each in landings if each.traffic]
        for each in landings:
            if each.traffic:
                self._need_buffers(step, each.sizes)
        trip = HostTrip(tiles, sizes[tiles], waits)
        return [trip, *moves] if is_arriving else [*moves, trip]

    def _need_buffers(self, step: int, sizes: Ints) -> None:
        self._buffers[step] = self._buffers.get(step, 0) + sizes

    def _plans(self, are_across: bool) -> Iterator[Plan]:
        """For the moves between replicas, or for the others."""
        target = self._graph.target
        moves = [
            (part, script.receivers)
            for script in self._scripts.values()
            for part in script.parts
            if isinstance(part, Traffic) and (script.receivers is not None) == are_across
        ]
        counted = set()
        plans = plan_moves([each for each, _ in moves], replicas.with_twin(target) if are_across else target)
        for (traffic, receivers), planned in zip(moves, plans, strict=True):
            plan = planned if receivers is None else replicas.folded(planned, traffic, target, receivers)
            if id(planned) not in counted:  # Equal exchanges share their rows, as base registers let them.
                counted.add(id(planned))
                self._row_bytes += plan.row_bytes
            yield plan

    def _plan(self) -> None:
        within, across = self._plans(are_across=False), self._plans(are_across=True)
        for (step, role), (parts, views, receivers) in self._scripts.items():
            phases: list[Phase] = []
            is_estimated, nbytes = False, 0
            for part in parts:
                if isinstance(part, HostTrip):
                    phases.append(part)
                    is_estimated, nbytes = True, nbytes + int(part.sizes.sum())
                    continue
                plan = next(within if receivers is None else across)
                phases += plan.phases
                is_estimated |= plan.is_estimated
                nbytes += part.total(part.runs.nbytes) if len(parts) == 1 else 0
                self._job_bytes += plan.job_bytes
                if plan.buffer_bytes.any():
                    self._need_buffers(step, plan.buffer_bytes)
            self.timings[step, role] = Timing(tuple(phases), is_estimated, nbytes, self._names(views))

    def _names(self, views: Ints) -> tuple[str, ...]:
        variables = self._graph.variables
        first = self._graph.views.runs.start[
            self._graph.views.edges[views[self._graph.views.size[views] > 0]]
        ]
        chosen = distinct(variables.holding(first))[: 8 * _NAMED_TENSORS].tolist()
        return tuple(dict.fromkeys(variables.names[each] for each in chosen))[:_NAMED_TENSORS]

    def overheads(self) -> Overheads:
        def wanted() -> Iterator[tuple[Use, Ints, int, int]]:
            yield Use.EXCHANGE_CODE, self._row_bytes, ALWAYS, memory.INTERLEAVED_BASE
            yield (
                Use.COPY_VERTICES,
                self._job_bytes + copy_vertex.CODE_BYTES * (self._job_bytes > 0),
                ALWAYS,
                memory.END,
            )
            for step, sizes in self._buffers.items():
                yield Use.EXCHANGE_BUFFER, sizes, self._liveness.of_step(step), memory.END

        parts, uses = [], []
        for use, sizes, lifetime, high in wanted():
            tiles = np.flatnonzero(sizes)
            zero = np.zeros_like(tiles)
            size = round_up(sizes[tiles], WORD)
            parts.append(
                Requests(
                    tiles,
                    size,
                    zero + 2 * WORD,
                    zero + memory.BASE,
                    zero + high,
                    zero + lifetime,
                    zero + FREE,
                )
            )
            uses.append(zero + use)
        return Overheads(Requests.join(*parts), join(uses))


def _everywhere(target: Target, cycles: int, link_bytes: int) -> tuple[Exchange]:
    tiles = np.arange(target.num_tiles)
    waiting = tiles if link_bytes else tiles[:0]
    crossing = Crossing(waiting, link_bytes, target.ipus // 2, target.ipus) if target.ipus > 1 else None
    return (Exchange(tiles, np.full(len(tiles), cycles), crossing),)


def barrier_timing(target: Target) -> Timing:
    return Timing(_everywhere(target, 0, 0), is_estimated=target.ipus > 1)


def decision_timing(target: Target) -> Timing:
    """Every tile must learn a predicate before it can branch on it."""
    branch = timing.RESULT_LATENCY + timing.TAKEN_BRANCH
    if target.num_tiles == 1:
        return Timing((OnTile(np.zeros(1, np.int64), np.full(1, branch)),))
    phases = _everywhere(target, timing.ROW_CALL + timing.USUAL_LATENCY + branch, WORD)
    return Timing(phases, is_estimated=True, nbytes=WORD * target.num_tiles)
