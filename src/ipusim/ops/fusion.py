"""One step that works out a traced function of operands that broadcast."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ipusim.errors import GraphError
from ipusim.graph import Tensor
from ipusim.graph.tensor import Shape, variables_of
from ipusim.ops import generation
from ipusim.ops.arguments import describe
from ipusim.ops.axes import in_storage_order
from ipusim.ops.boxes import Boxes
from ipusim.ops.chunks import cut_into_chunks
from ipusim.ops.draft import OperatorDraft
from ipusim.ops.generation import Access
from ipusim.ops.tracing import VECTOR_UFUNCS, Traced, in_order, trace

_MOST_NODES = 2000


def add_map(
    draft: OperatorDraft,
    function: Callable[..., Any],
    operands: Sequence[Any],
    role: str | None = None,
    shape: Shape = (),
) -> Tensor:
    """With a `role`, the result is scratch space. Numbers reach the function as they are."""
    tensors = {place: each for place, each in enumerate(operands) if isinstance(each, Tensor)}
    try:
        shape = np.broadcast_shapes(shape, *(each.shape for each in tensors.values()))
    except ValueError:
        raise GraphError(f"{draft.name} of {describe(draft.operands)}: the shapes do not broadcast") from None
    arguments = [
        Traced("input", each.dtype, value=place) if place in tensors else each
        for place, each in enumerate(operands)
    ]
    nodes = in_order(trace(function, arguments))
    if len(nodes) > _MOST_NODES:
        raise GraphError(
            f"{draft.name} takes at most {_MOST_NODES:,} operations and numbers, not {len(nodes):,}"
        )
    used = {
        node.value: tensors[node.value].broadcast_to(shape) for node in nodes if node.operation == "input"
    }

    order = back = list(range(len(shape)))
    if whole := [each for each in tensors.values() if each.size == math.prod(shape)]:
        order, back = in_storage_order(whole[0].broadcast_to(shape))
    is_in_place = role is None and _may_write_out(draft, nodes[-1], shape, list(used.values()))
    if is_in_place and draft.out is not None:
        result, storage = draft.out, draft.out.transpose(order)
    else:
        storage = draft.variable(nodes[-1].dtype, tuple(shape[axis] for axis in order), role)
        result = storage.transpose(back)
    if result.size:
        sources = {place: _unstretched(view.transpose(order)) for place, view in used.items()}
        _add_vertices(draft, nodes, sources, storage.flatten(), is_in_place)
    return result


def _may_write_out(draft: OperatorDraft, result: Traced, shape: Shape, sources: list[Tensor]) -> bool:
    """Not if a later step of the operator might read what an earlier one wrote."""
    if (out := draft.out) is None or (out.dtype, out.shape) != (result.dtype, shape):
        return False
    written = set(variables_of(out))
    return all(each.key() == out.key() or written.isdisjoint(variables_of(each)) for each in sources)


def _add_vertices(
    draft: OperatorDraft,
    nodes: list[Traced],
    sources: dict[int, tuple[Tensor, int]],
    flat: Tensor,
    is_mapped: bool,
) -> None:
    vectors = [vector for vector, _ in sources.values()]
    guide = flat if is_mapped else next((vector for vector in vectors if vector.size == flat.size), flat)
    assignment, chunks = cut_into_chunks(
        draft, guide, vectors + [flat] * is_mapped, flat.dtype.itemsize * (not is_mapped)
    )
    if not is_mapped:
        draft.map(chunks.of(flat), assignment.tile)

    fields: dict[str, Any] = {"out": chunks.of(flat)}
    fields |= {
        f"number{number}": node.value for number, node in enumerate(nodes) if node.operation == "number"
    }
    (starts, stops), lanes, accesses = chunks.span(0), generation.lanes_of(nodes), {}
    for place, (vector, repeat) in sources.items():
        first, phase = np.divmod(starts, repeat)
        fields[f"in{place}"] = Boxes.between(first, -(-stops // repeat)).of(vector)
        if repeat == 1 or (first == (stops - 1) // repeat).all():
            accesses[place] = Access.EACH if repeat == 1 else Access.SINGLE
            continue
        is_by_passes = repeat % lanes == 0 and not (starts % lanes).any()
        accesses[place] = Access.STRETCHED_BY_PASSES if is_by_passes else Access.STRETCHED
        # No repeat need be much longer than the chunk, which keeps it within 32 bits.
        excess = np.maximum(repeat - (stops - starts) - lanes, 0) // lanes * lanes
        fields[f"stretch{place}"] = np.column_stack([repeat - excess, np.maximum(phase - excess, 0)])

    source = generation.source_of(nodes, accesses)
    name = generation.class_name(source, nodes[-1].operation, nodes[-1].dtype)
    if f"ipusim::ops::{name}" not in draft.graph.codelets.vertices:
        draft.graph.codelets.merge(generation.compiled(source, name, draft.graph.target.arch))
    arithmetic = sum(node.operation in VECTOR_UFUNCS and node.dtype.kind == "f" for node in nodes)
    draft.add_vertices(assignment, name, [], fields, flops=chunks.sizes * arithmetic)


def _unstretched(view: Tensor) -> tuple[Tensor, int]:
    """A vector, and how often to repeat each of its elements to get the flattened view."""
    repeat = 1
    while view.ndim and (view.shape[-1] == 1 or view.strides[-1] == 0):
        repeat *= view.shape[-1]
        view = view[..., 0]
    return view.flatten(), repeat
