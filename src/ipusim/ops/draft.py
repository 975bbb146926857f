"""What every operator needs while it adds itself to a graph: codelets, memory, and steps over the tiles."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ipusim.arrays import Flags, Ints
from ipusim.errors import GraphError
from ipusim.graph import ComputeSet, Graph, Tensor
from ipusim.graph.program import Copies, Copy, Execute, Sequence
from ipusim.graph.tensor import Shape, repeats_elements, variables_of
from ipusim.graph.windows import Windows
from ipusim.ops.arguments import CXX_NAMES, DType, describe
from ipusim.ops.boxes import Boxes, Crops, alike
from ipusim.ops.partition import box_shape, divide_up
from ipusim.ops.room import Ledger, ledger_of

_CODELETS = Path(__file__).with_name("codelets")
_SOURCES: dict[str, Iterable[str]] = {
    **dict.fromkeys(("DivideBySum", "Exponentiate", "Moments", "Normalise"), ("rows.cpp",)),
    **dict.fromkeys(("FirstMaxima", "LaterMaxima", "TakeRows", "UpdateRows"), ("indexing.cpp",)),
    "Dots": ["dots.cpp"],
    "ChooseRow": ["movement.cpp"],
    "Convolve": ["convolve.cpp", "convolve.S"],
    "Fill": ["movement.cpp"],
    "Reduce": ["reduce.cpp", "reduce.S"],
    "Resample": ["resample.cpp"],
    "SumRows": ["reduce.cpp", "reduce.S"],
    "Transpose": ["movement.cpp"],
    "TransposeBlocks": ["movement.cpp"],
}

# A vertex's operands may be copied to its tile, so a tile's share is done in steps of at most this size.
STEP_BYTES = 64 * 1024
_FEW = 3  # So many vertices are added sooner one by one than in bulk.


class Assignment(NamedTuple):
    """Vertex i runs in `compute_sets[turn[i]]`, on `tile[i]`."""

    compute_sets: list[ComputeSet]
    turn: Ints
    tile: Ints

    @staticmethod
    def at_once(compute_set: ComputeSet, tiles: Ints) -> "Assignment":
        return Assignment([compute_set], np.zeros_like(tiles), tiles)


class OperatorDraft:
    """An operator while it is added. Its steps form one `Sequence`, the scope of its scratch space."""

    def __init__(
        self, graph: Graph, name: str, operands: tuple[Tensor, ...], out: Tensor | None, ledger: Ledger
    ) -> None:
        self.graph = graph
        self.name = name
        self.operands = operands
        self.steps = Sequence()
        self.constants: dict[tuple[Any, ...], Tensor] = {}  # Those that it has added.
        self.out = out  # Where the result must end up.
        self._repeatable: dict[tuple[str, Hashable], ComputeSet] = {}
        self._ledger = ledger
        self._room = ledger.room(graph, operands if out is None else (*operands, out))
        self.tiles = self._room.tiles
        self.free = self._room.free  # Bytes of each tile that it has not taken yet.

    def require(self, size: int) -> None:
        """Refuse the operator unless each tile has `size` more bytes."""
        if size > self.free:
            needed = self._room.free - self.free + size
            problem = (
                f"{self.name} of {describe(self.operands) or 'nothing'} does not fit: it needs {needed} "
                f"bytes on each of {len(self.tiles)} tiles, and only {self._room.free} are free"
            )
            raise GraphError("\n  ".join([problem, *self._ledger.explain(self._room)]))

    def variable(self, dtype: DType, shape: Shape, role: str | None = None) -> Tensor:
        """The result, or with a `role`, scratch space. The caller spreads it evenly over the tiles."""
        share = divide_up(math.prod(shape), len(self.tiles)) * dtype.itemsize
        self.require(share)
        self.free -= share
        if role is None and self.out is None:
            return self.graph.add_variable(dtype, shape, self.name)
        return self.graph.add_variable(dtype, shape, f"{self.name}/{role or 'result'}", scope=self.steps)

    def result_like(self, model: Tensor) -> Tensor:
        """For a copy to fill: `out`, or a new variable that is mapped as `model` is, where it can be."""
        if self.out is not None:
            return self._checked(self.out, model)
        result = self.variable(model.dtype, model.shape)
        lengths, tiles = self.graph.tiles.of(model)
        if (tiles < 0).any():
            self.graph.map_linearly(result)
        else:
            self.graph.tiles.set_stretches(result, lengths, tiles)
        return result

    def _checked(self, out: Tensor, result: Tensor) -> Tensor:
        if (out.dtype, out.shape) != (result.dtype, result.shape):
            problem = f"the result is {result.dtype} of shape {result.shape}"
            raise GraphError(
                f"{self.name} of {describe(self.operands)} cannot write {describe([out])}: {problem}"
            )
        return out

    def deliver(self, result: Tensor) -> Tensor:
        """What the operator returns."""
        if self.out is None:
            return result
        if self._checked(self.out, result).key() != result.key():
            self.steps.add(Copy(result, self.out, name=f"{self.name}/out"))
        return self.out

    def map_rows(self, tensor: Tensor, tiles: Ints) -> None:
        lengths = np.full(len(tiles), tensor.size // max(len(tiles), 1))
        self.graph.tiles.set_stretches(tensor, lengths, self.graph.tile_numbers.top_level[tiles])

    def constant(self, values: Any, dtype: DType, role: str) -> Tensor:
        """With `reuse_memory` equal ones are shared, or a long chain would fill a tile with its tables."""
        name = f"{self.name}/{role}"
        array = np.asarray(values, dtype)
        if not self.graph.reuse_memory:
            return self.graph.add_constant(array, name)
        key = (name, dtype, array.shape, array.tobytes())
        if key in self._ledger.constants:
            return self._ledger.constants[key]
        if key not in self.constants:
            self.constants[key] = self.graph.add_constant(array, name)
        return self.constants[key]

    def map(self, crops: Crops, tiles: Ints) -> None:
        for group in alike(crops.lengths):
            self.graph.map_windows(crops.windows(group), tiles[group])

    def step(self, role: str) -> ComputeSet:
        compute_set = self.graph.add_compute_set(f"{self.name}/{role}" if role else self.name)
        self.steps.add(Execute(compute_set))
        return compute_set

    def step_or_repeat(self, role: str, key: Hashable) -> ComputeSet | None:
        """A new step to fill, or `None` if an earlier one has this role and key, and now runs again."""
        if earlier := self._repeatable.get((role, key)):
            self.steps.add(Execute(earlier))
            return None
        self._repeatable[role, key] = self.step(role)
        return self._repeatable[role, key]

    def copy(self, pairs: Iterable[tuple[Crops, Crops]]) -> None:
        """One step for all (sources, destinations). The two ends of each copy have the same shape."""
        windows = tuple(
            (sources.windows(group), destinations.windows(group))
            for sources, destinations in pairs
            for group in alike(sources.lengths)
            if sources.lengths[group[0]].all()
        )
        if windows:
            self.steps.add(Copies(windows))

    def add_vertices(
        self,
        assignment: Assignment,
        template: str,
        parameters: Iterable[DType | str],
        fields: dict[str, Any],
        where: Flags | None = None,
        flops: Ints | None = None,
    ) -> None:
        """`Crops` and arrays have an item for each vertex. A tensor or a number serves all."""
        chosen = np.arange(len(assignment.tile)) if where is None else np.flatnonzero(where)
        if not len(chosen):
            return
        spelt = (f"ipusim::ops::{each}" if isinstance(each, str) else CXX_NAMES[each] for each in parameters)
        name = f"ipusim::ops::{template}<{', '.join(spelt)}>".removesuffix("<>")
        if name not in self.graph.codelets.vertices:
            self.graph.add_codelets(
                [_CODELETS / file for file in _SOURCES[template]], flags="-frpt-any-count"
            )
        shapes = (value.lengths[chosen] for value in fields.values() if isinstance(value, Crops))
        for members in alike(assignment.turn[chosen], *shapes):
            group = chosen[members]
            compute_set = assignment.compute_sets[assignment.turn[group[0]]]
            if flops is not None:
                compute_set.flops += int(flops[group].sum())
            values = {field: _part_for(group, value) for field, value in fields.items()}
            if len(group) > _FEW:
                self.graph.add_vertices(compute_set, name, values, assignment.tile[group])
                continue
            columns = [_one_each(value, len(group)) for value in values.values()]
            for tile, *own in zip(assignment.tile[group].tolist(), *columns, strict=True):
                self.graph.add_vertex(compute_set, name, dict(zip(values, own, strict=True)), tile)

    @property
    def step_bytes(self) -> int:
        return min(STEP_BYTES, self.free // 2)

    def spread(
        self,
        role: str,
        shape: Shape,
        grains: Shape,
        least: int,
        footprint: Callable[[Shape], int],
        within_first_axis: bool = False,
    ) -> tuple[Assignment, Boxes]:
        """Boxes that cover `shape`, of about `least` elements or more, with steps and tiles to compute them.

        `footprint` gives the bytes of all the operands of a box. Boxes may have to keep to one first index.
        """
        count = max(1, min(len(self.tiles), math.prod(shape) // least))
        largest = shape
        if within_first_axis:
            count = max(1, count // shape[0])
            largest = (1, *shape[1:])
        smallest = tuple(map(min, grains, shape))
        while footprint(box := box_shape(largest, count, grains)) > self.step_bytes and box != smallest:
            count *= 2
        self.require(footprint(box))
        boxes = Boxes.covering(shape, box)
        return self.deal(role, len(boxes)), boxes

    def deal(self, role: str, vertices: int) -> Assignment:
        """Steps and tiles for them, one to a tile at a time."""
        tiles, index = len(self.tiles), np.arange(vertices)
        compute_sets = [self.step(role) for _ in range(divide_up(vertices, tiles))]
        return Assignment(
            compute_sets, index % len(compute_sets), self.tiles[index * tiles // max(vertices, tiles)]
        )


def _part_for(group: Ints, value: Any) -> Any:
    if isinstance(value, Crops):
        return value.windows(group)
    if isinstance(value, Tensor):
        return Windows.repeated(value, len(group))
    if not isinstance(value, np.ndarray) or not value.ndim:
        return value
    own = value[group]
    return own[0].item() if own.ndim == 1 and (own == own[0]).all() else own  # A number is stored once.


def _one_each(value: Any, count: int) -> Iterable[Any]:
    if isinstance(value, Windows):
        return value.views()
    return value.tolist() if isinstance(value, np.ndarray) and value.ndim else [value] * count


@contextlib.contextmanager
def drafting(
    graph: Graph, prog: Sequence, name: str, *operands: Tensor, out: Tensor | None = None
) -> Iterator[OperatorDraft]:
    """An operator that is refused leaves the graph and the program as they were."""
    if out is not None:
        graph.check(out)
        if repeats_elements(out) or any(variable.constant for variable in variables_of(out)):
            raise GraphError(
                f"{name} cannot write {describe([out])}: it is constant, or has an element twice"
            )
    ledger = ledger_of(graph, prog)
    draft = OperatorDraft(graph, str(name), operands, out, ledger)
    with graph.transaction():
        yield draft
    prog.add(draft.steps)
    ledger.constants.update(draft.constants)
    ledger.note_operator(graph, prog, operands, out)
