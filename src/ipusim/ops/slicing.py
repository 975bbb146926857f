"""Slices whose offsets are known only on the device.

An offset is applied one digit at a time, the highest first. For each digit, every tile is sent its share of
all the slices that the digit could mean, and keeps one. So no tile ever needs a whole axis.
"""

import itertools
from collections.abc import Iterable

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor, concat
from ipusim.graph.program import Sequence
from ipusim.ops.arguments import INT, UNSIGNED, axes_of, bits_of, check_call, check_width, describe, integers
from ipusim.ops.axes import around
from ipusim.ops.boxes import Boxes
from ipusim.ops.chunks import spread_vector
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.partition import divide_up

_RADIXES = 4, 32  # A digit moves `radix` times the slice, so long slices take small digits.


def dynamic_slice(
    graph: Graph,
    x: Tensor,
    offsets: Tensor,
    prog: Sequence,
    *,
    sizes: int | Iterable[int],
    axes: int | Iterable[int] | None = None,
) -> Tensor:
    """`sizes[i]` elements from `offsets[i]` along `axes[i]`, by default the first axes. Indices wrap."""
    name = "dynamic_slice"
    check_call(name, graph, prog, x, offsets)
    check_width(name, x)
    lengths = integers(name, "sizes", sizes)
    chosen = axes_of(name, x, range(len(lengths)) if axes is None else axes)
    if offsets.dtype not in (INT, UNSIGNED):
        raise GraphError(f"{name} takes int32 or uint32 offsets, not {describe([offsets])}")
    if not 0 < len(chosen) == len(lengths) == offsets.size:
        raise GraphError(
            f"{name} of {describe([x, offsets])} needs one offset and one size for each axis, "
            f"but has the axes {chosen} and the sizes {lengths}"
        )
    if not all(0 <= size <= x.shape[axis] for axis, size in zip(chosen, lengths, strict=True)):
        raise GraphError(f"{name} of {describe([x])}: the axes {chosen} have no slice of the sizes {lengths}")

    with drafting(graph, prog, name, x, offsets) as draft:
        size_of = dict(zip(chosen, lengths, strict=True))
        result = draft.variable(x.dtype, tuple(size_of.get(axis, n) for axis, n in enumerate(x.shape)))
        if result.size:
            # The axis that drops the most goes first.
            cuts = sorted(
                zip(chosen, offsets.flatten(), strict=True), key=lambda cut: size_of[cut[0]] / x.shape[cut[0]]
            )
            view = bits_of(x)
            for axis, offset in cuts:
                shape = (*view.shape[:axis], size_of[axis], *view.shape[axis + 1 :])
                out = bits_of(result) if axis == cuts[-1][0] else draft.variable(view.dtype, shape, "slice")
                _slice_axis(draft, around(view, axis), offset, around(out, axis))
                view = out
        return result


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
