"""Operators that work element by element."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import repeats_elements, variables_of
from ipusim.ops.arguments import (
    BOOL,
    CXX_NAMES,
    FLOAT,
    FLOATS,
    NUMBERS,
    bits_of,
    check_call,
    check_types,
    check_width,
    describe,
)
from ipusim.ops.axes import in_storage_order
from ipusim.ops.chunks import cut_into_chunks
from ipusim.ops.draft import drafting
from ipusim.ops.filling import add_fills
from ipusim.ops.fusion import add_map
from ipusim.ops.tracing import erfc, where
from ipusim.values import as_array, convert, element_type

Operand = Tensor | float
_GELUS: dict[str, Callable[[Any], Any]] = {
    "none": lambda x: 0.5 * x * erfc(x * -math.sqrt(0.5)),
    "tanh": lambda x: 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
}


def map(
    graph: Graph,
    function: Callable[..., Any],
    inputs: Iterable[Operand] | Tensor,
    prog: Sequence,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """A function of NumPy's ufuncs, operators and `where`, as one vertex. The inputs broadcast."""
    operands = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, Tensor) else [inputs]
    tensors = _tensors_among("map", graph, prog, *operands)
    if not callable(function):
        raise GraphError(f"map takes a function after the graph, not {function!r}")
    for tensor in tensors:
        check_types("map", CXX_NAMES, tensor)
    with drafting(graph, prog, name or "map", *tensors, out=out) as draft:
        return draft.deliver(add_map(draft, function, operands))


def add(
    graph: Graph, a: Operand, b: Operand, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """`a + b`. The operands broadcast as in NumPy, and one of them may be a number."""
    return _binary(np.add, graph, a, b, prog, name, out)


def subtract(
    graph: Graph, a: Operand, b: Operand, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """`a - b`, with operands as for `add`."""
    return _binary(np.subtract, graph, a, b, prog, name, out)


def multiply(
    graph: Graph, a: Operand, b: Operand, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """`a * b`, with operands as for `add`."""
    return _binary(np.multiply, graph, a, b, prog, name, out)


def maximum(
    graph: Graph, a: Operand, b: Operand, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """The greater of each pair, or NaN if either is, with operands as for `add`."""
    return _binary(np.maximum, graph, a, b, prog, name, out)


def minimum(
    graph: Graph, a: Operand, b: Operand, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """The lesser of each pair, or NaN if either is, with operands as for `add`."""
    return _binary(np.minimum, graph, a, b, prog, name, out)


def relu(graph: Graph, x: Tensor, prog: Sequence, *, name: str = "", out: Tensor | None = None) -> Tensor:
    """`maximum(x, 0)`."""
    return _binary(np.maximum, graph, x, 0, prog, name or "relu", out)


def gelu(
    graph: Graph,
    x: Tensor,
    prog: Sequence,
    approximate: str = "none",
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """As PyTorch's, with `approximate` "none" or "tanh". Halves are worked on as floats."""
    check_call("gelu", graph, prog, x)
    check_types("gelu", FLOATS, x)
    if not isinstance(approximate, str) or approximate not in _GELUS:
        raise GraphError(f'gelu takes "none" or "tanh" as approximate, not {approximate!r}')
    return map(
        graph,
        lambda a: _GELUS[approximate](a.astype(FLOAT)).astype(x.dtype),
        x,
        prog,
        name=name or "gelu",
        out=out,
    )


def select(
    graph: Graph,
    a: Operand,
    b: Operand,
    mask: Tensor,
    prog: Sequence,
    *,
    name: str = "",
    out: Tensor | None = None,
) -> Tensor:
    """`a` where the `bool` tensor `mask` is true and `b` elsewhere, bit for bit. All three broadcast."""
    check_call("select", graph, prog, mask)
    if mask.dtype != BOOL:
        raise GraphError(f"select takes a bool mask, not {describe([mask])}")
    tensors = _tensors_among("select", graph, prog, a, b)
    check_types("select", [tensors[0].dtype], *tensors)
    check_width("select", tensors[0])
    bits = bits_of(tensors[0]).dtype
    choices = [
        bits_of(each) if isinstance(each, Tensor) else each.view(bits)
        for each in _alike("select", tensors[0], a, b)
    ]
    with drafting(graph, prog, name or "select", *tensors, mask, out=out) as draft:
        result = add_map(draft, lambda a, b, mask: where(mask, a, b), [*choices, mask])
        return draft.deliver(result.reinterpret(tensors[0].dtype))


def cast(
    graph: Graph, x: Tensor, dtype: DTypeLike, prog: Sequence, *, name: str = "", out: Tensor | None = None
) -> Tensor:
    """`x` as another type. Floats round to nearest as floats, and toward zero as integers."""
    check_call("cast", graph, prog, x)
    wanted = element_type(dtype)
    check_types("cast", CXX_NAMES, x)
    if wanted not in CXX_NAMES:
        raise GraphError(
            f"cannot cast {describe([x])} to {wanted}: use {', '.join(str(each) for each in CXX_NAMES)}"
        )
    return map(graph, lambda a: a.astype(wanted), x, prog, name=name or "cast", out=out)


def fill(graph: Graph, x: Tensor, value: float, prog: Sequence, *, name: str = "") -> Tensor:
    """Set every element of `x` to a number, and return `x`."""
    check_call("fill", graph, prog, x)
    check_width("fill", x)
    if repeats_elements(x) or any(variable.constant for variable in variables_of(x)):
        raise GraphError(f"cannot fill {describe([x])}: it is constant, or has an element twice")
    number = _number(f"fill of {describe([x])}", value, x)
    with drafting(graph, prog, name or "fill", out=x) as draft:
        flat = x.transpose(in_storage_order(x)[0]).flatten()
        assignment, chunks = cut_into_chunks(draft, flat, [flat], result_item=0)
        add_fills(draft, assignment, chunks.of(flat), number)
        return x


def _binary(
    ufunc: np.ufunc, graph: Graph, a: Operand, b: Operand, prog: Sequence, name: str, out: Tensor | None
) -> Tensor:
    name = name or ufunc.__name__
    tensors = _tensors_among(name, graph, prog, a, b)
    check_types(name, NUMBERS, *tensors)
    return map(graph, ufunc, _alike(name, tensors[0], a, b), prog, name=name, out=out)


def _tensors_among(name: str, graph: Graph, prog: Sequence, *operands: Any) -> list[Tensor]:
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    check_call(name, graph, prog, *tensors)
    if not tensors:
        raise GraphError(f"{name} needs a tensor as one of its operands; see Graph.add_constant")
    return tensors


def _number(what: str, value: Any, like: Tensor) -> Any:
    if isinstance(value, Tensor) or as_array(value, what).ndim:
        raise GraphError(f"{what} takes a single number, not {type(value).__name__}")
    return convert(value, like.dtype, what)


def _alike(name: str, like: Tensor, *operands: Operand) -> list[Any]:
    """Numbers take the type of a tensor."""
    return [
        each if isinstance(each, Tensor) else _number(f"{name} of {describe([like])}", each, like)
        for each in operands
    ]
