"""Random numbers from the workers' generators. They depend on the engine's seed, and on the tiles."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.ops.arguments import FLOAT, FLOATS, DType, check_call, integers
from ipusim.ops.draft import drafting
from ipusim.ops.fusion import add_map
from ipusim.ops.tracing import Traced
from ipusim.values import element_type


def uniform(
    graph: Graph,
    dtype: DTypeLike,
    shape: Any,
    prog: Sequence,
    low: float = 0.0,
    high: float = 1.0,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """From `low` up to, but never at, `high`."""
    wanted = _checked("uniform", dtype, low, high)
    if not low < high:
        raise GraphError(f"uniform needs low < high, not {low} and {high}")
    most = np.nextafter(wanted.type(high), wanted.type(low))

    def draw() -> Any:
        return np.minimum((Traced("uniform", FLOAT) * (high - low) + low).astype(wanted), most)

    return _sample(graph, draw, shape, prog, name or "uniform", out)


def normal(
    graph: Graph,
    dtype: DTypeLike,
    shape: Any,
    prog: Sequence,
    mean: float = 0.0,
    std: float = 1.0,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """The chip's are sums of twelve uniform numbers: multiples of 1/32, within 5.8 of zero."""
    wanted = _checked("normal", dtype, mean, std)
    return _sample(
        graph,
        lambda: (Traced("normal", FLOAT) * std + mean).astype(wanted),
        shape,
        prog,
        name or "normal",
        out,
    )


def _checked(operator: str, dtype: DTypeLike, *settings: float) -> DType:
    if (wanted := element_type(dtype)) not in FLOATS:
        raise GraphError(f"{operator} makes float16 or float32, not {wanted}")
    if not all(
        isinstance(each, numbers.Real) and math.fabs(each) <= float(np.finfo(wanted).max) for each in settings
    ):
        raise GraphError(f"{operator} takes numbers that {wanted} can hold, not {settings}")
    return wanted


def _sample(
    graph: Graph, draw: Callable[[], Any], shape: Any, prog: Sequence, name: str, out: Tensor | None
) -> Tensor:
    check_call(name, graph, prog)
    if min(lengths := integers(name, "shape", shape), default=0) < 0:
        raise GraphError(f"{name} cannot make the shape {lengths}")
    with drafting(graph, prog, name, out=out) as draft:
        return draft.deliver(add_map(draft, draw, [], shape=lengths))
