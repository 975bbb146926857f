"""Operators that work element by element."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import Shape, repeats_elements, variables_of
from ipusim.ops.arguments import (
    BOOL,
    CXX_NAMES,
    INT,
    NUMBERS,
    bits_of,
    check_call,
    check_types,
    check_width,
    describe,
)
from ipusim.ops.axes import in_storage_order
from ipusim.ops.boxes import Boxes
from ipusim.ops.chunks import cut_into_chunks
from ipusim.ops.draft import Assignment, OperatorDraft, drafting
from ipusim.ops.filling import add_fills
from ipusim.values import as_array, convert, element_type

Operand = Tensor | float


class _Broadcast(NamedTuple):
    """A mapped result, and all that its vertices need but their class."""

    result: Tensor
    assignment: Assignment
    fields: dict[str, Any]


def add(graph: Graph, a: Operand, b: Operand, prog: Sequence) -> Tensor:
    """`a + b`. The operands broadcast as in NumPy, and one of them may be a number."""
    return _binary("add", graph, a, b, prog)


def subtract(graph: Graph, a: Operand, b: Operand, prog: Sequence) -> Tensor:
    """`a - b`, with operands as for `add`."""
    return _binary("subtract", graph, a, b, prog)


def multiply(graph: Graph, a: Operand, b: Operand, prog: Sequence) -> Tensor:
    """`a * b`, with operands as for `add`."""
    return _binary("multiply", graph, a, b, prog)


def maximum(graph: Graph, a: Operand, b: Operand, prog: Sequence) -> Tensor:
    """The greater of each pair, or NaN if either is, with operands as for `add`."""
    return _binary("maximum", graph, a, b, prog)


def minimum(graph: Graph, a: Operand, b: Operand, prog: Sequence) -> Tensor:
    """The lesser of each pair, or NaN if either is, with operands as for `add`."""
    return _binary("minimum", graph, a, b, prog)


def relu(graph: Graph, x: Tensor, prog: Sequence) -> Tensor:
    """`maximum(x, 0)`."""
    return _binary("relu", graph, x, 0, prog, "maximum")


def select(graph: Graph, a: Operand, b: Operand, mask: Tensor, prog: Sequence) -> Tensor:
    """`a` where the `bool` tensor `mask` is true and `b` elsewhere, bit for bit. All three broadcast."""
    check_call("select", graph, prog, mask)
    if mask.dtype != BOOL:
        raise GraphError(f"select takes a bool mask, not {describe([mask])}")
    with drafting(graph, prog, "select", *_tensors_among("select", graph, prog, a, b), mask) as draft:
        a, b = _as_tensors(draft, a, b)
        check_types("select", [a.dtype], a, b)
        check_width("select", a)
        bits = bits_of(a).dtype
        result, assignment, fields = _broadcast(draft, {"a": bits_of(a), "b": bits_of(b), "mask": mask})
        draft.add_vertices(assignment, "Select", [bits], fields)
        return result.reinterpret(a.dtype)


def cast(graph: Graph, x: Tensor, dtype: DTypeLike, prog: Sequence) -> Tensor:
    """`x` as another type. Floats round to nearest as floats, and toward zero as integers."""
    check_call("cast", graph, prog, x)
    wanted = element_type(dtype)
    check_types("cast", CXX_NAMES, x)
    if wanted not in CXX_NAMES:
        raise GraphError(f"cannot cast {describe([x])} to {wanted}: use {', '.join(map(str, CXX_NAMES))}")
    with drafting(graph, prog, "cast", x) as draft:
        order, back = in_storage_order(x)
        x = (bits_of(x) if x.dtype == BOOL else x).transpose(order)
        result = draft.variable(wanted, x.shape)
        # Narrow integers keep the low bits, whatever their sign.
        out = (bits_of(result) if wanted.kind == "i" and wanted != INT else result).flatten()
        source = x.flatten()
        assignment, chunks = cut_into_chunks(draft, source, [source], wanted.itemsize)
        draft.map(chunks.of(out), assignment.tile)
        fields = {"in": chunks.of(source), "out": chunks.of(out)}
        draft.add_vertices(assignment, "Cast", [x.dtype, out.dtype], fields)
        return result.transpose(back)


def fill(graph: Graph, x: Tensor, value: float, prog: Sequence) -> Tensor:
    """Set every element of `x` to a number, and return `x`."""
    check_call("fill", graph, prog, x)
    check_width("fill", x)
    if repeats_elements(x) or any(variable.constant for variable in variables_of(x)):
        raise GraphError(f"cannot fill {describe([x])}: it is constant, or has an element twice")
    number = _number(f"fill of {describe([x])}", value, x)
    with drafting(graph, prog, "fill", x, overwrites=True) as draft:
        flat = x.transpose(in_storage_order(x)[0]).flatten()
        assignment, chunks = cut_into_chunks(draft, flat, [flat], result_item=0)
        add_fills(draft, assignment, chunks.of(flat), number)
        return x


def _binary(name: str, graph: Graph, a: Operand, b: Operand, prog: Sequence, operation: str = "") -> Tensor:
    operation = operation or name
    with drafting(graph, prog, name, *_tensors_among(name, graph, prog, a, b)) as draft:
        check_types(name, NUMBERS, *draft.operands)
        a, b = _as_tensors(draft, a, b)
        dtype = a.dtype
        if dtype == INT and operation not in ("maximum", "minimum"):
            a, b = map(bits_of, (a, b))
        result, assignment, fields = _broadcast(draft, {"a": a, "b": b})
        flops = fields["out"].sizes if dtype.kind == "f" else None
        draft.add_vertices(assignment, "Binary", [operation.title(), a.dtype], fields, flops=flops)
        return result.reinterpret(dtype)


def _tensors_among(name: str, graph: Graph, prog: Sequence, a: Operand, b: Operand) -> list[Tensor]:
    tensors = [operand for operand in (a, b) if isinstance(operand, Tensor)]
    check_call(name, graph, prog, *tensors)
    if not tensors:
        raise GraphError(f"{name} needs a tensor as one of its operands; see Graph.add_constant")
    return tensors


def _number(what: str, value: Any, like: Tensor) -> Any:
    if isinstance(value, Tensor) or as_array(value, what).ndim:
        raise GraphError(f"{what} takes a single number, not {type(value).__name__}")
    return convert(value, like.dtype, what)


def _as_tensors(draft: OperatorDraft, *operands: Operand) -> Iterator[Tensor]:
    like = draft.operands[0]
    for operand in operands:
        if isinstance(operand, Tensor):
            yield operand
        else:
            number = _number(f"{draft.name} of {describe([like])}", operand, like)
            yield draft.constant(number, like.dtype, "number")


def _broadcast(draft: OperatorDraft, operands: dict[str, Tensor]) -> _Broadcast:
    try:
        shape: Shape = np.broadcast_shapes(*(operand.shape for operand in operands.values()))
    except ValueError:
        raise GraphError(f"{draft.name} of {describe(draft.operands)}: the shapes do not broadcast") from None
    largest = max(operands.values(), key=lambda operand: operand.size)
    order, back = in_storage_order(largest.broadcast_to(shape))
    if largest.size < math.prod(shape):
        order = back = list(range(len(shape)))
    storage = draft.variable(operands["a"].dtype, tuple(shape[axis] for axis in order))
    flat = storage.flatten()
    stretched = {name: each.broadcast_to(shape).transpose(order) for name, each in operands.items()}
    sources = {name: _unstretched(view) for name, view in stretched.items()}
    vectors = [vector for vector, _ in sources.values()]
    guide = next((vector for vector in vectors if vector.size == flat.size), flat)
    assignment, chunks = cut_into_chunks(draft, guide, vectors, flat.dtype.itemsize)
    draft.map(chunks.of(flat), assignment.tile)

    fields: dict[str, Any] = {"out": chunks.of(flat)}
    starts, stops = chunks.span(0)
    for name, (vector, repeat) in sources.items():
        first, phase = np.divmod(starts, repeat)
        # No repeat need be longer than the chunk, which keeps it within 32 bits.
        excess = np.maximum(repeat - (stops - starts), 0)
        fields[name] = Boxes.between(first, -(-stops // repeat)).of(vector)
        fields[f"{name}Stretch"] = np.column_stack([repeat - excess, np.maximum(phase - excess, 0)])
    return _Broadcast(storage.transpose(back), assignment, fields)


def _unstretched(view: Tensor) -> tuple[Tensor, int]:
    """A vector, and how often to repeat each of its elements to get the flattened view."""
    repeat = 1
    while view.size and view.ndim and (view.shape[-1] == 1 or view.strides[-1] == 0):
        repeat *= view.shape[-1]
        view = view[..., 0]
    return view.flatten(), repeat
