"""Slices whose offsets are known only on the device.

An offset is applied one digit at a time, the highest first. For each digit, every tile is sent its share of
all the slices that the digit could mean, and keeps one. So no tile ever needs a whole axis.
"""

import itertools
from collections.abc import Iterable
from typing import Any

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor, concat
from ipusim.graph.program import Copy, Sequence
from ipusim.graph.tensor import Shape, variables_of
from ipusim.ops.arguments import (
    INT,
    UNSIGNED,
    axes_of,
    bits_of,
    check_call,
    check_types,
    check_width,
    describe,
    integers,
)
from ipusim.ops.axes import around
from ipusim.ops.boxes import Boxes
from ipusim.ops.chunks import spread_vector
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.partition import divide_up

_LEAST_UPDATED = 64  # Elements that are worth a tile.
_RADIXES = 4, 32  # A digit moves `radix` times the slice, so long slices take small digits.


def dynamic_slice(
    graph: Graph,
    x: Tensor,
    offsets: Tensor,
    prog: Sequence,
    *,
    sizes: int | Iterable[int],
    axes: int | Iterable[int] | None = None,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """`sizes[i]` elements from `offsets[i]` along `axes[i]`, by default the first axes. Indices wrap."""
    lengths = integers("dynamic_slice", "sizes", sizes)
    chosen = _checked_axes(
        "dynamic_slice", graph, prog, x, offsets, range(len(lengths)) if axes is None else axes, lengths
    )
    with drafting(graph, prog, name or "dynamic_slice", x, offsets, out=out) as draft:
        size_of = dict(zip(chosen, lengths, strict=True))
        result = draft.variable(x.dtype, tuple(size_of.get(axis, n) for axis, n in enumerate(x.shape)))
        if result.size:
            cuts, view = _cuts(x, result, chosen, offsets), bits_of(x)
            for axis, offset in cuts:
                view = _sliced(
                    draft, view, axis, offset, size_of[axis], bits_of(result) if axis == cuts[-1][0] else None
                )
        return draft.deliver(result)


def dynamic_update(
    graph: Graph,
    x: Tensor,
    values: Tensor,
    offsets: Tensor,
    prog: Sequence,
    axes: int | Iterable[int] | None = None,
    *,
    name: str = "",
) -> Tensor:
    """The reverse of `dynamic_slice`: `values` replace a part of `x`, which is returned."""
    check_call("dynamic_update", graph, prog, x, values, offsets)
    check_types("dynamic_update", [x.dtype], x, values)
    chosen = axes_of("dynamic_update", x, range(offsets.size) if axes is None else axes)
    if values.ndim != x.ndim or any(
        values.shape[axis] != n for axis, n in enumerate(x.shape) if axis not in chosen
    ):
        raise GraphError(f"dynamic_update of {describe([x, values])}: they differ outside the axes {chosen}")
    _checked_axes(
        "dynamic_update", graph, prog, x, offsets, chosen, tuple(values.shape[axis] for axis in chosen)
    )
    with drafting(graph, prog, name or "dynamic_update", x, values, offsets, out=x) as draft:
        if values.size:
            values, offsets = (_apart_from(draft, x, each) for each in (values, offsets))
            _update(draft, bits_of(x), bits_of(values), _cuts(x, values, chosen, offsets))
        return x


def _checked_axes(
    name: str, graph: Graph, prog: Sequence, x: Tensor, offsets: Tensor, axes: Any, lengths: Shape
) -> tuple[int, ...]:
    check_call(name, graph, prog, x, offsets)
    check_width(name, x)
    chosen = axes_of(name, x, axes)
    if offsets.dtype not in (INT, UNSIGNED):
        raise GraphError(f"{name} takes int32 or uint32 offsets, not {describe([offsets])}")
    if not 0 < len(chosen) == len(lengths) == offsets.size:
        raise GraphError(
            f"{name} of {describe([x, offsets])} needs one offset and one size for each axis, "
            f"but has the axes {chosen} and the sizes {lengths}"
        )
    if not all(0 <= size <= x.shape[axis] for axis, size in zip(chosen, lengths, strict=True)):
        raise GraphError(f"{name} of {describe([x])}: the axes {chosen} have no slice of the sizes {lengths}")
    return chosen


def _cuts(x: Tensor, part: Tensor, axes: tuple[int, ...], offsets: Tensor) -> list[tuple[int, Tensor]]:
    """Each axis with its offset. The one that drops the most goes first."""
    return sorted(
        zip(axes, offsets.flatten(), strict=True), key=lambda cut: part.shape[cut[0]] / x.shape[cut[0]]
    )


def _sliced(
    draft: OperatorDraft, x: Tensor, axis: int, offset: Tensor, size: int, out: Tensor | None = None
) -> Tensor:
    if out is None:
        out = draft.variable(x.dtype, (*x.shape[:axis], size, *x.shape[axis + 1 :]), "slice")
    _slice_axis(draft, around(x, axis), offset, around(out, axis))
    return out


def _apart_from(draft: OperatorDraft, x: Tensor, operand: Tensor) -> Tensor:
    """An update may take several steps, and the first must not change what the others read."""
    if set(variables_of(x)).isdisjoint(variables_of(operand)):
        return operand
    copy = draft.variable(operand.dtype, operand.shape, "copy")
    draft.graph.map_linearly(copy)
    draft.steps.add(Copy(operand, copy))
    return copy


def _update(draft: OperatorDraft, x: Tensor, values: Tensor, cuts: list[tuple[int, Tensor]]) -> None:
    (axis, offset), *later = cuts
    if later:
        part = _sliced(draft, x, axis, offset, values.shape[axis])
        _update(draft, part, values, later)
        values = part
    x, values = around(x, axis), around(values, axis)
    # A tile gets every row of the values that might be its own, so many rows go a few at a time.
    most = max(1, draft.step_bytes // (4 * x.dtype.itemsize))
    for skipped in range(0, values.shape[1], most):
        _update_rows(draft, x, values[:, skipped : skipped + most], offset, skipped)


def _update_rows(draft: OperatorDraft, x: Tensor, values: Tensor, offset: Tensor, skipped: int) -> None:
    size = values.shape[1]

    def footprint(box: Shape) -> int:
        return box[0] * (box[1] + size) * box[2] * x.dtype.itemsize

    grains = 1, min(size, x.shape[1]), 1
    assignment, boxes = draft.spread("", x.shape, grains, _LEAST_UPDATED, footprint)
    fields = {
        "data": boxes.of(x),
        "values": boxes.axes(0).by(Boxes.leading(len(boxes), size), boxes.axes(2)).of(values),
        "offset": bits_of(offset),
        "first": boxes.starts[:, 1],
        "count": boxes.lengths[:, 1],
        "columns": boxes.lengths[:, 2],
        "length": x.shape[1],
        "size": size,
        "skipped": skipped,
        "isSigned": offset.dtype == INT,
    }
    draft.add_vertices(assignment, "UpdateRows", [x.dtype], fields)


def _slice_axis(draft: OperatorDraft, source: Tensor, offset: Tensor, result: Tensor) -> None:
    planes, length, columns = source.shape
    size = result.shape[1]
    most = min(max(length // size, _RADIXES[0]), _RADIXES[1])
    digits = next(count for count in itertools.count(1) if most**count >= length)
    radix = next(base for base in itertools.count(1) if base**digits >= length)

    source = concat([source] * 3, axis=1)  # Slices wrap round, and the first may be nearly twice the axis.
    for unit in (radix**power for power in reversed(range(digits))):
        kept = size + unit - 1
        out = result if unit == 1 else draft.variable(result.dtype, (planes, kept, columns), "slice")
        choices = min(radix, divide_up(length, unit))
        starts = range(0, choices * unit, unit)
        rows = concat(source[:, start : start + kept] for start in starts).reshape(choices, out.size)
        digit = {"length": length, "unit": unit, "radix": radix, "isSigned": offset.dtype == INT}
        _choose(draft, rows, out.flatten(), {"offset": bits_of(offset), **digit})
        source = out


def _choose(draft: OperatorDraft, rows: Tensor, out: Tensor, digit: dict[str, object]) -> None:
    assignment, chunks = spread_vector(draft, out.size, (len(rows) + 1) * out.dtype.itemsize)
    draft.map(chunks.of(out), assignment.tile)
    fields = {"rows": Boxes.leading(len(chunks), len(rows)).by(chunks).of(rows), "out": chunks.of(out)}
    draft.add_vertices(assignment, "ChooseRow", [out.dtype], {**fields, **digit})
