"""Matrix products and convolutions, on the matrix unit."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import Shape
from ipusim.ops import dots
from ipusim.ops.arguments import FLOAT, FLOATS, check_call, check_types, describe, integers, pair
from ipusim.ops.convolution import Convolution
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.filling import fill_with_zeros
from ipusim.ops.planner import ConvolutionProblem, MatrixMode
from ipusim.values import element_type

Pair = int | tuple[int, int]


def matmul(
    graph: Graph,
    a: Tensor,
    b: Tensor,
    prog: Sequence,
    partials: DTypeLike = np.float32,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """As NumPy's, with batches that broadcast. Halves are summed twice as fast with `partials=np.float16`."""
    mode = _mode("matmul", graph, a, b, prog, partials)
    left, right = (a[None] if a.ndim == 1 else a), (b[:, None] if b.ndim == 1 else b)
    if not (a.ndim and b.ndim) or left.shape[-1] != right.shape[-2]:
        raise GraphError(
            f"matmul of {describe([a, b])}: the shapes must be (m, k) and (k, n), after any batches"
        )
    try:
        batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    except ValueError:
        raise GraphError(f"matmul of {describe([a, b])}: the batches do not broadcast") from None
    (rows, inner), columns, batches = left.shape[-2:], right.shape[-1], math.prod(batch)
    if math.prod(right.shape[:-2]) == 1:  # All batches are rows of one product.
        left, right = left.reshape(1, batches * rows, inner), right.reshape(1, inner, columns)
    else:
        left = left.broadcast_to(*batch, rows, inner).reshape(batches, rows, inner)
        right = right.broadcast_to(*batch, inner, columns).reshape(batches, inner, columns)
    with drafting(graph, prog, name or "matmul", a, b, out=out) as draft:
        shape = (*batch, *[rows] * (a.ndim > 1), *[columns] * (b.ndim > 1))
        return draft.deliver(_multiply(draft, mode, left, right).reshape(shape))


def _multiply(draft: OperatorDraft, mode: MatrixMode, a: Tensor, b: Tensor) -> Tensor:
    (batches, rows, inner), columns = a.shape, b.shape[2]
    if b.size and dots.suits(rows, inner, a.dtype):
        return dots.add_dots(draft, a, b)
    # Each batch is one line of an image, with a channel for each column, under its own filter of one by one.
    problem = ConvolutionProblem(
        mode, (batches, 1, rows), columns, inner, (1, 1), (1, 1), (1, 1), filters=batches
    )
    result = draft.variable(a.dtype, (batches, rows, columns))
    _convolve(draft, problem, a[:, None], b.transpose(0, 2, 1)[..., None, None], (0, 0), result[:, None])
    return result


def create_weights(
    graph: Graph, dtype: DTypeLike, shape: Iterable[int], rows: int = 64, name: str = "weights"
) -> Tensor:
    """A mapped variable of shape (..., k, n), laid out as `matmul` wants it after so many `rows`."""
    check_call("create_weights", graph, Sequence())
    wanted, lengths = element_type(dtype), integers("create_weights", "shape", shape)
    if wanted not in FLOATS or len(lengths) < 2:
        raise GraphError(
            f"create_weights takes float16 or float32, and two axes or more, not {wanted} and {lengths}"
        )
    *batch, inner, columns = lengths
    group, last = MatrixMode(wanted, FLOAT).inputs, len(batch)
    if inner % group or dots.suits(integers("create_weights", "rows", rows)[0], inner, wanted):
        stored = graph.add_variable(wanted, (*batch, columns, inner), name)
        # Enough columns on a tile for whole words of the result, which the exchange moves quickest.
        graph.map_linearly(stored, grain_size=max(inner, 1) * FLOAT.itemsize // wanted.itemsize)
        return stored.transpose(*range(last), last + 1, last)
    stored = graph.add_variable(wanted, (*batch, inner // group, columns, group), name)
    graph.map_linearly(stored, grain_size=group)
    return stored.transpose(*range(last), last, last + 2, last + 1).reshape(lengths)


def conv2d(
    graph: Graph,
    x: Tensor,
    w: Tensor,
    prog: Sequence,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    partials: DTypeLike = np.float32,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """As PyTorch's `conv2d`, with `x` as NCHW and `w` as OIHW. A pair is for rows and columns."""
    mode = _mode("conv2d", graph, x, w, prog, partials)
    steps = pair("conv2d", "stride", stride, 1)
    pads = pair("conv2d", "padding", padding, 0)
    gaps = pair("conv2d", "dilation", dilation, 1)
    if x.ndim != 4 or w.ndim != 4 or x.shape[1] != w.shape[1] or 0 in w.shape[2:]:
        raise GraphError(
            f"conv2d of {describe([x, w])}: the shapes must be (images, channels, rows, columns) "
            "and (outputs, channels, filter rows, filter columns)"
        )
    padded = tuple(length + 2 * pad for length, pad in zip(x.shape[2:], pads, strict=True))
    spans = tuple((taps - 1) * gap + 1 for taps, gap in zip(w.shape[2:], gaps, strict=True))
    if any(span > length for span, length in zip(spans, padded, strict=True)):
        raise GraphError(
            f"conv2d of {describe([x, w])}: the filter spans {spans}, but the padded input is {padded}"
        )
    rows, columns = (
        (length - span) // step + 1 for length, span, step in zip(padded, spans, steps, strict=True)
    )
    problem = ConvolutionProblem(
        mode, (x.shape[0], rows, columns), w.shape[0], w.shape[1], w.shape[2:], steps, gaps
    )
    with drafting(graph, prog, name or "conv2d", x, w, out=out) as draft:
        result = draft.variable(x.dtype, (*problem.positions, problem.outputs))
        _convolve(draft, problem, x.transpose(0, 2, 3, 1), w[None], pads, result)
        return draft.deliver(result.transpose(0, 3, 1, 2))


def _mode(name: str, graph: Graph, x: Tensor, w: Tensor, prog: Sequence, partials: DTypeLike) -> MatrixMode:
    check_call(name, graph, prog, x, w)
    check_types(name, FLOATS, x, w)
    if (wanted := element_type(partials)) not in FLOATS:
        raise GraphError(f"{name} takes float16 or float32 as its partials, not {wanted}")
    # The matrix unit sums floats only as floats.
    return MatrixMode(x.dtype, FLOAT if x.dtype == FLOAT else wanted)


def _convolve(
    draft: OperatorDraft, problem: ConvolutionProblem, x: Tensor, w: Tensor, padding: Shape, result: Tensor
) -> None:
    if x.size and result.size:
        Convolution(draft, problem, x, w, padding, result).add_steps()
    else:
        fill_with_zeros(draft, result)
