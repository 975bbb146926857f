"""Operators across replicas. Each chip of a replica works with the same chip of the others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ipusim.arrays import Ints, starts_of
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor, concat
from ipusim.graph.program import Copy, Sequence
from ipusim.ops.arguments import BOOL, bits_of, check_call, describe
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.partition import divide_up
from ipusim.ops.rings import Lane, Operation, Rings, members_of

_OPERATIONS = {
    "sum": Operation.ADD,
    "mean": Operation.ADD,
    "square_sum": Operation.ADD,
    "product": Operation.MULTIPLY,
    "min": Operation.MINIMUM,
    "max": Operation.MAXIMUM,
    "all": Operation.MINIMUM,
    "any": Operation.MAXIMUM,
}
_SYNONYMS = {
    "add": "sum",
    "square_add": "square_sum",
    "prod": "product",
    "mul": "product",
    "logical_and": "all",
    "logical_or": "any",
}


class _Share(NamedTuple):
    """The elements of a vector that lie on one chip, and the tiles that may work on them."""

    spans: list[slice]
    tiles: Ints

    def of(self, tensor: Tensor) -> Tensor:
        """Along the last axis."""
        return concat([tensor[..., span] for span in self.spans], tensor.ndim - 1)


def all_reduce(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    op: str = "sum",
    group: Any = None,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """On every replica, the reduction of the `x` of all in its group."""
    members, op = _checked("all_reduce", graph, x, prog, group), _reduction("all_reduce", x, op)
    with drafting(graph, prog, name or "all_reduce", x, out=out) as draft:
        result = draft.result_like(x)
        if shares := list(_shares(draft, x.flatten())):
            rings = _reduced(draft, members, shares, x, op)
            rings.gather()
            for share, rows in zip(shares, rings.all_rows(), strict=True):
                part = share.of(_plain(result).flatten())
                draft.steps.add(Copy(rows.flatten()[: part.size], part))
        return result


def reduce_scatter(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    op: str = "sum",
    group: Any = None,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """Member i of a group of g gets part i of g of the flattened reduction, which is padded with zeros.

    With several chips to a replica, each chip's share of `x` is split and padded by itself.
    """
    members, op = _checked("reduce_scatter", graph, x, prog, group), _reduction("reduce_scatter", x, op)
    with drafting(graph, prog, name or "reduce_scatter", x, out=out) as draft:
        shares = list(_shares(draft, x.flatten()))
        own = concat(_reduced(draft, members, shares, x, op).own_rows()) if shares else _plain(x).flatten()
        result = draft.result_like(own.reinterpret(x.dtype))
        draft.steps.add(Copy(own, _plain(result)))
        return result


def all_gather(
    graph: Graph, x: Tensor, prog: Sequence, group: Any = None, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """The `x` of all in the group, along a new first axis."""
    members = _checked("all_gather", graph, x, prog, group)
    with drafting(graph, prog, name or "all_gather", x, out=out) as draft:
        return _rearranged(draft, members, x.broadcast_to(members.shape[1], *x.shape), is_swap=False)


def all_to_all(
    graph: Graph, x: Tensor, prog: Sequence, group: Any = None, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """Row j of member i's result is row i of member j's `x`."""
    members = _checked("all_to_all", graph, x, prog, group)
    if x.shape[:1] != members.shape[1:]:
        raise GraphError(
            f"all_to_all of {describe([x])}: it needs a row for each of a group's {members.shape[1]} replicas"
        )
    with drafting(graph, prog, name or "all_to_all", x, out=out) as draft:
        return _rearranged(draft, members, x, is_swap=True)


def _checked(operator: str, graph: Graph, x: Tensor, prog: Sequence, group: Any) -> Ints:
    check_call(operator, graph, prog, x)
    return members_of(operator, group, graph.replicas)


def _reduction(operator: str, x: Tensor, given: str) -> str:
    if (op := _SYNONYMS.get(str(given).lower(), str(given).lower())) not in _OPERATIONS:
        raise GraphError(f"{operator} has no operation {given!r}: use {', '.join(_OPERATIONS)}")
    kinds = {"all": "b", "any": "b", "min": "biuf", "max": "biuf", "mean": "f"}.get(op, "iuf")
    if x.dtype.kind not in kinds or x.dtype == np.float64:
        raise GraphError(f"{operator} of {describe([x])}: {given!r} does not take that type")
    return op


def _plain(tensor: Tensor) -> Tensor:
    return bits_of(tensor) if tensor.dtype == BOOL else tensor


def _shares(draft: OperatorDraft, vector: Tensor) -> Iterator[_Share]:
    if not vector.size:
        return
    graph, per_chip = draft.graph, draft.graph.target.tiles
    lengths, tiles = graph.tiles.of(vector)
    chips = np.maximum(graph.tile_numbers.own(tiles), 0) // per_chip
    firsts = np.flatnonzero(np.diff(chips, prepend=-1))
    edges = [*starts_of(lengths)[firsts].tolist(), vector.size]
    for chip in np.unique(chips).tolist():
        spans = [slice(*edges[each : each + 2]) for each in np.flatnonzero(chips[firsts] == chip)]
        usable = draft.tiles[draft.tiles // per_chip == chip]
        yield _Share(spans, usable if len(usable) else draft.tiles)


def _reduced(draft: OperatorDraft, members: Ints, shares: list[_Share], x: Tensor, op: str) -> Rings:
    size, lanes, x = members.shape[1], [], _plain(x)
    for share in shares:
        part = share.of(x.flatten())
        padding = draft.constant(0, x.dtype, "padding").broadcast_to(-part.size % size)
        lanes.append(Lane(concat([part, padding]).reshape(size, divide_up(part.size, size)), share.tiles))
    rings = Rings(draft, members, lanes)
    if op == "square_sum":
        rings.square()
    rings.reduce(_OPERATIONS[op])
    if op == "mean":
        rings.divide()
    return rings


def _rearranged(draft: OperatorDraft, members: Ints, x: Tensor, is_swap: bool) -> Tensor:
    result = draft.result_like(x)
    source, destination = (bits_of(each).reshape(len(x), x.size // len(x)) for each in (x, result))
    if shares := list(_shares(draft, source[0])):
        rings = Rings(draft, members, [Lane(share.of(source), share.tiles) for share in shares])
        rings.swap() if is_swap else rings.gather()
        draft.steps.add(map(Copy, rings.all_rows(), (share.of(destination) for share in shares)))
    return result
