"""Sums, maxima and minima over axes."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.arrays import Ints
from ipusim.errors import GraphError, suggestion
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import Shape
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
from ipusim.ops.axes import around, in_storage_order
from ipusim.ops.boxes import Crops
from ipusim.ops.draft import Assignment, OperatorDraft, drafting
from ipusim.ops.filling import fill_with_zeros
from ipusim.ops.partition import divide_up

_OPERATIONS = {"sum": "Add", "max": "Maximum", "min": "Minimum"}
_COLUMNS = 4  # What `SumRows` takes at a time.
# Bounds on the elements that one worker combines: fewer are not worth a step, and more need much memory.
_SHORTEST_PART = 32
_LONGEST_PART = 1024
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
    with drafting(graph, prog, "reduce", x) as draft:
        result = draft.variable(x.dtype, tuple(1 if axis in gone else x.shape[axis] for axis in order))
        if not x.size:
            fill_with_zeros(draft, result)
        else:
            # Neighbours in storage that all stay, or all go, count as one axis.
            groups = itertools.groupby((axis for axis in order if x.shape[axis] > 1), gone.__contains__)
            merged = [(goes, math.prod(x.shape[axis] for axis in group)) for goes, group in groups]
            view = x.transpose(order).reshape([1] + [length for _, length in merged])
            out = result
            if x.dtype == INT and operation == "sum":
                view, out = map(bits_of, (view, out))
            pending = [axis for axis, (goes, _) in enumerate(merged, 1) if goes] or [0]
            _reduce_axes(draft, _OPERATIONS[operation], view, pending, out)
        result = result.transpose(back)
        return result if keepdims else result.squeeze(gone)


def _reduce_axes(
    draft: OperatorDraft, operation: str, view: Tensor, pending: list[int], result: Tensor
) -> None:
    """In stages, each of which shortens the longest pending axis."""
    while pending:
        axis = max(pending, key=view.shape.__getitem__)
        source = around(view, axis)
        planes, length, columns = source.shape
        wanted = len(draft.tiles) * WORKERS * min(columns, _COLUMNS) // (planes * columns)
        parts = max(1, min(wanted, length // _SHORTEST_PART), divide_up(length, _LONGEST_PART))
        part_length = divide_up(length, parts)
        shape = (*view.shape[:axis], divide_up(length, part_length), *view.shape[axis + 1 :])
        if shape[axis] == 1:
            pending = [other for other in pending if other != axis]
        if pending:
            view = draft.variable(FLOAT if view.dtype == HALF else view.dtype, shape, "partials")
        else:
            view = result.reshape(shape)
        _stage(draft, operation, source, around(view, axis), part_length)


def _stage(draft: OperatorDraft, operation: str, source: Tensor, out: Tensor, part_length: int) -> None:
    def footprint(box: Shape) -> int:
        return math.prod(box) * (part_length * source.dtype.itemsize + out.dtype.itemsize)

    least = divide_up(_LEAST_INPUTS, part_length)
    assignment, boxes = draft.spread("", out.shape, (1, 1, _COLUMNS), least, footprint)
    blocks = boxes.axes(0).by(boxes.scaled(1, part_length, source.shape[1]), boxes.axes(2))
    add_reductions(
        draft, assignment, operation, blocks.of(source), blocks.lengths, boxes.of(out), part_length
    )


def add_reductions(
    draft: OperatorDraft,
    assignment: Assignment,
    operation: str,
    sources: Crops,
    shapes: Ints,
    outs: Crops,
    part_length: int,
) -> None:
    """Vertex i sees its source as `shapes[i]`, [planes][rows][columns], and combines runs of its rows.

    It keeps its output on its tile.
    """
    planes, length, columns = shapes.T
    parts = -(-length // part_length)
    source_type = sources.tensor.dtype
    out_type = outs.tensor.dtype
    draft.map(outs, assignment.tile)
    fields = {"in": sources, "out": outs, "length": length}
    is_one_sum = np.zeros(len(shapes), np.bool_)
    if operation == "Add" and out_type.kind == "f" and out_type.itemsize <= source_type.itemsize:
        is_one_sum = (planes == 1) & (parts == 1) & (columns % _COLUMNS == 0)
    flops = sources.sizes - outs.sizes if out_type.kind == "f" else None
    draft.add_vertices(assignment, "SumRows", [source_type, out_type], fields, is_one_sum, flops)
    fields.update(columns=columns, parts=parts, partLength=part_length)
    draft.add_vertices(assignment, "Reduce", [operation, source_type, out_type], fields, ~is_one_sum, flops)
