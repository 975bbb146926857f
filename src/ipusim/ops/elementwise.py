"""Operators that work element by element."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ipusim.arrays import starts_of
from ipusim.errors import GraphError
from ipusim.graph import Graph, Tensor
from ipusim.graph.program import Sequence
from ipusim.graph.tensor import repeats_elements, variables_of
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
from ipusim.ops.builder import Builder, Place, building, in_storage_order
from ipusim.ops.partition import Shape, divide_up
from ipusim.values import as_array, convert, element_type

Operand = Tensor | float
_GRAIN = 8  # Elements, so that every chunk starts on a 64-bit word.
_LEAST = 32  # Elements that are worth a tile.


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
    with building(graph, prog, "select", *_tensors_among("select", graph, prog, a, b), mask) as builder:
        a, b = _as_tensors(builder, a, b)
        check_types("select", [a.dtype], a, b)
        check_width("select", a)
        result, flat, chunks = _broadcast(builder, {"a": a, "b": b, "mask": mask})
        for place, chunk, fields in chunks:
            fields.update(a=bits_of(fields["a"]), b=bits_of(fields["b"]), out=bits_of(flat[chunk]))
            builder.vertex(place, "Select", [fields["out"].dtype], fields)
        return result


def cast(graph: Graph, x: Tensor, dtype: DTypeLike, prog: Sequence) -> Tensor:
    """`x` as another type. Floats round to nearest as floats, and toward zero as integers."""
    check_call("cast", graph, prog, x)
    wanted = element_type(dtype)
    check_types("cast", CXX_NAMES, x)
    if wanted not in CXX_NAMES:
        raise GraphError(f"cannot cast {describe([x])} to {wanted}: use {', '.join(map(str, CXX_NAMES))}")
    with building(graph, prog, "cast", x) as builder:
        order, back = in_storage_order(x)
        x = (bits_of(x) if x.dtype == BOOL else x).transpose(order)
        result = builder.variable(wanted, x.shape)
        # Narrow integers keep the low bits, whatever their sign.
        out = (bits_of(result) if wanted.kind == "i" and wanted != INT else result).flatten()
        source = x.flatten()
        for place, chunk in _chunks(builder, source, x.dtype.itemsize + wanted.itemsize):
            graph.set_tile_mapping(out[chunk], place.tile)
            builder.vertex(place, "Cast", [x.dtype, out.dtype], {"in": source[chunk], "out": out[chunk]})
        return result.transpose(back)


def fill(graph: Graph, x: Tensor, value: float, prog: Sequence) -> Tensor:
    """Set every element of `x` to a number, and return `x`."""
    check_call("fill", graph, prog, x)
    check_width("fill", x)
    if repeats_elements(x) or any(variable.constant for variable in variables_of(x)):
        raise GraphError(f"cannot fill {describe([x])}: it is constant, or has an element twice")
    number = _number(f"fill of {describe([x])}", value, x)
    with building(graph, prog, "fill", x) as builder:
        flat = x.transpose(in_storage_order(x)[0]).flatten()
        for place, chunk in _chunks(builder, flat, x.dtype.itemsize):
            add_fill(builder, place, flat[chunk], number)
        return x


def fill_everywhere(builder: Builder, result: Tensor, value: Any) -> None:
    """Map a new variable, and fill it."""
    flat = result.flatten()
    for place, chunk in _chunks(builder, flat, flat.dtype.itemsize):
        builder.graph.set_tile_mapping(flat[chunk], place.tile)
        add_fill(builder, place, flat[chunk], value)


def add_fill(builder: Builder, place: Place, out: Tensor, value: Any) -> None:
    pattern = np.full(4 // out.dtype.itemsize, value, out.dtype).view(np.float32)
    out = bits_of(out)
    builder.vertex(place, "Fill", [out.dtype], {"out": out, "pattern": pattern})


def _binary(name: str, graph: Graph, a: Operand, b: Operand, prog: Sequence, operation: str = "") -> Tensor:
    operation = operation or name
    with building(graph, prog, name, *_tensors_among(name, graph, prog, a, b)) as builder:
        check_types(name, NUMBERS, *builder.inputs)
        a, b = _as_tensors(builder, a, b)
        result, flat, chunks = _broadcast(builder, {"a": a, "b": b})
        for place, chunk, fields in chunks:
            fields["out"] = flat[chunk]
            if flat.dtype == INT and operation not in ("maximum", "minimum"):
                fields.update((field, bits_of(fields[field])) for field in ("a", "b", "out"))
            flops = fields["out"].size * (flat.dtype.kind == "f")
            builder.vertex(place, "Binary", [operation.title(), fields["out"].dtype], fields, flops)
        return result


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


def _as_tensors(builder: Builder, *operands: Operand) -> Iterator[Tensor]:
    like = builder.inputs[0]
    for operand in operands:
        if isinstance(operand, Tensor):
            yield operand
        else:
            number = _number(f"{builder.name} of {describe([like])}", operand, like)
            yield builder.graph.add_constant(number, f"{builder.name}/number")


def _broadcast(
    builder: Builder, operands: dict[str, Tensor]
) -> tuple[Tensor, Tensor, list[tuple[Place, slice, dict[str, Any]]]]:
    """The result, its storage as a vector, and for each chunk of that, the fields of the operands."""
    try:
        shape: Shape = np.broadcast_shapes(*(operand.shape for operand in operands.values()))
    except ValueError:
        raise GraphError(
            f"{builder.name} of {describe(builder.inputs)}: the shapes do not broadcast"
        ) from None
    largest = max(operands.values(), key=lambda operand: operand.size)
    order, back = in_storage_order(largest.broadcast_to(shape))
    if largest.size < math.prod(shape):
        order = back = list(range(len(shape)))
    storage = builder.variable(operands["a"].dtype, tuple(shape[axis] for axis in order))
    flat = storage.flatten()
    if not flat.size:
        return storage.transpose(back), flat, []

    sources = {
        name: _unstretched(each.broadcast_to(shape).transpose(order)) for name, each in operands.items()
    }
    guide = max((source for source, _ in sources.values()), key=lambda source: source.size)
    item_bytes = flat.dtype.itemsize + sum(operand.dtype.itemsize for operand in operands.values())
    chunks = []
    for place, chunk in _chunks(builder, guide if guide.size == flat.size else flat, item_bytes):
        builder.graph.set_tile_mapping(flat[chunk], place.tile)
        fields: dict[str, Any] = {}
        for name, (source, repeat) in sources.items():
            first, phase = divmod(chunk.start, repeat)
            # No repeat need be longer than the chunk, which keeps it within 32 bits.
            excess = max(0, repeat - (chunk.stop - chunk.start))
            fields[name] = source[first : divide_up(chunk.stop, repeat)]
            fields[f"{name}Stretch"] = np.array([repeat - excess, max(0, phase - excess)], np.uint32)
        chunks.append((place, chunk, fields))
    return storage.transpose(back), flat, chunks


def _unstretched(view: Tensor) -> tuple[Tensor, int]:
    """A vector, and how often to repeat each of its elements to get the flattened view."""
    repeat = 1
    while view.ndim and (view.shape[-1] == 1 or view.strides[-1] == 0):
        repeat *= view.shape[-1]
        view = view[..., 0]
    return view.flatten(), repeat


def _chunks(builder: Builder, guide: Tensor, item_bytes: int) -> Iterator[tuple[Place, slice]]:
    """Parts of a vector, each with its place. If `guide` is spread well already, they stay where it is."""
    if not guide.size:
        return
    lengths, tiles = builder.graph.tiles.of(guide)
    even = max(_LEAST, divide_up(guide.size, len(builder.tiles)))
    distinct = set(tiles.tolist())
    if len(distinct) < len(tiles) or lengths.max() > 2 * even or not distinct <= set(builder.tiles):
        spread = builder.spread("", guide.shape, (_GRAIN,), _LEAST, lambda box: box[0] * item_bytes)
        yield from ((place, box[0]) for place, box in spread)
        return
    most = max(1, builder.step_bytes // (item_bytes * _GRAIN)) * _GRAIN
    builder.require(min(most, int(lengths.max())) * item_bytes)
    steps = [builder.step("") for _ in range(divide_up(int(lengths.max()), most))]
    for start, length, tile in np.column_stack([starts_of(lengths), lengths, tiles]).tolist():
        for step, first in zip(steps, range(start, start + length, most), strict=False):
            yield Place(step, tile), slice(first, min(first + most, start + length))
