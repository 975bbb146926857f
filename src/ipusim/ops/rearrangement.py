"""Put a view's elements in row-major order, so that the copies that follow move long runs."""

import math

from ipusim.graph import Tensor
from ipusim.ops.builder import Builder
from ipusim.ops.partition import shape_of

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


def rearranged(builder: Builder, view: Tensor, role: str) -> Tensor:
    """A copy in scratch space, or `view` itself if that is too small to matter or too large to copy."""
    if view.size < _LEAST or view.nbytes > len(builder.tiles) * (builder.free - builder.taken) // 3:
        return view
    source = _merged(view)
    copy = builder.variable(view.dtype, source.shape, role)
    if is_transposed(source):
        _transpose(builder, source, copy, f"transpose {role}")
    else:
        builder.graph.map_linearly(copy, _LEAST, grain_size=view.shape[-1])
        builder.copy([(source, copy)])
    return copy.reshape(view.shape)


def _transpose(builder: Builder, source: Tensor, out: Tensor, role: str) -> None:
    inner, last = source.storage_order()[-1], source.ndim - 1
    others = [axis for axis in range(last) if axis != inner]
    source, out = source.transpose(*others, last, inner), out.transpose(*others, inner, last)
    item = out.dtype.itemsize
    side = 8 // item
    grains = (1,) * len(others) + (side, side)
    for place, box in builder.spread(role, out.shape, grains, _LEAST, lambda box: 2 * item * math.prod(box)):
        columns, rows = shape_of(box)[-2:]
        builder.graph.set_tile_mapping(out[box], place.tile)
        fields = {
            "in": source[(*box[:-2], box[-1], box[-2])],
            "out": out[box],
            "rows": rows,
            "columns": columns,
        }
        builder.vertex(
            place, "Transpose" if rows % side or columns % side else "TransposeBlocks", [out.dtype], fields
        )
