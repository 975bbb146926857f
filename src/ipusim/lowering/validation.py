"""The rules for writes: none to a constant, and none to an element that the same step writes elsewhere."""

from typing import NamedTuple

import numpy as np

from ipusim.arrays import Ints, ints, join, reach_before, totals
from ipusim.errors import BadConnection
from ipusim.graph.flat import HOST_KINDS, FlatGraph, Kind
from ipusim.lowering.wiring import Wiring


class _Clash(NamedTuple):
    """Two writes of the same elements."""

    earlier: int
    later: int
    first: int
    last: int


def check_writes(graph: FlatGraph, wiring: Wiring) -> None:
    _check_copies(graph)
    _check_vertices(graph, wiring)


def _check_copies(graph: FlatGraph) -> None:
    nodes, destinations = [], []
    for node in np.flatnonzero(
        np.isin(graph.programs.kind, (Kind.COPY, Kind.CROSS_COPY, *HOST_KINDS))
    ).tolist():
        kind, arguments = graph.programs.node(node)
        nodes.append(node)
        copied = arguments[1::2] if kind is Kind.COPY else arguments[1:2]
        destinations.append(graph.host_ends(kind, arguments)[1] if kind in HOST_KINDS else copied)
    copy = np.repeat(np.arange(len(nodes)), ints(list(map(len, destinations))))
    views = join(destinations)
    write, start, stop = graph.views.elements_of(views)
    if constant := _first_constant(graph, write, start):
        raise _refusal(graph, nodes[copy[constant[0]]], f"the constant {constant[1]!r}")
    repeating = _repeating(graph, views, write, stop - start)
    clash = _first_clash(graph, copy[write], np.arange(len(write)), start, stop)
    if (bad := int(write[clash.later]) if clash else repeating) is not None:
        problem = "the destination holds an element more than once"
        raise _refusal(graph, nodes[copy[bad]], f"{graph.name_of(views[bad])!r}: {problem}")


def _refusal(graph: FlatGraph, node: int, destination: str) -> BadConnection:
    kind, arguments = graph.programs.node(node)
    match kind:
        case Kind.TRANSFER:
            source = graph.streams[arguments[0]].name
        case Kind.FETCH:
            source = graph.remote_buffers[arguments[0]].name
        case Kind.HOST_CALL:
            source = graph.host_functions[arguments[0]].name
        case _:
            source = graph.name_of(arguments[0])
    step = f" (in {label!r})" if (label := graph.programs.labels.get(node)) else ""
    return BadConnection(f"cannot copy {source!r} to {destination}{step}")


def _check_vertices(graph: FlatGraph, wiring: Wiring) -> None:
    rows = np.flatnonzero(wiring.needs.is_written[wiring.row_field])
    # Fields of one vertex that have the very same view are one write.
    keys = wiring.row_vertex[rows] * len(graph.views) + wiring.row_view[rows]
    rows = rows[np.unique(keys, return_index=True)[1]]
    views = wiring.row_view[rows]
    write, start, stop = graph.views.elements_of(views)
    if constant := _first_constant(graph, write, start):
        raise BadConnection(f"{wiring.describe(rows[constant[0]])} writes the constant {constant[1]!r}")
    repeating = _repeating(graph, views, write, stop - start)
    clash = _first_clash(graph, wiring.compute_set[wiring.row_vertex[rows]][write], write, start, stop)
    if clash and clash.earlier == clash.later:
        repeating = clash.later
    if repeating is not None:
        name = graph.name_of(views[repeating])
        raise BadConnection(f"{wiring.describe(rows[repeating])} writes an element of {name!r} twice")
    if clash:
        elements = " to ".join(map(graph.variables.element_name, dict.fromkeys([clash.first, clash.last])))
        earlier, later = wiring.describe(rows[clash.earlier]), wiring.describe(rows[clash.later])
        raise BadConnection(f"overlapping writes: {earlier} and {later} both write {elements}")


def _first_constant(graph: FlatGraph, write: Ints, start: Ints) -> tuple[int, str] | None:
    variable = graph.variables.holding(start)
    for index in np.flatnonzero(graph.variables.is_constant[variable])[:1]:
        return int(write[index]), graph.variables.names[variable[index]]
    return None


def _repeating(graph: FlatGraph, views: Ints, write: Ints, lengths: Ints) -> int | None:
    """A view that stays on one element for a while, as a broadcast does."""
    found = np.flatnonzero(totals(write, lengths, len(views)) < graph.views.size[views])
    return int(found[0]) if len(found) else None


def _first_clash(graph: FlatGraph, step: Ints, write: Ints, start: Ints, stop: Ints) -> _Clash | None:
    span = graph.variables.end
    order = np.argsort(start + step * span, kind="stable")
    start, stop = (start + step * span)[order], (stop + step * span)[order]
    for later in np.flatnonzero(start < reach_before(stop))[:1]:
        earlier = stop[:later].argmax()
        last = min(stop[later], stop[earlier]) - 1
        return _Clash(
            int(write[order[earlier]]), int(write[order[later]]), int(start[later] % span), int(last % span)
        )
    return None
