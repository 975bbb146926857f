"""Put a view's elements in row-major order, so that the copies that follow move long runs."""

import math

from ipusim.graph import Tensor
from ipusim.graph.program import Copy
from ipusim.ops.draft import OperatorDraft

_LEAST = 256  # Elements that are worth a tile.


def _merged(view: Tensor) -> Tensor:
    """With neighbouring axes joined wherever they are neighbours in storage too."""
    shape: list[int] = []
    outer = None
    for length, stride in zip(view.shape, view.strides, strict=True):
        if outer == length * stride:
            shape[-1] *= length
        elif length > 1:
            shape.append(length)
        if length > 1:
            outer = stride
    return view.reshape(shape or [1])


def is_transposed(view: Tensor) -> bool:
    """Whether some axis lies closer in storage than the last."""
    view = _merged(view)
    return view.storage_order()[-1] != view.ndim - 1


def _is_in_order(view: Tensor) -> bool:
    """A view that no strides describe, as those of `create_weights`, may be so once it is transposed."""
    if view.table is None:
        return view.interval() is not None
    runs = view.runs().merged()
    return len(runs.start) == 1 and runs.step[0] == 1


def rearranged(draft: OperatorDraft, view: Tensor, role: str) -> Tensor:
    """A copy in scratch space, or `view` itself if it is in order, too small to matter or too large."""
    if view.size < _LEAST or _is_in_order(view) or view.nbytes > len(draft.tiles) * draft.free // 3:
        return view
    source = _merged(view)
    copy = draft.variable(view.dtype, source.shape, role)
    if is_transposed(source):
        _transpose(draft, source, copy, f"transpose {role}")
    else:
        draft.graph.map_linearly(copy, _LEAST, grain_size=view.shape[-1])
        draft.steps.add(Copy(source, copy))
    return copy.reshape(view.shape)


def _transpose(draft: OperatorDraft, source: Tensor, out: Tensor, role: str) -> None:
    inner = source.storage_order()[-1]
    last = source.ndim - 1
    others = [axis for axis in range(last) if axis != inner]
    source = source.transpose(*others, last, inner)
    out = out.transpose(*others, inner, last)
    item = out.dtype.itemsize
    side = 8 // item
    grains = (1,) * len(others) + (side, side)
    assignment, boxes = draft.spread(role, out.shape, grains, _LEAST, lambda box: 2 * item * math.prod(box))
    draft.map(boxes.of(out), assignment.tile)
    columns, rows = boxes.lengths.T[-2:]
    fields = {
        "in": boxes.axes(*range(len(others)), -1, -2).of(source),
        "out": boxes.of(out),
        "rows": rows,
        "columns": columns,
    }
    in_blocks = (rows % side == 0) & (columns % side == 0)
    draft.add_vertices(assignment, "TransposeBlocks", [out.dtype], fields, where=in_blocks)
    draft.add_vertices(assignment, "Transpose", [out.dtype], fields, where=~in_blocks)
