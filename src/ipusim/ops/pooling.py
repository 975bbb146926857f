"""Maxima and means over windows of the last two axes."""

import itertools

import numpy as np

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor, concat
from ipusim.graph.program import Sequence
from ipusim.ops.arguments import FLOATS, check_call, check_types, describe, pair
from ipusim.ops.draft import OperatorDraft, drafting
from ipusim.ops.reduction import add_reduce

Pair = int | tuple[int, int]


def max_pool2d(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """As PyTorch's. The stride is by default the window's size."""
    return _pool(name or "max_pool2d", graph, x, prog, "max", (size, stride, padding), out)


def avg_pool2d(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """As PyTorch's, where padding counts as zeros."""
    return _pool(name or "avg_pool2d", graph, x, prog, "mean", (size, stride, padding), out)


def _pool(
    name: str,
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    operation: str,
    window: tuple[Pair, Pair | None, Pair],
    out: Tensor | None,
) -> Tensor:
    check_call(name, graph, prog, x)
    check_types(name, FLOATS, x)
    sizes, pads = pair(name, "size", window[0], 1), pair(name, "padding", window[2], 0)
    steps = sizes if window[1] is None else pair(name, "stride", window[1], 1)
    if x.ndim < 2 or not all(
        2 * pad <= size <= length + 2 * pad
        for length, size, pad in zip(x.shape[-2:], sizes, pads, strict=True)
    ):
        raise GraphError(
            f"{name} of {describe([x])}: the last two axes have no window of {sizes} with padding {pads}"
        )
    with drafting(graph, prog, name, x, out=out) as draft:
        padded = _padded(draft, x, pads, -np.inf if operation == "max" else 0)
        rows, columns = np.subtract(padded.shape[-2:], sizes) + 1
        taps = itertools.product(*map(range, sizes))
        windows = concat(
            padded[None, ..., row : row + rows : steps[0], column : column + columns : steps[1]]
            for row, column in taps
        )
        return draft.deliver(add_reduce(draft, windows, operation, (0,))[0])


def _padded(draft: OperatorDraft, x: Tensor, pads: tuple[int, int], value: float) -> Tensor:
    for axis, pad in enumerate(pads, x.ndim - 2):
        if pad:
            edge = draft.constant(value, x.dtype, "padding").broadcast_to(
                *x.shape[:axis], pad, *x.shape[axis + 1 :]
            )
            x = concat([edge, x, edge], axis)
    return x
