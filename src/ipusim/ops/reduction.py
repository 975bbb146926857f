"""Sums, maxima and minima over axes."""

import itertools
import math
from collections.abc import Iterable

from ipusim.arch.target import WORKERS
from ipusim.errors import GraphError, suggestion
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.ops.arguments import (
    FLOAT,
    HALF,
    INT,
    NUMBERS,
    axes_of,
    bits_of,
    check_call,
    check_types,
    describe,
)
from ipusim.ops.builder import Builder, Place, around, building, in_storage_order
from ipusim.ops.elementwise import fill_everywhere
from ipusim.ops.partition import Shape, divide_up

_OPERATIONS = {"sum": "Add", "max": "Maximum", "min": "Minimum"}
_COLUMNS = 4  # What `SumRows` takes at a time.
# Bounds on the elements that one worker combines: fewer are not worth a step, and more need much memory.
_SHORTEST_PART, _LONGEST_PART = 32, 1024
_LEAST_INPUTS = 256  # Elements that are worth a tile.


def reduce(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    operation: str = "sum",
    axes: int | Iterable[int] | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The "sum", "max" or "min" over `axes`, by default all. Halves are summed as floats."""
    check_call("reduce", graph, prog, x)
    check_types("reduce", NUMBERS, x)
    if not isinstance(operation, str) or operation not in _OPERATIONS:
        raise GraphError(f"reduce has no operation {operation!r}{suggestion(str(operation), _OPERATIONS)}")
    gone = axes_of("reduce", x, range(x.ndim) if axes is None else axes)
    nothing = any(x.shape[axis] == 0 for axis in gone)
    if nothing and operation != "sum":
        raise GraphError(f"reduce of {describe([x])}: an empty axis has no {operation}")

    order, back = in_storage_order(x)
    with building(graph, prog, "reduce", x) as builder:
        result = builder.variable(x.dtype, tuple(1 if axis in gone else x.shape[axis] for axis in order))
        if not x.size:
            fill_everywhere(builder, result, 0)
        else:
            # Neighbours in storage that all stay, or all go, count as one axis.
            groups = itertools.groupby((axis for axis in order if x.shape[axis] > 1), gone.__contains__)
            merged = [(goes, math.prod(x.shape[axis] for axis in group)) for goes, group in groups]
            view, out = x.transpose(order).reshape([1] + [length for _, length in merged]), result
            if x.dtype == INT and operation == "sum":
                view, out = bits_of(view), bits_of(out)
            pending = [axis for axis, (goes, _) in enumerate(merged, 1) if goes] or [0]
            _reduce_axes(builder, _OPERATIONS[operation], view, pending, out)
        result = result.transpose(back)
        return result if keepdims else result.squeeze(gone)


def _reduce_axes(builder: Builder, operation: str, view: Tensor, pending: list[int], result: Tensor) -> None:
    """In stages, each of which shortens the longest pending axis."""
    while pending:
        axis = max(pending, key=view.shape.__getitem__)
        source = around(view, axis)
        planes, length, columns = source.shape
        wanted = len(builder.tiles) * WORKERS * min(columns, _COLUMNS) // (planes * columns)
        parts = max(1, min(wanted, length // _SHORTEST_PART), divide_up(length, _LONGEST_PART))
        part_length = divide_up(length, parts)
        shape = (*view.shape[:axis], divide_up(length, part_length), *view.shape[axis + 1 :])
        if shape[axis] == 1:
            pending = [other for other in pending if other != axis]
        if pending:
            view = builder.variable(FLOAT if view.dtype == HALF else view.dtype, shape, "partials")
        else:
            view = result.reshape(shape)
        _stage(builder, operation, source, around(view, axis), part_length)


def _stage(builder: Builder, operation: str, source: Tensor, out: Tensor, part_length: int) -> None:
    def footprint(box: Shape) -> int:
        return math.prod(box) * (part_length * source.dtype.itemsize + out.dtype.itemsize)

    least = divide_up(_LEAST_INPUTS, part_length)
    for place, (planes, parts, columns) in builder.spread("", out.shape, (1, 1, _COLUMNS), least, footprint):
        rows = slice(parts.start * part_length, parts.stop * part_length)
        block = source[planes, rows, columns]
        add_reduction(builder, place, operation, block, block.shape, out[planes, parts, columns], part_length)


def add_reduction(
    builder: Builder,
    place: Place,
    operation: str,
    source: Tensor,
    shape: Shape,
    out: Tensor,
    part_length: int,
) -> None:
    """One vertex, which sees `source` as `shape`, [planes][rows][columns], and combines runs of its rows."""
    planes, length, columns = shape
    parts = divide_up(length, part_length)
    builder.graph.set_tile_mapping(out, place.tile)
    fields = {"in": source, "out": out, "length": length}
    flops = (source.size - out.size) * (out.dtype.kind == "f")
    narrows = out.dtype.kind == "f" and out.dtype.itemsize <= source.dtype.itemsize
    if operation == "Add" and narrows and planes == parts == 1 and columns % _COLUMNS == 0:
        builder.vertex(place, "SumRows", [source.dtype, out.dtype], fields, flops)
    else:
        fields.update(columns=columns, parts=parts, partLength=part_length)
        builder.vertex(place, "Reduce", [operation, source.dtype, out.dtype], fields, flops)
