"""Sums, means, maxima and minima over axes."""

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
    DType,
    axes_of,
    bits_of,
    check_call,
    check_types,
    describe,
)
from ipusim.ops.axes import around, in_storage_order
from ipusim.ops.boxes import Boxes, Crops
from ipusim.ops.draft import Assignment, OperatorDraft, drafting
from ipusim.ops.filling import fill_with_zeros
from ipusim.ops.fusion import add_map
from ipusim.ops.partition import divide_up

_OPERATIONS = {"sum": "Add", "mean": "Add", "max": "Maximum", "min": "Minimum"}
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
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """The "sum", "mean", "max" or "min" over `axes`, by default all. Halves are summed as floats."""
    check_call("reduce", graph, prog, x)
    check_types("reduce", NUMBERS, x)
    if not isinstance(operation, str) or operation not in _OPERATIONS:
        raise GraphError(f"reduce has no operation {operation!r}{suggestion(str(operation), _OPERATIONS)}")
    gone = axes_of("reduce", x, range(x.ndim) if axes is None else axes)
    if any(x.shape[axis] == 0 for axis in gone) and operation in ("max", "min"):
        raise GraphError(f"reduce of {describe([x])}: an empty axis has no {operation}")
    with drafting(graph, prog, name or "reduce", x, out=out) as draft:
        result = add_reduce(draft, x, operation, gone)
        return draft.deliver(result if keepdims else result.squeeze(gone))


def add_reduce(draft: OperatorDraft, x: Tensor, operation: str, gone: tuple[int, ...]) -> Tensor:
    """The axes stay, with one element each."""
    if operation != "mean":
        return _combined(draft, x, operation, gone, x.dtype, None)
    if x.dtype.kind != "f":
        x = add_map(draft, lambda a: a.astype(FLOAT), [x], "floats")
    sums, count = _combined(draft, x, "sum", gone, FLOAT, "sums"), math.prod(x.shape[axis] for axis in gone)
    return add_map(draft, lambda total: (total / count).astype(x.dtype), [sums])


def _combined(
    draft: OperatorDraft, x: Tensor, operation: str, gone: tuple[int, ...], dtype: DType, role: str | None
) -> Tensor:
    order, back = in_storage_order(x)
    result = draft.variable(dtype, tuple(1 if axis in gone else x.shape[axis] for axis in order), role)
    if not x.size:
        fill_with_zeros(draft, result)
        return result.transpose(back)
    # Neighbours in storage that all stay, or all go, count as one axis.
    groups = itertools.groupby((axis for axis in order if x.shape[axis] > 1), gone.__contains__)
    merged = [(goes, math.prod(x.shape[axis] for axis in group)) for goes, group in groups]
    view, out = x.transpose(order).reshape([1] + [length for _, length in merged]), result
    if x.dtype == INT and operation == "sum":
        view, out = map(bits_of, (view, out))
    pending = [axis for axis, (goes, _) in enumerate(merged, 1) if goes] or [0]
    reduce_axes(draft, _OPERATIONS[operation], view, pending, out)
    return result.transpose(back)


def reduce_axes(
    draft: OperatorDraft, operation: str, view: Tensor, pending: list[int], result: Tensor
) -> None:
    """In stages, each of which shortens the longest pending axis."""
    while pending:
        axis = max(pending, key=view.shape.__getitem__)
        source = around(view, axis)
        part_length = part_length_of(draft, source)
        shape = (*view.shape[:axis], divide_up(source.shape[1], part_length), *view.shape[axis + 1 :])
        if shape[axis] == 1:
            pending = [other for other in pending if other != axis]
        if pending:
            view = draft.variable(FLOAT if view.dtype == HALF else view.dtype, shape, "partials")
        else:
            view = result.reshape(shape)
        out = around(view, axis)
        assignment, boxes, blocks = cut_stage(draft, source, out.shape, part_length, source.dtype.itemsize)
        add_reductions(
            draft, assignment, operation, blocks.of(source), blocks.lengths, boxes.of(out), part_length
        )


def part_length_of(draft: OperatorDraft, source: Tensor) -> int:
    """The rows of [planes][rows][columns] that a stage combines into one."""
    planes, length, columns = source.shape
    wanted = len(draft.tiles) * WORKERS * min(columns, _COLUMNS) // (planes * columns)
    return divide_up(length, max(1, min(wanted, length // _SHORTEST_PART), divide_up(length, _LONGEST_PART)))


def cut_stage(
    draft: OperatorDraft, source: Tensor, shape: Shape, part_length: int, item: int
) -> tuple[Assignment, Boxes, Boxes]:
    """Boxes of a stage's output, and the source's blocks behind them. `item` is an input's bytes."""

    def footprint(box: Shape) -> int:
        return math.prod(box) * (part_length * item + FLOAT.itemsize)

    least = divide_up(_LEAST_INPUTS, part_length)
    assignment, boxes = draft.spread("", shape, (1, 1, _COLUMNS), least, footprint)
    return assignment, boxes, boxes.axes(0).by(boxes.scaled(1, part_length, source.shape[1]), boxes.axes(2))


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
