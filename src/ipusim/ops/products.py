"""Matrix products and convolutions, on the matrix unit."""

import numpy as np
from numpy.typing import DTypeLike

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import Shape
from ipusim.ops.arguments import FLOAT, FLOATS, check_call, check_types, describe, pair
from ipusim.ops.convolution import Convolution
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.filling import fill_with_zeros
from ipusim.ops.planner import ConvolutionProblem, MatrixMode
from ipusim.values import element_type

Pair = int | tuple[int, int]


def matmul(graph: Graph, a: Tensor, b: Tensor, prog: Sequence, partials: DTypeLike = np.float32) -> Tensor:
    """The product of two matrices. Halves may be summed as `partials=np.float16`, at twice the speed."""
    mode = _mode("matmul", graph, a, b, prog, partials)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        raise GraphError(f"matmul of {describe([a, b])}: the shapes must be (m, k) and (k, n)")
    rows, inner = a.shape
    columns = b.shape[1]
    # One line of an image, with a channel for each column, under a filter of one by one.
    problem = ConvolutionProblem(
        mode, (1, 1, rows), columns, inner, kernel=(1, 1), stride=(1, 1), dilation=(1, 1)
    )
    with drafting(graph, prog, "matmul", a, b) as draft:
        result = draft.variable(a.dtype, (rows, columns))
        _convolve(draft, problem, a[None, None], b.T[:, :, None, None], (0, 0), result[None, None])
        return result


def conv2d(
    graph: Graph,
    x: Tensor,
    w: Tensor,
    prog: Sequence,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    partials: DTypeLike = np.float32,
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
    with drafting(graph, prog, "conv2d", x, w) as draft:
        result = draft.variable(x.dtype, (*problem.positions, problem.outputs))
        _convolve(draft, problem, x.transpose(0, 2, 3, 1), w, pads, result)
        return result.transpose(0, 3, 1, 2)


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
