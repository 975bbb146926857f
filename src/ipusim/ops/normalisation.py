"""Softmax and layer normalisation. Each takes two steps over the segments of rows; see codelets/rows.cpp."""

import numbers
from typing import Any

import numpy as np

from ipusim.arch.target import WORKERS
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Copy, Sequence, WriteUndef
from ipusim.ops.arguments import FLOAT, FLOATS, axes_of, check_call, check_types, describe
from ipusim.ops.boxes import Boxes
from ipusim.ops.draft import Assignment, OperatorDraft, drafting
from ipusim.ops.partition import divide_up, part_lengths

_GRAIN = 4  # Elements.
# The cost of a segment, and that of each part of its row, in elements.
_SEGMENT_COST, _PART_COST = 32, 6
_SUMMARY = 2  # Floats.


def softmax(
    graph: Graph, x: Tensor, prog: Sequence, axis: int = -1, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """Halves are summed as floats. An element of -inf gives zero."""
    check_call("softmax", graph, prog, x)
    check_types("softmax", FLOATS, x)
    (axis,) = axes_of("softmax", x, [axis])
    order = [*range(axis), *range(axis + 1, x.ndim), axis]
    with drafting(graph, prog, name or "softmax", x, out=out) as draft:
        if not x.size:
            return draft.deliver(draft.variable(x.dtype, x.shape))
        rows = _Rows(draft, x.transpose(order))
        rows.summarise("Exponentiate")
        rows.apply("DivideBySum", {})
        return draft.deliver(rows.result.transpose(np.argsort(order)))


def layer_norm(
    graph: Graph,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    prog: Sequence,
    eps: float = 1e-5,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """Over the last axis, as PyTorch's. The mean and the variance are worked out in floats."""
    tensors = [x, *(each for each in (weight, bias) if each is not None)]
    check_call("layer_norm", graph, prog, *tensors)
    check_types("layer_norm", FLOATS, *tensors)
    if not x.ndim or any(each.shape != x.shape[-1:] for each in tensors[1:]):
        raise GraphError(f"layer_norm of {describe(tensors)}: the weight and the bias must match a last axis")
    if not isinstance(eps, numbers.Real) or not eps >= 0:
        raise GraphError(f"layer_norm takes a number that is not negative as eps, not {eps!r}")
    with drafting(graph, prog, name or "layer_norm", *tensors, out=out) as draft:
        if not x.size:
            return draft.deliver(draft.variable(x.dtype, x.shape))
        rows = _Rows(draft, x)
        rows.summarise("Moments")
        fields: dict[str, Any] = {"epsilon": np.float32(eps)}
        for field, given, neutral in ("weight", weight, 1), ("bias", bias, 0):
            vector = (
                draft.constant(neutral, x.dtype, field).broadcast_to(x.shape[-1]) if given is None else given
            )
            fields[field] = rows.columns.of(vector)
        draft.require(2 * int(rows.columns.sizes.max()) * x.dtype.itemsize)
        rows.apply("Normalise", fields)
        return draft.deliver(rows.result)


def _cut(rows: int, length: int, tiles: int) -> tuple[int, tuple[int, int]]:
    """The quickest: the elements of a segment, and the rows and segments of a tile."""
    choices = []
    for grains in part_lengths(divide_up(length, _GRAIN), 48):
        parts = divide_up(length, grains * _GRAIN)
        box = (divide_up(rows, tiles), divide_up(parts, max(1, tiles // rows)))
        cost = divide_up(box[0] * box[1], WORKERS) * (grains * _GRAIN + _SEGMENT_COST + _PART_COST * parts)
        choices.append((cost, grains * _GRAIN, box))
    return min(choices)[1:]


class _Rows:
    """A copy of a tensor, with its last axis padded to whole segments."""

    def __init__(self, draft: OperatorDraft, x: Tensor) -> None:
        self._draft, length = draft, x.shape[-1]
        rows = x.size // length
        pitch, box = _cut(rows, length, len(draft.tiles))
        parts = divide_up(length, pitch)
        self._boxes = boxes = Boxes.covering((rows, parts), box)
        self._tiles = draft.tiles[np.arange(len(boxes)) * len(draft.tiles) // len(boxes)]
        draft.require(box[0] * (box[1] * pitch * x.dtype.itemsize + 2 * parts * _SUMMARY * FLOAT.itemsize))
        data = draft.variable(x.dtype, (rows, parts, pitch))
        self._summaries = draft.variable(FLOAT, (rows, parts, _SUMMARY), "summaries")
        self.result = data.reshape(*x.shape[:-1], parts * pitch)[..., :length]
        self.columns = boxes.scaled(1, pitch, length)
        self._fields: dict[str, Any] = {
            "data": boxes.by(Boxes.leading(len(boxes), pitch)).of(data),
            "rows": boxes.lengths[:, 0],
            "segments": boxes.lengths[:, 1],
            "first": boxes.starts[:, 1],
            "pitch": pitch,
            "parts": parts,
            "lastCount": length - (parts - 1) * pitch,
        }
        draft.map(self._fields["data"], self._tiles)
        draft.steps.add(WriteUndef(data.reshape(rows, -1)[:, length:]))
        draft.steps.add(Copy(x, self.result, name=f"{draft.name}/gather"))

    def _step(self, role: str, template: str, fields: dict[str, Any]) -> None:
        assignment = Assignment.at_once(self._draft.step(role), self._tiles)
        self._draft.add_vertices(assignment, template, [self.result.dtype], self._fields | fields)

    def summarise(self, template: str) -> None:
        own = self._boxes.by(Boxes.leading(len(self._boxes), _SUMMARY)).of(self._summaries)
        self._draft.map(own, self._tiles)
        self._step("summarise", template, {"summaries": own})

    def apply(self, template: str, fields: dict[str, Any]) -> None:
        whole = self._boxes.axes(0).by(Boxes.leading(len(self._boxes), *self._summaries.shape[1:]))
        self._step("apply", template, {"summaries": whole.of(self._summaries), **fields})
