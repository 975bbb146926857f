"""What every operator needs while it adds itself to a graph: codelets, memory, and steps over the tiles."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ipusim.errors import GraphError
from ipusim.graph import ComputeSet, Graph, Tensor, concat
from ipusim.graph.program import Copy, Execute, Sequence
from ipusim.ops.arguments import CXX_NAMES, DType, describe
from ipusim.ops.partition import Box, Shape, box_shape, boxes, divide_up
from ipusim.ops.room import room_in

_CODELETS = Path(__file__).with_name("codelets")
_SOURCES = {
    "Binary": ["elementwise.cpp"],
    "Cast": ["cast.cpp"],
    "ChooseRow": ["movement.cpp"],
    "Convolve": ["convolve.cpp", "convolve.S"],
    "Fill": ["movement.cpp"],
    "Reduce": ["reduce.cpp", "reduce.S"],
    "Resample": ["resample.cpp"],
    "Select": ["elementwise.cpp"],
    "SumRows": ["reduce.cpp", "reduce.S"],
    "Transpose": ["movement.cpp"],
    "TransposeBlocks": ["movement.cpp"],
}

# A vertex's operands may be copied to its tile, so a tile's share is done in steps of at most this size.
STEP_BYTES = 64 * 1024


class Place(NamedTuple):
    """Where and when a vertex runs."""

    compute_set: ComputeSet
    tile: int


class Builder:
    """One call of an operator. Its steps form one `Sequence`, which is the scope of its scratch space."""

    def __init__(self, graph: Graph, name: str, inputs: Iterable[Tensor]) -> None:
        self.graph, self.name, self.inputs = graph, name, list(inputs)
        self.steps = Sequence()
        self.tiles, self.free = room_in(graph)
        self.taken = 0  # Bytes of `free` that this call has used.

    def require(self, size: int) -> None:
        """Refuse the operator unless each tile has `size` more bytes."""
        if self.taken + size > self.free:
            raise GraphError(
                f"{self.name} of {describe(self.inputs)} does not fit: it needs {self.taken + size} bytes "
                f"on each of {len(self.tiles)} tiles, and only {self.free} are free"
            )

    def variable(self, dtype: DType, shape: Shape, role: str | None = None) -> Tensor:
        """The result, or with a `role`, scratch space. The caller spreads it evenly over the tiles."""
        share = divide_up(math.prod(shape), len(self.tiles)) * dtype.itemsize
        self.require(share)
        self.taken += share
        if role is None:
            return self.graph.add_variable(dtype, shape, self.name)
        return self.graph.add_variable(dtype, shape, f"{self.name}/{role}", scope=self.steps)

    def step(self, role: str) -> ComputeSet:
        compute_set = self.graph.add_compute_set(f"{self.name}/{role}" if role else self.name)
        self.steps.add(Execute(compute_set))
        return compute_set

    def copy(self, pairs: Iterable[tuple[Tensor, Tensor]]) -> None:
        """One step for all (source, destination) pairs, whose two ends have the same shape."""
        # Views of one shape are joined without being listed one by one.
        groups: defaultdict[Shape, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for source, destination in pairs:
            if source.size:
                groups[source.shape].append((source, destination))
        if groups:
            ends = (
                concat(concat(pair[end] for pair in group).flatten() for group in groups.values())
                for end in (0, 1)
            )
            self.steps.add(Copy(*ends))

    def vertex(
        self,
        place: Place,
        name: str,
        parameters: Iterable[DType | str],
        fields: dict[str, Any],
        flops: int = 0,
    ) -> None:
        spelt = (f"ipusim::ops::{each}" if isinstance(each, str) else CXX_NAMES[each] for each in parameters)
        full_name = f"ipusim::ops::{name}<{', '.join(spelt)}>"
        if full_name not in self.graph.codelets.vertices:
            self.graph.add_codelets([_CODELETS / file for file in _SOURCES[name]])
        self.graph.add_vertex(place.compute_set, full_name, fields, place.tile)
        place.compute_set.flops += flops

    @property
    def step_bytes(self) -> int:
        return min(STEP_BYTES, (self.free - self.taken) // 2)

    def spread(
        self, role: str, shape: Shape, grains: Shape, least: int, footprint: Callable[[Shape], int]
    ) -> Iterator[tuple[Place, Box]]:
        """Boxes that cover `shape`, of about `least` elements or more, each with a place to compute it.

        `footprint` gives the bytes of all the operands of a box.
        """
        if not math.prod(shape):
            return
        count = max(1, min(len(self.tiles), math.prod(shape) // least))
        smallest = tuple(map(min, grains, shape))
        while footprint(box := box_shape(shape, count, grains)) > self.step_bytes and box != smallest:
            count *= 2
        self.require(footprint(box))
        parts = boxes(shape, box)
        steps = [self.step(role) for _ in range(divide_up(len(parts), len(self.tiles)))]
        for index, part in enumerate(parts):
            slot = index * len(self.tiles) // len(parts) if len(steps) > 1 else index
            yield Place(steps[index % len(steps)], self.tiles[slot]), part


@contextlib.contextmanager
def building(graph: Graph, prog: Sequence, name: str, *inputs: Tensor) -> Iterator[Builder]:
    """An operator that is refused leaves the graph and the program as they were."""
    builder = Builder(graph, name, inputs)
    with graph.transaction():
        yield builder
    prog.add(builder.steps)


def in_storage_order(tensor: Tensor) -> tuple[list[int], list[int]]:
    """The order of axes in which a view is cheapest to walk, and the order that undoes it."""
    real = iter(axis for axis in tensor.storage_order() if tensor.shape[axis] != 1)
    order = [axis if length == 1 else next(real) for axis, length in enumerate(tensor.shape)]
    return order, np.argsort(order).tolist()


def around(tensor: Tensor, axis: int) -> Tensor:
    """As [everything before the axis][the axis][everything after it]."""
    shape = tensor.shape
    return tensor.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
