"""Rows by their indices, and the indices of maxima."""

import math
from typing import Any

import numpy as np

from ipusim.arrays import starts_of
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.ops.arguments import (
    FLOAT,
    HALF,
    INT,
    NUMBERS,
    UNSIGNED,
    axes_of,
    bits_of,
    check_call,
    check_types,
    check_width,
    describe,
)
from ipusim.ops.axes import around
from ipusim.ops.boxes import Boxes
from ipusim.ops.chunks import whole_rows
from ipusim.ops.draft import Assignment, OperatorDraft, drafting
from ipusim.ops.partition import divide_up
from ipusim.ops.reduction import cut_stage, part_length_of, reduce_axes


def take(
    graph: Graph, table: Tensor, indices: Tensor, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """`table[indices]`, for an `int32` or `uint32` tensor of any shape. Indices wrap round."""
    check_call("take", graph, prog, table, indices)
    check_width("take", table)
    if indices.dtype not in (INT, UNSIGNED) or not table.ndim or (indices.size and not len(table)):
        raise GraphError(f"take of {describe([table, indices])}: it needs rows, and int32 or uint32 indices")
    with drafting(graph, prog, name or "take", table, indices, out=out) as draft:
        result = draft.variable(table.dtype, indices.shape + table.shape[1:])
        if result.size:
            _take(
                draft,
                bits_of(table).reshape(len(table), -1),
                indices.flatten(),
                bits_of(result).reshape(indices.size, -1),
            )
        return draft.deliver(result)


def _take(draft: OperatorDraft, table: Tensor, indices: Tensor, result: Tensor) -> None:
    """Each block of the table gives a candidate for the result, with zeros for the rows that it lacks."""
    assignment, blocks, boxes = _plan_take(draft, table, len(indices))
    count = int(blocks.max()) + 1
    candidates = (
        result[None] if count == 1 else draft.variable(table.dtype, (count, *result.shape), "candidates")
    )
    outs = boxes.axes(1, 2).in_rows(candidates, blocks)
    draft.map(outs, assignment.tile)
    fields = {
        "rows": boxes.axes(0, 2).of(table),
        "indices": boxes.axes(1).of(bits_of(indices)),
        "out": outs,
        "first": boxes.starts[:, 0],
        "count": boxes.lengths[:, 0],
        "columns": boxes.lengths[:, 2],
        "length": len(table),
        "isSigned": indices.dtype == INT,
    }
    draft.add_vertices(assignment, "TakeRows", [table.dtype], fields)
    if count > 1:
        reduce_axes(draft, "Maximum", candidates.reshape(1, count, -1), [1], result)


def _plan_take(draft: OperatorDraft, table: Tensor, wanted: int) -> tuple[Assignment, Any, Boxes]:
    """For each vertex: its block, and its box of rows, indices and columns."""
    (length, columns), item, tiles = table.shape, table.dtype.itemsize, len(draft.tiles)
    room = max(1, draft.step_bytes // 4)
    # A table stays where it is if its candidates are the smaller thing to move.
    if (
        (held := whole_rows(draft, table))
        and wanted * len(held[0]) <= length
        and wanted * columns * item <= room
    ):
        counts, homes = held
        rows = Boxes.between(starts_of(counts), np.cumsum(counts))
        assignment = Assignment.at_once(draft.step(""), homes)
        return assignment, np.arange(len(counts)), rows.by(Boxes.leading(len(counts), wanted, columns))
    grain = 8 // item
    wide = min(columns, grain * max(1, min(divide_up(columns, grain * tiles), room // (8 * 8))))
    spare = max(1, tiles // divide_up(columns, wide))
    tall = min(length, max(1, 3 * room // (wide * item)), max(wanted, divide_up(length, spare)))
    many = min(divide_up(wanted, max(1, spare // divide_up(length, tall))), max(1, room // (wide * item + 4)))
    draft.require((tall + many) * wide * item)
    boxes = Boxes.covering((length, wanted, columns), (tall, many, wide))
    return draft.deal("", len(boxes)), boxes.starts[:, 0] // tall, boxes


def argmax(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    axis: int | None = -1,
    keepdims: bool = False,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """As `int32`: where the first maximum, or the first NaN, is along `axis`. With None, in all of `x`."""
    check_call("argmax", graph, prog, x)
    check_types("argmax", NUMBERS, x)
    gone = tuple(range(x.ndim)) if axis is None else axes_of("argmax", x, [axis])
    values = x.reshape(1, x.size, 1) if axis is None else around(x, gone[0])
    if not values.shape[1]:
        raise GraphError(f"argmax of {describe([x])}: an empty axis has no maximum")
    with drafting(graph, prog, name or "argmax", x, out=out) as draft:
        result = draft.variable(
            INT, tuple(1 if each in gone else length for each, length in enumerate(x.shape))
        )
        places = None
        while x.size and (places is None or places.shape[1] > 1):
            values, places = _find_maxima(draft, values, places, result)
        return draft.deliver(result if keepdims else result.squeeze(gone))


def _find_maxima(
    draft: OperatorDraft, source: Tensor, earlier: Tensor | None, result: Tensor
) -> tuple[Tensor, Tensor]:
    part_length = part_length_of(draft, source)
    shape = (len(source), divide_up(source.shape[1], part_length), source.shape[2])
    values = draft.variable(FLOAT if source.dtype == HALF else source.dtype, shape, "maxima")
    places = (
        result.reshape(shape) if math.prod(shape) == result.size else draft.variable(INT, shape, "places")
    )
    assignment, boxes, blocks = cut_stage(
        draft, source, shape, part_length, source.dtype.itemsize + INT.itemsize
    )
    fields: dict[str, Any] = {"out": boxes.of(values), "places": boxes.of(places)}
    for crops in fields.values():
        draft.map(crops, assignment.tile)
    fields |= {"in": blocks.of(source), "length": blocks.lengths[:, 1], "columns": blocks.lengths[:, 2]}
    fields |= {"parts": boxes.lengths[:, 1], "partLength": part_length}
    fields |= {"firstRow": blocks.starts[:, 1]} if earlier is None else {"earlierPlaces": blocks.of(earlier)}
    draft.add_vertices(
        assignment, "FirstMaxima" if earlier is None else "LaterMaxima", [source.dtype], fields
    )
    return values, places
