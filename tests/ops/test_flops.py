"""Operators say how much useful arithmetic their compute sets do."""

import numpy as np
import pytest

import ipusim
from ipusim import ops, program


@pytest.mark.parametrize(
    ("operator", "flops"),
    [
        (lambda graph, x, prog: ops.add(graph, x, x, prog), 21 * 37),
        (lambda graph, x, prog: ops.reduce(graph, x, prog, "sum", axes=1), 21 * 36),
        (lambda graph, x, prog: ops.matmul(graph, x, x.T, prog), 2 * 21 * 37 * 21),
    ],
)
def test_flops_add_up(operator, flops):
    graph = ipusim.Graph(ipusim.Target(tiles=1))
    x = graph.add_variable(np.float32, (21, 37), "x")
    graph.map_linearly(x)
    operator(graph, x, program.Sequence())
    assert sum(each.flops for each in graph.compute_sets) == flops
