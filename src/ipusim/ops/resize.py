"""Bilinear resizing and its gradient: each is a weighted sum along one axis, and then along the other."""

import math
import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipusim.arrays import Ints, ints
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import Shape
from ipusim.ops.arguments import FLOAT, FLOATS, UNSIGNED, check_call, check_types, describe, integers
from ipusim.ops.axes import around, in_storage_order
from ipusim.ops.boxes import Boxes
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.filling import fill_with_zeros
from ipusim.ops.partition import divide_up

Scale = float | tuple[float, float]
_LEAST_TAPS = 128  # Products that are worth a tile.


class _Taps(NamedTuple):
    """Output i is the sum of `length[i]` inputs from `first[i]`, each times its entry of `weights[i]`."""

    first: Ints
    length: Ints
    weights: NDArray[np.float64]


def upsample_bilinear(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    scale: Scale,
    align_corners: bool = False,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """Resize the last two axes to `floor(n * scale)`, as PyTorch's `interpolate(scale_factor=scale)` does."""
    name = name or "upsample_bilinear"
    scales = _check(name, graph, x, prog, scale)
    shape = _scaled(x.shape, scales)
    with drafting(graph, prog, name, x, out=out) as draft:
        return draft.deliver(_resample(draft, x, shape, scales, align_corners, gradient=False))


def upsample_bilinear_grad(
    graph: Graph,
    grad: Tensor,
    prog: Sequence,
    input_shape: Iterable[int],
    scale: Scale,
    align_corners: bool = False,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """The gradient at the input of `upsample_bilinear`, from `grad` at its output.

    `input_shape` is the whole shape of that input, or its last two lengths.
    """
    name = name or "upsample_bilinear_grad"
    scales = _check(name, graph, grad, prog, scale)
    given = integers(name, "input_shape", input_shape)
    shape = grad.shape[:-2] + given if len(given) == 2 else given
    if len(shape) != grad.ndim or min(shape) < 0:
        raise GraphError(f"{name} of {describe([grad])} cannot have the input_shape {given}")
    if _scaled(shape, scales) != grad.shape:
        raise GraphError(
            f"{name} of {describe([grad])}: the input_shape {given} at scale {scale} "
            f"gives the shape {_scaled(shape, scales)}"
        )
    with drafting(graph, prog, name, grad, out=out) as draft:
        return draft.deliver(_resample(draft, grad, shape, scales, align_corners, gradient=True))


def _check(name: str, graph: Graph, x: Tensor, prog: Sequence, scale: Any) -> tuple[float, float]:
    check_call(name, graph, prog, x)
    check_types(name, FLOATS, x)
    if x.ndim < 2:
        raise GraphError(f"{name} of {describe([x])}: it needs rows and columns as its last two axes")
    scales = tuple(scale) if isinstance(scale, tuple | list) else (scale, scale)
    if len(scales) != 2 or not all(isinstance(s, numbers.Real) and 0 < float(s) < 2**32 for s in scales):
        raise GraphError(f"{name} takes one or two positive numbers as its scale, not {scale!r}")
    return float(scales[0]), float(scales[1])


def _scaled(shape: Shape, scales: tuple[float, float]) -> Shape:
    return (*shape[:-2], math.floor(shape[-2] * scales[0]), math.floor(shape[-1] * scales[1]))


def _interpolation(inputs: int, outputs: int, scale: float, align_corners: bool) -> _Taps:
    index = np.arange(outputs, dtype=np.float64)
    if inputs == outputs:  # PyTorch copies such an axis, whatever the scale.
        position = index
    elif align_corners:
        position = index * (inputs - 1) / max(outputs - 1, 1)
    else:
        position = np.clip((index + 0.5) / scale - 0.5, 0, inputs - 1)
    first = ints(position)
    fraction = position - first
    return _Taps(first, np.where(fraction > 0, 2, 1), np.column_stack([1 - fraction, fraction]))


def _transposed(taps: _Taps, inputs: int) -> _Taps:
    """For each input, the outputs that use it."""
    # The last input used never falls, so the users of an input are neighbours.
    last = taps.first + taps.length - 1
    first = np.searchsorted(last, np.arange(inputs))
    count = np.searchsorted(taps.first, np.arange(inputs), "right") - first
    weights = np.zeros((inputs, count.max()))
    user, tap = np.nonzero(np.arange(2) < taps.length[:, None])
    used = taps.first[user] + tap
    weights[used, user - first[used]] = taps.weights[user, tap]
    return _Taps(ints(first), ints(count), weights)


def _resample(
    draft: OperatorDraft,
    x: Tensor,
    shape: Shape,
    scales: tuple[float, float],
    align_corners: bool,
    gradient: bool,
) -> Tensor:
    order, back = in_storage_order(x)
    result = draft.variable(x.dtype, tuple(shape[axis] for axis in order))
    if not x.size or not result.size:
        fill_with_zeros(draft, result)
        return result.transpose(back)

    view = x.transpose(order)
    # Columns first, as PyTorch rounds; the gradient retraces the steps.
    for axis, last in ((-2, False), (-1, True)) if gradient else ((-1, False), (-2, True)):
        stored = back[axis]
        between = (*view.shape[:stored], shape[axis], *view.shape[stored + 1 :])
        out = result if last else draft.variable(FLOAT, between, "first axis")
        if gradient:
            taps = _transposed(
                _interpolation(shape[axis], x.shape[axis], scales[axis], align_corners), shape[axis]
            )
        else:
            taps = _interpolation(x.shape[axis], shape[axis], scales[axis], align_corners)
        _stage(draft, around(view, stored), around(out, stored), taps, "columns" if axis == -1 else "rows")
        view = out
    return result.transpose(back)


def _stage(draft: OperatorDraft, source: Tensor, out: Tensor, taps: _Taps, role: str) -> None:
    most: int = taps.weights.shape[1]
    spans = draft.constant(np.column_stack([taps.first, taps.length]), UNSIGNED, "spans")
    weights = draft.constant(taps.weights, FLOAT, "weights")
    ends = taps.first + taps.length

    def footprint(box: Shape) -> int:
        planes, rows, columns = box
        inputs = int((ends[rows - 1 :] - taps.first[: len(ends) - rows + 1]).max())
        operands: int = inputs * source.dtype.itemsize + rows * out.dtype.itemsize
        return planes * columns * operands + rows * (most + 2) * 4

    assignment, boxes = draft.spread(role, out.shape, (1, 1, 2), divide_up(_LEAST_TAPS, most), footprint)
    draft.map(boxes.of(out), assignment.tile)
    first_row, end_row = boxes.span(1)
    origin = np.minimum(taps.first[first_row], source.shape[1] - 1)
    in_rows = Boxes.between(origin, np.clip(ends[end_row - 1], origin + 1, source.shape[1]))
    _, rows, columns = boxes.lengths.T
    fields = {
        "in": boxes.axes(0).by(in_rows, boxes.axes(2)).of(source),
        "out": boxes.of(out),
        "spans": boxes.axes(1).by(Boxes.leading(len(boxes), 2)).of(spans),
        "weights": boxes.axes(1).by(Boxes.leading(len(boxes), most)).of(weights),
        "inRows": in_rows.sizes,
        "outRows": rows,
        "columns": columns,
        "mostTaps": most,
        "origin": origin,
    }
    taps_before = np.append(0, np.cumsum(taps.length))
    flops = 2 * boxes.lengths[:, 0] * columns * (taps_before[end_row] - taps_before[first_row])
    draft.add_vertices(assignment, "Resample", [source.dtype, out.dtype], fields, flops=flops)
