import numpy as np
import pytest

import ipusim
from ipusim import ops

from .trial import Trial

# Each takes a graph, a program, and a function that makes a variable of a shape and type.
MISTAKES = {
    r"\(2, 3\).*\(2, 3\).*\(m, k\) and \(k, n\)": lambda g, p, v: ops.matmul(g, v(2, 3), v(2, 3), p),
    "float16.*float32.*types differ": lambda g, p, v: ops.matmul(g, v(2, 2), v(2, 2, dtype="f4"), p),
    "must be float16 or float32": lambda g, p, v: ops.matmul(g, *[v(2, 2, dtype="i4")] * 2, p),
    "as its partials": lambda g, p, v: ops.matmul(g, v(2, 2), v(2, 2), p, partials=np.int32),
    r"\(900, 1\).*needs \d+ bytes": lambda g, p, v: ops.matmul(g, v(900, 1), v(1, 900), p),
    "takes tensors, not ndarray": lambda g, p, v: ops.matmul(g, v(2, 2), np.eye(2), p),
    "adds its steps to a program.Sequence": lambda g, p, v: ops.add(g, v(2), v(2), None),
    r"\(1, 3, 4, 4\).*\(2, 2, 1, 1\)": lambda g, p, v: ops.conv2d(g, v(1, 3, 4, 4), v(2, 2, 1, 1), p),
    r"filter spans \(5, 5\)": lambda g, p, v: ops.conv2d(g, v(1, 1, 4, 4), v(1, 1, 3, 3), p, dilation=2),
    "as its stride": lambda g, p, v: ops.conv2d(g, v(1, 1, 4, 4), v(1, 1, 3, 3), p, stride=0),
    "as its padding": lambda g, p, v: ops.conv2d(g, v(1, 1, 4, 4), v(1, 1, 3, 3), p, padding="same"),
    r"conv2d.*needs \d+ bytes": lambda g, p, v: ops.conv2d(g, *[v(1, 1, 1, 1)] * 2, p, padding=10**9),
    r"\(2, 3\).*\(2,\).*do not broadcast": lambda g, p, v: ops.add(g, v(2, 3), v(2), p),
    r"add.*needs \d+ bytes": lambda g, p, v: ops.add(g, v(10**5, 1), v(10**5), p),
    "1.5 does not fit": lambda g, p, v: ops.multiply(g, v(2, dtype="i4"), 1.5, p),
    "bool mask": lambda g, p, v: ops.select(g, v(2), v(2), v(2), p),
    "cannot cast .* to float64": lambda g, p, v: ops.cast(g, v(2), np.float64, p),
    "cannot fill": lambda g, p, v: ops.fill(g, v(1).broadcast_to(3), 0, p),
    "did you mean 'max'": lambda g, p, v: ops.reduce(g, v(2), p, "maximum"),
    "out of range": lambda g, p, v: ops.reduce(g, v(2), p, axes=1),
    "empty axis has no min": lambda g, p, v: ops.reduce(g, v(0), p, "min"),
    "positive numbers as its scale": lambda g, p, v: ops.upsample_bilinear(g, v(2, 2), p, scale=np.nan),
    r"upsample_bilinear.*needs \d+ bytes": lambda g, p, v: ops.upsample_bilinear(g, v(2, 2), p, scale=1e9),
    r"gives the shape \(6, 6\)": lambda g, p, v: ops.upsample_bilinear_grad(g, v(4, 4), p, (3, 3), 2),
    "no slice of the sizes": lambda g, p, v: ops.dynamic_slice(g, v(2), v(dtype="u4"), p, sizes=3),
    "int32 or uint32 offsets": lambda g, p, v: ops.dynamic_slice(g, v(2), v(), p, sizes=1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_refused_operator_says_why_and_adds_nothing(message):
    trial = Trial(tiles=2)
    with pytest.raises(ipusim.GraphError, match=message):
        MISTAKES[message](
            trial.graph,
            trial.prog,
            lambda *shape, dtype="f2": trial.tensor(np.zeros(shape, dtype), plain=True),
        )
    assert not trial.prog.programs and trial.check().cycles == 0
